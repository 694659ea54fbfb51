package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
)

// An object is a place in a bucket, which may be a prefix or hold nothing.
type object struct {
	client            *minio.Core
	path, bucket, key string
}

func (o object) prefix() string {
	if o.key == "" {
		return ""
	}
	return strings.TrimSuffix(o.key, "/") + "/"
}

func (o object) stat(ctx context.Context) (fs.FileInfo, error) {
	name := strings.TrimSuffix(o.key, "/")
	if name = name[strings.LastIndexByte(name, '/')+1:]; o.key != o.prefix() {
		found, err := o.client.StatObject(ctx, o.bucket, o.key, minio.StatObjectOptions{})
		if minio.ToErrorResponse(err).StatusCode != http.StatusNotFound {
			return info{name, found.Size, found.LastModified, found.ETag, false}, err
		}
	}
	for first := range o.client.ListObjectsIter(ctx, o.bucket, minio.ListObjectsOptions{Prefix: o.prefix(), MaxKeys: 1, Recursive: true}) {
		return info{name: name, isDir: true}, first.Err
	}
	return nil, fs.ErrNotExist
}

func (o object) readDir(ctx context.Context) (entries []fs.DirEntry, err error) {
	for found := range o.client.ListObjectsIter(ctx, o.bucket, minio.ListObjectsOptions{Prefix: o.prefix()}) {
		switch name, isDir := strings.CutSuffix(strings.TrimPrefix(found.Key, o.prefix()), "/"); {
		case found.Err != nil:
			return nil, found.Err
		case name != "":
			entries = append(entries, fs.FileInfoToDirEntry(info{name, found.Size, found.LastModified, found.ETag, isDir}))
		case isDir:
			return nil, fmt.Errorf("keys start with %s, a folder without a name; move them, or name the objects", found.Key)
		} // what is left is the empty object with which consoles make a folder
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, ctx.Err() // a listing that is cancelled just ends
}

func (o object) remove(ctx context.Context) error {
	return o.client.RemoveObject(ctx, o.bucket, o.key, minio.RemoveObjectOptions{})
}

var errChanged = errors.New("it was replaced or removed while it was being read; try again")

// explain gives a failure its path and a remedy. It keeps only the words of a network's
// error, so that nobody takes that for the end of a file or for a database's.
func (o object) explain(ctx context.Context, op string, err error) error {
	if err == nil {
		return nil
	} else if ctx.Err() != nil {
		return ctx.Err()
	}
	reply := minio.ToErrorResponse(err)
	said := strings.TrimSuffix(cmp.Or(reply.Message, reply.Code), ".")
	switch failure, unreached := errors.AsType[*url.Error](err); {
	case unreached:
		err = fmt.Errorf("cannot reach %s: %s; check the network and AWS_ENDPOINT_URL", o.client.EndpointURL().Host, failure.Err.Error())
	case reply.Code == minio.NoSuchBucket:
		err = fmt.Errorf("%s has no bucket %s; create it, or check AWS_ENDPOINT_URL", o.client.EndpointURL().Host, o.bucket)
	case reply.Code == minio.NoSuchKey:
		err = fs.ErrNotExist
	case reply.StatusCode == http.StatusMovedPermanently || reply.Code == minio.AuthorizationHeaderMalformed:
		err = fmt.Errorf("%s; set AWS_REGION to %s", said, cmp.Or(reply.Region, "the bucket's region"))
	case reply.StatusCode == http.StatusForbidden || reply.Code == "ExpiredToken":
		err = fmt.Errorf("%s; check that the credentials are current, and what they may do in this bucket", said)
	case !errors.Is(err, fs.ErrNotExist):
		err = errors.New(err.Error())
	}
	return &fs.PathError{Op: op, Path: o.path, Err: err}
}

// An info describes an object or a prefix.
type info struct {
	name     string
	size     int64
	modified time.Time
	etag     string
	isDir    bool
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.size }
func (i info) ModTime() time.Time { return i.modified }
func (i info) IsDir() bool        { return i.isDir }
func (i info) Sys() any           { return nil }

func (i info) Mode() fs.FileMode {
	if i.isDir {
		return fs.ModeDir
	}
	return 0
}
