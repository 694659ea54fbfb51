package tds

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace/millrace/frame"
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
	case s.layout == layoutShort && (t.Size < SizeMax || t.Size >= nullShort), t.Type == TypeVector && !isVectorSize(t.Size):
		return nil, fmt.Errorf("%s cannot be %d bytes long", s.name, t.Size)
	}
	return s, nil
}

// mustResolve is for the methods that have no way to fail: they are only given
// types from this package or constants of the program.
func (t *TypeInfo) mustResolve() *sqlType {
	s, err := t.resolve()
	if err != nil {
		panic("tds: " + err.Error())
	}
	return s
}

// readTypeInfo reads a TYPE_INFO, as it stands in metadata or else in a request's parameters.
func (r *Reader) readTypeInfo(inRows bool) (TypeInfo, codec) {
	t := TypeInfo{Type: Type(r.uint8())}
	if first := firstWithCode[t.Type]; first != 0 {
		r.readTypeParameters(&t, &sqlTypes[first-1], inRows)
	}
	c, err := t.codec(inRows)
	if err != nil {
		r.failf("%v", err)
	}
	return t, c
}

func (r *Reader) readTypeParameters(t *TypeInfo, s *sqlType, inRows bool) {
	switch {
	case t.Type == s.fixed, t.Type == TypeDate:
		t.Size = s.size
	case s.hasScale():
		t.Scale = r.uint8()
	case s.family == familyDecimal:
		t.Size, t.Precision, t.Scale = int(r.uint8()), r.uint8(), r.uint8()
	case s.layout == layoutByte:
		t.Size = int(r.uint8())
	case t.Type == TypeVector:
		t.Size, t.Scale = r.shortSize(), r.uint8()
	case s.layout == layoutShort:
		t.Size = r.shortSize()
	case s.layout == layoutPointer, s.layout == layoutVariant:
		t.Size = int(r.uint32() &^ (1 << 31))
	case t.Type == TypeXML && r.uint8() != 0:
		r.skipShortText() // the database, owner and name of a schema collection
		r.skipShortText()
		r.skipLongText()
	case t.Type == TypeUDT:
		if t.Size = SizeMax; inRows {
			t.Size = r.shortSize()
		}
		r.skipShortText() // its database and schema
		r.skipShortText()
		if t.UDT = r.shortName(); inRows {
			r.skipLongText() // its assembly
		}
	}
	if s.hasCollation() {
		copy(t.Collation[:], r.take(len(t.Collation)))
	}
}

func (r *Reader) shortSize() int {
	if size := r.uint16(); size != nullShort {
		return int(size)
	}
	return SizeMax
}

// Append appends t as the TYPE_INFO of a parameter.
func (t TypeInfo) Append(dst []byte) []byte { return t.append(dst, false) }

func (t *TypeInfo) append(dst []byte, inRows bool) []byte {
	s := t.mustResolve()
	dst = append(dst, byte(t.Type))
	switch {
	case t.Type == s.fixed, t.Type == TypeDate:
	case s.hasScale():
		dst = append(dst, t.Scale)
	case s.family == familyDecimal:
		dst = append(dst, byte(max(t.Size, decimalSize(t.Precision))), t.Precision, t.Scale)
	case s.layout == layoutByte:
		dst = append(dst, byte(s.size))
	case t.Type == TypeVector:
		dst = append(le.AppendUint16(dst, uint16(t.Size)), t.Scale)
	case s.layout == layoutShort:
		dst = le.AppendUint16(dst, uint16(t.Size))
	case s.layout == layoutPointer:
		dst = le.AppendUint32(dst, 1<<31-uint32(s.unit()))
	case s.layout == layoutVariant:
		dst = le.AppendUint32(dst, maxVariantSize)
	case t.Type == TypeXML:
		dst = append(dst, 0)
	case t.Type == TypeUDT && inRows:
		dst = append(le.AppendUint16(dst, uint16(t.Size)), 0, 0)
		dst = append(AppendShortText(dst, t.UDT), 0, 0)
	case t.Type == TypeUDT:
		dst = AppendShortText(append(dst, 0, 0), t.UDT)
	}
	if s.hasCollation() {
		dst = append(dst, t.Collation[:]...)
	}
	return dst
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
	case s.layout == layoutShort && t.Size == SizeMax:
		dst = append(dst, "(max"...)
	case s.layout == layoutShort:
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
	case s.layout == layoutShort && t.Type != TypeVector, t.Type == TypeUDT:
		ft.Length = max(t.Size, 0) / s.unit()
	}
	if ft.SQLType = s.name; t.UDT != "" {
		ft.SQLType = strings.ToUpper(t.UDT)
	}
	return ft
}
