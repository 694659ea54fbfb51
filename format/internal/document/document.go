// Package document spells the lists, maps and structs of Arrow and Parquet files
// as JSON. Their values are spelled as in JSON Lines.
package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/format/internal/rowtext"
	"github.com/millrace/millrace/frame"
)

// Type returns that of a column of documents whose widest decimal has so many digits.
func Type(digits int) frame.Type {
	return frame.Type{Kind: frame.String, SQLType: "JSON", Precision: digits}
}

// A Column is one of a file's columns of documents.
type Column struct {
	Position int
	// Spell builds the document of one of the frame's rows. They are asked for in order.
	Spell func(b *Builder, row int) error
}

// A Builder builds one document at a time.
type Builder struct {
	Budget    exact.Budget
	NaNIsNull bool

	text    []byte
	room    int // for the rest of the row
	keys    []span
	scratch []byte
}

type span struct{ from, to int }

// Fill appends up to so many rows to the columns, but fewer if they are long, and returns how many.
func (b *Builder) Fill(f *frame.Frame, columns []Column, rows int) (int, error) {
	for row, size := 0, 0; row < rows && len(columns) > 0; row++ {
		b.room = b.Budget.Row()
		for _, column := range columns {
			c := f.Column(column.Position)
			b.text, b.keys = b.text[:0], b.keys[:0]
			if err := column.Spell(b, row); err != nil {
				e := exact.InColumn(c.Name, err)
				e.Row = int64(row) + 1
				return 0, e
			}
			if b.room, size = b.room-len(b.text), size+len(b.text); string(b.text) == "null" {
				c.AppendNull()
			} else {
				c.AppendBytes(b.text)
			}
		}
		if size >= exact.ColumnBytes {
			return row + 1, nil
		}
	}
	return rows, nil
}

// Null adds a null.
func (b *Builder) Null() { b.text = append(b.text, "null"...) }

// Value adds a row of a column that has passed [exact.CheckValues].
func (b *Builder) Value(c *frame.Column, row int) error {
	switch {
	case c.IsNull(row):
		b.Null()
	case c.Kind.IsBytes() && len(c.Bytes(row)) > b.room-len(b.text):
		return b.Budget.Exceeded("the row, as JSON,")
	case c.Kind == frame.Bool:
		b.text = fmt.Append(b.text, frame.Values[bool](c)[row])
	case c.IsJSON() && json.Valid(c.Bytes(row)):
		b.text = append(b.text, c.Bytes(row)...)
	case c.Kind == frame.Bytes:
		b.text = append(exact.AppendHex(append(b.text, '"'), c.Bytes(row)), '"')
	default:
		b.scratch = c.AppendText(b.scratch[:0], row)
		switch last := len(b.scratch) - 1; {
		case c.Kind.IsNumber() && b.scratch[last] <= '9':
			b.text = append(b.text, b.scratch...)
		case c.Kind.IsFloat() && b.NaNIsNull && string(b.scratch) == "NaN":
			b.Null()
		default:
			b.quote(b.scratch)
		}
	}
	return nil
}

func (b *Builder) quote(s []byte) { b.text = append(rowtext.EscapeJSON(append(b.text, '"'), s), '"') }

// Array adds an array, with an element each time that more reports true.
func (b *Builder) Array(more func() bool, element func() error) error {
	return b.sequence("[]", more, element)
}

func (b *Builder) sequence(brackets string, more func() bool, element func() error) error {
	b.text = append(b.text, brackets[0])
	for first := true; more(); first = false {
		if len(b.text) > b.room { // a list of nulls takes no bytes in a file
			return b.Budget.Exceeded("the row, as JSON,")
		}
		if !first {
			b.text = append(b.text, ',')
		}
		if err := element(); err != nil {
			return err
		}
	}
	b.text = append(b.text, brackets[1])
	return nil
}

// Struct adds an object with the given keys, which have passed [CheckNames].
func (b *Builder) Struct(names []string, value func(i int) error) error {
	i := -1
	return b.sequence("{}", func() bool { i++; return i < len(names) }, func() error {
		b.scratch = append(b.scratch[:0], names[i]...)
		b.quote(b.scratch)
		b.text = append(b.text, ':')
		return value(i)
	})
}

// Map adds an object. A key that is no string becomes its JSON in one.
func (b *Builder) Map(more func() bool, key, value func() error) error {
	outer := len(b.keys)
	err := b.sequence("{}", more, func() error {
		from := len(b.text)
		if err := key(); err != nil {
			return err
		}
		if b.text[from] != '"' {
			b.scratch, b.text = append(b.scratch[:0], b.text[from:]...), b.text[:from]
			b.quote(b.scratch)
		}
		b.keys, b.text = append(b.keys, span{from, len(b.text)}), append(b.text, ':')
		return value()
	})
	keys, compare := b.keys[outer:], func(x, y span) int { return bytes.Compare(b.text[x.from:x.to], b.text[y.from:y.to]) }
	slices.SortFunc(keys, compare)
	for i := 1; i < len(keys) && err == nil; i++ {
		if compare(keys[i-1], keys[i]) == 0 {
			err = &format.Error{
				Err:      fmt.Errorf("the map has the key %.80s twice, and of JSON's a database keeps only one", b.text[keys[i].from:keys[i].to]),
				Remedies: []string{"columns without it"},
			}
		}
	}
	b.keys = b.keys[:outer]
	return err
}

// CheckNames refuses a struct's names if an object cannot have them.
func CheckNames(names []string) error {
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		return errors.New("a struct in it has two fields of one name, and of JSON's keys a database keeps only one")
	}
	if slices.ContainsFunc(names, func(name string) bool { return !utf8.ValidString(name) }) {
		return errors.New("a struct in it has a field whose name is not UTF-8")
	}
	return nil
}
