package mssql

import (
	"database/sql"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/golang-sql/civil"

	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/mssql/utf16le"
	"github.com/millrace/millrace/internal/text"
)

// A value is a Go value made ready to send: the SQL type that suits it, and its
// contents in the field that its form names.
type value struct {
	typ  tdstype.TypeInfo
	form form
	// untyped marks a NULL that has typ only because a declaration needs one.
	untyped bool
	// widen has text that the code page lacks sent as nvarchar.
	widen bool

	integer int64
	float   float64
	text    string
	bytes   []byte
	time    time.Time
	id      [16]byte
}

type form uint8

const (
	formNull form = iota
	formBool
	formInteger
	formFloat
	formText
	formBytes
	formTime
	formID
)

// textType declares text or bytes in one of just two sizes, so that the server
// does not compile a plan for every length. The max types are kept for values
// that need them: they make plans slower, and sql_variant refuses them.
func textType(t tdstype.Type, collation tdstype.Collation, size int) tdstype.TypeInfo {
	if size > tdstype.MaxShortSize {
		return tdstype.TypeInfo{Type: t, Size: tdstype.SizeMax, Collation: collation}
	}
	return tdstype.TypeInfo{Type: t, Size: tdstype.MaxShortSize, Collation: collation}
}

// utf16Size is the size of s on the wire, or an upper bound if even that is short.
func utf16Size(s string) int {
	if 2*len(s) <= tdstype.MaxShortSize {
		return 2 * len(s)
	}
	return 2 * utf16le.Len(s)
}

var (
	typeDate           = tdstype.TypeInfo{Type: tdstype.TypeDate}
	typeTime           = tdstype.TypeInfo{Type: tdstype.TypeTime, Scale: 7}
	typeDateTime       = tdstype.TypeInfo{Type: tdstype.TypeDateTimeN, Size: 8}
	typeDateTime2      = tdstype.TypeInfo{Type: tdstype.TypeDateTime2, Scale: 7}
	typeDateTimeOffset = tdstype.TypeInfo{Type: tdstype.TypeDateTimeOffset, Scale: 7}
	typeMoney          = tdstype.TypeInfo{Type: tdstype.TypeMoneyN, Size: 8}
	typeUint64         = tdstype.TypeInfo{Type: tdstype.TypeDecimal, Size: 17, Precision: 20}
)

// set fills the zero value v from an argument.
func (v *value) set(c *Conn, arg any) error {
	switch arg := arg.(type) {
	case nil:
		v.setNull(c, nil)
	case int:
		v.setInteger(int64(arg), strconv.IntSize/8)
	case int64:
		v.setInteger(arg, 8)
	case int32:
		v.setInteger(int64(arg), 4)
	case int16:
		v.setInteger(int64(arg), 2)
	case int8: // tinyint has no sign
		v.setInteger(int64(arg), 2)
	case uint8:
		v.setInteger(int64(arg), 1)
	case uint64:
		if v.setInteger(int64(arg), 8); arg > math.MaxInt64 {
			v.typ, v.form, v.text = typeUint64, formText, strconv.FormatUint(arg, 10)
		}
	case float64:
		v.setFloat(arg, 8)
	case float32:
		v.setFloat(float64(arg), 4)
	case bool:
		v.setBool(arg)
	case string:
		v.setString(c, arg)
	case []byte:
		v.typ, v.form, v.bytes = textType(tdstype.TypeVarBinary, tdstype.Collation{}, len(arg)), formBytes, arg
		v.nullUnless(arg != nil)
	case [16]byte: // as text, which a binary column refuses where it would swap a uniqueidentifier's bytes
		v.setString(c, string(text.AppendUUID(nil, arg)))
	case time.Time:
		v.setInstant(arg)
	default:
		return v.setNamed(c, arg)
	}
	return nil
}

// setNamed is set for the types that choose a SQL type.
func (v *value) setNamed(c *Conn, arg any) error {
	switch arg := arg.(type) {
	case VarChar:
		v.setEncodedOrVarChar(c, string(arg))
	case VarCharMax:
		v.setEncodedOrVarChar(c, string(arg))
		v.typ.Size = tdstype.SizeMax
	case NVarCharMax:
		v.setNVarChar(c, string(arg))
		v.typ.Size = tdstype.SizeMax
	case NChar:
		v.setNVarChar(c, string(arg))
		if size := 2 * utf16le.Len(v.text); size > 0 && size <= tdstype.MaxShortSize {
			v.typ.Type, v.typ.Size = tdstype.TypeNChar, size
		}
	case DateTime1:
		v.typ, v.form, v.time = typeDateTime, formTime, time.Time(arg)
	case DateTimeOffset:
		v.setInstant(time.Time(arg))
	case civil.Date:
		return v.setCivil(typeDate, civil.DateTime{Date: arg})
	case civil.DateTime:
		return v.setCivil(typeDateTime2, arg)
	case civil.Time:
		return v.setCivil(typeTime, civil.DateTime{Date: civil.Date{Year: 1, Month: 1, Day: 1}, Time: arg})
	case UniqueIdentifier:
		v.typ, v.form, v.id = tdstype.TypeInfo{Type: tdstype.TypeGUID, Size: 16}, formID, arg
	default:
		return v.setNullable(c, arg)
	}
	return nil
}

// setNullable is set for the types whose NULL has a SQL type too.
func (v *value) setNullable(c *Conn, arg any) (err error) {
	valid := false
	switch n := arg.(type) {
	case sql.NullString:
		v.setString(c, n.String)
		valid = n.Valid
	case sql.NullInt64:
		v.setInteger(n.Int64, 8)
		valid = n.Valid
	case sql.NullInt32:
		v.setInteger(int64(n.Int32), 4)
		valid = n.Valid
	case sql.NullInt16:
		v.setInteger(int64(n.Int16), 2)
		valid = n.Valid
	case sql.NullByte:
		v.setInteger(int64(n.Byte), 1)
		valid = n.Valid
	case sql.NullFloat64:
		v.setFloat(n.Float64, 8)
		valid = n.Valid
	case sql.NullBool:
		v.setBool(n.Bool)
		valid = n.Valid
	case sql.NullTime:
		v.setInstant(n.Time)
		valid = n.Valid
	case NullUniqueIdentifier:
		valid, err = n.Valid, v.setNamed(c, n.UUID)
	case NullDate:
		valid, err = n.Valid, v.setNamed(c, n.Date)
	case NullDateTime:
		valid, err = n.Valid, v.setNamed(c, n.DateTime)
	case NullTime:
		valid, err = n.Valid, v.setNamed(c, n.Time)
	default:
		return v.setOther(c, arg)
	}
	if v.nullUnless(valid); !valid {
		return nil
	}
	return err
}

// setOther is set for Valuers, pointers and other named types.
func (v *value) setOther(c *Conn, arg any) error {
	plain, err := convert.Unwrap(arg)
	if err != nil {
		return err
	}
	if plain != nil {
		return v.set(c, plain)
	}
	// The zero value of another package's struct may not be fit for its Value or MarshalText method.
	t := convert.Nullable(reflect.TypeOf(arg))
	if t != nil && !slices.Contains(knownPackages, t.PkgPath()) && (t.Kind() == reflect.Struct && convert.IsValuer(t) || convert.IsOnlyText(t)) {
		t = nil
	}
	v.setNull(c, t)
	return nil
}

var ownPackage = reflect.TypeFor[VarChar]().PkgPath()

var knownPackages = []string{"database/sql", ownPackage, reflect.TypeFor[civil.Date]().PkgPath()}

// setNull declares a NULL as a value of Go type t would be, as the server converts
// not even a NULL from nvarchar to binary. If t is nil, or says nothing, it is nvarchar.
func (v *value) setNull(c *Conn, t reflect.Type) {
	if *v = (value{}); t != nil {
		_ = v.set(c, reflect.Zero(t).Interface()) // only the type is wanted
	}
	if v.typ.Type == 0 {
		v.setNVarChar(c, "")
	}
	v.form, v.untyped = formNull, true
}

func (v *value) nullUnless(valid bool) {
	if !valid {
		v.form = formNull
	}
}

func (v *value) setInteger(n int64, size int) {
	v.typ.Type, v.typ.Size, v.form, v.integer = tdstype.TypeIntN, size, formInteger, n
}

func (v *value) setFloat(f float64, size int) {
	v.typ.Type, v.typ.Size, v.form, v.float = tdstype.TypeFloatN, size, formFloat, f
}

func (v *value) setBool(b bool) {
	v.typ.Type, v.typ.Size, v.form = tdstype.TypeBitN, 1, formBool
	if b {
		v.integer = 1
	}
}

func (v *value) setString(c *Conn, s string) {
	if c.config.VarCharStrings {
		v.setVarChar(c, s)
		v.widen = true
	} else {
		v.setNVarChar(c, s)
	}
}

func (v *value) setNVarChar(c *Conn, s string) {
	v.typ, v.form, v.text = textType(tdstype.TypeNVarChar, c.collation, utf16Size(s)), formText, s
}

// setVarChar relies on no code page being longer than UTF-8.
func (v *value) setVarChar(c *Conn, s string) {
	v.typ, v.form, v.text = textType(tdstype.TypeVarChar, c.collation, len(s)), formText, s
}

// setEncodedOrVarChar takes text that is not UTF-8 to be in the code page already.
func (v *value) setEncodedOrVarChar(c *Conn, s string) {
	if v.setVarChar(c, s); !utf8.ValidString(s) {
		v.typ.Collation = tdstype.Collation{}
	}
}

// tick is the unit of the finest SQL time. Rounding to it would move
// 23:59:59.999999999, the usual end of a range, into the next day.
const tick = 100

func (v *value) setInstant(t time.Time) {
	if t.IsZero() {
		t = time.Time{} // west of Greenwich it would fall in the year 0
	}
	v.typ, v.form, v.time = typeDateTimeOffset, formTime, t.Add(-time.Duration(t.Nanosecond()%tick))
}

func (v *value) setCivil(t tdstype.TypeInfo, clock civil.DateTime) error {
	v.setInstant(clock.In(time.UTC))
	if v.typ = t; !clock.IsValid() {
		return fmt.Errorf("%v is not in the calendar", clock)
	}
	return nil
}

// appendWithType appends the TYPE_INFO and the value of a parameter.
func (v *value) appendWithType(dst []byte) ([]byte, error) {
	out, err := v.appendAs(v.typ.Append(dst), &v.typ)
	if err != nil && v.widen {
		size := utf16Size(v.text)
		if v.typ.Size == tdstype.SizeMax {
			size = tdstype.MaxShortSize + 1
		}
		v.typ = textType(tdstype.TypeNVarChar, v.typ.Collation, size)
		return v.appendAs(v.typ.Append(dst), &v.typ)
	}
	return out, err
}

// appendAs appends the value as one of type t.
func (v *value) appendAs(dst []byte, t *tdstype.TypeInfo) ([]byte, error) {
	switch v.form {
	case formBool:
		return t.AppendBool(dst, v.integer != 0)
	case formInteger:
		return t.AppendInt(dst, v.integer)
	case formFloat:
		return t.AppendFloat(dst, v.float)
	case formText:
		return t.AppendString(dst, v.text)
	case formBytes:
		return t.AppendBytes(dst, v.bytes)
	case formTime:
		return t.AppendTime(dst, v.time)
	case formID:
		return t.AppendUUID(dst, v.id)
	}
	return t.AppendNull(dst), nil
}
