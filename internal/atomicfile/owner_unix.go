//go:build unix

package atomicfile

import (
	"io/fs"
	"os"
	"syscall"
)

// copyOwner gives a file the owner of another if it may, and reports whether it has that one's group.
func copyOwner(file *os.File, from fs.FileInfo) bool {
	want, known := from.Sys().(*syscall.Stat_t)
	if !known || file.Chown(int(want.Uid), int(want.Gid)) == nil || file.Chown(-1, int(want.Gid)) == nil {
		return true
	}
	info, err := file.Stat()
	if err != nil {
		return false
	}
	got, known := info.Sys().(*syscall.Stat_t)
	return known && got.Gid == want.Gid
}
