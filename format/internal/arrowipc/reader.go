// Package arrowipc stands between an Arrow file or stream and arrow-go, which
// allocates by the lengths and counts that its input claims. Each is checked
// here first, against the bytes that are there and against a limit.
package arrowipc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/millrace/millrace/format/internal/exact"
)

const (
	fileMagic    = "ARROW1"
	continuation = "\xff\xff\xff\xff" // starts a message
	maxMetadata  = 64 << 20
)

var errTooLarge = errors.New("a record batch claims more than 1 GiB or 2^31 rows; unless the file is damaged, write it in smaller batches")

// A Reader reads record batches. Call it, and [Open], under [exact.Guard].
type Reader struct {
	ipc interface {
		Schema() *arrow.Schema
		Read() (arrow.RecordBatch, error)
	}
	memory allocator
}

// Open reads the schema of a file or stream, whichever from holds.
func Open(from io.Reader) (*Reader, error) {
	r, file := new(Reader), exact.Section(from)
	if file != nil {
		from = file
	}
	in := bufio.NewReader(from)
	start, err := in.Peek(len(fileMagic))
	isFile := string(start) == fileMagic
	switch {
	case err != nil && err != io.EOF:
		return nil, err
	case !isFile && !bytes.HasPrefix(start, []byte(continuation)):
		return nil, errors.New("the input does not start as an Arrow file or stream does")
	case isFile && file != nil:
		if err := checkFile(file); err != nil {
			return nil, err
		}
		r.memory.input = file.Size()
		r.ipc, err = ipc.NewFileReader(file, ipc.WithAllocator(&r.memory), ipc.WithBodySizeLimit(exact.MaxBlock))
		return r, explain(err)
	case isFile: // after its padding, a file starts with a stream
		head, _ := in.Peek(maxPadding) // an error comes again with the next read
		_, _ = in.Discard(firstMessage(head))
	}
	r.ipc, err = ipc.NewReaderFromMessageReader(&stream{in: in, inFile: isFile, memory: &r.memory}, ipc.WithAllocator(&r.memory))
	if err != nil && isFile { // Polars writes such
		return nil, fmt.Errorf("%w; some Arrow files can be read only from their end, so give the file itself, not a pipe", explain(err))
	}
	return r, explain(err)
}

// Schema returns the schema, whose types are not nested.
func (r *Reader) Schema() *arrow.Schema { return r.ipc.Schema() }

// Read returns a batch that is valid until the next call, or io.EOF.
func (r *Reader) Read() (arrow.RecordBatch, error) {
	r.memory.used = 0
	record, err := r.ipc.Read()
	switch {
	case err == io.EOF:
		return nil, err
	case err != nil:
		return nil, explain(err)
	case record.NumRows() > math.MaxInt32: // a column of the null type takes no bytes
		return nil, errTooLarge
	}
	for i, column := range record.Columns() {
		if int64(column.Len()) != record.NumRows() { // arrow-go accepts a longer one
			return nil, exact.Damaged("a batch of %d rows has a column of %d", record.NumRows(), column.Len())
		}
		if isNullType(column.DataType()) { // arrow-go refuses every such column, and no value of one is read
			continue
		}
		if err := array.ValidateFull(column); err != nil {
			return nil, explain(fmt.Errorf("column %q: %w", record.ColumnName(i), err))
		}
	}
	return record, nil
}

func isNullType(t arrow.DataType) bool {
	switch t := t.(type) {
	case arrow.ExtensionType:
		return isNullType(t.StorageType())
	case *arrow.DictionaryType:
		return isNullType(t.ValueType)
	}
	return t.ID() == arrow.NULL
}

// A refusal is an error of ours, or of the source, on its way through arrow-go.
type refusal struct{ error }

// explain puts one of arrow-go's errors in a user's terms.
func explain(err error) error {
	if ours, ok := errors.AsType[refusal](err); ok {
		return ours.error
	}
	if err != nil {
		return fmt.Errorf("the Arrow data cannot be read, and may be damaged: %w", err)
	}
	return nil
}

// An allocator refuses the sizes that compressed buffers claim, by the only
// means that its interface has. arrow-go turns the panic into an error.
type allocator struct {
	memory.GoAllocator
	input int64 // bytes that are known to exist
	used  int64 // for this batch
}

func (a *allocator) Allocate(size int) []byte { return a.Reallocate(size, nil) }

func (a *allocator) Reallocate(size int, b []byte) []byte {
	more := int64(max(size-len(b), 0))
	if more > exact.MaxBlock-a.used {
		panic(refusal{errTooLarge})
	}
	if a.used += more; a.used/exact.MaxExpansion > a.input {
		panic(refusal{exact.Damaged("a buffer claims %d bytes, which its compressed form cannot hold", size)})
	}
	return a.GoAllocator.Reallocate(size, b)
}
