package utf16le

import (
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// Multiplying by these repeats a value across a 64-bit word.
const (
	eachByte = 0x0101_0101_0101_0101
	eachUnit = 0x0001_0001_0001_0001
)

var le = binary.LittleEndian

func isHigh(unit uint32) bool { return unit&0xFC00 == 0xD800 }
func isLow(unit uint32) bool  { return unit&0xFC00 == 0xDC00 }

// portableToUTF8 is the twin of vectorToUTF8. It takes four units at a time.
func portableToUTF8(dst, src []byte) int {
	i, n := 0, 0
	for i+8 <= len(src) {
		w := le.Uint64(src[i : i+8])
		switch {
		case w&(0xFF80*eachUnit) == 0:
			le.PutUint32(dst[n:n+4], packASCII(w))
			i, n = i+8, n+4
			for ; i+16 <= len(src); i, n = i+16, n+8 {
				next := src[i : i+16]
				a, b := le.Uint64(next), le.Uint64(next[8:])
				if (a|b)&(0xFF80*eachUnit) != 0 {
					break
				}
				le.PutUint64(dst[n:n+8], uint64(packASCII(a))|uint64(packASCII(b))<<32)
			}
		case w&(0xF800*eachUnit) == 0:
			i, n = i+8, n+putNarrow((*[16]byte)(dst[n:n+16]), w)
		case w&(0xFC00*eachUnit) == 0xDC00_D800_DC00_D800:
			le.PutUint64(dst[n:n+8], uint64(pairToUTF8(uint32(w)))|uint64(pairToUTF8(uint32(w>>32)))<<32)
			i, n = i+8, n+8
		case nonZeroUnits((w^0xD800*eachUnit)>>11&(0x1F*eachUnit)) == eachUnit:
			i, n = i+8, n+putWide((*[32]byte)(dst[n:n+32]), w)
		default:
			i, n = runesToUTF8(dst, src, i, n, i+8)
		}
	}
	for ; i+2 <= len(src) && le.Uint16(src[i:]) < utf8.RuneSelf; i, n = i+2, n+1 {
		dst[n] = src[i]
	}
	if i < len(src) {
		_, n = runesToUTF8(dst, src, i, n, len(src))
	}
	return n
}

// packASCII returns the low bytes of four ASCII units.
func packASCII(w uint64) uint32 {
	w |= w >> 8
	return uint32(w&0xFFFF) | uint32(w>>16)&0xFFFF0000
}

// nonZeroUnits returns 1 in each unit that is not zero. None may reach 0x8000.
func nonZeroUnits(w uint64) uint64 { return (w + 0x7FFF*eachUnit) >> 15 & eachUnit }

// putNarrow writes four units below U+0800 and returns their size. It does not
// branch, as nothing predicts where the spaces fall.
func putNarrow(dst *[16]byte, w uint64) int {
	two := nonZeroUnits(w & (0x0780 * eachUnit))
	pairs := w>>6&(0x001F*eachUnit) | w<<8&(0x3F00*eachUnit) | 0x80C0*eachUnit
	w ^= (w ^ pairs) & (two * 0xFFFF)
	ends := (two + eachUnit) * eachUnit
	le.PutUint16(dst[:], uint16(w))
	le.PutUint16(dst[ends&7:], uint16(w>>16))
	le.PutUint16(dst[ends>>16&7:], uint16(w>>32))
	le.PutUint16(dst[ends>>32&7:], uint16(w>>48))
	return int(ends >> 48)
}

// putWide is putNarrow for any four units but surrogates.
func putWide(dst *[32]byte, w uint64) int {
	two := nonZeroUnits(w >> 7 & (0x01FF * eachUnit))
	three := nonZeroUnits(w >> 11 & (0x001F * eachUnit))
	rest := w>>6&(0x003F*eachUnit) | w<<8&(0x3F00*eachUnit) | 0x80C0*eachUnit ^ three<<6
	rest = w ^ (w^rest)&(two*0xFFFF)
	lead := w>>12&(0x000F*eachUnit) | 0x00E0*eachUnit
	ends := (two + three + eachUnit) * eachUnit
	starts := ends << 16
	// Where a unit has no lead byte, its rest lands on top of it.
	rests := starts + three
	dst[0] = byte(lead)
	le.PutUint16(dst[rests&15:], uint16(rest))
	dst[starts>>16&15] = byte(lead >> 16)
	le.PutUint16(dst[rests>>16&15:], uint16(rest>>16))
	dst[starts>>32&15] = byte(lead >> 32)
	le.PutUint16(dst[rests>>32&15:], uint16(rest>>32))
	dst[starts>>48&15] = byte(lead >> 48)
	le.PutUint16(dst[rests>>48&15:], uint16(rest>>48))
	return int(ends >> 48)
}

// pairToUTF8 returns the four bytes for a high surrogate followed by a low one.
func pairToUTF8(pair uint32) uint32 {
	r := 0x10000 + pair&0x3FF<<10 + pair>>16&0x3FF
	return 0x808080F0 | r>>18 | r>>4&0x3F00 | r<<10&0x3F0000 | r&0x3F<<24
}

// runesToUTF8 converts the characters that begin in src[i:stop] to dst[n:],
// and returns the new i and n.
func runesToUTF8(dst, src []byte, i, n, stop int) (int, int) {
	for ; i < stop; i += 2 {
		u := uint32(le.Uint16(src[i:]))
		out := dst[n : n+4]
		switch {
		case u < 0x80:
			out[0] = byte(u)
			n++
		case u < 0x800:
			le.PutUint32(out, 0x80C0|u>>6|u&0x3F<<8)
			n += 2
		case u&0xF800 != 0xD800:
			le.PutUint32(out, 0x8080E0|u>>12|u<<2&0x3F00|u&0x3F<<16)
			n += 3
		case isHigh(u) && i+4 <= len(src) && isLow(uint32(src[i+3])<<8):
			le.PutUint32(out, pairToUTF8(le.Uint32(src[i:])))
			i, n = i+2, n+4
		default:
			n += copy(out, string(utf8.RuneError))
		}
	}
	return i, n
}

// portableToUTF16 is the twin of vectorToUTF16, and also takes invalid text.
func portableToUTF16[T text](dst []byte, src T) int {
	i, n := 0, 0
	for i < len(src) {
		r, size := rune(src[i]), 1
		switch {
		case r < utf8.RuneSelf:
			if i+8 > len(src) {
				break
			}
			if w := word(src[i : i+8]); w&(0x80*eachByte) == 0 {
				out := dst[n : n+16]
				le.PutUint64(out, widenASCII(uint32(w)))
				le.PutUint64(out[8:], widenASCII(uint32(w>>32)))
				i, n = i+8, n+16
				continue
			}
		case 0xC2 <= r && r < 0xE0 && i+1 < len(src) && continues(src[i+1]):
			r, size = r&0x1F<<6|rune(src[i+1]&0x3F), 2
		case r&0xF0 == 0xE0 && i+2 < len(src) && continues(src[i+1]) && continues(src[i+2]):
			r, size = r&0x0F<<12|rune(src[i+1]&0x3F)<<6|rune(src[i+2]&0x3F), 3
			if r < 0x800 || utf16.IsSurrogate(r) {
				r, size = utf8.RuneError, 1
			}
		case r&0xF8 == 0xF0 && i+3 < len(src) && continues(src[i+1]) && continues(src[i+2]) && continues(src[i+3]):
			var high rune
			high, r = utf16.EncodeRune(r&0x07<<18 | rune(src[i+1]&0x3F)<<12 | rune(src[i+2]&0x3F)<<6 | rune(src[i+3]&0x3F))
			if high != utf8.RuneError {
				le.PutUint16(dst[n:n+2], uint16(high))
				n, size = n+2, 4
			}
		default:
			r = utf8.RuneError
		}
		le.PutUint16(dst[n:n+2], uint16(r))
		i, n = i+size, n+2
	}
	return n
}

func continues(b byte) bool { return b&0xC0 == 0x80 }

// widenASCII returns four bytes as four units.
func widenASCII(b uint32) uint64 {
	w := uint64(b)
	w = (w | w<<16) & 0x0000FFFF_0000FFFF
	return (w | w<<8) & (0x00FF * eachUnit)
}

// asciiPrefix returns how many bytes src has before the first that is not ASCII.
func asciiPrefix[T text](src T) int {
	i := 0
	for i+16 <= len(src) && (word(src[i:i+8])|word(src[i+8:i+16]))&(0x80*eachByte) == 0 {
		i += 16
	}
	for i < len(src) && src[i] < utf8.RuneSelf {
		i++
	}
	return i
}

// word compiles to a single load.
func word[T text](b T) uint64 {
	return uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
		uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
}
