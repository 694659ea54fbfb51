package mysql

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/text"
)

// CheckNamedValue admits what database/sql does, and also all of uint64, json.RawMessage and [16]byte.
func (*conn) CheckNamedValue(arg *driver.NamedValue) (err error) {
	if arg.Name != "" {
		return fmt.Errorf("mysql: argument %q has a name, but MySQL has only ? placeholders", arg.Name)
	}
	if _, isList := arg.Value.(driverkit.List); !isList {
		arg.Value, err = convertArgument(arg.Value)
	}
	return err
}

func convertArgument(value any) (driver.Value, error) {
	switch v := value.(type) {
	case nil, int64, uint64, float64, bool, string, []byte, json.RawMessage, time.Time, time.Duration:
		return value, nil
	case int:
		return int64(v), nil
	case [16]byte:
		return v[:], nil
	}
	plain, err := convert.Unwrap(value)
	if err != nil {
		return nil, err
	}
	return convertArgument(plain)
}

// agreeWithArguments has Insert refuse the Go values that a column would store in
// another form than an argument has.
func agreeWithArguments(column *driverkit.Column, from frame.Kind) {
	to := column.Type
	if from != frame.Variant && from != frame.UUID && !from.IsTemporal() || !to.Kind.IsBytes() && !to.Kind.IsTemporal() {
		return
	}
	column.Refuse(func(values *frame.Column, row int) error {
		switch kind := values.Kind; {
		case kind == frame.UUID && values.Length == text.UUIDLength && to.Kind == frame.Bytes:
			return driverkit.Disagreement("a uuid.UUID", "text", "use a [16]byte for both")
		case kind == frame.UUID && values.Length == 0 && to.Kind == frame.String && to.SQLType != "UUID":
			return driverkit.Disagreement("a [16]byte", "bytes", "use a string, or a UUID type that is sent as text")
		case kind == frame.Duration && to.Kind != frame.Duration:
			return driverkit.Disagreement("a time.Duration", "a count of nanoseconds", "use a TIME or BIGINT column, or a string")
		case kind == frame.DateTimeOffset && to.Kind.IsBytes():
			return driverkit.Disagreement("a time.Time", "a DATETIME", "use a string")
		case kind == frame.DateTimeOffset && to.Kind != frame.Duration && isZeroTime(values, row):
			return driverkit.Disagreement("the zero time.Time", "0000-00-00", "set the time, or write NULL through a pointer or a sql.NullTime")
		}
		return nil
	})
}

func isZeroTime(c *frame.Column, row int) bool {
	const zeroSeconds = calendar.YearOneDays * calendar.SecondsPerDay
	return c.Scale <= 7 && frame.Values[frame.Zoned](c)[row].Ticks == zeroSeconds*c.TicksPerSecond()
}
