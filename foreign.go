package millrace

import (
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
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
	for err == nil && r.nextRow() {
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

// nextRow is rows.Next, which must not be called again after the end of a set.
func (r *Results) nextRow() bool {
	r.ended = r.ended || !r.rows.Next()
	return !r.ended
}

type rowScanner[T any] struct {
	rows    *sql.Rows
	columns []scannedColumn
	dests   []any
	joins   []*join
	isMap   bool
	count   int64
	held    frame.Column
	slabs   convert.Slabs
}

type scannedColumn struct {
	*member // nil if the column is ignored
	name    string
	boxed   bool  // scanned into value, and not straight into the field
	refusal error // of a value that comes as bytes
	value   any
	isNull  nullProbe
	typed   *frame.Type // the column's, for a holder that goes by it
}

// A nullProbe takes of a value only whether it is NULL.
type nullProbe bool

func (p *nullProbe) Scan(value any) error {
	*p = value == nil
	return nil
}

func newRowScanner[T any](r *Results) (*rowScanner[T], error) {
	l, err := layoutOf[T]()
	if err != nil {
		return nil, err
	}
	types, err := r.rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	names := make([]string, len(types))
	for i := range types {
		names[i] = types[i].Name()
	}
	b, err := l.bind(names, nil, r.lenient)
	columns := make([]scannedColumn, len(b.members))
	for i, m := range b.members {
		c := scannedColumn{member: m, name: names[i], boxed: m == nil || l.isMap}
		if !c.boxed && !m.scanner && m.holder != nil {
			into := m.holder.field().Kind
			switch m.holder.(type) {
			case *encodedHolder, *listHolder, *namedHolder:
				c.typed, into = new(foreignType(types[i])), frame.Int64 // to which no bytes are clear
			}
			c.refusal = unclearBytes(types[i].DatabaseTypeName(), into)
			c.boxed = c.refusal != nil || c.typed != nil || !scansWell(m.typ)
		}
		columns[i] = c
	}
	return &rowScanner[T]{rows: r.rows, columns: columns, dests: make([]any, len(columns)), joins: b.joins, isMap: l.isMap}, err
}

// scansWell reports whether rows.Scan fills a field as [Query] promises. It knows
// little of times and other named types, and only lends a sql.RawBytes.
func scansWell(t reflect.Type) bool {
	t = valueType(t)
	isArray := t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8 // which only the driver can know how to fill
	return t.PkgPath() == "" && t.Kind() != reflect.Array || isArray
}

// unclearBytes refuses the conversions that would have to guess what a driver's bytes mean.
func unclearBytes(sqlType string, into frame.Kind) error {
	switch {
	case into == frame.Bytes, into == frame.Variant:
	case sqlType == "BIT" && into != frame.String:
		return errors.New("this driver's bytes may be bits or digits; CAST the column to an integer, or read it as []byte")
	case sqlType == "UNIQUEIDENTIFIER":
		return errors.New("the order of this driver's bytes depends on its settings; use its own UUID type, or CAST the column AS char(36)")
	}
	return nil
}

// scan fills a slice of one row.
func (s *rowScanner[T]) scan(row []T) error {
	s.count++
	element, rows := reflect.ValueOf(&row[0]).Elem(), slots.RowsOf(row)
	if err := s.allocate(rows); err != nil {
		return err
	}
	for i := range s.columns {
		c := &s.columns[i]
		if c.boxed {
			s.dests[i] = &c.value
		} else if field, ok := c.in(element, 0); ok && field.CanInterface() {
			s.dests[i] = field.Addr().Interface()
		} else if ok {
			return fmt.Errorf("millrace: column %q cannot go into %s, which is not exported", c.name, c.label)
		} else {
			s.dests[i] = &c.isNull
		}
	}
	if err := s.scanDests(); err != nil {
		return err
	}
	for i := range s.columns {
		if c := &s.columns[i]; c.boxed && c.member != nil {
			if err := s.store(c, rows); err != nil {
				return &RowError{Row: s.count, Column: c.name, Err: fmt.Errorf("%T into %s: %w", c.value, c.label, err)}
			}
		}
	}
	return nil
}

func (s *rowScanner[T]) scanDests() error {
	err := s.rows.Scan(s.dests...)
	if err == nil {
		return nil
	}
	if ended := s.rows.Err(); ended != nil {
		return ended
	}
	return &RowError{Row: s.count, Err: err}
}

// allocate makes the row's map, or the structs that it points to. A first Scan finds which of those are all NULL.
func (s *rowScanner[T]) allocate(row slots.Rows) error {
	if s.isMap {
		makeMaps(row, 1, len(s.columns))
	}
	if n := len(s.joins); n > 0 && !s.joins[n-1].isRow {
		for i := range s.columns {
			s.dests[i] = &s.columns[i].isNull
		}
		if err := s.scanDests(); err != nil {
			return err
		}
	}
	for _, j := range s.joins {
		j.allocate(row, 1, func(column, _ int) bool { return bool(s.columns[column].isNull) })
	}
	return nil
}

// store moves a boxed value into its field.
func (s *rowScanner[T]) store(c *scannedColumn, row slots.Rows) error {
	switch {
	case s.isMap:
		mapsIn(row, 1).Get(0)[c.name] = c.value
		return nil
	case c.join == nil:
	case c.join.at[0] == absent:
		return nil
	default:
		row = slots.RowsIn(c.join.structs)
	}
	err := s.hold(c)
	if err == nil {
		_, err = c.holder.fill(row, &s.held, &s.slabs)
	}
	return err
}

// hold puts a column's value in held.
func (s *rowScanner[T]) hold(c *scannedColumn) error {
	if b, _ := c.value.([]byte); b != nil && c.refusal != nil {
		return c.refusal
	}
	t, isTime := c.value.(time.Time)
	if _, asText := c.holder.(*encodedHolder); asText && isTime && c.typed.Kind.IsTemporal() {
		s.held.SetField(frame.Field{Type: *c.typed}) // so that a date's text has no clock
		return appendScanned(&s.held, t)
	}
	if err := convert.Hold(&s.held, c.value); err != nil || !isTime {
		if c.typed != nil && s.held.Kind.IsBytes() {
			s.held.SQLType = c.typed.SQLType
		}
		return err
	}
	// Drivers give a time of day on the first day of year 1, or of year 0.
	if t.Year() <= 1 && t.YearDay() == 1 && c.holder.field().Kind == frame.Duration {
		s.held.SetField(frame.Field{Type: frame.Type{Kind: frame.Time, Scale: 9}})
		return convert.AppendTime(&s.held, t, convert.RoundTimes)
	}
	// A Timestamp comes back in the time's own location, not just at its offset.
	s.held.SetField(frame.Field{Type: frame.Type{Kind: frame.Timestamp, Scale: s.held.Scale, Location: t.Location()}})
	return convert.AppendValue(&s.held, t, convert.RoundTimes)
}

// scanFrames yields the current result set, and reports whether the caller wants more.
func (r *Results) scanFrames(yield func(*frame.Frame, error) bool) (bool, error) {
	rows := r.rows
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
	for err == nil && r.nextRow() {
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
		if err := appendScanned(f.Column(i), value); err != nil {
			f.Truncate(before)
			return &RowError{Row: row, Column: f.Column(i).Name, Err: fmt.Errorf("%T into %s: %w", value, f.Column(i).Type, err)}
		}
	}
	return nil
}

// appendScanned keeps a wall clock as the driver shows it, and gives its column the driver's location.
func appendScanned(c *frame.Column, value any) error {
	location := c.Location
	if t, ok := value.(time.Time); ok && !t.IsZero() && c.Kind.IsTemporal() && c.Kind != frame.DateTimeOffset {
		location = t.Location()
	}
	c.Location = nil
	err := convert.AppendValue(c, value, convert.Exact)
	c.Location = location
	return err
}

// foreignType chooses a column's type from what its driver says. Where that is
// too little, each value keeps its own type in a Variant.
func foreignType(column *sql.ColumnType) frame.Type {
	name := strings.TrimPrefix(strings.ToUpper(column.DatabaseTypeName()), "UNSIGNED ")
	t := frame.Type{Kind: frame.Variant}
	if scanType := column.ScanType(); scanType != nil {
		if h := newHolder(scanType, scanType, nil); h != nil && h.field().SQLType != driverkit.ArrayText {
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
