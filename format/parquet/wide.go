package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/text"
)

// commonDigits is the most that Spark, Polars and DuckDB keep of a decimal.
const commonDigits = 38

// wideDecimals decides how a column that is declared with more than 38 digits is
// written, by the values of its first row group. They seldom have so many: MySQL
// declares every SUM with 22 digits to spare.
//
// If they fit in 38 digits, the column is a decimal of 38. Its values are byte
// strings of any length, so the footer can still declare all the digits if a later
// one needs them. If they do not fit, it is text, which every reader keeps whole.
type wideDecimals struct {
	declared frame.Type
	first    *frame.Column // the rows until the type is settled; then nil
	spelled  frame.Column

	asText   bool
	dropped  int // places that are zero in every value, and make room for digits
	outgrown bool
}

func newWideDecimals(field frame.Field) *wideDecimals {
	return &wideDecimals{declared: field.Type, first: frame.New(field).Column(0)}
}

// settle returns the rows that were held back. Only if they are all
// the file's rows can places be dropped.
func (w *wideDecimals) settle(all bool) *frame.Column {
	first, largest := w.first, frame.Int256{}
	for _, v := range frame.Values[frame.Int256](first) {
		if v = magnitude(v); less(largest, v) {
			largest = v
		}
	}
	excess := max(len(text.AppendWideDecimal(nil, largest[:], 0)), first.Scale) - commonDigits
	if excess > 0 {
		w.asText = !all || excess > first.Scale || slices.ContainsFunc(frame.Values[frame.Int256](first), func(v frame.Int256) bool {
			_, whole := dropPlaces(v, excess)
			return !whole
		})
		w.dropped = excess
	}
	w.first = nil
	return first
}

// written returns the type that the footer must declare.
func (w *wideDecimals) written() frame.Type {
	switch {
	case w.asText:
		return frame.Type{Kind: frame.String}
	case w.outgrown:
		return w.declared
	}
	return frame.Type{Kind: frame.Decimal256, Precision: commonDigits, Scale: min(w.declared.Scale-w.dropped, commonDigits)}
}

var tooManyDigits = func() frame.Int256 {
	v := frame.Int256{1}
	text.ScaleUp(v[:], commonDigits)
	return v
}()

// spell returns rows as the byte strings that are stored. They are valid until the next call.
func (w *wideDecimals) spell(c *frame.Column, from, to int) *frame.Column {
	w.spelled.SetField(frame.Field{Type: frame.Type{Kind: frame.Bytes}})
	offsets, data := w.spelled.Buffers()
	for i, v := range frame.Values[frame.Int256](c)[from:to] {
		switch {
		case c.IsNull(from + i):
			w.spelled.SetNull(i)
		case w.asText:
			data = c.AppendText(data, from+i)
		default:
			v, _ = dropPlaces(v, w.dropped)
			w.outgrown = w.outgrown || !less(magnitude(v), tooManyDigits)
			data = appendShortest(data, v)
		}
		offsets = append(offsets, int32(len(data)))
	}
	w.spelled.SetBuffers(offsets, data)
	return &w.spelled
}

func magnitude(v frame.Int256) frame.Int256 {
	if text.IsNegative(v[:]) {
		text.Negate(v[:])
	}
	return v
}

// less compares magnitudes.
func less(a, b frame.Int256) bool {
	i := len(a) - 1
	for i > 0 && a[i] == b[i] {
		i--
	}
	return a[i] < b[i]
}

// dropPlaces divides by a power of ten, and reports whether nothing was left over.
func dropPlaces(v frame.Int256, places int) (_ frame.Int256, whole bool) {
	const step = 18
	quotient, whole := magnitude(v), true
	for ; places > 0; places -= step {
		whole = text.DivideWords(quotient[:], text.Pow10[min(places, step)]) == 0 && whole
	}
	if text.IsNegative(v[:]) {
		text.Negate(quotient[:])
	}
	return quotient, whole
}

// appendShortest appends two's complement, most significant byte first, in the fewest bytes.
func appendShortest(dst []byte, v frame.Int256) []byte {
	var whole [32]byte
	for i, word := range v {
		binary.BigEndian.PutUint64(whole[24-8*i:], word)
	}
	start := 0
	for start < len(whole)-1 && whole[start] == byte(int8(whole[start+1])>>7) {
		start++
	}
	return append(dst, whole[start:]...)
}
