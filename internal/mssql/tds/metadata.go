package tds

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tdstype"
)

// Flags describe a column.
type Flags uint16

// The flags of a column.
const (
	FlagNullable        Flags = 0x0001
	FlagIdentity        Flags = 0x0010
	FlagComputed        Flags = 0x0020
	FlagDefault         Flags = 0x0200 // a table-valued parameter leaves the column out of its rows
	FlagEncrypted       Flags = 0x0800
	FlagNullableUnknown Flags = 0x8000
)

// UserTypeRowVersion is the UserType of a rowversion column.
const UserTypeRowVersion = 0x50

// A Column describes a column of a result, or a parameter.
type Column struct {
	Name     string
	UserType uint32
	Flags    Flags
	tdstype.TypeInfo
}

// Field returns the field of the frame column that holds c's values.
func (c *Column) Field() frame.Field {
	return frame.Field{Name: c.Name, Type: c.FrameType(), NotNull: c.Flags&(FlagNullable|FlagNullableUnknown) == 0}
}

func (r *Reader) field(c *Column) frame.Field {
	field := c.Field()
	if k := field.Kind; k == frame.Date || k == frame.Time || k == frame.DateTime || k == frame.Variant {
		field.Location = r.Location
	}
	return field
}

// Metadata describes the rows of a result. It never changes, and a Reader
// returns the same one when the same description comes again soon.
type Metadata struct {
	Columns []Column
	Fields  []frame.Field

	codecs []tdstype.Codec
	steps  []step
	long   bool   // some column has a length of 32 bits or more
	row    Token  // what starts a row
	small  bool   // every column is of a type that has few sizes
	wire   []byte // the token, if it is cached
}

// newMetadata makes room for the columns claimed, up to a number that costs little.
func newMetadata(row Token, claimed int) *Metadata {
	n := min(claimed, 64)
	return &Metadata{
		Columns: make([]Column, 0, n), Fields: make([]frame.Field, 0, n),
		codecs: make([]tdstype.Codec, 0, n), steps: make([]step, 0, n), row: row,
	}
}

// add appends a column, the first of the left that are claimed.
func (m *Metadata) add(column Column, field frame.Field, c tdstype.Codec, left int) {
	if len(m.codecs) == cap(m.codecs) {
		n := min(left, 7*len(m.codecs))
		m.Columns, m.Fields = slices.Grow(m.Columns, n), slices.Grow(m.Fields, n)
		m.codecs, m.steps = slices.Grow(m.codecs, n), slices.Grow(m.steps, n)
	}
	m.small = (m.small || len(m.codecs) == 0) && c.Layout <= tdstype.LayoutByte
	m.long = m.long || c.Layout > tdstype.LayoutShort
	m.Columns, m.Fields = append(m.Columns, column), append(m.Fields, field)
	m.codecs, m.steps = append(m.codecs, c), append(m.steps, stepOf(&c))
}

// ReadMetadata reads a COLMETADATA token, which the rows that follow are read by.
func (r *Reader) ReadMetadata() (*Metadata, error) {
	if r.meta = r.cachedMetadata(); r.meta != nil {
		return r.meta, nil
	}
	cache := &r.cache
	cache.recording, cache.wire = true, nil
	m := r.parseMetadata()
	if cache.recording && r.err == nil {
		m.wire = cache.wire
		cache.add(m)
	}
	cache.recording, cache.wire = false, nil
	if r.err != nil {
		return nil, r.err
	}
	r.meta = m
	return m, nil
}

func (r *Reader) parseMetadata() *Metadata {
	if token := Token(r.uint8()); token != TokenColMetadata {
		r.failf("token 0x%02X stands where the description of columns is due", byte(token))
	}
	n := r.columnCount()
	m := newMetadata(TokenRow, n)
	for ; n > 0 && r.err == nil; n-- {
		column, c := r.readColumn(true)
		if c.Layout == tdstype.LayoutPointer {
			r.skipTableName()
		}
		if column.Name = r.shortText(); r.err == nil {
			m.add(column, r.field(&column), c, n)
		}
	}
	return m
}

func (r *Reader) columnCount() int {
	const noMetadata = 0xFFFF
	n := int(r.uint16())
	if n == noMetadata {
		return 0
	}
	if limit := r.Limits.columns(); n > limit {
		_ = r.fail(pastLimit("a result", limit, "columns"))
	}
	return n
}

// readColumn reads the part of a column's description that comes before its name.
func (r *Reader) readColumn(inRows bool) (column Column, c tdstype.Codec) {
	column.UserType, column.Flags = r.uint32(), Flags(r.uint16())
	if column.Flags&FlagEncrypted != 0 {
		r.failf("a column is encrypted, though column encryption was not agreed on")
	}
	column.TypeInfo, c = r.readTypeInfo(inRows)
	return column, c
}

func (r *Reader) skipTableName() {
	parts := byte(1)
	if r.header.Type != PacketBulk {
		parts = r.uint8()
	}
	for range parts {
		r.skipLongText()
	}
}

// AppendMetadata appends the COLMETADATA token of a result, which has fewer than
// 65,535 columns.
func AppendMetadata(dst []byte, columns []Column) []byte {
	return appendMetadata(dst, columns, false, "")
}

// AppendBulkMetadata appends the COLMETADATA token that starts a bulk load into table.
func AppendBulkMetadata(dst []byte, columns []Column, table string) []byte {
	return appendMetadata(dst, columns, true, table)
}

func appendMetadata(dst []byte, columns []Column, bulk bool, table string) []byte {
	dst = le.AppendUint16(append(dst, byte(TokenColMetadata)), uint16(len(columns)))
	for i := range columns {
		c := &columns[i]
		dst = c.appendDescription(dst)
		if c.HasPointer() {
			if !bulk {
				dst = append(dst, 1) // the parts of the table's name
			}
			dst = appendLongText(dst, table)
		}
		dst = appendShortText(dst, c.Name)
	}
	return dst
}

func (c *Column) appendDescription(dst []byte) []byte {
	return c.AppendInRows(le.AppendUint16(le.AppendUint32(dst, c.UserType), uint16(c.Flags)))
}

// A ReturnValue describes the value of an output parameter.
type ReturnValue struct {
	Ordinal uint16 // its position among the parameters, as the server counts them
	Column
}

// ReadReturnValue reads a RETURNVALUE token, and makes f a frame of that one value.
func (r *Reader) ReadReturnValue(f *frame.Frame) (ReturnValue, error) { return r.readReturnValue(f) }

// readReturnValue passes over the value if f is nil.
func (r *Reader) readReturnValue(f *frame.Frame) (ReturnValue, error) {
	r.uint8()
	v := ReturnValue{Ordinal: r.uint16()}
	name := r.shortName()
	r.uint8() // a parameter, or the result of a function
	var c tdstype.Codec
	if v.Column, c = r.readColumn(true); r.err != nil {
		return ReturnValue{}, r.err
	}
	v.Name = name
	var dst *frame.Column
	if f != nil {
		field := r.field(&v.Column)
		field.NotNull = false // servers leave the flags of a parameter clear
		f.SetFields([]frame.Field{field})
		dst = f.Column(0)
	}
	r.scratch.rowSize = 0
	if err := r.readValue(&c, dst); err != nil {
		r.err = fmt.Errorf("output parameter %q: %w", name, err)
	}
	return v, r.err
}

// ColumnsFor returns the columns under which a result carries the given fields.
func ColumnsFor(fields []frame.Field, collation tdstype.Collation) ([]Column, error) {
	columns := make([]Column, len(fields))
	for i, field := range fields {
		t, err := tdstype.TypeFor(field.Type, collation)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
		columns[i] = Column{Name: field.Name, Flags: FlagNullable, TypeInfo: t}
		if field.NotNull {
			columns[i].Flags, columns[i].TypeInfo = 0, t.NotNull()
		}
	}
	return columns, nil
}
