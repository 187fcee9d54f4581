// Package dynalite installs and runs a pinned copy of the DynamoDB emulator.
package dynalite

import (
	"bufio"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// EndpointVariable names the environment variable that holds a running emulator's URL.
const EndpointVariable = "SLUICE_TEST_DYNAMODB"

var (
	//go:embed package.json package-lock.json
	manifest embed.FS
	//go:embed package-lock.json
	lock []byte
	//go:embed serve.js
	script string
)

// Server is an emulator on a loopback port. It ends with this process at the latest.
type Server struct {
	URL      string
	process  *exec.Cmd
	lifeline io.Closer
}

// Start runs an emulator, which it first installs in the user's cache if need be.
func Start(ctx context.Context) (*Server, error) {
	dir, err := install(ctx)
	if err != nil {
		return nil, fmt.Errorf("install dynalite (it needs Node.js and npm): %w", err)
	}
	process := exec.CommandContext(ctx, "node", "--eval", script)
	process.Dir = dir
	lifeline, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	var complaints strings.Builder
	process.Stderr = &complaints
	if err := process.Start(); err != nil {
		return nil, fmt.Errorf("start dynalite: %w", err)
	}
	url, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("start dynalite: %w: %s", process.Wait(), &complaints)
	}
	return &Server{URL: strings.TrimSpace(url), process: process, lifeline: lifeline}, nil
}

// Stop ends the emulator and waits for it.
func (s *Server) Stop() error { return errors.Join(s.lifeline.Close(), s.process.Wait()) }

// install builds aside and renames, because test binaries race to be first.
func install(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, fmt.Sprintf("sluice-dynalite-%.6x", sha256.Sum256(lock)))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	draft := fmt.Sprintf("%s.%d", dir, os.Getpid())
	defer os.RemoveAll(draft)
	if err := os.CopyFS(draft, manifest); err != nil {
		return "", err
	}
	npm := exec.CommandContext(ctx, "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
	npm.Dir = draft
	if output, err := npm.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	if err := os.Rename(draft, dir); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return dir, nil
}
