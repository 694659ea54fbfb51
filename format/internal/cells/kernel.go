package cells

import (
	"encoding/binary"

	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

// The loops here read the commonest spelling of a kind, a word at a time. Each stops at
// the first cell that has another, or is too near either end of the data, and returns
// how many it has read. They call nothing, so their variables stay in registers.

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

const asciiZeros = 0x3030303030303030

// digitsBefore returns the values of the n characters that end at end, in the last
// bytes of a word, after zeros. n is from 1 to 8.
func digitsBefore(data []byte, end, n int) uint64 {
	return (binary.LittleEndian.Uint64(data[end-8:end]) ^ asciiZeros) & (^uint64(0) << (uint(64-8*n) & 63))
}

func areDigits(w uint64) bool { return (w|(w+0x7676767676767676))&0x8080808080808080 == 0 }

// numberOf returns the number that has eight digits, the first in the lowest byte.
func numberOf(w uint64) uint64 {
	w = w * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	w = w * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return w * (10000<<32 + 1) >> 32
}

// shortIntegers reads up to 16 digits. With inferred it stops at a zero that the value would lose.
func shortIntegers[T integer](values []T, data []byte, column []Cell, inferred bool) int {
	values = values[:len(column)]
	for i, cell := range column {
		end, n := int(cell.End), int(cell.End-cell.Start)
		if uint(n-1) >= 16 || end < 16 || inferred && n > 1 && data[cell.Start] == '0' {
			return i
		}
		low := digitsBefore(data, end, min(n, 8))
		v, ok := numberOf(low), areDigits(low)
		if n > 8 {
			high := digitsBefore(data, end-8, n-8)
			v, ok = v+numberOf(high)*1e8, ok && areDigits(high)
		}
		if !ok || uint64(T(v)) != v {
			return i
		}
		values[i] = T(v)
	}
	return len(column)
}

// shortDecimals reads up to 8 digits, a point and all the places of a scale from 1 to 8.
func shortDecimals(values []int64, data []byte, column []Cell, scale int, limit int64, inferred bool) int {
	if scale < 1 || scale > 8 {
		return 0
	}
	values, unit := values[:len(column)], text.Pow10[scale]
	for i, cell := range column {
		point := int(cell.End) - scale - 1
		n := point - int(cell.Start)
		if uint(n-1) >= 8 || point < 8 || data[point] != '.' || inferred && n > 1 && data[cell.Start] == '0' {
			return i
		}
		whole, places := digitsBefore(data, point, n), digitsBefore(data, int(cell.End), scale)
		var v int64
		if n+scale <= 8 {
			v = int64(numberOf(whole>>(uint(8*scale)&63) | places))
		} else {
			v = int64(numberOf(whole)*unit + numberOf(places))
		}
		if !areDigits(whole) || !areDigits(places) || v >= limit {
			return i
		}
		values[i] = v
	}
	return len(column)
}

// tabledDates reads 2006-01-02, for the days that [calendar.LookUp] has.
func tabledDates(values []int32, data []byte, column []Cell) int {
	const dashes, dashBytes = ('-'^'0')<<32 | ('-'^'0')<<56, 0xff<<32 | 0xff<<56
	values = values[:len(column)]
	for i, cell := range column {
		if cell.End-cell.Start != 10 {
			return i
		}
		s := (*[10]byte)(data[cell.Start:])
		head, day := binary.LittleEndian.Uint64(s[:])^asciiZeros, uint64(binary.LittleEndian.Uint16(s[8:])^0x3030)
		digits := head&0xffffffff | head>>8&(0xffff<<32) | day<<48
		pairs := digits*10 + digits>>8
		days, found := calendar.LookUp(int(uint8(pairs))*100+int(uint8(pairs>>16)), int(uint8(pairs>>32)), int(uint8(pairs>>48)))
		if !found || head&dashBytes != dashes || !areDigits(digits) {
			return i
		}
		values[i] = days
	}
	return len(column)
}

// shortText is the size that every short value is copied with, as a branch on each length would be mispredicted.
const shortText = 48

// copyShort copies the cells from i on to dst at at, and notes where each ends. It returns
// the next i and at. dst has room for shortText bytes beyond the last.
func copyShort(dst []byte, at int, ends []int32, data []byte, column []Cell, i int) (_, _ int) {
	for ends = ends[:len(column)]; i < len(column); i++ {
		start, n := int(column[i].Start), int(column[i].End-column[i].Start)
		if n > shortText || start+shortText > len(data) {
			break
		}
		to, from := (*[shortText]byte)(dst[at:at+shortText]), (*[shortText]byte)(data[start:start+shortText])
		*(*[16]byte)(to[:]) = [16]byte(from[:])
		*(*[16]byte)(to[16:]) = [16]byte(from[16:])
		*(*[16]byte)(to[32:]) = [16]byte(from[32:])
		at += n
		ends[i] = int32(at)
	}
	return i, at
}
