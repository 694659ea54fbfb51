package convert

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

// A Style is a driver's habits in the Go types it gives database/sql, which
// programs and their Scanners rely on. In every style integers are int64, and
// decimals, durations and integers above int64 are digits in a []byte. A UUID is
// a string, as a Scanner cannot know the order of its bytes.
type Style struct {
	TextAsBytes    bool // a String is a []byte
	WideFloats     bool // a Float32 is a float64
	DatesAsText    bool // a Date or DateTime is text in a []byte, not a time.Time
	ZeroDateIsOK   bool // 0000-00-00 is the zero time.Time
	OddDatesAsText bool // a time that no calendar or clock has is text, not an error
	SwappedUUIDs   bool // a UUID's bytes are in SQL Server's order
	// ServerText gives a decimal, a time of day, a UUID and an infinity as the string that PostgreSQL
	// writes, whatever the destination, and JSON and XML as a []byte.
	ServerText bool
	// UnknownZone, if not nil, says why the Location of an Instant column cannot be
	// trusted. Such a column can then be read only as text.
	UnknownZone error
}

// CheckZone returns the error for reading a column as anything but text, if there is one.
func (s *Style) CheckZone(c *frame.Column) error {
	if c.Instant {
		return s.UnknownZone
	}
	return nil
}

// A Boxer gives single values as database/sql takes them from a driver. The
// byte slices it returns are lent: they point into the column, or into memory
// that is reused after Reset.
type Boxer struct {
	Style
	scratch []byte
	base    *frame.Column // of the last Variant

	integers boxes[int64]
	floats   boxes[float64]
	strings  boxes[string]
	bytes    boxes[[]byte]
	times    boxes[time.Time]
}

// Reset lets the boxer overwrite the byte slices it has made.
func (b *Boxer) Reset() { b.scratch = b.scratch[:0] }

// Value returns row i of c.
func (b *Boxer) Value(c *frame.Column, i int) (driver.Value, error) {
	if c.IsNull(i) {
		return nil, nil
	}
	if b.ServerText {
		if v := b.serverText(c, i); v != nil {
			return v, nil
		}
	}
	switch c.Kind {
	case frame.Bool:
		return frame.Values[bool](c)[i], nil
	case frame.Float32:
		if b.WideFloats {
			return float64(frame.Values[float32](c)[i]), nil
		}
		return frame.Values[float32](c)[i], nil
	case frame.Float64:
		return b.floats.box(frame.Values[float64](c)[i], aFloat), nil
	case frame.String:
		if !b.TextAsBytes {
			return b.boxString(c.Bytes(i)), nil
		}
		return b.boxBytes(c.Bytes(i)), nil
	case frame.Bytes:
		return b.boxBytes(c.Bytes(i)), nil
	case frame.Date, frame.DateTime, frame.Time, frame.Timestamp, frame.DateTimeOffset:
		if !b.DatesAsText {
			return b.time(c, i)
		}
	case frame.UUID:
		return b.boxString(b.lend(c.AppendText(b.scratch, i))), nil
	case frame.Variant:
		return b.variant(c, i)
	default:
		if isWideBit(c) {
			return bitsForANumberOrBytes(appendBit(nil, c, i)), nil // database/sql does not copy it
		}
		if isBit(c) {
			return b.lend(appendBit(b.scratch, c, i)), nil
		}
		if v, ok := Int64(c, i); ok {
			return b.boxInteger(v), nil
		}
		if c.Kind == frame.Uint64 && c.Length > 0 { // MySQL's ZEROFILL
			return b.lend(fmt.Appendf(b.scratch, "%0*d", c.Length, frame.Values[uint64](c)[i])), nil
		}
	}
	return b.boxBytes(b.lend(c.AppendText(b.scratch, i))), nil
}

// serverText returns nil for the values that ServerText does not change.
func (b *Boxer) serverText(c *frame.Column, i int) driver.Value {
	switch {
	case c.Kind == frame.String && (c.IsJSON() || c.SQLType == "XML"):
		return b.boxBytes(c.Bytes(i))
	case c.Kind == frame.Time:
		return string(text.TrimFraction(b.lend(text.AppendClock(b.scratch, frame.Values[int64](c)[i], 6))))
	case c.Kind.IsDecimal(), c.Kind.IsTemporal() && calendar.Infinite(momentAt(c, i).date):
		return b.boxString(b.lend(c.AppendText(b.scratch, i)))
	}
	return nil
}

func (b *Boxer) variant(c *frame.Column, i int) (driver.Value, error) {
	if b.base == nil {
		b.base = new(frame.Column)
	}
	c.Variant(b.base, i)
	if b.base.Kind == frame.Bytes || b.base.Kind == frame.String && b.TextAsBytes {
		// The row's next Variant would overwrite the column's own bytes.
		return NotNil(b.lend(append(b.scratch, b.base.Bytes(0)...))), nil
	}
	return b.Value(b.base, 0)
}

func (b *Boxer) time(c *frame.Column, i int) (driver.Value, error) {
	if err := b.CheckZone(c); err != nil {
		return nil, err
	}
	if t, ok := c.Time(i); ok {
		return b.times.box(t, aTime), nil
	}
	switch {
	case b.ZeroDateIsOK && isZeroDate(c, i):
		return time.Time{}, nil
	case b.OddDatesAsText:
		return b.lend(c.AppendText(b.scratch, i)), nil
	}
	return nil, notATime(c, i)
}

func isZeroDate(c *frame.Column, i int) bool {
	if c.Kind == frame.Date {
		return frame.Values[int32](c)[i] == calendar.Date(0, 0, 0)
	}
	return frame.Values[int64](c)[i] == math.MinInt64
}

// bitsForANumberOrBytes is the bytes of a BIT. Given a plain []byte, database/sql would
// take the byte 49 for the digit 1. It gives this to a []byte as it is, and fills a number
// from its String. Its refusal of a string or a bool shows the type's name, as the remedy.
type bitsForANumberOrBytes []byte

func (b bitsForANumberOrBytes) String() string { return new(big.Int).SetBytes(b).String() }

// isWideBit leaves out BIT(1): its byte spells no number, and Scanners of flags expect a []byte.
func isWideBit(c *frame.Column) bool { return isBit(c) && c.Precision != 1 }

// ValueFor is Value where the destination is known, so that it need not suit every other.
func (b *Boxer) ValueFor(dest any, c *frame.Column, i int) (driver.Value, error) {
	if c.IsNull(i) {
		return nil, nil
	}
	switch dest.(type) {
	case *string, **string, *sql.NullString, *sql.Null[string]:
		if isWideBit(c) || b.CheckZone(c) != nil {
			return b.lend(c.AppendText(b.scratch, i)), nil
		}
	case *[]byte, **[]byte, *sql.RawBytes, *sql.Null[[]byte]:
		if c.Kind == frame.UUID && !b.ServerText {
			id := frame.Values[[16]byte](c)[i]
			if b.SwappedUUIDs {
				id = text.SwapUUID(id)
			}
			return b.lend(append(b.scratch, id[:]...)), nil
		}
		if b.CheckZone(c) != nil {
			return b.lend(c.AppendText(b.scratch, i)), nil
		}
	case *any:
		if isBit(c) {
			return b.lend(appendBit(b.scratch, c, i)), nil
		}
	}
	return b.Value(c, i)
}

// lend keeps a grown scratch buffer and returns what was added to it.
func (b *Boxer) lend(grown []byte) []byte {
	added := grown[len(b.scratch):len(grown):len(grown)]
	b.scratch = grown
	return added
}

// NotNil returns an empty slice in place of nil, which would read as NULL.
func NotNil(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}
