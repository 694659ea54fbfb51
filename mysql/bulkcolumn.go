package mysql

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
)

// column says how values of a kind go into t. Its checks are for what the server
// would change without a warning.
func (s *sink) column(t target, from frame.Kind) driverkit.Column {
	column := driverkit.Column{Field: t.Field, IsCounter: t.autoIncrement}
	column.Location = s.c.zone.location
	// A trigger may fill a NULL in, so the server judges it, if it can still undo the
	// row. But in a TIMESTAMP it would store the present time.
	column.NotNull = t.NotNull && !t.autoIncrement && (t.Instant || !s.table.transactional)
	if from == frame.Variant || from.IsTemporal() {
		column.Admit = s.admitTimes(t)
	}
	if t.Instant && column.Location != time.UTC && (from == frame.Variant || from.IsTemporal()) {
		refuseRepeatedHours(&column)
	}
	if t.SQLType == "BIT" && (from == frame.Bytes || from == frame.Variant) {
		column.Admit = admitBits()
	}
	if s.bulk.Mode != convert.Exact {
		agreeWithArguments(&column, from)
	}
	switch {
	case t.SQLType == "YEAR":
		column.Check = refusing("is not a YEAR, which is 0 or from 1901 to 2155", func(year uint16) bool { return year != 0 && year < 1901 })
	case t.SQLType == "ENUM" || t.SQLType == "SET":
		column.Check = refusingPositions(t)
	case t.SQLType == "JSON" && s.bulk.Mode == convert.Exact:
		column.Check = refuseChangedJSON
	case t.Kind.IsFloat() && t.Precision > 0 && !from.IsFloat(): // as DOUBLE(5,2), which rounds
		column.Type = frame.Decimal(min(max(t.Precision, t.Scale), 76), min(t.Scale, 76))
	case t.Kind == frame.Float32 && t.Precision > 0 && s.bulk.Mode == convert.Exact:
		column.Check = refusingPlaces[float32](t)
	case t.Kind == frame.Float64 && t.Precision > 0 && s.bulk.Mode == convert.Exact:
		column.Check = refusingPlaces[float64](t)
	case t.Kind == frame.Float32:
		column.Check = refusing("cannot be stored in MySQL", func(v float32) bool { return !isFinite(float64(v)) })
	case t.Kind == frame.Float64:
		column.Check = refusing("cannot be stored in MySQL", func(v float64) bool { return !isFinite(v) })
	}
	return column
}

// refuseRepeatedHours refuses the instants whose wall clock a TIMESTAMP could take for another.
func refuseRepeatedHours(column *driverkit.Column) {
	location := column.Location
	column.Refuse(func(values *frame.Column, row int) error {
		if values.Kind != frame.DateTimeOffset && values.Kind != frame.Timestamp && !values.Instant {
			return nil
		}
		// Time refuses a wall clock that its own location repeats, but says which it is.
		if t, _ := values.Time(row); calendar.Repeats(t.In(location)) {
			return repeatedHour(t.In(location))
		}
		return nil
	})
}

// admitBits takes bytes for a BIT's own, as an argument and a read do. A cast would take them for digits.
func admitBits() func(*frame.Column) (*frame.Column, int, error) {
	var admitted, one frame.Column
	return func(source *frame.Column) (*frame.Column, int, error) {
		admitted.SetField(frame.Field{Type: frame.Type{Kind: frame.Variant}})
		for row := range source.Len() {
			values, at := source, row
			if source.Kind == frame.Variant && !source.IsNull(row) {
				source.Variant(&one, row)
				values, at = &one, 0
			}
			if values.Kind == frame.Bytes && !values.IsNull(at) {
				bits := new(big.Int).SetBytes(values.Bytes(at))
				if !bits.IsUint64() {
					return source, row, errors.New("the bytes have more than the 64 bits of any BIT")
				}
				one.SetField(frame.Field{Type: frame.Type{Kind: frame.Uint64}})
				frame.Append(&one, bits.Uint64())
				values, at = &one, 0
			}
			if source.IsNull(row) {
				admitted.AppendNull()
			} else {
				admitted.AppendVariant(values, at)
			}
		}
		return &admitted, 0, nil
	}
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func refusing[T frame.Element](why string, bad func(T) bool) func(*frame.Column, int) (int, error) {
	return func(column *frame.Column, from int) (int, error) {
		values := frame.Values[T](column)[from:]
		if i := slices.IndexFunc(values, bad); i >= 0 {
			return from + i, fmt.Errorf("%v %s", values[i], why)
		}
		return 0, nil
	}
}

// refusingPlaces refuses a float that a type such as DOUBLE(5,2) would round. The server's
// own rounding is inexact, and what it once stored must pass too.
func refusingPlaces[T float32 | float64](t target) func(*frame.Column, int) (int, error) {
	unit := powersOfTen()[t.Scale]
	return refusing("does not fit a "+t.declared+"; round it, or give the column another type", func(value T) bool {
		v := float64(value)
		if whole := math.Floor(v); T(whole+math.RoundToEven((v-whole)*unit)/unit) == value {
			return false
		}
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'f', t.Scale, 64), 64)
		return !isFinite(v) || rounded != v && float64(float32(rounded)) != v
	})
}

var quotedMember = regexp.MustCompile(`'((?:[^']|'')*)'`)

// refusingPositions refuses a number that is no member, which an ENUM would take for
// a position and a SET for bits. Of other text that is none, the server warns.
func refusingPositions(t target) func(*frame.Column, int) (int, error) {
	members := map[string]bool{"": t.SQLType == "SET"}
	for _, match := range quotedMember.FindAllStringSubmatch(t.declared, -1) {
		members[match[1]] = true
	}
	isNotNumeral := func(b byte) bool { return b > ' ' && b != '+' && b != '-' && (b < '0' || b > '9') }
	return func(column *frame.Column, from int) (int, error) {
		for row := from; row < column.Len(); row++ {
			if value := column.Bytes(row); !slices.ContainsFunc(value, isNotNumeral) && !column.IsNull(row) && !members[string(value)] {
				return row, fmt.Errorf("%.80q is not a member of the %s; write the member itself, not its position", value, t.SQLType)
			}
		}
		return 0, nil
	}
}

// admitTimes treats instants as the connection does an argument: it refuses them if
// the session's zone is in doubt, and applies timeTruncate. It is nil if neither is called for.
func (s *sink) admitTimes(t target) func(*frame.Column) (*frame.Column, int, error) {
	var doubt error
	if t.Kind.IsTemporal() {
		doubt = s.c.zone.ambiguity
	}
	var unit time.Duration
	if s.bulk.Mode != convert.Exact {
		unit = s.c.cfg.timeTruncate
	}
	if doubt == nil && unit <= 0 {
		return nil
	}
	var admitted, one frame.Column
	admit := func(values *frame.Column) error {
		if values.Kind == frame.DateTimeOffset && unit > 0 {
			truncateTimes(values, unit)
		}
		if values.Kind == frame.DateTimeOffset || values.Kind == frame.Timestamp || values.Instant {
			return doubt
		}
		return nil
	}
	return func(source *frame.Column) (*frame.Column, int, error) {
		if admitted.SetField(source.Field); source.Kind != frame.Variant {
			admitted.AppendRange(source, 0, source.Len())
			for row, err := 0, admit(&admitted); err != nil && row < source.Len(); row++ {
				if !source.IsNull(row) {
					return source, row, err
				}
			}
			return &admitted, 0, nil
		}
		for row := range source.Len() {
			source.Variant(&one, row)
			if err := admit(&one); err != nil {
				return source, row, err
			}
			admitted.AppendVariant(&one, 0)
		}
		return &admitted, 0, nil
	}
}

func truncateTimes(column *frame.Column, unit time.Duration) {
	values, tick := frame.Values[frame.Zoned](column), time.Second/time.Duration(column.TicksPerSecond())
	for row := range values {
		if t, ok := column.Time(row); ok {
			values[row].Ticks -= int64(t.Sub(t.Truncate(unit)) / tick)
		}
	}
}
