// Package atomicfile writes a file that appears whole or not at all.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Suffix ends the name of a file that is still being written.
const Suffix = ".partial"

// Write gives write a hidden file beside path, and if write succeeds, puts that
// file on disk and renames it to path. Otherwise it removes the file, and leaves
// any older one as it was. An older file's permissions carry over, and a
// symbolic link is written through.
func Write(path string, write func(io.Writer) error) (err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	older, _ := os.Stat(path)
	permissions := fs.FileMode(0o666)
	if older != nil {
		permissions = older.Mode().Perm()
	}
	temporary := filepath.Join(filepath.Dir(path), ".millrace-"+rand.Text()[:10]+Suffix)
	defer func() {
		// The user knows nothing of the hidden name.
		if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == temporary {
			failure.Path = path
		}
	}()
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	defer file.Close()
	if older != nil {
		_ = file.Chmod(permissions) // undoes the umask, on file systems that have permissions
	}
	w := newBlockWriter(file)
	defer w.release()
	if err := write(w); err != nil {
		return err
	}
	if err := cmp.Or(w.flush(), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}
