//go:build linux

package stacktest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	emulatorPackage = "github.com/aws/aws-lambda-runtime-interface-emulator/cmd/aws-lambda-rie"
	emulatorVersion = "v0.0.0-20261030222936-bef5c4ba774d"
)

// InstallEmulator returns the path of AWS's runtime interface emulator, which it
// builds in the user's cache the first time.
func InstallEmulator(t testing.TB) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	path := filepath.Join(cache, "sluice-rie-"+emulatorVersion, filepath.Base(emulatorPackage))
	if _, err := os.Stat(path); err != nil {
		install := exec.Command("go", "install", emulatorPackage+"@"+emulatorVersion)
		install.Env = append(os.Environ(), "GOBIN="+filepath.Dir(path))
		output, err := install.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	return path
}

// emulated is a bootstrap under that emulator.
type emulated struct {
	process
	address string
}

func (f *Function) startEmulated() (*emulated, error) {
	addresses, err := freeAddresses(2)
	if err != nil {
		return nil, err
	}
	p, err := f.spawn(fmt.Sprint("AWS_LAMBDA_FUNCTION_TIMEOUT=", f.timeout.Seconds()), f.stack.cloud.Emulator,
		"--runtime-interface-emulator-address", addresses[0], "--runtime-api-address", addresses[1], f.bootstrap)
	return &emulated{p, addresses[0]}, err
}

// freeAddresses is needed because the emulator cannot report a port of its own choice.
func freeAddresses(count int) ([]string, error) {
	var addresses []string
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

func (e *emulated) invoke(ctx context.Context, payload []byte) ([]byte, error) {
	for {
		reply, err := e.post(ctx, payload)
		if !errors.Is(err, syscall.ECONNREFUSED) {
			return reply, err
		}
		select {
		case <-e.exited:
			return nil, errExited
		case <-time.After(10 * time.Millisecond): // It is still starting.
		}
	}
}

func (e *emulated) post(ctx context.Context, payload []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost,
		"http://"+e.address+"/2015-03-31/functions/function/invocations", bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK || bytes.HasPrefix(reply, []byte(`{"error`)) {
		return nil, fmt.Errorf("function error: %s", reply)
	}
	return reply, err
}

// kill asks, so that the emulator ends its bootstrap too.
func (e *emulated) kill() {
	e.signal(syscall.SIGTERM)
	<-e.exited
}
