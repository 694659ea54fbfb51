package convert

import (
	"encoding/binary"
	"math"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/slots"
	"github.com/millrace/millrace/internal/text"
)

// IsDecimalText reports whether c holds short decimals as their text, as MySQL's do for rows.Scan.
func IsDecimalText(c *frame.Column) bool {
	return c.Kind == frame.Bytes && c.SQLType == "DECIMAL" && c.Scale >= 1 && c.Scale <= 6
}

func decimalTextFloats[V Float](c *frame.Column, dst slots.Of[V]) (int, error) {
	offsets, data := c.Buffers()
	for i := 0; ; i++ {
		if i = wordFloats(offsets, data, dst, i, c.Scale); i == c.Len() {
			return i, nil
		}
		v, why := V(0), ""
		if !c.IsNull(i) {
			v, why = parseFloat[V](c.Bytes(i))
		}
		if why != "" {
			return i, badText(c.Bytes(i), why)
		}
		dst.Set(i, v)
	}
}

// wordFloats reads decimals of up to eight characters and no sign, from row i up to the first
// other. Both operands of its division are exact, even as a float32, so it rounds once.
func wordFloats[V Float](offsets []int32, data []byte, dst slots.Of[V], i, scale int) int {
	const everyByte = 0x0101010101010101
	whole, divisor := uint64(1)<<(8*(7-scale)&63)-1, V(text.Pow10[scale])
	point := (whole + 1) * 0xff
	zeros := '0'*everyByte ^ point&(('.'^'0')*everyByte)
	for ; i+1 < len(offsets); i++ {
		end, length := int(offsets[i+1]), int(offsets[i+1]-offsets[i])
		if end < 8 || length > 8 || length < scale+2 {
			break
		}
		word := (binary.LittleEndian.Uint64(data[end-8:end]) ^ zeros) & (math.MaxUint64 << ((64 - 8*length) & 63))
		if text.NotDigits(word) || word&point != 0 {
			break
		}
		dst.Set(i, V(int64(text.JoinDigits(word&^whole|word&whole<<8)))/divisor)
	}
	return i
}
