package read

import (
	"database/sql"
	"math"
	"time"

	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

// terms say what each column adds to a checksum, for the clients that have no struct. A NULL adds nothing.
type terms string

const (
	integerTerm = 'i' // its value
	floatTerm   = 'f' // the bits of the nearest float64
	timeTerm    = 't' // see sumTime; any other letter is text
)

// sumText depends on a value's length and its last byte.
func sumText[S ~string | ~[]byte](s S) uint64 {
	if len(s) == 0 {
		return 0
	}
	return uint64(len(s)) + uint64(s[len(s)-1])
}

func sumTime(t time.Time) uint64 { return uint64(t.Unix()) + uint64(t.Nanosecond()) }

func sumBool(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// sumSpelled lends a peer that gives only text our own parsers, which are faster than the standard library's.
func sumSpelled(term byte, s []byte) uint64 {
	switch term {
	case floatTerm:
		v, _ := text.ParseFloat(s, 64)
		return math.Float64bits(v)
	case timeTerm:
		date, nanos, _ := text.ParseDateTime(s)
		return uint64(int64(date)*calendar.SecondsPerDay + nanos/1e9 + nanos%1e9)
	}
	return sumText(s)
}

// scanAny takes values as the driver has boxed them.
func scanAny(kinds terms) func(*sql.Rows) (tally, error) {
	return func(rows *sql.Rows) (t tally, _ error) {
		values, dests := make([]any, len(kinds)), make([]any, len(kinds))
		for i := range values {
			dests[i] = &values[i]
		}
		for ; rows.Next(); t.rows++ {
			if err := rows.Scan(dests...); err != nil {
				return t, err
			}
			for i, value := range values {
				switch v := value.(type) {
				case int64:
					t.sum += uint64(v)
				case bool:
					t.sum += sumBool(v)
				case string:
					t.sum += sumText(v)
				case []byte:
					t.sum += sumSpelled(kinds[i], v)
				case time.Time:
					t.sum += sumTime(v)
				}
			}
		}
		return t, nil
	}
}
