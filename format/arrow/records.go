package arrow

import (
	"errors"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// RecordOptions configure [NewRecordReader].
type RecordOptions struct {
	// Copy gives each record memory of its own. Set it for a consumer that
	// retains arrays, as a table and Arrow's C interface do.
	Copy bool
	// ZeroDates is as in [format.WriteOptions].
	ZeroDates string
}

// NewRecordReader presents a stream, such as a query's frames, as a record for
// each frame. It reads the first frame, for the schema. Release the reader to
// end the stream.
//
// A record shares the frame's memory wherever the layouts agree, so like the
// frame it is lent until the next call of Next. To keep one, call its Retain
// method first: that copies it, and the arrays taken from it afterwards are
// valid until it is released. Retaining only an array of a lent record does not
// copy it; the reader then stops with an error, rather than overwrite it.
func NewRecordReader(frames frame.Stream, options RecordOptions) (array.RecordReader, error) {
	r := &recordReader{copy: options.Copy}
	r.next, r.stop = iter.Pull2(frames)
	first, err, ok := r.next()
	if err == nil && (!ok || first.Width() == 0) {
		err = errors.New("the stream has no columns")
	}
	if err == nil {
		r.fields = first.Fields()
		r.layout, err = exact.NewLayout(r.fields, options.ZeroDates)
	}
	if err != nil {
		r.stop()
		return nil, err
	}
	r.first, r.encoder = first, newEncoder(r.layout)
	r.references.Store(1)
	return r, nil
}

type recordReader struct {
	next       func() (*frame.Frame, error, bool)
	stop       func()
	copy       bool
	first      *frame.Frame
	fields     []frame.Field
	layout     *exact.Layout
	encoder    *encoder
	record     arrow.RecordBatch
	loans      loans
	rows       int64
	err        error
	references atomic.Int64
}

var errRetained = errors.New("an array of a lent record is still retained; retain the record instead, or set RecordOptions.Copy")

func (r *recordReader) Schema() *arrow.Schema          { return r.encoder.schema }
func (r *recordReader) RecordBatch() arrow.RecordBatch { return r.record }
func (r *recordReader) Record() arrow.RecordBatch      { return r.record }
func (r *recordReader) Err() error                     { return r.err }
func (r *recordReader) Retain()                        { r.references.Add(1) }

func (r *recordReader) Release() {
	if r.references.Add(-1) == 0 {
		r.endLoan()
		r.stop()
	}
}

func (r *recordReader) endLoan() {
	if lent, ok := r.record.(*lentRecord); ok {
		lent.end()
	} else if r.record != nil {
		r.record.Release()
	}
	r.record = nil
}

func (r *recordReader) Next() bool {
	if r.endLoan(); r.err == nil && r.loans.out.Load() > 0 {
		r.err = errRetained
	}
	for r.err == nil {
		f, ok := r.first, true
		if r.first = nil; f == nil {
			f, r.err, ok = r.next()
		}
		if !ok || r.err != nil {
			break
		}
		if f.Len() > 0 {
			r.err = exact.After(r.rows, r.lend(f))
			r.rows += int64(f.Len())
			return r.err == nil
		}
	}
	return false
}

func (r *recordReader) lend(f *frame.Frame) error {
	if err := exact.Check(f, r.fields); err != nil {
		return err
	}
	columns, err := r.layout.Lower(f)
	switch {
	case err != nil:
	case r.copy:
		r.record = r.encoder.record(columns, copyBuffer)
	default:
		lent := r.encoder.record(columns, r.loans.lend)
		r.record = &lentRecord{RecordBatch: lent, lent: lent}
	}
	return err
}

func copyBuffer(data []byte) *memory.Buffer {
	return memory.NewBufferBytes(append(make([]byte, 0, (len(data)+7)&^7), data...)) // the size aligns it
}

// loans counts the buffers that share a frame's memory.
type loans struct {
	memory.GoAllocator
	out atomic.Int64
}

func (l *loans) lend(data []byte) *memory.Buffer {
	l.out.Add(1)
	return memory.NewBufferWithAllocator(data, l)
}

// Free is called when a buffer's last reference is released.
func (l *loans) Free([]byte) { l.out.Add(-1) }

// A lentRecord becomes a copy when it is first retained.
type lentRecord struct {
	arrow.RecordBatch
	lent   arrow.RecordBatch
	copied sync.Once
}

func (r *lentRecord) Retain() {
	r.copied.Do(func() {
		arrays := make([]arrow.Array, r.lent.NumCols())
		for i, column := range r.lent.Columns() {
			buffers := make([]*memory.Buffer, len(column.Data().Buffers()))
			for j, b := range column.Data().Buffers() {
				if b != nil {
					buffers[j] = copyBuffer(b.Bytes())
				}
			}
			arrays[i] = array.MakeFromData(array.NewData(column.DataType(), column.Len(), buffers, nil, column.NullN(), 0))
		}
		r.RecordBatch = array.NewRecordBatch(r.lent.Schema(), arrays, r.lent.NumRows())
	})
}

// Release has nothing to do: the reader ends the loan, and a copy is the collector's.
func (r *lentRecord) Release() {}

func (r *lentRecord) end() { r.lent.Release() }
