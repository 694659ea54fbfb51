package store

import (
	"cmp"
	"context"
	"io"
	"os"
	"regexp"

	"github.com/millrace/millrace/internal/atomicfile"
	"github.com/millrace/millrace/internal/ctxio"
)

var descriptorPath = regexp.MustCompile(`^/(dev/(stdout|stderr|fd/\d+)|proc/self/fd/\d+)$`)

// Output calls write with what is at path. A file is replaced in one step; a pipe or a device cannot be.
func Output(ctx context.Context, path string, write func(io.Writer) error) error {
	if InBucket(path) {
		return Write(ctx, path, write)
	}
	mode := os.O_WRONLY
	if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
		if !descriptorPath.MatchString(path) {
			return atomicfile.Write(path, write)
		}
		mode |= os.O_APPEND // a shell has opened the file, perhaps with >>
	}
	device, err := ctxio.Do(ctx, func() (*os.File, error) { return os.OpenFile(path, mode, 0) }) // a FIFO waits for its reader
	if err != nil {
		return err
	}
	return cmp.Or(write(ctxio.Writer(ctx, device)), device.Close())
}
