package frame

import (
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

// The constants of comparisons are read once for a stream, so exactness matters here and speed does not.

// constantOf accepts a T, or a named type whose underlying type is T.
func constantOf[T bool | string | [16]byte](value any) (constant T, ok bool) {
	v, t := reflect.ValueOf(value), reflect.TypeFor[T]()
	if v.Kind() != t.Kind() || !v.CanConvert(t) {
		return constant, false
	}
	return v.Convert(t).Interface().(T), true
}

func textConstant(value any) ([]byte, bool) {
	s, ok := constantOf[string](value)
	return []byte(s), ok
}

func uuidConstant(value any) ([16]byte, bool) {
	if s, ok := textConstant(value); ok {
		return text.ParseUUID(s)
	}
	return constantOf[[16]byte](value)
}

func floatConstant(value any) (float64, bool) {
	if v := reflect.ValueOf(value); v.CanFloat() {
		return v.Float(), true
	}
	exact, ok := numberConstant(value)
	if !ok {
		return 0, false
	}
	v, _ := exact.Float64()
	return v, !math.IsInf(v, 0)
}

func numberConstant(value any) (*big.Rat, bool) {
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return new(big.Rat).SetInt64(v.Int()), true
	case v.CanUint():
		return new(big.Rat).SetUint64(v.Uint()), true
	case v.CanFloat():
		return new(big.Rat).SetString(strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits()))
	case v.Kind() == reflect.String && strings.Trim(v.String(), "+-.0123456789") == "":
		return new(big.Rat).SetString(v.String())
	}
	return nil, false
}

// storedConstant returns a constant in the unit of the integers that the type stores.
func storedConstant(t Type, value any) (*big.Rat, bool) {
	switch t.Kind {
	case Time, Duration:
		if s, ok := textConstant(value); ok {
			nanos, ok := text.ParseClock(s)
			return big.NewRat(nanos, 1), ok
		}
		d, ok := value.(time.Duration)
		return big.NewRat(int64(d), 1), ok
	case Timestamp, DateTimeOffset:
		m, ok := momentConstant(value, true)
		if calendar.Irregular(m.date) { // of which only MySQL's zero TIMESTAMP has a place among instants
			return big.NewRat(calendar.Micros(m.date, 0), 1), ok && m == moment{date: calendar.Date(0, 0, 0)}
		}
		return m.in(t), ok
	}
	v, ok := numberConstant(value)
	if ok && t.Kind.IsDecimal() {
		v.Mul(v, new(big.Rat).SetInt(powerOfTen(t.Scale)))
	}
	return v, ok
}

// momentConstant reads a wall clock, or an instant as UTC's wall clock.
func momentConstant(value any, instant bool) (m moment, ok bool) {
	if t, isTime := value.(time.Time); isTime {
		_, offset := t.Zone()
		if instant {
			offset = 0
		}
		m.date, m.nanos, ok = calendar.FromUnix(t.Unix()+int64(offset), t.Nanosecond())
		return m, ok
	}
	s, _ := textConstant(value)
	minutes := 0
	if instant {
		s, minutes, _ = text.CutOffset(s)
	}
	m.date, m.nanos, ok = text.ParseDateTime(s)
	m.nanos -= int64(minutes) * 60e9
	return m, ok
}

// in returns the moment in days for a Date, and otherwise in the type's ticks.
func (m moment) in(t Type) *big.Rat {
	days := big.NewRat(m.nanos, calendar.SecondsPerDay*1e9)
	days.Add(days, big.NewRat(int64(m.date), 1))
	if t.Kind == Date {
		return days
	}
	return days.Mul(days, big.NewRat(calendar.SecondsPerDay*t.TicksPerSecond(), 1))
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// wordsOf returns the low 256 bits of v in two's complement.
func wordsOf(v *big.Int) (words Int256) {
	mask := new(big.Int).SetUint64(math.MaxUint64)
	for i := range words {
		word := new(big.Int).Rsh(v, uint(64*i))
		words[i] = word.And(word, mask).Uint64()
	}
	return words
}
