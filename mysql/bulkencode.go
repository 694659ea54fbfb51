package mysql

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/text"
)

// A cell appends one column's value in the given row, which is not NULL.
type cell func(dst []byte, row int) []byte

// loadStatement has the server read tab-separated lines as bytes, so that no blob
// is taken for text. Text that needs converting passes through a variable.
func (s *sink) loadStatement() string {
	var columns, assignments []string
	for i, t := range s.targets {
		variable, value := fmt.Sprintf("@millrace_%d", i), ""
		switch {
		case t.SQLType == "BIT":
			value = "CAST(" + variable + " AS UNSIGNED)"
		case t.Kind == frame.String && t.charset != s.session.charset:
			value = "CONVERT(" + variable + " USING " + s.session.charset + ")"
		default:
			columns = append(columns, quoteName(t.Name))
			continue
		}
		columns, assignments = append(columns, variable), append(assignments, quoteName(t.Name)+" = "+value)
	}
	statement := "LOAD DATA LOCAL INFILE 'millrace' INTO TABLE " + s.table.name + " CHARACTER SET binary (" + strings.Join(columns, ", ") + ")"
	if len(assignments) > 0 {
		statement += " SET " + strings.Join(assignments, ", ")
	}
	return statement
}

// sendFile sends rows with LOAD DATA LOCAL, encoding them as the server reads them.
func (s *sink) sendFile(rows span) error {
	c, statement := s.c, s.loadStatement()
	if err := c.sendQuery(append(c.beginQuery(), statement...), statement); err != nil {
		return err
	}
	switch payload, err := c.read(); {
	case err != nil:
		return err
	case payload[0] == mysqlwire.MarkError:
		return c.serverError(payload)
	case payload[0] != mysqlwire.MarkLocalFile:
		return c.hangUp(malformed("the server did not ask for the rows of a LOAD DATA LOCAL"))
	}
	if err := s.writeLines(upload{c}, rows); err != nil {
		return err
	}
	return c.send(c.stream.Begin())
}

func (s *sink) writeLines(to io.Writer, rows span) error {
	cells := s.cells(false)
	if suitsColumns(s.sent.Frame, rows) {
		return s.lines.write(to, s.sent.Frame, rows, s.targets, cells)
	}
	var lines []byte
	for row := rows.from; row < rows.to; row++ {
		lines = s.appendLine(lines, cells, row)
		if len(lines) >= uploadPacket-1024 || row == rows.to-1 {
			if _, err := to.Write(lines); err != nil {
				return err
			}
			lines = lines[:0]
		}
	}
	return nil
}

func (s *sink) appendLine(dst []byte, cells []cell, row int) []byte {
	for i, appendValue := range cells {
		if s.sent.Column(i).IsNull(row) {
			dst = append(dst, `\N`...)
		} else {
			dst = appendValue(dst, row)
		}
		dst = append(dst, '\t')
	}
	dst[len(dst)-1] = '\n'
	return dst
}

// cells returns the writers of the sent batch's columns: as SQL, or as fields of a file.
func (s *sink) cells(literals bool) []cell {
	cells := make([]cell, len(s.targets))
	for i, t := range s.targets {
		column := s.sent.Column(i)
		value := column.Bytes
		if t.isMisread {
			var respelled []byte
			value = func(row int) []byte {
				respelled = appendRespelled(respelled[:0], column.Bytes(row))
				return respelled
			}
		}
		switch {
		case t.Kind.IsBytes() && literals:
			introducer := "_binary"
			if t.Kind == frame.String {
				introducer = "_" + s.session.charset
			}
			cells[i] = func(dst []byte, row int) []byte {
				return s.appendLiteral(append(dst, introducer...), value(row))
			}
		case t.isMisread:
			cells[i] = func(dst []byte, row int) []byte { return appendField(dst, value(row)) }
		case t.Kind.IsBytes():
			cells[i] = func(dst []byte, row int) []byte { return appendField(dst, column.Bytes(row)) }
		case t.Kind.IsTemporal() && literals:
			cells[i] = func(dst []byte, row int) []byte { return append(column.AppendText(append(dst, '\''), row), '\'') }
		case column.Kind == frame.Float32 && t.Precision > 0:
			cells[i] = boundedCell(column, t)
		default:
			cells[i] = plainCell(column)
		}
	}
	return cells
}

func plainCell(column *frame.Column) cell {
	switch column.Kind {
	case frame.Int32:
		return integerCell[int32](column)
	case frame.Uint32:
		return integerCell[uint32](column)
	case frame.Int64:
		return integerCell[int64](column)
	case frame.Float32: // servers read a double and narrow it, so the shortest digits could round twice
		values := frame.Values[float32](column)
		return func(dst []byte, row int) []byte { return text.AppendFloat(dst, float64(values[row]), 64) }
	}
	if column.SQLType == "YEAR" { // as text, "0" means 2000
		years := frame.Values[uint16](column)
		return func(dst []byte, row int) []byte { return fmt.Appendf(dst, "%04d", years[row]) }
	}
	return column.AppendText
}

// boundedCell is for a type such as FLOAT(10,2), which stores its largest value as a float that it would refuse.
func boundedCell(column *frame.Column, t target) cell {
	values, largest := frame.Values[float32](column), scaled(1, t.Precision-t.Scale)-scaled(1, -t.Scale)
	return func(dst []byte, row int) []byte {
		v := float64(values[row])
		if math.Abs(v) == float64(float32(largest)) {
			v = math.Copysign(largest, v)
		}
		return text.AppendFloat(dst, v, 64)
	}
}

func integerCell[T int32 | uint32 | int64](column *frame.Column) cell {
	values := frame.Values[T](column)
	return func(dst []byte, row int) []byte { return text.AppendInt(dst, int64(values[row])) }
}

// fieldEscapes maps the bytes that would end a field to what follows their backslash.
var fieldEscapes = [256]byte{'\t': 't', '\n': 'n', '\\': '\\'}

func appendField(dst, value []byte) []byte {
	dst = slices.Grow(dst, len(value))
	copied := 0
	for i, b := range value {
		if escape := fieldEscapes[b]; escape != 0 {
			dst, copied = append(append(dst, value[copied:i]...), '\\', escape), i+1
		}
	}
	return append(dst, value[copied:]...)
}
