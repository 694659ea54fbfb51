package tdstype

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace/millrace/frame"
)

func typeNamed(name string) *sqlType {
	for i := range sqlTypes {
		if s := &sqlTypes[i]; s.name == name && s.code != TypeNull {
			return s
		}
	}
	return nil
}

// info returns the nullable form of s, without its parameters.
func (s *sqlType) info(collation Collation) TypeInfo {
	t := TypeInfo{Type: s.code, Collation: collation}
	if !s.hasCollation() && s.family != familyVariant {
		t.Collation = Collation{}
	}
	if !s.hasScale() {
		t.Size = s.size
	}
	return t
}

// ParseType reads a T-SQL type such as "int", "decimal(9, 2)" or "nvarchar(max)",
// with T-SQL's defaults for what is left out. Text gets the given collation.
func ParseType(declaration string, collation Collation) (TypeInfo, error) {
	name, rest, open := strings.Cut(strings.ToUpper(strings.Join(strings.Fields(declaration), "")), "(")
	list, closed := strings.CutSuffix(rest, ")")
	s := typeNamed(name)
	if s == nil || s.code == TypeUDT || open != closed {
		return TypeInfo{}, fmt.Errorf("%q is not a SQL Server type", declaration)
	}
	t := s.info(collation)
	first, second, two := strings.Cut(list, ",")
	valid := !two || s.family == familyDecimal
	number := func(text string, given bool, otherwise, least, most int) int {
		if !given {
			return otherwise
		}
		n, err := strconv.Atoi(text)
		valid = valid && err == nil && least <= n && n <= most
		return n
	}
	switch {
	case s.family == familyDecimal:
		t.Precision = uint8(number(first, open, 18, 1, maxPrecision))
		t.Scale = uint8(number(second, two, 0, 0, int(t.Precision)))
		t.Size = decimalSize(t.Precision)
	case s.hasScale():
		t.Scale = uint8(number(first, open, maxTimeScale, 0, maxTimeScale))
	case s.name == "FLOAT":
		if number(first, open, 53, 1, 53) <= 24 {
			t.Size = 4
		}
	case s.code == TypeVector:
		t.Size = vectorHeaderSize + vectorElementSize*number(first, true, 0, 1, vectorDimensions(MaxShortSize))
	case first == "MAX" && strings.Contains(s.name, "VAR") && s.layout == LayoutShort:
		t.Size = SizeMax
	case s.layout == LayoutShort:
		t.Size = s.unit() * number(first, open, 1, 1, MaxShortSize/s.unit())
	default:
		valid = !open
	}
	if !valid {
		return TypeInfo{}, fmt.Errorf("the parameters of the type %q are not valid", declaration)
	}
	return t, nil
}

// TypeFor returns a nullable type that holds every value of ft. That is the one
// its SQLType names, if SQL Server has it and keeps the same kind of value in it.
func TypeFor(ft frame.Type, collation Collation) (TypeInfo, error) {
	if s := typeNamed(ft.SQLType); s != nil {
		if t, ok := s.holding(ft, collation); ok {
			return t, nil
		}
	}
	name := defaultTypeNames[ft.Kind]
	switch {
	case ft.Kind == frame.Uint64:
		ft = frame.Decimal(20, 0)
	case ft.Kind == frame.Duration, ft.Kind.IsDecimal() && max(ft.Precision, ft.Scale) > maxPrecision, ft.Kind == frame.Decimal256:
		name, ft.Length = "NVARCHAR", 80 // no type holds these but their text
	case ft.Kind == frame.String:
		ft.Length *= 2 // a character may take two units of UTF-16
	case name == "":
		return TypeInfo{}, fmt.Errorf("no SQL Server type holds a column of kind %s", ft.Kind)
	}
	t, _ := typeNamed(name).holding(ft, collation)
	return t, nil
}

var defaultTypeNames = map[frame.Kind]string{
	frame.Bool: "BIT", frame.Int8: "SMALLINT", frame.Int16: "SMALLINT", frame.Int32: "INT", frame.Int64: "BIGINT",
	frame.Uint8: "TINYINT", frame.Uint16: "INT", frame.Uint32: "BIGINT", frame.Uint64: "DECIMAL",
	frame.Float32: "REAL", frame.Float64: "FLOAT", frame.Decimal64: "DECIMAL", frame.Decimal128: "DECIMAL",
	frame.String: "NVARCHAR", frame.Bytes: "VARBINARY", frame.UUID: "UNIQUEIDENTIFIER", frame.Variant: "SQL_VARIANT",
	frame.Date: "DATE", frame.Time: "TIME", frame.DateTime: "DATETIME2",
	frame.Timestamp: "DATETIMEOFFSET", frame.DateTimeOffset: "DATETIMEOFFSET",
}

// holding gives s the parameters of ft, and reports whether s suits ft. Other
// databases use the same names for types that differ, such as MySQL's signed TINYINT.
func (s *sqlType) holding(ft frame.Type, collation Collation) (TypeInfo, bool) {
	t := s.info(collation)
	suits := s.kind == ft.Kind
	switch {
	case s.family == familyDecimal:
		widest := maxPrecision
		if ft.Kind == frame.Decimal64 {
			widest = 18
		}
		precision := max(cmp.Or(ft.Precision, widest), ft.Scale, 1)
		t.Precision, t.Scale = uint8(min(precision, maxPrecision)), uint8(max(ft.Scale, 0))
		t.Size = decimalSize(t.Precision)
		suits = (ft.Kind == frame.Decimal64 || ft.Kind == frame.Decimal128) && precision <= maxPrecision
	case s.family == familyMoney:
		suits = ft.Kind.IsDecimal() && ft.Scale <= moneyScale
	case s.family == familyDateTime:
		suits = suits && ft.Scale <= 3
	case s.hasScale():
		t.Scale = uint8(min(max(ft.Scale, 0), maxTimeScale))
	case s.code == TypeVector, s.code == TypeJSON:
		suits = false // only a client that has asked for the type knows it
	case s.code == TypeUDT:
		t.Size, t.UDT = SizeMax, "udt"
	case s.code == TypeChar && collation.charset().widest() > 1:
		return typeNamed("VARCHAR").holding(ft, collation) // char is padded to a number of bytes
	case s.layout == LayoutShort:
		t.Size = min(ft.Length, MaxShortSize+1) * s.unit()
		if s.code == TypeVarChar {
			t.Size *= collation.charset().widest()
		}
		if t.Size <= 0 || t.Size > MaxShortSize {
			t.Size, suits = SizeMax, suits && strings.Contains(s.name, "VAR")
		}
	}
	return t, suits
}
