package command

import (
	"io"
	"os/exec"
	"syscall"
)

// isolate gives a command its own process group, so that Ctrl-C lets it finish.
func isolate(process *exec.Cmd) {
	process.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// readerGone is never true, as Windows tells of a closed pipe only to a write.
func readerGone(io.Writer) bool { return false }
