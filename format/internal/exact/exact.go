// Package exact holds what lets every value pass through a file unchanged: the
// checks that all writers make, the text of bytes and variants, and the way
// that Arrow and Parquet store the types they lack.
package exact

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
)

// A Sink is the part of a writer that is particular to its format.
type Sink interface {
	// Start is called once, before Write.
	Start(fields []frame.Field) error
	// Write gets checked frames. A row in its errors counts from the frame's start.
	Write(f *frame.Frame) error
	Finish() error
}

// NewWriter returns a writer that keeps the contract of [format.Writer] for a sink.
func NewWriter(sink Sink) format.Writer { return &writer{sink: sink} }

type writer struct {
	sink   Sink
	fields []frame.Field
	rows   int64
	err    error
}

var errClosed = errors.New("the writer is closed")

func (w *writer) Write(f *frame.Frame) error {
	if w.err != nil {
		return w.err
	}
	w.err = After(w.rows, w.write(f))
	w.rows += int64(f.Len())
	return w.err
}

func (w *writer) write(f *frame.Frame) error {
	if w.fields == nil {
		if f.Width() == 0 {
			return errors.New("there are no columns to write")
		}
		w.fields = f.Fields()
		if err := w.sink.Start(w.fields); err != nil {
			return err
		}
	}
	if err := Check(f, w.fields); err != nil || f.Len() == 0 {
		return err
	}
	return w.sink.Write(f)
}

// Check refuses a frame that does not have the fields' types, or whose text is not UTF-8.
func Check(f *frame.Frame, fields []frame.Field) error {
	if f.Width() != len(fields) {
		return fmt.Errorf("a frame has %d columns, but the file has %d", f.Width(), len(fields))
	}
	for i := range fields {
		c, want := f.Column(i), &fields[i]
		if c.Kind != want.Kind || c.Scale != want.Scale || c.Kind.IsDecimal() && c.Precision > want.Precision {
			return &format.Error{Column: want.Name, Err: fmt.Errorf("its type changes from %s to %s; a file has one type for each column", want.Type, c.Type)}
		}
		if c.Len() != f.Len() {
			return &format.Error{Column: want.Name, Err: fmt.Errorf("it has %d rows in a frame of %d", c.Len(), f.Len())}
		}
		if c.Kind == frame.String {
			if err := CheckText(c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) Close() error {
	switch {
	case w.err == errClosed:
		return nil
	case w.err != nil:
	case w.fields == nil:
		w.err = errors.New("no frame was written, so the file's columns are unknown")
	default:
		if w.err = w.sink.Finish(); w.err == nil {
			w.err = errClosed
			return nil
		}
	}
	return w.err
}

// CheckText refuses a String column that holds anything but UTF-8.
func CheckText(c *frame.Column) error {
	offsets, data := c.Buffers()
	if isASCII(data) {
		return nil
	}
	for i := range len(offsets) - 1 {
		if value := data[offsets[i]:offsets[i+1]]; !utf8.Valid(value) {
			return Refuse(c, i, fmt.Errorf("%s is not UTF-8; connect with a UTF-8 character set, or select the column as binary", Show(value)))
		}
	}
	return nil
}

// Refuse returns the error for row i of a column.
func Refuse(c *frame.Column, i int, cause error) error {
	return &format.Error{Row: int64(i) + 1, Column: c.Name, Err: cause}
}

// DistinctNames refuses fields that share a name.
func DistinctNames(fields []frame.Field) error {
	seen := make(map[string]bool, len(fields))
	for _, field := range fields {
		if seen[field.Name] {
			return fmt.Errorf("two columns are named %q, which this format cannot tell apart; give one another name with AS", field.Name)
		}
		seen[field.Name] = true
	}
	return nil
}

func isASCII(s []byte) bool {
	var union uint64
	for ; len(s) >= 32; s = s[32:] {
		union |= binary.LittleEndian.Uint64(s) | binary.LittleEndian.Uint64(s[8:]) |
			binary.LittleEndian.Uint64(s[16:]) | binary.LittleEndian.Uint64(s[24:])
	}
	for _, b := range s {
		union |= uint64(b)
	}
	return union&0x8080808080808080 == 0
}
