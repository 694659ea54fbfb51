package pgrow

import (
	"encoding/binary"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/text"
)

// A numeric in binary is four 16-bit words, and then its digits in groups of four.
type numeric struct {
	weight int // the power of 10,000 of the first group
	sign   uint16
	places int
	groups []byte
}

const (
	numericHeader = 8
	groupBase     = 10000

	signMinus, signNaN, signInfinity, signMinusInfinity = 0x4000, 0xc000, 0xd000, 0xf000
)

func parseNumeric(v []byte) (n numeric, ok bool) {
	if len(v) < numericHeader || len(v) != numericHeader+2*int(binary.BigEndian.Uint16(v)) {
		return n, false
	}
	n = numeric{int(int16(binary.BigEndian.Uint16(v[2:]))), binary.BigEndian.Uint16(v[4:]), int(binary.BigEndian.Uint16(v[6:])), v[numericHeader:]}
	for at := 0; at < len(n.groups); at += 2 {
		if binary.BigEndian.Uint16(n.groups[at:]) >= groupBase {
			return n, false
		}
	}
	return n, true
}

// group returns the digits that count a power of 10,000.
func (n *numeric) group(power int) uint64 {
	if at := 2 * (n.weight - power); at >= 0 && at < len(n.groups) {
		return uint64(binary.BigEndian.Uint16(n.groups[at:]))
	}
	return 0
}

// fractionGroups returns how many groups a scale takes, and the power of ten that fills the last one up.
func fractionGroups(scale int) (groups int, padding uint64) {
	return (scale + 3) / 4, text.Pow10[-scale&3]
}

// readDecimal is the plain path for decimals of every width.
func readDecimal(c *frame.Column, v []byte) bool {
	n, ok := parseNumeric(v)
	if ok && n.sign == signNaN {
		convert.AppendNaN(c)
		return true
	}
	fraction, padding := fractionGroups(c.Scale)
	if !ok || n.sign&^signMinus != 0 || n.weight > c.Kind.Digits()/4 || len(n.groups)/2-n.weight-1 > fraction {
		return false
	}
	var room [5]uint64
	width := decimalWords(c.Kind)
	words := room[:width+1] // the padding may not fit
	for power := n.weight; power >= -fraction && ok; power-- {
		ok = text.MultiplyAdd(words, groupBase, n.group(power))
	}
	if !ok || text.DivideWords(words, padding) != 0 || room[width] != 0 || !text.ApplySign(room[:width], n.sign == signMinus) {
		return false
	}
	switch c.Kind {
	case frame.Decimal64:
		frame.Append(c, int64(room[0]))
	case frame.Decimal128:
		frame.Append(c, frame.Int128(room[:2]))
	default:
		frame.Append(c, frame.Int256(room[:4]))
	}
	return true
}

// readNumericText is for a column that was of another type when binary was asked for.
func readNumericText(c *frame.Column, v []byte) bool {
	n, ok := parseNumeric(v)
	if word := map[uint16]string{signNaN: "NaN", signInfinity: "Infinity", signMinusInfinity: "-Infinity"}[n.sign]; word != "" || !ok {
		c.AppendString(word)
		return ok
	}
	var spelled []byte
	if n.sign == signMinus {
		spelled = append(spelled, '-')
	}
	top := max(n.weight, 0)
	spelled = text.AppendUint(spelled, n.group(top))
	for power := top - 1; power >= -(n.places+3)/4; power-- {
		if power == -1 {
			spelled = append(spelled, '.')
		}
		spelled = binary.LittleEndian.AppendUint32(spelled, text.FourDigits(uint32(n.group(power))))
	}
	c.AppendBytes(spelled[:len(spelled)-(-n.places&3)])
	return true
}

// decimalWords returns how many words a kind has.
func decimalWords(kind frame.Kind) int {
	switch kind {
	case frame.Decimal64:
		return 1
	case frame.Decimal128:
		return 2
	}
	return 4
}
