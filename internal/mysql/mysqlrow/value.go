package mysqlrow

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/text"
)

// appendFixed appends a number of a binary row.
func appendFixed(c *frame.Column, b []byte) {
	le := binary.LittleEndian
	switch c.Kind {
	case frame.Bool:
		frame.Append(c, b[0] != 0)
	case frame.Int8:
		frame.Append(c, int8(b[0]))
	case frame.Uint8:
		frame.Append(c, b[0])
	case frame.Int16:
		frame.Append(c, int16(le.Uint16(b)))
	case frame.Uint16:
		frame.Append(c, le.Uint16(b))
	case frame.Int32:
		frame.Append(c, int32(le.Uint32(b)))
	case frame.Uint32:
		frame.Append(c, le.Uint32(b))
	case frame.Int64:
		frame.Append(c, int64(le.Uint64(b)))
	case frame.Uint64:
		frame.Append(c, le.Uint64(b))
	case frame.Float32:
		frame.Append(c, math.Float32frombits(le.Uint32(b)))
	case frame.Float64:
		frame.Append(c, math.Float64frombits(le.Uint64(b)))
	}
}

// appendPrefixed appends a value that came after its length: any value of a text
// row, and in a binary row all but the numbers.
func (d *Decoder) appendPrefixed(c *frame.Column, def *Column, b []byte) error {
	ok := true
	switch kind := c.Kind; {
	case kind.IsBytes():
		c.AppendBytes(b)
	case def.Type == TypeBit && !def.bitAsDigits():
		return appendBit(c, def, b)
	case kind.IsDecimal():
		return appendDecimal(c, b)
	case kind == frame.Bool:
		var v int64
		v, ok = text.ParseInt(b)
		frame.Append(c, v != 0)
	case d.binary && kind == frame.Duration:
		ok = appendBinaryTime(c, b)
	case d.binary && (kind == frame.Date || kind == frame.DateTime):
		ok = appendBinaryDate(c, b)
	default:
		err := convert.AppendParsed(c, b)
		if _, whole := text.ParseInt(b); err != nil && whole && def.Type == TypeTiny { // a YEAR, which was mixed with a TINYINT
			return fmt.Errorf("the server's %s is no TINYINT; %w", b, ErrUnclear)
		}
		return err
	}
	if !ok {
		return fmt.Errorf("the bytes %.16x are no such value", b)
	}
	return nil
}

// appendBit reads a BIT that is not flagged as digits. MySQL still sends some
// expressions so, COALESCE among them, under the same definition as others that
// come as bytes; only the value can tell them apart.
func appendBit(c *frame.Column, def *Column, b []byte) error {
	var v uint64
	for _, octet := range b {
		v = v<<8 | uint64(octet)
	}
	spelled, isDigits := text.ParseUint(b)
	isDigits = isDigits && def.Table == "" && bits.Len64(spelled) <= c.Precision && (b[0] != '0' || len(b) == 1)
	isBytes := len(b) == (c.Precision+7)/8 && bits.Len64(v) <= c.Precision
	switch {
	case isDigits && isBytes:
		return fmt.Errorf("the server's %q could be %d or %d; %w", b, spelled, v, ErrUnclear)
	case isDigits:
		v = spelled
	case len(b) > 8, !isBytes && def.Table == "": // MySQL may have transcoded it as if it were text
		return fmt.Errorf("the server's %q is no BIT(%d); %w", b, c.Precision, ErrUnclear)
	}
	frame.Append(c, v)
	return nil
}

// appendDecimal does not hold a value to the declared precision, which for an
// expression is only the server's estimate.
func appendDecimal(c *frame.Column, b []byte) error {
	var ok bool
	switch c.Kind {
	case frame.Decimal64:
		frame.Extend[int64](c, 1)
		frame.Values[int64](c)[c.Len()-1], ok = text.ParseDecimal(b, c.Scale)
	case frame.Decimal128:
		ok = text.ParseWideDecimal(frame.Extend[frame.Int128](c, 1)[0][:], b, c.Scale)
	default:
		ok = text.ParseWideDecimal(frame.Extend[frame.Int256](c, 1)[0][:], b, c.Scale)
	}
	if !ok {
		return fmt.Errorf("%.100q does not fit the type that the server declared; CAST it to a DECIMAL that holds it, or to CHAR", b)
	}
	return nil
}

// binaryClock reads an hour, a minute, a second and, if present, microseconds.
func binaryClock(b []byte) (micros int64, ok bool) {
	if len(b) == 0 {
		return 0, true
	}
	var fraction uint32
	if len(b) == 7 {
		fraction = binary.LittleEndian.Uint32(b[3:])
	}
	seconds := int64(b[0])*3600 + int64(b[1])*60 + int64(b[2])
	return seconds*1e6 + int64(fraction), b[0] < 24 && b[1] < 60 && b[2] < 60 && fraction < 1e6
}

// binaryDateTime reads a value whose trailing parts are left out when they are zero.
func binaryDateTime(b []byte) (date int32, micros int64, ok bool) {
	switch len(b) {
	case 0:
		return calendar.Date(0, 0, 0), 0, true
	case 4, 7, 11:
		year, month, day := int(binary.LittleEndian.Uint16(b)), int(b[2]), int(b[3])
		micros, ok = binaryClock(b[4:])
		return calendar.Date(year, month, day), micros, ok && calendar.Storable(year, month, day)
	}
	return 0, 0, false
}

func appendBinaryDate(c *frame.Column, b []byte) bool {
	date, micros, ok := binaryDateTime(b)
	if c.Kind == frame.Date {
		frame.Append(c, date)
	} else {
		frame.Append(c, calendar.Micros(date, micros))
	}
	return ok
}

func appendBinaryTime(c *frame.Column, b []byte) bool {
	const maxDays = math.MaxInt64/(calendar.MicrosPerDay*1000) - 1
	if len(b) != 8 && len(b) != 12 {
		frame.Append[int64](c, 0)
		return len(b) == 0
	}
	days := int64(binary.LittleEndian.Uint32(b[1:]))
	micros, ok := binaryClock(b[5:])
	nanos := (days*calendar.MicrosPerDay + micros) * 1000
	if b[0] == 1 {
		nanos = -nanos
	}
	frame.Append(c, nanos)
	return ok && b[0] <= 1 && days <= maxDays
}
