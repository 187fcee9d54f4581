//go:build unix

package command

import (
	"os/exec"
	"syscall"
)

// isolate gives a command its own process group, so that Ctrl-C lets it finish
// and a timeout stops its children too.
func isolate(process *exec.Cmd) {
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGTERM) }
}
