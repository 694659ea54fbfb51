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
// any older one as it was. An older file's access carries over, and a
// symbolic link is written through.
func Write(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	older, _ := os.Stat(path)
	return WriteAs(path, older, write)
}

// Permissions returns those with which to create the successor of a file, or of none if that is nil.
// They leave out the group's, which [CopyAccess] adds.
func Permissions(older fs.FileInfo) fs.FileMode {
	if older == nil {
		return 0o666
	}
	return older.Mode().Perm() &^ 0o070
}

// CopyAccess gives a file or a folder the owner, group and permissions of an older one, as far as the
// user and the file system allow. What the older one's group might do never passes to another group.
func CopyAccess(file *os.File, older fs.FileInfo, more fs.FileMode) {
	mode := older.Mode()&^fs.ModeSetuid | more
	if !copyOwner(file, older) {
		mode = mode&^0o070 | mode&0o007<<3
	}
	_ = file.Chmod(mode)
}

// WriteAs is [Write] for a file that succeeds an older one elsewhere, or none if that is nil.
func WriteAs(path string, older fs.FileInfo, write func(io.Writer) error) (err error) {
	temporary := filepath.Join(filepath.Dir(path), ".millrace-"+rand.Text()[:10]+Suffix)
	defer func() {
		// The user knows nothing of the hidden name.
		if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == temporary {
			failure.Path = path
		}
	}()
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, Permissions(older))
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	defer file.Close()
	if older != nil {
		CopyAccess(file, older, 0)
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
