// Package durable makes changes to files survive a loss of power.
package durable

import (
	"errors"
	"os"
	"runtime"
)

// SyncDir makes the names of a folder's new files durable. Windows neither needs nor allows it.
func SyncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
