package acceptance_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

const adminKey = "a-key-for-the-acceptance-tests"

var binary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "sluice-acceptance-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "sluice")
	if output, err := exec.Command("go", "build", "-o", binary, "..").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, output))
	}
	m.Run()
}

// user has a home folder of their own, outside the checkout, and none of the caller's Sluice settings.
type user struct {
	*testing.T
	home        string
	environment []string
}

func newUser(t *testing.T, variables ...string) user {
	home := t.TempDir()
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SLUICE_") })
	return user{t, home, slices.Concat(inherited, []string{"HOME=" + home, "XDG_CONFIG_HOME=" + home}, variables)}
}

func (u user) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = u.home, u.environment, u.Output()
	return cmd
}

func decode[T any](u user, line string) (value T) {
	u.Helper()
	output, err := u.command(binary, strings.Fields("--json "+line)...).Output()
	require.NoError(u, err)
	require.NoError(u, wire.Unmarshal(output, &value))
	return value
}

// start runs sluice until the test ends, and requires that Ctrl-C ends it cleanly.
func (u user) start(line string) *bufio.Reader {
	u.Helper()
	cmd := u.command(binary, strings.Fields(line)...)
	stdout, err := cmd.StdoutPipe()
	require.NoError(u, err)
	require.NoError(u, cmd.Start())
	u.Cleanup(func() {
		require.NoError(u, cmd.Process.Signal(os.Interrupt))
		_, _ = io.Copy(io.Discard, stdout)
		require.NoError(u, cmd.Wait())
	})
	return bufio.NewReader(stdout)
}

// serve starts a server, for a user whose SLUICE_ADMIN_KEY is adminKey.
func (u user) serve(flags string) *client.Client {
	u.Helper()
	output := u.start("serve --json --listen 127.0.0.1:0 " + flags)
	line, err := output.ReadBytes('\n')
	require.NoError(u, err)
	var started struct {
		URL string `json:"url"`
	}
	require.NoError(u, wire.Unmarshal(line, &started))
	api, err := client.New(client.Config{URL: started.URL, Key: adminKey})
	require.NoError(u, err)
	return api
}
