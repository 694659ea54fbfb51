package mysql

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"time"

	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

// NullTime is a time that may be NULL, and that can be scanned without parseTime.
//
// Deprecated: It reads text as UTC, whatever loc says. Use [sql.NullTime] and parseTime.
type NullTime sql.NullTime

// Scan accepts NULL, a time.Time, or a date or time as text.
func (nt *NullTime) Scan(value any) (err error) {
	*nt = NullTime{}
	switch v := value.(type) {
	case nil:
		return nil
	case time.Time:
		nt.Time = v
	case []byte:
		nt.Time, err = parseUTC(v)
	case string:
		nt.Time, err = parseUTC([]byte(v))
	default:
		err = fmt.Errorf("mysql: cannot scan %T into NullTime", value)
	}
	nt.Valid = err == nil
	return err
}

// Value returns the time, or nil for NULL.
func (nt NullTime) Value() (driver.Value, error) { return sql.NullTime(nt).Value() }

func parseUTC(s []byte) (time.Time, error) {
	date, nanos, ok := text.ParseDateTime(s)
	switch {
	case ok && date == calendar.Date(0, 0, 0) && nanos == 0:
		return time.Time{}, nil
	case !ok || calendar.Irregular(date):
		return time.Time{}, fmt.Errorf("mysql: %q is not a date in the calendar: scan it into a string", s)
	}
	return time.Unix(int64(date)*calendar.SecondsPerDay, nanos).UTC(), nil
}
