package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"io"
	"sync"

	"github.com/minio/minio-go/v7"
)

const mostParts = 10_000

// partSize starts at the least that S3 takes, and grows so that an object can reach 280 GiB.
func partSize(sent int) int { return min(5<<min(sent/500, 3), 32) << 20 }

// An upload sends one part while the next is filled. For a stream, minio's own has
// parts of one size, and does not abort once its context has ended.
type upload struct {
	object
	ctx              context.Context
	lingering        context.Context // for the first and last requests, whose outcome must be known
	id               string          // empty until a part is full
	filling, sending []byte
	started          int

	pending sync.WaitGroup
	parts   []minio.CompletePart
	err     error // of the sending goroutine
}

func (o object) write(ctx context.Context, write func(io.Writer) error) (err error) {
	sendCtx, stopSending := context.WithCancel(ctx)
	lingering, cancel := Linger(ctx)
	defer cancel()
	u := &upload{object: o, ctx: sendCtx, lingering: lingering}
	defer func() {
		stopSending()
		if u.pending.Wait(); err != nil && u.id != "" {
			_ = o.client.AbortMultipartUpload(lingering, o.bucket, o.key, u.id) // parts that stay are no object
		}
	}()
	if err := cmp.Or(write(u), ctx.Err()); err != nil {
		return err
	}
	return o.explain(ctx, "write", u.finish())
}

func (u *upload) Write(p []byte) (written int, err error) {
	for written < len(p) {
		if len(u.filling) == partSize(u.started) {
			if err := u.send(); err != nil {
				return written, u.explain(u.ctx, "write", err)
			}
		}
		size := partSize(u.started)
		n := min(size-len(u.filling), len(p)-written)
		if len(u.filling)+n > max(cap(u.filling), 64<<10) { // append would leave garbage several times the size
			u.filling = append(make([]byte, 0, size), u.filling...)
		}
		u.filling, written = append(u.filling, p[written:written+n]...), written+n
	}
	return written, nil
}

// send starts on the part that was being filled.
func (u *upload) send() error {
	if u.pending.Wait(); u.err == nil && u.id == "" {
		u.id, u.err = u.client.NewMultipartUpload(u.lingering, u.bucket, u.key, minio.PutObjectOptions{})
	} else if u.started == mostParts {
		u.err = errors.New("one object cannot take more than 280 GiB; export to a folder, in more parts")
	}
	if u.err != nil {
		return u.err
	}
	u.filling, u.sending, u.started = u.sending[:0], u.filling, u.started+1
	number := u.started
	u.pending.Go(func() {
		part, err := u.client.PutObjectPart(u.ctx, u.bucket, u.key, u.id, number, bytes.NewReader(u.sending), int64(len(u.sending)),
			minio.PutObjectPartOptions{Md5Base64: checksum(u.sending), DisableContentSha256: true})
		u.parts, u.err = append(u.parts, minio.CompletePart{PartNumber: number, ETag: part.ETag}), err
	})
	return nil
}

func (u *upload) finish() error {
	if u.id == "" && u.err == nil {
		_, err := u.client.PutObject(u.lingering, u.bucket, u.key, bytes.NewReader(u.filling), int64(len(u.filling)), checksum(u.filling), "",
			minio.PutObjectOptions{DisableContentSha256: true})
		return err
	}
	if err := u.send(); err != nil {
		return err
	}
	if u.pending.Wait(); u.err != nil {
		return u.err
	}
	_, err := u.client.CompleteMultipartUpload(u.lingering, u.bucket, u.key, u.id, u.parts, minio.PutObjectOptions{})
	return err
}

// checksum has the server refuse bytes that were damaged on the way.
func checksum(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}
