// Package bundle compiles Sluice's Lambda functions.
package bundle

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const module = "github.com/sluice/sluice"

// Build compiles a main package of this module, such as "functions/lease", for
// Lambda, and returns a folder that holds its bootstrap and nothing else.
//
// It builds inside Sluice's own module, be that a checkout or a download, so
// the functions get the dependencies they were tested with, not the caller's.
func Build(pkg, goarch string) (string, error) {
	source, err := run(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module))
	if err != nil {
		return "", err
	}
	if source == "" {
		return "", fmt.Errorf("the source of %s is not in the module cache; run `go mod download` and set GOFLAGS=-mod=mod if you vendor", module)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	// A lasting folder lets the linker skip a binary that is up to date.
	dir := filepath.Join(cache, fmt.Sprintf("sluice-functions-%.6x", sha256.Sum256([]byte(source))), goarch, pkg)
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-tags=lambda.norpc",
		"-o", filepath.Join(dir, "bootstrap"), "./"+pkg)
	build.Dir = source
	build.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+goarch, "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-mod=readonly")
	_, err = run(build)
	return dir, err
}

func run(command *exec.Cmd) (string, error) {
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command, err, &complaints)
	}
	return strings.TrimSpace(string(output)), nil
}
