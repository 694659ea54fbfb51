package mysqlwire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zlib"

	"github.com/millrace/millrace/internal/netio"
)

const (
	// A compressed frame starts with its length, its number, and the length that it
	// expands to, which is 0 if it is stored as it is.
	frameHeaderSize = 7
	// Less than this gains nothing from compression.
	minCompressed = 150
	// More than this is cut into several frames, to bound the scratch space.
	maxFrame = 1 << 20
	// A reader keeps this much of its scratch space between commands.
	idleScratch = 4 << 10

	// ZstdLevel is the level that we use, and ask of the other side.
	ZstdLevel = 3
)

// A Codec compresses frames. It is safe for concurrent use.
type Codec interface {
	// Compress appends the compressed form of src to dst.
	Compress(dst, src []byte) []byte
	// Expand returns what src expands to, in scratch if that is large enough. It
	// need not go on far past size bytes.
	Expand(scratch, src []byte, size int) ([]byte, error)
}

// Zlib is the codec of [CapCompress].
var Zlib Codec = zlibCodec{}

// Zstd is the codec of [CapZstd]. It is nil unless the program imports package mysql/zstd.
var Zstd Codec

// Compress puts all further packets in compressed frames, as both sides do once
// login has succeeded.
func (s *Stream) Compress(codec Codec) {
	s.zip = &compression{codec: codec}
	s.zip.in.Reset(io.MultiReader(bytes.NewReader(bytes.Clone(s.in.Bytes())), s.conn))
	s.in.Reset(s.zip)
}

// compression turns frames into the bytes of packets and back. A frame may start
// and end anywhere in a packet.
type compression struct {
	codec   Codec
	seq     byte
	in      netio.Buffer
	plain   []byte // what is left of the last frame read
	scratch []byte
}

func (z *compression) Read(p []byte) (int, error) {
	for len(z.plain) == 0 {
		if err := z.readFrame(); err != nil {
			return 0, err
		}
	}
	n := copy(p, z.plain)
	z.plain = z.plain[n:]
	return n, nil
}

func (z *compression) readFrame() error {
	if err := z.in.Fill(frameHeaderSize); err != nil {
		return err
	}
	end := frameHeaderSize + uint24(z.in.Bytes())
	if err := z.in.Fill(end); err != nil {
		return err
	}
	frame := z.in.Bytes()[:end]
	z.in.Discard(end)
	z.seq = frame[3] + 1
	body, size := frame[frameHeaderSize:], uint24(frame[4:])
	if size > 0 {
		var err error
		if body, err = z.codec.Expand(z.scratch, body, size); err != nil {
			return fmt.Errorf("%w: a compressed frame is corrupt (%s)", ErrMalformed, err.Error())
		}
		if z.scratch = body; len(body) != size {
			return malformed("a compressed frame has not the length that it claims")
		}
	}
	z.plain = body
	return nil
}

var frameBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (z *compression) write(w io.Writer, packets []byte) error {
	buffer := frameBuffers.Get().(*[]byte)
	defer frameBuffers.Put(buffer)
	for len(packets) > 0 {
		part := packets[:min(len(packets), maxFrame)]
		packets = packets[len(part):]
		*buffer = z.appendFrame((*buffer)[:0], part)
		if _, err := w.Write(*buffer); err != nil {
			return err
		}
	}
	return nil
}

func (z *compression) appendFrame(frame, part []byte) []byte {
	frame = append(frame, 0, 0, 0, z.seq, 0, 0, 0)
	z.seq++
	if len(part) >= minCompressed {
		frame = z.codec.Compress(frame, part)
	}
	if size := len(frame) - frameHeaderSize; size > 0 && size < len(part) {
		putUint24(frame[4:], len(part))
	} else {
		frame = append(frame[:frameHeaderSize], part...)
	}
	putUint24(frame, len(frame)-frameHeaderSize)
	return frame
}

func (z *compression) shrink() {
	if len(z.plain) > 0 {
		return
	}
	z.plain = nil
	z.in.Shrink()
	if cap(z.scratch) > idleScratch {
		z.scratch = nil
	}
}

type zlibCodec struct{}

type zlibWriter struct {
	*zlib.Writer
	dst bytes.Buffer
}

var zlibWriters = sync.Pool{New: func() any {
	w, _ := zlib.NewWriterLevel(nil, 2) // only a level out of range is an error
	return &zlibWriter{Writer: w}
}}

func (zlibCodec) Compress(dst, src []byte) []byte {
	w := zlibWriters.Get().(*zlibWriter)
	defer zlibWriters.Put(w)
	w.dst.Reset()
	w.Reset(&w.dst)
	_, _ = w.Write(src) // writing to memory cannot fail
	_ = w.Close()
	return append(dst, w.dst.Bytes()...)
}

type zlibReader struct {
	expanded io.ReadCloser
	src      bytes.Reader
}

var zlibReaders = sync.Pool{New: func() any { return new(zlibReader) }}

func (zlibCodec) Expand(scratch, src []byte, size int) (_ []byte, err error) {
	r := zlibReaders.Get().(*zlibReader)
	defer zlibReaders.Put(r)
	r.src.Reset(src)
	defer r.src.Reset(nil)
	if r.expanded == nil {
		r.expanded, err = zlib.NewReader(&r.src)
	} else {
		err = r.expanded.(zlib.Resetter).Reset(&r.src, nil)
	}
	if err != nil {
		r.expanded = nil
		return nil, err
	}
	out := bytes.NewBuffer(scratch[:0])
	if n, err := out.ReadFrom(io.LimitReader(r.expanded, int64(size)+1)); err != nil || n > int64(size) {
		return nil, errors.Join(err, errors.New("it does not end where it should"))
	}
	return out.Bytes(), nil
}
