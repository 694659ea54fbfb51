package exact

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/text"
)

// AppendHex appends bytes as 0x and two digits for each.
func AppendHex(dst, value []byte) []byte {
	return hex.AppendEncode(append(dst, "0x"...), value)
}

// AppendVariant appends a Variant's value after its type, as in
// "decimal64(9,2,0) NUMERIC:12.50". base is scratch space.
func AppendVariant(dst []byte, c *frame.Column, i int, base *frame.Column) []byte {
	c.Variant(base, i)
	dst = append(dst, base.Kind.String()...)
	if base.Precision != 0 || base.Scale != 0 || base.Length != 0 {
		dst = text.AppendInt(append(dst, '('), int64(base.Precision))
		dst = text.AppendInt(append(dst, ','), int64(base.Scale))
		dst = append(text.AppendInt(append(dst, ','), int64(base.Length)), ')')
	}
	if base.SQLType != "" {
		dst = append(append(dst, ' '), base.SQLType...)
	}
	dst = append(dst, ':')
	if base.Kind == frame.Bytes {
		return AppendHex(dst, base.Bytes(0))
	}
	return base.AppendText(dst, 0)
}

// A Parser reads the text that the writers write. The zero value is ready.
type Parser struct {
	base    frame.Column
	decoded []byte
	tag     string // the type of the last variant, which base has
}

// Append is [convert.AppendParsed] with the spellings that files add: bytes in
// hexadecimal, variants with their types, and the zero TIMESTAMP.
func (p *Parser) Append(c *frame.Column, s []byte) error {
	switch c.Kind {
	case frame.Bytes:
		if len(s) >= 2 && (s[0] == '0' || s[0] == '\\') && s[1] == 'x' {
			var err error
			if p.decoded, err = hex.AppendDecode(p.decoded[:0], s[2:]); err != nil {
				return fmt.Errorf("%s starts like bytes in hexadecimal, but is not pairs of hexadecimal digits", Show(s))
			}
			s = p.decoded
		}
	case frame.Variant:
		if tag, value, found := bytes.Cut(s, []byte{':'}); found && p.setBase(tag) {
			if err := p.Append(&p.base, value); err != nil {
				return err
			}
			c.AppendVariant(&p.base, 0)
			return nil
		}
	case frame.Timestamp:
		if date, ok := text.ParseDate(s[:min(len(s), 10)]); ok && calendar.Irregular(date) && c.TicksPerSecond() == 1e6 {
			if _, nanos, ok := text.ParseDateTime(bytes.TrimSuffix(s, []byte("+00:00"))); ok && nanos%int64(text.Pow10[9-c.Scale]) == 0 {
				frame.Append(c, calendar.Micros(date, nanos/1000))
				return nil
			}
		}
	}
	return convert.AppendParsed(c, s)
}

// setBase empties base and gives it the type that tag spells, if it spells one.
func (p *Parser) setBase(tag []byte) bool {
	if p.tag != "" && p.tag == string(tag) {
		p.base.Truncate(0)
		return true
	}
	spelled := string(tag)
	kind, sqlType, _ := strings.Cut(spelled, " ")
	kind, parameters, has := strings.Cut(kind, "(")
	t := frame.Type{Kind: kindNamed(kind), SQLType: sqlType}
	if has {
		if _, err := fmt.Sscanf(parameters, "%d,%d,%d)", &t.Precision, &t.Scale, &t.Length); err != nil {
			return false
		}
	}
	if t.Kind == frame.Variant || !Valid(t) {
		return false
	}
	p.base.SetField(frame.Field{Type: t})
	p.tag = spelled
	return true
}

func kindNamed(name string) frame.Kind {
	for kind := frame.Kind(1); kind.IsValid(); kind++ {
		if kind.String() == name {
			return kind
		}
	}
	return 0
}

// Valid reports whether a type that a file describes is one that frames have.
func Valid(t frame.Type) bool {
	switch {
	case !t.Kind.IsValid(), t.Scale < 0, t.Precision < 0, t.Length < 0, int64(t.Length) > math.MaxUint32:
		return false
	case t.Kind.IsDecimal():
		return t.Precision >= max(t.Scale, 1) && t.Precision <= t.Kind.Digits()
	case t.Kind.IsTemporal():
		return t.Scale <= 9
	}
	return true
}

// Show quotes the start of a value for a message.
func Show(s []byte) string {
	const shown = 60
	if len(s) > shown {
		return strconv.Quote(string(s[:shown])) + "..."
	}
	return strconv.Quote(string(s))
}
