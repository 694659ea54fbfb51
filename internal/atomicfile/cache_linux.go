package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// bypassCache turns direct writes on or off, if the file system has them.
func bypassCache(file *os.File, on bool) {
	flags := 0
	if on {
		flags = unix.O_DIRECT
	}
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETFL, flags)
}
