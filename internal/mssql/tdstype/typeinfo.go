package tdstype

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/utf16le"
)

const (
	// SizeMax is the Size of varchar(max), nvarchar(max) and varbinary(max).
	SizeMax = -1
	// MaxShortSize is the largest other Size that SQL Server allows those types.
	MaxShortSize = 8000

	maxPrecision   = 38
	maxTimeScale   = 7
	moneyScale     = 4
	maxVariantSize = 8009
)

// A TypeInfo is a type with its parameters.
type TypeInfo struct {
	Type Type
	// Size is in bytes. It matters for char, varchar, nchar, nvarchar, binary,
	// varbinary and vector, and tells apart the types behind IntN, FloatN, MoneyN and DateTimeN.
	Size      int
	Precision uint8     // of a decimal
	Scale     uint8     // of a decimal, time, datetime2 or datetimeoffset
	Collation Collation // of text
	UDT       string    // the name of a user-defined type
}

// resolve returns t's SQL type, if t is valid.
func (t *TypeInfo) resolve() (*sqlType, error) {
	s := lookup(t.Type, t.Size)
	switch {
	case firstWithCode[t.Type] == 0:
		return nil, fmt.Errorf("unknown type 0x%02X", byte(t.Type))
	case s == nil:
		return nil, fmt.Errorf("type 0x%02X cannot be %d bytes long", byte(t.Type), t.Size)
	case s.family == familyDecimal && (t.Precision == 0 || t.Precision > maxPrecision || t.Scale > t.Precision):
		return nil, fmt.Errorf("a decimal cannot have precision %d and scale %d", t.Precision, t.Scale)
	case s.hasScale() && t.Scale > maxTimeScale:
		return nil, fmt.Errorf("a time cannot have scale %d", t.Scale)
	case t.Type == TypeVector && t.Scale != vectorOfFloat32:
		return nil, fmt.Errorf("a vector cannot have elements of type %d", t.Scale)
	case s.layout == LayoutShort && (t.Size < SizeMax || t.Size >= NullShort), t.Type == TypeVector && !isVectorSize(t.Size):
		return nil, fmt.Errorf("%s cannot be %d bytes long", s.name, t.Size)
	}
	return s, nil
}

// mustResolve is for the methods that have no way to fail: they are only given
// types from this package or constants of the program.
func (t *TypeInfo) mustResolve() *sqlType {
	s, err := t.resolve()
	if err != nil {
		panic("tdstype: " + err.Error())
	}
	return s
}

// A Source gives the fields of a TYPE_INFO. After a failure it gives zeros.
type Source interface {
	Uint8() byte
	Uint16() uint16
	Name() string // a B_VARCHAR
	Discard(n int)
}

// Read reads a TYPE_INFO, as it stands in metadata or else in a request's
// parameters. [TypeInfo.Codec] says whether it is valid.
func Read(r Source, inRows bool) (t TypeInfo) {
	t.Type = Type(r.Uint8())
	first := firstWithCode[t.Type]
	if first == 0 {
		return t
	}
	s := &sqlTypes[first-1]
	switch {
	case t.Type == s.fixed, t.Type == TypeDate:
		t.Size = s.size
	case s.hasScale():
		t.Scale = r.Uint8()
	case s.family == familyDecimal:
		t.Size, t.Precision, t.Scale = int(r.Uint8()), r.Uint8(), r.Uint8()
	case s.layout == LayoutByte:
		t.Size = int(r.Uint8())
	case t.Type == TypeVector:
		t.Size, t.Scale = readShortSize(r), r.Uint8()
	case s.layout == LayoutShort:
		t.Size = readShortSize(r)
	case s.layout == LayoutPointer, s.layout == LayoutVariant:
		t.Size = int(r.Uint16()) | int(r.Uint16()&^(1<<15))<<16
	case t.Type == TypeXML && r.Uint8() != 0:
		r.Discard(2 * int(r.Uint8())) // the database, owner and name of a schema collection
		r.Discard(2 * int(r.Uint8()))
		r.Discard(2 * int(r.Uint16()))
	case t.Type == TypeUDT:
		if t.Size = SizeMax; inRows {
			t.Size = readShortSize(r)
		}
		r.Discard(2 * int(r.Uint8())) // its database and schema
		r.Discard(2 * int(r.Uint8()))
		if t.UDT = r.Name(); inRows {
			r.Discard(2 * int(r.Uint16())) // its assembly
		}
	}
	if s.hasCollation() {
		le.PutUint16(t.Collation[:], r.Uint16())
		le.PutUint16(t.Collation[2:], r.Uint16())
		t.Collation[4] = r.Uint8()
	}
	return t
}

func readShortSize(r Source) int {
	if size := r.Uint16(); size != NullShort {
		return int(size)
	}
	return SizeMax
}

// Append appends t as the TYPE_INFO of a parameter.
func (t TypeInfo) Append(dst []byte) []byte { return t.append(dst, false) }

// AppendInRows appends t as the TYPE_INFO of a column.
func (t *TypeInfo) AppendInRows(dst []byte) []byte { return t.append(dst, true) }

func (t *TypeInfo) append(dst []byte, inRows bool) []byte {
	s := t.mustResolve()
	dst = append(dst, byte(t.Type))
	switch {
	case t.Type == s.fixed, t.Type == TypeDate:
	case s.hasScale():
		dst = append(dst, t.Scale)
	case s.family == familyDecimal:
		dst = append(dst, byte(max(t.Size, decimalSize(t.Precision))), t.Precision, t.Scale)
	case s.layout == LayoutByte:
		dst = append(dst, byte(s.size))
	case t.Type == TypeVector:
		dst = append(le.AppendUint16(dst, uint16(t.Size)), t.Scale)
	case s.layout == LayoutShort:
		dst = le.AppendUint16(dst, uint16(t.Size))
	case s.layout == LayoutPointer:
		dst = le.AppendUint32(dst, 1<<31-uint32(s.unit()))
	case s.layout == LayoutVariant:
		dst = le.AppendUint32(dst, maxVariantSize)
	case t.Type == TypeXML:
		dst = append(dst, 0)
	case t.Type == TypeUDT && inRows:
		dst = append(le.AppendUint16(dst, uint16(t.Size)), 0, 0)
		dst = append(appendName(dst, t.UDT), 0, 0)
	case t.Type == TypeUDT:
		dst = appendName(append(dst, 0, 0), t.UDT)
	}
	if s.hasCollation() {
		dst = append(dst, t.Collation[:]...)
	}
	return dst
}

// appendName appends a B_VARCHAR. The name is a constant, or was read from one.
func appendName(dst []byte, name string) []byte {
	return utf16le.AppendString(append(dst, byte(utf16le.Len(name))), name)
}

// AppendSQL appends t as T-SQL declares it, such as nvarchar(4000).
func (t TypeInfo) AppendSQL(dst []byte) []byte {
	s := t.mustResolve()
	if t.Type == TypeUDT {
		return append(append(append(dst, '['), strings.ReplaceAll(t.UDT, "]", "]]")...), ']')
	}
	for _, c := range []byte(s.name) {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	switch {
	case s.family == familyDecimal:
		dst = strconv.AppendInt(append(dst, '('), int64(t.Precision), 10)
		dst = strconv.AppendInt(append(dst, ','), int64(t.Scale), 10)
	case s.hasScale():
		dst = append(dst, '(', '0'+t.Scale)
	case t.Type == TypeVector:
		dst = strconv.AppendInt(append(dst, '('), int64(vectorDimensions(t.Size)), 10)
	case s.layout == LayoutShort && t.Size == SizeMax:
		dst = append(dst, "(max"...)
	case s.layout == LayoutShort:
		dst = strconv.AppendInt(append(dst, '('), int64(t.Size/s.unit()), 10)
	default:
		return dst
	}
	return append(dst, ')')
}

// String returns t as T-SQL declares it.
func (t TypeInfo) String() string {
	if _, err := t.resolve(); err != nil {
		return err.Error()
	}
	return string(t.AppendSQL(nil))
}

// Nullable returns the form of t that can hold NULL, which is the only one that
// a table-valued parameter may use.
func (t TypeInfo) Nullable() TypeInfo {
	if s := t.mustResolve(); t.Type == s.fixed {
		t.Type, t.Size = s.code, s.size
	}
	return t
}

// NotNull returns the form of t that a server sends for a column that is NOT NULL.
func (t TypeInfo) NotNull() TypeInfo {
	t.Type = cmp.Or(t.mustResolve().fixed, t.Type)
	return t
}

// HasPointer reports whether t is text, ntext or image, whose columns name their table.
func (t *TypeInfo) HasPointer() bool { return t.mustResolve().layout == LayoutPointer }

// ForBulk returns the type under which a bulk load sends a column of type t.
func (t TypeInfo) ForBulk() TypeInfo {
	switch t.Type {
	case TypeXML, TypeJSON:
		return TypeInfo{Type: TypeNVarChar, Size: SizeMax}
	case TypeUDT:
		return TypeInfo{Type: TypeVarBinary, Size: SizeMax}
	}
	return t
}

// FrameType returns the type of the frame column that holds values of t.
func (t TypeInfo) FrameType() frame.Type {
	s := t.mustResolve()
	ft := frame.Type{Kind: s.kind}
	switch {
	case s.family == familyDecimal:
		ft = frame.Decimal(int(t.Precision), int(t.Scale))
	case s.family == familyMoney && s.size == 4:
		ft = frame.Decimal(10, moneyScale)
	case s.family == familyMoney:
		ft = frame.Decimal(19, moneyScale)
	case s.family == familyDateTime:
		ft.Scale = 3
	case s.hasScale():
		ft.Scale = int(t.Scale)
	case s.layout == LayoutShort && t.Type != TypeVector, t.Type == TypeUDT:
		ft.Length = max(t.Size, 0) / s.unit()
	}
	if ft.SQLType = s.name; t.UDT != "" {
		ft.SQLType = strings.ToUpper(t.UDT)
	}
	return ft
}
