package command

import (
	"os/exec"
	"syscall"
)

// isolate gives a command its own process group, so that Ctrl-C lets it finish.
func isolate(process *exec.Cmd) {
	process.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
