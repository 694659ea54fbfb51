// Package store reaches files by their paths, which are local or s3://bucket/key.
// In a bucket, a folder is a prefix that some key has.
package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/atomicfile"
	"github.com/millrace/millrace/internal/ctxio"
)

const scheme = "s3://"

// InBucket reports whether a path is in a bucket, where nothing can be renamed, locked or appended to.
func InBucket(path string) bool { return strings.HasPrefix(path, scheme) }

// Check refuses a path that names no bucket. It does not repeat the path, which may hold a secret.
func Check(path string) error {
	if bucket, _ := split(path); InBucket(path) && (bucket == "" || strings.ContainsAny(bucket, ":@*?[")) {
		return errors.New("a path in S3 looks like s3://bucket/key; credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a host in AWS_ENDPOINT_URL")
	}
	return nil
}

// Join is [filepath.Join], but does not clean a key, in which dots and slashes count.
func Join(folder string, names ...string) string {
	if InBucket(folder) {
		return strings.TrimSuffix(folder, "/") + "/" + strings.Join(names, "/")
	}
	return filepath.Join(folder, filepath.Join(names...))
}

// Dir is [filepath.Dir]. A bucket is its own folder.
func Dir(path string) string {
	if !InBucket(path) {
		return filepath.Dir(path)
	}
	if at := strings.LastIndexByte(path, '/'); at >= len(scheme) {
		return path[:at]
	}
	return path
}

// Stat is [os.Stat].
func Stat(ctx context.Context, path string) (fs.FileInfo, error) {
	if InBucket(path) {
		return in(ctx, "stat", path, func(o object) (fs.FileInfo, error) { return o.stat(ctx) })
	}
	return os.Stat(path)
}

// ReadDir is [os.ReadDir]. A prefix without keys is empty.
func ReadDir(ctx context.Context, path string) ([]fs.DirEntry, error) {
	if InBucket(path) {
		return in(ctx, "list", path, func(o object) ([]fs.DirEntry, error) { return o.readDir(ctx) })
	}
	return os.ReadDir(path)
}

// A File is open for reading.
type File interface {
	io.ReadSeekCloser
	io.ReaderAt
}

// Open opens a file for as long as ctx lasts. An object cannot be read once it has changed
// since it was opened, or since [Stat] or [ReadDir] gave seen, if that is not nil.
func Open(ctx context.Context, path string, seen fs.FileInfo) (File, error) {
	if InBucket(path) {
		return in(ctx, "open", path, func(o object) (File, error) { return o.open(ctx, seen) })
	}
	file, err := ctxio.Do(ctx, func() (*os.File, error) { return os.Open(path) }) // a FIFO waits for its writer
	if err != nil {
		return nil, err
	}
	return file, nil
}

// ReadFile is [os.ReadFile].
func ReadFile(ctx context.Context, path string) ([]byte, error) {
	file, err := Open(ctx, path, nil)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// Write makes a file, and the folders above it. It appears whole once write has succeeded,
// and until then an older one stays as it was.
func Write(ctx context.Context, path string, write func(io.Writer) error) error {
	if InBucket(path) {
		o, err := in(ctx, "write", path, func(o object) (object, error) { return o, nil })
		if err != nil {
			return err
		}
		return o.write(ctx, write)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(path, write)
}

// WriteFile is [Write] of bytes.
func WriteFile(ctx context.Context, path string, data []byte) error {
	return Write(ctx, path, func(w io.Writer) error {
		_, err := bytes.NewReader(data).WriteTo(w)
		return err
	})
}

// Remove removes a file or an empty folder, if it is there.
func Remove(ctx context.Context, path string) (err error) {
	if InBucket(path) {
		_, err = in(ctx, "remove", path, func(o object) (any, error) { return nil, o.remove(ctx) })
	} else if err = os.Remove(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Linger returns a context that ends a few seconds after ctx, for cleaning up.
func Linger(ctx context.Context) (context.Context, context.CancelFunc) {
	return ctxio.Outlast(ctx, 5*time.Second)
}

// in does work on the object at a path, and words its failure.
func in[T any](ctx context.Context, op, path string, work func(object) (T, error)) (result T, err error) {
	if err := cmp.Or(Check(path), ctx.Err()); err != nil {
		return result, err
	}
	o := object{path: path}
	o.bucket, o.key = split(path)
	if o.client, err = connect(); err == nil {
		result, err = work(o)
	}
	return result, o.explain(ctx, op, err)
}

func split(path string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(path, scheme), "/")
	return bucket, key
}
