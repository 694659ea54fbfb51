package mysql

import (
	"bytes"
	"io"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/lines"
)

// A lineWriter spells rows for LOAD DATA, and keeps its memory from batch to batch.
type lineWriter struct {
	lines.Writer
	spelled []lines.Texts // of the columns that go through their cells
}

// suitsColumns reports whether rows are enough to repay a lineWriter's buffers, and have no huge value for it to copy.
func suitsColumns(batch *frame.Frame, rows span) bool {
	const fewestRows, mostBytes = 64, 2 * batchBytes
	for i := range batch.Width() {
		if values := batch.Column(i); values.Kind.IsBytes() {
			if _, data := values.Buffers(); len(data) > mostBytes {
				return false
			}
		}
	}
	return rows.to-rows.from >= fewestRows
}

// write writes some of a batch's rows as their cells would, but a column at a time where the type allows.
func (w *lineWriter) write(to io.Writer, batch *frame.Frame, rows span, targets []target, cells []cell) error {
	if len(w.Columns) != len(targets) {
		w.Columns, w.spelled = make([]lines.Column, len(targets)), make([]lines.Texts, len(targets))
	}
	w.To, w.Null = to, `\N`
	for i, t := range targets {
		values := batch.Column(i)
		column := lines.Column{Values: values, Separator: '\t'}
		switch kind := values.Kind; {
		case kind.IsBytes() && !t.isMisread && !needsEscapes(values):
			column.Text.Offsets, column.Text.Data = values.Buffers()
		case kind.IsInteger() && values.SQLType != "YEAR", kind.IsDecimal(), kind.IsTemporal(), kind == frame.Float64:
			column.Kernel = lines.KernelFor(values.Type, false)
		default:
			column.Text = w.spell(i, values, rows, cells[i])
		}
		w.Columns[i] = column
	}
	w.Columns[len(targets)-1].Separator = '\n'
	if err := w.Write(rows.from, rows.to); err != nil {
		return err
	}
	return w.Flush()
}

func needsEscapes(values *frame.Column) bool {
	_, data := values.Buffers()
	return bytes.IndexByte(data, '\\') >= 0 || bytes.IndexByte(data, '\n') >= 0 || bytes.IndexByte(data, '\t') >= 0
}

// spell leaves empty the rows before the span.
func (w *lineWriter) spell(i int, values *frame.Column, rows span, appendValue cell) lines.Texts {
	offsets, data := append(w.spelled[i].Offsets[:0], make([]int32, rows.from+1)...), w.spelled[i].Data[:0]
	for row := rows.from; row < rows.to; row++ {
		if !values.IsNull(row) {
			data = appendValue(data, row)
		}
		offsets = append(offsets, int32(len(data)))
	}
	w.spelled[i] = lines.Texts{Offsets: offsets, Data: data}
	return w.spelled[i]
}

// An upload is the file that the server has asked a connection for.
type upload struct{ c *conn }

func (u upload) Write(p []byte) (int, error) { return len(p), u.c.sendUpload(p) }
