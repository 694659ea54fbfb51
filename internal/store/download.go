package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"sync"

	"github.com/minio/minio-go/v7"
)

// Parquet is read in small pieces, at a place for each column. Blocks spare most of those a request.
const blockSize, mostBlocks = 512 << 10, 48

// A download reads one version of an object: in order from one reply, or at random by ranges.
type download struct {
	object
	ctx  context.Context
	seen info

	at   int64
	body io.ReadCloser // from at to the end, or nil

	mu     sync.Mutex
	blocks []block // the one used last is last
}

type block struct {
	start int64
	data  []byte
}

func (o object) open(ctx context.Context, seen fs.FileInfo) (_ File, err error) {
	if seen == nil {
		if seen, err = o.stat(ctx); err != nil {
			return nil, err
		}
	}
	version, ok := seen.(info)
	if !ok || version.isDir {
		return nil, errors.New("it is a prefix, not an object")
	}
	return &download{object: o, ctx: ctx, seen: version}, nil
}

// get asks for the bytes from start up to end.
func (d *download) get(start, end int64) (io.ReadCloser, error) {
	var options minio.GetObjectOptions
	if err := errors.Join(options.SetRange(start, end-1), options.SetMatchETag(d.seen.etag)); err != nil {
		return nil, err
	}
	body, got, _, err := d.client.GetObject(d.ctx, d.bucket, d.key, options)
	switch status := minio.ToErrorResponse(err).StatusCode; {
	case status == http.StatusPreconditionFailed || status == http.StatusNotFound || status == http.StatusRequestedRangeNotSatisfiable:
		return nil, errChanged
	case err != nil:
		return nil, err
	case got.ETag != d.seen.etag: // not every server heeds the condition
		err = errChanged
	case got.Size != end-start:
		err = errors.New("the server did not send the range that was asked for")
	default:
		return body, nil
	}
	_ = body.Close()
	return nil, err
}

// A reply that breaks off is asked for again, as servers hang up on a reader that waits for its database.
const attempts = 3

func (d *download) Read(p []byte) (n int, err error) {
	if d.at >= d.seen.size {
		return 0, io.EOF
	}
	for range attempts {
		if d.body == nil {
			if d.body, err = d.get(d.at, d.seen.size); err != nil {
				break
			}
		}
		if n, err = d.body.Read(p); err != nil {
			_ = d.Close()
		}
		if d.at += int64(n); n > 0 || err == nil {
			return n, nil
		}
	}
	return 0, d.explain(d.ctx, "read", err)
}

func (d *download) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += d.at
	case io.SeekEnd:
		offset += d.seen.size
	}
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	if offset != d.at {
		_ = d.Close()
	}
	d.at = offset
	return offset, nil
}

func (d *download) Close() (err error) {
	if d.body != nil {
		err, d.body = d.body.Close(), nil
	}
	return err
}

func (d *download) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for n < len(p) && err == nil {
		at := offset + int64(n)
		if at >= d.seen.size {
			return n, io.EOF
		}
		rest := p[n:][:min(int64(len(p)-n), d.seen.size-at)]
		if i := slices.IndexFunc(d.blocks, func(b block) bool { return b.start <= at && at < b.start+int64(len(b.data)) }); i >= 0 {
			b := d.blocks[i]
			d.blocks = append(slices.Delete(d.blocks, i, i+1), b)
			n += copy(rest, b.data[at-b.start:])
		} else if len(rest) < blockSize {
			err = d.addBlock(at)
		} else if err = d.fill(rest, at); err == nil {
			n += len(rest)
		}
	}
	return n, d.explain(d.ctx, "read", err)
}

// addBlock fetches the block that starts at a place, or else the object's last.
func (d *download) addBlock(at int64) error {
	b := block{start: max(min(at, d.seen.size-blockSize), 0)}
	if len(d.blocks) < mostBlocks {
		b.data = make([]byte, min(blockSize, d.seen.size))
	} else {
		b.data = d.blocks[0].data
		d.blocks = slices.Delete(d.blocks, 0, 1)
	}
	err := d.fill(b.data, b.start)
	if err == nil {
		d.blocks = append(d.blocks, b)
	}
	return err
}

func (d *download) fill(p []byte, start int64) (err error) {
	for range attempts {
		var body io.ReadCloser
		if body, err = d.get(start, start+int64(len(p))); err != nil {
			break
		}
		_, err = io.ReadFull(body, p)
		if _ = body.Close(); err == nil {
			break
		}
	}
	return err
}
