//go:build unix && !aix && !solaris

package transfer

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// lockFolder keeps other exports out of a folder until unlock is called or the process ends.
func lockFolder(path string) (unlock func(), err error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	// Any other error is of a file system that has no locks.
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errors.Join(fmt.Errorf("another export is writing to %s; wait for it, or name another folder", path), folder.Close())
	}
	return func() { _ = folder.Close() }, nil
}
