//go:build unix

package command

import (
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// isolate gives a command its own process group, so that Ctrl-C lets it finish
// and a timeout stops its children too.
func isolate(process *exec.Cmd) {
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGTERM) }
}

// readerGone reports whether a stream is a pipe that nobody reads any more, as after `| head`.
func readerGone(stream io.Writer) bool {
	file, isFile := stream.(*os.File)
	if !isFile {
		return false
	}
	watched := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLOUT}}
	_, err := unix.Poll(watched, 0)
	return err == nil && watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}
