package cells

import (
	"bytes"
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/format/internal/rowtext"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/text"
)

// A number is a number's text taken apart.
type number struct {
	negative  bool
	whole     []byte // may have separators between groups
	fraction  []byte
	exponent  int
	currency  rune
	scaled    bool // it has an exponent
	decorated bool // it has something besides its value: a currency, brackets, a plus, leading zeros
}

// cutNumber reads s with the given decimal mark.
func cutNumber(s []byte, mark byte) (n number, ok bool) {
	s = n.cutSigns(s)
	if e := bytes.IndexAny(s, "eE"); e >= 0 {
		exponent, ok := text.ParseInt(s[e+1:])
		if !ok || exponent < -400 || exponent > 400 {
			return n, false
		}
		s, n.exponent, n.scaled = s[:e], int(exponent), true
	}
	n.whole, n.fraction, _ = bytes.Cut(s, []byte{mark})
	if digitsIn(n.fraction) != len(n.fraction) || len(n.whole)+len(n.fraction) == 0 {
		return n, false
	}
	// Plain spaces without a fraction are as likely in a telephone number.
	n.decorated = n.decorated || len(n.whole) > 0 && padded(n.whole) || len(n.fraction) == 0 && (bytes.IndexByte(n.whole, ' ') >= 0 || isAddress(n.whole))
	return n, wellGrouped(n.whole)
}

// isAddress reports whether s could be an IP address.
func isAddress(s []byte) bool {
	if bytes.Count(s, []byte{'.'}) != 3 {
		return false
	}
	_, err := netip.ParseAddr(string(s))
	return err == nil
}

func (n number) isGrouped() bool { return digitsIn(n.whole) < len(n.whole) }

func (n *number) cutSigns(s []byte) []byte {
	if len(s) > 2 && s[0] == '(' && s[len(s)-1] == ')' {
		s, n.negative, n.decorated = s[1:len(s)-1], true, true
	}
	signed := n.negative
	for len(s) > 0 && (!isDigit(s[0]) || !isDigit(s[len(s)-1])) {
		first, firstSize := utf8.DecodeRune(s)
		last, lastSize := utf8.DecodeLastRune(s)
		switch {
		case !signed && (first == '-' || first == '−' || first == '+'):
			s, signed, n.negative = s[firstSize:], true, first != '+'
			n.decorated = n.decorated || first == '+'
		case !signed && last == '-':
			s, signed, n.negative, n.decorated = s[:len(s)-1], true, true, true
		case n.currency == 0 && isCurrency(first):
			s, n.currency, n.decorated = bytes.TrimSpace(s[firstSize:]), first, true
		case n.currency == 0 && isCurrency(last):
			s, n.currency, n.decorated = bytes.TrimSpace(s[:len(s)-lastSize]), last, true
		default:
			return s
		}
	}
	return s
}

// isCurrency leaves out the cent, which changes the unit.
func isCurrency(r rune) bool { return r != '¢' && unicode.Is(unicode.Sc, r) }

// digitsIn returns the number of digits that s starts with.
func digitsIn(s []byte) int {
	n := 0
	for n < len(s) && isDigit(s[n]) {
		n++
	}
	return n
}

// wellGrouped accepts digits, which one separator may cut into threes, or into
// twos before a last three as in India.
func wellGrouped(s []byte) bool {
	n := digitsIn(s)
	if n == len(s) {
		return true
	}
	separator, size := utf8.DecodeRune(s[n:])
	if n == 0 || n > 3 || s[0] == '0' || !bytes.ContainsRune([]byte(",. '’\u00a0\u202f\u2009"), separator) {
		return false
	}
	between, width := s[n:n+size], 0
	for s = s[n:]; bytes.HasPrefix(s, between); s = s[n:] {
		s = s[size:]
		if n = digitsIn(s); n == len(s) {
			return n == 3
		}
		if n != 3 && (n != 2 || separator != ',') || width != 0 && n != width {
			return false
		}
		width = n
	}
	return false
}

// appendTo appends the number as a plain decimal.
func (n number) appendTo(dst []byte) []byte {
	if n.negative {
		dst = append(dst, '-')
	}
	start := len(dst)
	for _, b := range n.whole {
		if isDigit(b) {
			dst = append(dst, b)
		}
	}
	point := len(dst) + n.exponent
	dst = append(dst, n.fraction...)
	for len(dst) < point {
		dst = append(dst, '0')
	}
	for ; point <= start; point++ {
		dst = slices.Insert(dst, start, '0')
	}
	if point == len(dst) {
		return dst
	}
	return slices.Insert(dst, point, '.')
}

// markOf returns the decimal mark that s must have, or 0.
func markOf(s []byte) byte {
	if bytes.IndexByte(s, '.') < 0 && bytes.IndexByte(s, ',') < 0 {
		return 0
	}
	s = bytes.TrimSpace(s)
	_, point := cutNumber(s, '.')
	_, comma := cutNumber(s, ',')
	switch {
	case point == comma, isAddress(s):
		return 0
	case point:
		return '.'
	}
	return ','
}

func (p *parser) settleMark(data []byte, column []Cell) {
	for i := 0; i < len(column) && p.mark == 0; i++ {
		if !p.Sheet || column[i].Form != Bare {
			p.mark = markOf(data[column[i].Start:column[i].End])
		}
	}
}

// readNumber reads s with the column's mark. While that is open, only values
// such as 1.234 and 1,234 have marks at all, and the file's kind may settle it.
func (p *parser) readNumber(s []byte, form Form, whole bool) (number, bool, error) {
	mark := p.mark
	if p.typed() && form == Bare {
		mark = '.'
	}
	n, ok := cutNumber(s, cmp.Or(mark, '.'))
	if mark == 0 && isAddress(s) {
		return n, false, &format.Error{Err: fmt.Errorf("%s is ambiguous: it could be an IP address, or digits in groups", exact.Show(s)), Remedies: markRemedies[:1]}
	}
	if !ok && markOf(s) != 0 {
		return n, false, &format.Error{
			Err:      fmt.Errorf("%s is not a number with the decimal mark %q, which the column has; spell its numbers one way", exact.Show(s), mark),
			Remedies: markRemedies,
		}
	}
	if !ok || mark != 0 || !bytes.ContainsAny(s, ".,") {
		return n, ok, nil
	}
	point := bytes.IndexByte(s, '.') >= 0
	if point && p.Delimiter != ';' && (!whole || p.Delimiter == ',') || !point && whole && p.Delimiter == ',' {
		p.mark = '.'
		return n, true, nil
	}
	return n, true, &format.Error{
		Err:      fmt.Errorf("%s is ambiguous: its mark could stand before decimals or between thousands", exact.Show(s)),
		Remedies: markRemedies,
	}
}

func (p *parser) appendNumber(c *frame.Column, s []byte, form Form) error {
	float := c.Kind == frame.Float32 || c.Kind == frame.Float64
	n, ok, err := p.readNumber(s, form, c.Kind.IsInteger())
	switch {
	case err != nil:
		return err
	case !ok && (c.Kind == frame.Int8 || c.Kind == frame.Uint8 || rowtext.IsBits(c.Type)): // MySQL's booleans
		return p.exact.Append(c, boolDigit(s))
	case !ok && float && p.nanIsNull && bytes.EqualFold(s, []byte("NaN")):
		c.AppendNull()
		return nil
	case !ok && float && !p.inferred:
		return p.exact.Append(c, s) // NaN and the infinities
	case !ok:
		return fmt.Errorf("%s is not a number", exact.Show(s))
	}
	p.scratch = n.appendTo(p.scratch[:0])
	switch {
	case p.inferred && (n.decorated || n.isGrouped() && !p.grouped || isCode(n, s) && !p.typed() || float && !floatKeeps(p.scratch)):
		return notWhole(s, c)
	case n.currency != 0 && p.currency != 0 && n.currency != p.currency:
		return fmt.Errorf("%s is in another currency than the column's amounts in %c; give the currency a column of its own", exact.Show(s), p.currency)
	case !float && !p.typed() && n.exponent >= 11 && n.exponent > len(n.fraction):
		// Spreadsheets show, and save, numbers of 12 digits and more this way.
		return fmt.Errorf("%s may have lost digits in a spreadsheet; save the number in full", exact.Show(s))
	}
	p.currency = cmp.Or(p.currency, n.currency)
	return p.exact.Append(c, p.scratch)
}

// isCode reports whether s is like 12E3, which no program writes for a number.
func isCode(n number, s []byte) bool {
	return n.scaled && len(n.fraction) == 0 && !bytes.ContainsAny(s[1:], "+-")
}

// floatKeeps reports whether a float64 gives a plain decimal's digits back.
func floatKeeps(plain []byte) bool {
	v, ok := text.ParseFloat(plain, 64)
	if bytes.IndexByte(plain, '.') >= 0 {
		plain = bytes.TrimSuffix(bytes.TrimRight(plain, "0"), []byte{'.'})
	}
	var buf [64]byte
	return ok && bytes.Equal(bytes.TrimLeft(strconv.AppendFloat(buf[:0], v, 'f', -1, 64), "-0"), bytes.TrimLeft(plain, "-0"))
}
