package jsonl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/cells"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/format/internal/rowtext"
	"github.com/millrace/millrace/frame"
)

// NewWriter returns a writer of JSON Lines. It uses the options JSON and ZeroDates.
func NewWriter(w io.Writer, options format.WriteOptions) (format.Writer, error) {
	return newWriter(&sink{to: w, options: options})
}

// NewArrayWriter is [NewWriter] for a file that is one array, with an object on each line.
func NewArrayWriter(w io.Writer, options format.WriteOptions) (format.Writer, error) {
	array := &arrayOutput{to: w}
	return newWriter(&sink{to: array, array: array, options: options})
}

func newWriter(s *sink) (format.Writer, error) {
	if err := cmp.Or(
		cells.CheckChoice("json", s.options.JSON, format.NestedJSON),
		cells.CheckChoice("zero-dates", s.options.ZeroDates, format.ZeroDatesNull),
	); err != nil {
		return nil, err
	}
	return exact.NewWriter(s), nil
}

type sink struct {
	rows      *rowtext.Writer
	to        io.Writer
	array     *arrayOutput // nil for lines
	options   format.WriteOptions
	documents []int // the columns that are nested
}

func (s *sink) Start(fields []frame.Field) error {
	slots := make([]rowtext.Slot, len(fields))
	for i, field := range fields {
		slots[i] = rowtext.Slot{Lead: `"` + string(rowtext.EscapeJSON(nil, []byte(field.Name))) + `":`, Separator: ','}
		if s.options.JSON == format.NestedJSON && field.IsJSON() {
			slots[i].Verbatim, s.documents = appendOnOneLine, append(s.documents, i)
		}
	}
	slots[0].Lead = "{" + slots[0].Lead
	slots[len(slots)-1].Separator = '}'
	style := rowtext.Style{Null: "null", Quoted: true, Escape: rowtext.EscapeJSON, LineEnd: "\n", ZeroIsNull: s.options.ZeroDates != ""}
	style.Plain = func(data []byte) bool { return rowtext.PlainJSON(data) == len(data) }
	if s.array != nil {
		slots[0].Lead, style.LineEnd = ",\n"+slots[0].Lead, ""
	}
	s.rows = rowtext.New(s.to, nil, style, fields, slots)
	return cmp.Or(exact.DistinctNames(fields), rowtext.CheckNames(fields))
}

func (s *sink) Write(f *frame.Frame) error {
	for _, i := range s.documents {
		if err := checkDocuments(f.Column(i)); err != nil {
			return err
		}
	}
	return s.rows.Write(f)
}

func (s *sink) Finish() error {
	if err := s.rows.Flush(); err != nil || s.array == nil {
		return err
	}
	return s.array.close()
}

func checkDocuments(c *frame.Column) error {
	for i := range c.Len() {
		switch document := c.Bytes(i); {
		case c.IsNull(i):
		case !json.Valid(document):
			return exact.Refuse(c, i, fmt.Errorf("%s is not JSON, so it cannot be nested; write the documents as strings", exact.Show(document)))
		case string(bytes.TrimSpace(document)) == "null":
			return exact.Refuse(c, i, errors.New("nested, the document null could not be told from NULL; write the documents as strings"))
		}
	}
	return nil
}

// appendOnOneLine relies on JSON having line ends only where a space means the same.
func appendOnOneLine(dst, document []byte) []byte {
	for {
		i := bytes.IndexAny(document, "\r\n")
		if i < 0 {
			return append(dst, document...)
		}
		dst, document = append(append(dst, document[:i]...), ' '), document[i+1:]
	}
}

// An arrayOutput takes rows that each start with a comma, and makes the first comma a bracket.
type arrayOutput struct {
	to     io.Writer
	opened bool
}

func (a *arrayOutput) Write(rows []byte) (int, error) {
	if a.opened {
		return a.to.Write(rows)
	}
	a.opened = true
	if _, err := io.WriteString(a.to, "["); err != nil {
		return 0, err
	}
	n, err := a.to.Write(rows[1:])
	return n + 1, err
}

func (a *arrayOutput) close() error {
	end := "[]\n"
	if a.opened {
		end = "\n]\n"
	}
	_, err := io.WriteString(a.to, end)
	return err
}
