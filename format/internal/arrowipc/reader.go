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
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/millrace/millrace/format/internal/exact"
)

const (
	fileMagic    = "ARROW1"
	continuation = "\xff\xff\xff\xff" // starts a message
	maxMetadata  = 64 << 20
)

var errTooLarge = errors.New("a record batch claims more than 2^31 rows; unless the file is damaged, write it in smaller batches")

// A Reader reads record batches. Call it, and [Open], under [exact.Guard].
type Reader struct {
	ipc interface {
		Schema() *arrow.Schema
		Read() (arrow.RecordBatch, error)
	}
	memory allocator
}

// Open reads the schema of a file or stream, whichever from holds.
func Open(from io.Reader, budget exact.Budget) (*Reader, error) {
	r, file := &Reader{memory: allocator{budget: budget, dictionaries: map[int64]int64{}}}, exact.Section(from)
	if file != nil {
		from = file
	}
	in := bufio.NewReader(from)
	start, err := in.Peek(len(fileMagic))
	isFile := string(start) == fileMagic
	switch {
	case err != nil && err != io.EOF:
		return nil, err
	case !isFile && !bytes.HasPrefix(start, []byte(continuation)) && !isOldStream(start):
		return nil, errors.New("the input does not start as an Arrow file or stream does")
	case isFile && file != nil:
		if err := checkFile(file, &r.memory); err != nil {
			return nil, err
		}
		r.memory.input = file.Size()
		r.ipc, err = ipc.NewFileReader(file, ipc.WithAllocator(&r.memory), ipc.WithBodySizeLimit(int64(budget)))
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

// isOldStream reports whether a stream starts with its schema's size, as before Arrow 0.15.
func isOldStream(start []byte) bool {
	return len(start) > 4 && start[0]%4 == 0 && start[3] == 0 && start[4] < 64 && start[4]%4 == 0 && start[4] > 0
}

// Schema returns the schema.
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
		if hasNullType(column.DataType()) { // arrow-go refuses every such column; its values are checked as they are read
			continue
		}
		if err := array.ValidateFull(column); err != nil {
			return nil, explain(fmt.Errorf("column %q: %w", record.ColumnName(i), err))
		}
	}
	return record, nil
}

func hasNullType(t arrow.DataType) bool {
	switch t := t.(type) {
	case arrow.ExtensionType:
		return hasNullType(t.StorageType())
	case *arrow.DictionaryType:
		return hasNullType(t.ValueType)
	case arrow.NestedType:
		return slices.ContainsFunc(t.Fields(), func(f arrow.Field) bool { return hasNullType(f.Type) })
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
