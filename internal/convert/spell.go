package convert

import (
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/peek"
	"github.com/millrace/millrace/internal/text"
)

// spellQuickly appends the text of the kinds that programs most often read as strings, and reports whether c is of one.
func spellQuickly(dst, c *frame.Column) bool {
	offsets, data := dst.Buffers()
	offsets = slices.Grow(offsets, c.Len())[:len(offsets)+c.Len()]
	switch ends := offsets[len(offsets)-c.Len():]; {
	case c.Kind == frame.UUID:
		data = spellUUIDs(data, ends, c)
	case c.Kind == frame.Decimal64 && c.NextExtended(0) < 0:
		data = spellDecimals(data, ends, c)
	case c.Kind == frame.Decimal128 && c.NextExtended(0) < 0:
		data = spellWideDecimals(data, ends, c)
	default:
		return false
	}
	dst.SetBuffers(offsets, data)
	return true
}

func spellUUIDs(data []byte, ends []int32, c *frame.Column) []byte {
	upper := c.SQLType == "UNIQUEIDENTIFIER"
	for i, id := range frame.Values[[16]byte](c) {
		switch {
		case c.IsNull(i):
		case upper:
			data = text.AppendUpperUUID(data, id)
		default:
			data = text.AppendUUID(data, id)
		}
		ends[i] = int32(len(data))
	}
	return data
}

func spellDecimals(data []byte, ends []int32, c *frame.Column) []byte {
	const shortest = 9 // eight digits and a point
	values, inWords, point := frame.Values[int64](c), c.Scale >= 1 && c.Scale <= 7, text.PointAt(c.Scale)
	for i := 0; i < len(values); i++ {
		if inWords {
			data = slices.Grow(data, shortest*(len(values)-i))
			w, at := peek.Into(data), len(data)
			for ; i < len(values) && uint64(values[i]) < 1e8 && (values[i] != 0 || !c.IsNull(i)); i++ {
				first, rest, n := point.Insert(text.ComputedDigits(uint32(values[i])))
				peek.Store(w, at, first)
				peek.Store(w, at+1, rest)
				at += n
				ends[i] = int32(at)
			}
			if data = data[:at]; i == len(values) {
				break
			}
		}
		if !c.IsNull(i) {
			data = text.AppendDecimal(data, values[i], c.Scale)
		}
		ends[i] = int32(len(data))
	}
	return data
}

func spellWideDecimals(data []byte, ends []int32, c *frame.Column) []byte {
	values := frame.Values[frame.Int128](c)
	for i := range values {
		switch words := values[i][:]; {
		case c.IsNull(i):
		case fitsWord(words):
			data = text.AppendDecimal(data, int64(words[0]), c.Scale)
		default:
			data = text.AppendWideDecimal(data, words, c.Scale)
		}
		ends[i] = int32(len(data))
	}
	return data
}
