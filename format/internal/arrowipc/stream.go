package arrowipc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/millrace/millrace/format/internal/exact"
)

var (
	errCut      = errors.New("the Arrow data ends before its end marker, so it may have been cut short")
	errMetadata = errors.New("the Arrow data claims more than 64 MiB of metadata, so it may be damaged")
)

// A stream gives arrow-go checked messages.
type stream struct {
	in     io.Reader
	inFile bool // a footer follows
	memory *allocator
	views  views
}

// Retain and Release have nothing to do, as a message is the collector's.
func (*stream) Retain()  {}
func (*stream) Release() {}

func (s *stream) Message() (*ipc.Message, error) {
	message, err := s.next()
	if err != nil && err != io.EOF {
		err = refusal{err}
	}
	return message, err
}

func (s *stream) next() (*ipc.Message, error) {
	prefix, err := s.read(4)
	if string(prefix) == continuation { // which Arrow did not write before 0.15
		prefix, err = s.read(4)
	}
	if err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(prefix)
	if size == 0 {
		return nil, s.end()
	} else if size > maxMetadata {
		return nil, errMetadata
	}
	metadata, err := s.read(int(size))
	if err != nil {
		return nil, err
	}
	m, err := checkMessage(metadata, &s.views)
	if err != nil {
		return nil, err
	} else if m.body > min(s.memory.room(), math.MaxInt) {
		return nil, s.memory.exceeded()
	}
	body, err := s.read(int(m.body))
	if err == nil {
		err = s.memory.admit(m, io.NewSectionReader(bytes.NewReader(body), 0, m.body))
	}
	if err != nil {
		return nil, err
	}
	return ipc.NewMessage(memory.NewBufferBytes(metadata), memory.NewBufferBytes(body)), nil
}

func (s *stream) read(n int) ([]byte, error) {
	data, err := exact.ReadClaimed(nil, s.in, n)
	if errors.Is(err, io.EOF) || err == io.ErrUnexpectedEOF {
		err = errCut
	}
	s.memory.input += int64(len(data))
	return data, err
}

// end returns io.EOF, unless the end marker leaves rows unread.
func (s *stream) end() error {
	rest, err := io.ReadAll(io.LimitReader(s.in, maxMetadata))
	switch {
	case err != nil:
		return err
	case !s.inFile && len(rest) > 0:
		return errors.New("more follows the end of the Arrow stream; read each stream by itself")
	case s.inFile:
		size, err := footerSize(rest)
		if padding := int64(len(rest)) - tailSize - size; err != nil || padding < 0 || padding >= maxPadding {
			return errFooter
		}
	}
	return io.EOF
}
