package durable

import (
	"os"
	"syscall"
)

// SyncData syncs a file without its times, which would cost a second write.
func SyncData(file *os.File) error { return syscall.Fdatasync(int(file.Fd())) }
