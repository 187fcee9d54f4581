// Package processes_test holds real servers to the promises, through HTTP.
package processes_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/table/tabletest"
	"github.com/sluice/sluice/shared/wire"
)

const adminKey = "a-key-for-the-tests-under-faults"

var binary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "sluice-processes-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "sluice")
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "../../../cmd/sluice").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, output))
	}
	m.Run()
}

type server struct {
	*exec.Cmd
	url string
}

// start runs a command that ends in sluice serve, until the test ends.
func start(t *testing.T, environment []string, command ...string) server {
	t.Helper()
	home := t.TempDir()
	cmd := exec.CommandContext(t.Context(), command[0], append(command[1:], "--json", "--listen", "127.0.0.1:0")...)
	cmd.Env, cmd.Stderr = slices.Concat(environment, []string{"HOME=" + home, "XDG_CONFIG_HOME=" + home, "SLUICE_ADMIN_KEY=" + adminKey}), t.Output()
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	line, err := bufio.NewReader(stdout).ReadBytes('\n')
	require.NoError(t, err)
	var started struct {
		URL string `json:"url"`
	}
	require.NoError(t, wire.Unmarshal(line, &started))
	return server{cmd, started.URL}
}

func serveTable(t *testing.T, endpoint, name string) server {
	t.Helper()
	return start(t, tabletest.AWSEnvironment(endpoint), binary, "serve", "--table", name)
}

// queue is reached without retries, so that a test sees each failure.
func (s server) queue(t *testing.T, name string) client.Queue {
	t.Helper()
	c, err := client.New(client.Config{URL: s.url, Key: adminKey, RetryFor: -1})
	require.NoError(t, err)
	return c.Queue(name)
}
