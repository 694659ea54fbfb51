package millrace

import (
	"database/sql"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/slots"
)

// This file reads the rows of other drivers, through rows.Scan.

const (
	scanBatchRows  = 256
	scanFrameBytes = 64 << 10
)

// scanBatches is eachBatch for another driver.
func scanBatches[T any](r *Results, byRow bool, visit func([]T) bool) (bool, error) {
	size := scanBatchRows
	if byRow {
		size = 1
	}
	s, err := newRowScanner[T](r)
	if err != nil {
		return false, err
	}
	batch := make([]T, 0, min(size, 4))
	for err == nil && r.rows.Next() {
		var zero T
		batch = append(batch, zero)
		if err = s.scan(batch[len(batch)-1:]); err != nil {
			batch = batch[:len(batch)-1]
		} else if len(batch) == size {
			if !visit(batch) {
				return false, nil
			}
			batch = batch[:0]
		}
	}
	if len(batch) > 0 && !visit(batch) {
		return false, nil
	}
	if err == nil {
		err = r.rows.Err()
	}
	return err == nil, err
}

type rowScanner[T any] struct {
	rows    *sql.Rows
	columns []string
	members []*member
	dests   []any
	raw     []any // the values of columns that are not scanned straight into a field
	count   int64
	held    frame.Column
	slabs   convert.Slabs
}

func newRowScanner[T any](r *Results) (*rowScanner[T], error) {
	l, err := layoutOf[T]()
	if err != nil {
		return nil, err
	}
	columns, err := r.rows.Columns()
	if err != nil {
		return nil, err
	}
	members, err := l.bind(columns, r.lenient)
	return &rowScanner[T]{rows: r.rows, columns: columns, members: members, dests: make([]any, len(columns)), raw: make([]any, len(columns))}, err
}

func (m *member) needsHelp() bool { return !m.scanner && m.holder != nil && m.holder.needsHelp() }

// scan fills a slice of one row.
func (s *rowScanner[T]) scan(row []T) error {
	s.count++
	element := reflect.ValueOf(&row[0]).Elem()
	for i, m := range s.members {
		if m == nil || m.needsHelp() {
			s.dests[i] = &s.raw[i]
		} else {
			s.dests[i] = m.path.In(element).Addr().Interface()
		}
	}
	if err := s.rows.Scan(s.dests...); err != nil {
		if ended := s.rows.Err(); ended != nil {
			return ended
		}
		return &RowError{Row: s.count, Err: err}
	}
	for i, m := range s.members {
		if m == nil || !m.needsHelp() {
			continue
		}
		err := s.hold(s.raw[i])
		if err == nil {
			_, err = m.holder.fill(slots.RowsOf(row), &s.held, &s.slabs)
		}
		if err != nil {
			return &RowError{s.count, s.columns[i], fmt.Errorf("%T into %s: %w", s.raw[i], m.label, err)}
		}
	}
	return nil
}

func (s *rowScanner[T]) hold(value any) error {
	t, isTime := value.(time.Time)
	if err := convert.Hold(&s.held, value); err != nil || !isTime {
		return err
	}
	if year, month, day := t.Date(); year == 1 && month == 1 && day == 1 && !t.IsZero() {
		s.held.SetField(frame.Field{Type: frame.Type{Kind: frame.Time, Scale: 9, Location: t.Location()}})
		frame.Append(&s.held, int64(t.Sub(time.Date(1, 1, 1, 0, 0, 0, 0, t.Location()))))
		return nil
	}
	// A Timestamp comes back in the time's own location, not just at its offset.
	s.held.SetField(frame.Field{Type: frame.Type{Kind: frame.Timestamp, Scale: s.held.Scale, Location: t.Location()}})
	return convert.AppendValue(&s.held, t, convert.RoundTimes)
}

// scanFrames yields the current result set, and reports whether the caller wants more.
func scanFrames(rows *sql.Rows, yield func(*frame.Frame, error) bool) (bool, error) {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return false, err
	}
	fields, values, dests := make([]frame.Field, len(columns)), make([]any, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		nullable, known := column.Nullable()
		fields[i], dests[i] = frame.Field{Name: column.Name(), Type: foreignType(column), NotNull: known && !nullable}, &values[i]
	}
	f, count, size := frame.New(fields...), int64(0), 0
	for err == nil && rows.Next() {
		count++
		if err = rows.Scan(dests...); err == nil {
			size += rowSize(values)
			err = appendRow(f, values, count)
		}
		if f.Len() == scanBatchRows || size >= scanFrameBytes && f.Len() > 0 {
			if !yield(f, nil) {
				return false, nil
			}
			f.Truncate(0)
			size = 0
		}
	}
	if err == nil {
		err = rows.Err()
	}
	if (f.Len() > 0 || count == 0 && err == nil) && !yield(f, nil) {
		return false, nil
	}
	return err == nil, err
}

func rowSize(values []any) (size int) {
	for _, value := range values {
		switch v := value.(type) {
		case string:
			size += len(v)
		case []byte:
			size += len(v)
		}
	}
	return size
}

func appendRow(f *frame.Frame, values []any, row int64) error {
	before := f.Len()
	for i, value := range values {
		if err := convert.AppendValue(f.Column(i), value, convert.Exact); err != nil {
			f.Truncate(before)
			return &RowError{row, f.Column(i).Name, fmt.Errorf("%T into %s: %w", value, f.Column(i).Type, err)}
		}
	}
	return nil
}

// foreignType chooses a column's type from what its driver says. Where that is
// too little, each value keeps its own type in a Variant.
func foreignType(column *sql.ColumnType) frame.Type {
	name := strings.TrimPrefix(strings.ToUpper(column.DatabaseTypeName()), "UNSIGNED ")
	t := frame.Type{Kind: frame.Variant}
	if scanType := column.ScanType(); scanType != nil {
		if h := newHolder(scanType, scanType, nil); h != nil {
			t = h.field().Type
		}
	}
	precision, scale, sized := column.DecimalSize()
	if t.Kind == frame.DateTimeOffset && sized && scale >= 0 && scale <= 9 {
		t.Scale = max(int(scale), 3) // SQL Server's datetime claims none
	}
	switch {
	case (name == "DECIMAL" || name == "NUMERIC") && sized && scale >= 0 && scale <= precision && precision > 0 && precision <= 76:
		t = frame.Decimal(int(precision), int(scale))
	case name == "DECIMAL" || name == "NUMERIC":
		t.Kind = frame.Variant
	case t.Kind == frame.Int64 && strings.HasPrefix(column.DatabaseTypeName(), "UNSIGNED"):
		t.Kind = frame.Uint64
	case t.Kind != frame.DateTimeOffset:
	case name == "DATE":
		t = frame.Type{Kind: frame.Date}
	case name == "TIME":
		t.Kind = frame.Time
	case name == "TIMESTAMP" || name == "DATETIME" || name == "DATETIME2" || name == "SMALLDATETIME":
		t.Kind = frame.DateTime
	}
	t.SQLType = name
	return t
}
