package tdstype

import (
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/transform"
)

// A doubleByte is an East Asian code page as Windows has it, where x/text has the web's.
type doubleByte struct {
	// The transformers keep no state, so they are shared.
	decoder, encoder transform.Transformer
	// kana are bytes above ASCII that stand alone.
	kana byteRange
	// private are the codes of user-defined characters, which names often need.
	private []privateArea
	// foreign lists the ranges that the encoder uses for characters of later
	// standards, and that Windows would read as private ones.
	foreign [][2]uint16
}

var (
	shiftJIS = doubleByte{
		kana:    byteRange{0xA0, 0xE0},
		private: []privateArea{{0xF040, 0xF9FC, byteRange{0x7F, 0x80}, byteRange{0x40, 0xFD}, 0xE000}},
	}.using(japanese.ShiftJIS)

	gbk = doubleByte{
		private: []privateArea{
			{0xAAA1, 0xAFFE, byteRange{}, upperTrails, 0xE000},
			{0xF8A1, 0xFEFE, byteRange{}, upperTrails, 0xE234},
			{0xA140, 0xA7A0, byteRange{0x7F, 0x80}, byteRange{0x40, 0xA1}, 0xE4C6},
		},
		foreign: [][2]uint16{{0xA8BF, 0xA8BF}, {0xA989, 0xA995}, {0xFE50, 0xFEA0}},
	}.using(simplifiedchinese.GBK)

	wansung = doubleByte{
		private: []privateArea{
			{0xC9A1, 0xC9FE, byteRange{}, upperTrails, 0xE000},
			{0xFEA1, 0xFEFE, byteRange{}, upperTrails, 0xE05E},
		},
	}.using(korean.EUCKR)

	big5 = doubleByte{
		private: []privateArea{
			{0xFA40, 0xFEFE, big5Gap, big5Trails, 0xE000},
			{0x8E40, 0xA0FE, big5Gap, big5Trails, 0xE311},
			{0x8140, 0x8DFE, big5Gap, big5Trails, 0xEEB8},
			{0xC6A1, 0xC8FE, big5Gap, big5Trails, 0xF6B1},
		},
		foreign: [][2]uint16{{0x8140, 0xA0FE}, {0xA3C0, 0xA3E0}, {0xC6A1, 0xC8FE}, {0xFA40, 0xFEFE}},
	}.using(traditionalchinese.Big5)

	upperTrails = byteRange{0xA1, 0xFF}
	big5Trails  = byteRange{0x40, 0xFF}
	big5Gap     = byteRange{0x7F, 0xA1}
)

func (d doubleByte) using(e encoding.Encoding) *doubleByte {
	d.decoder, d.encoder = e.NewDecoder(), e.NewEncoder()
	return &d
}

// A byteRange runs from one byte up to, and without, another.
type byteRange struct{ from, to int }

func (r byteRange) has(b int) bool { return r.from <= b && b < r.to }
func (r byteRange) len() int       { return r.to - r.from }

// A privateArea is a run of codes that stand, in order, for Unicode's private
// characters from start on. Their second bytes are the trails outside the gap.
type privateArea struct {
	first, last int
	gap, trails byteRange
	start       rune
}

func (a *privateArea) has(code int) bool {
	return a.first <= code && code <= a.last && a.trails.has(code&0xFF) && !a.gap.has(code&0xFF)
}

// number counts the codes before one that have such second bytes.
func (a *privateArea) number(code int) int {
	trail := code & 0xFF
	if trail >= a.gap.to {
		trail -= a.gap.len()
	}
	return code>>8*(a.trails.len()-a.gap.len()) + trail - a.trails.from
}

func (d *doubleByte) privateCharacter(code int) (rune, bool) {
	for i := range d.private {
		if a := &d.private[i]; a.has(code) {
			return a.start + rune(a.number(code)-a.number(a.first)), true
		}
	}
	return 0, false
}

func (d *doubleByte) privateCode(r rune) (int, bool) {
	for i := range d.private {
		a := &d.private[i]
		if n := a.number(a.first) + int(r-a.start); r >= a.start && n <= a.number(a.last) {
			perLead := a.trails.len() - a.gap.len()
			trail := a.trails.from + n%perLead
			if trail >= a.gap.from {
				trail += a.gap.len()
			}
			return n/perLead<<8 | trail, true
		}
	}
	return 0, false
}

// decode is [charset.decode].
func (d *doubleByte) decode(dst, src []byte, last bool) (_ []byte, used int, _ error) {
	dst = slices.Grow(dst, 3*len(src))
	for at := 0; at+1 < len(src); at++ {
		lead := int(src[at])
		if lead <= 0x80 || d.kana.has(lead) {
			continue
		}
		if r, ok := d.privateCharacter(lead<<8 | int(src[at+1])); ok {
			n, _, err := d.decoder.Transform(dst[len(dst):cap(dst)], src[used:at], true)
			if err != nil {
				return dst, used, err
			}
			dst, used = utf8.AppendRune(dst[:len(dst)+n], r), at+2
		}
		at++
	}
	n, rest, err := d.decoder.Transform(dst[len(dst):cap(dst)], src[used:], last)
	if err == transform.ErrShortSrc {
		err = nil
	}
	return dst[:len(dst)+n], used + rest, err
}

// encode appends the UTF-8 text src to dst, and returns what is left of it from
// the first character that the code page lacks.
func (d *doubleByte) encode(dst, src []byte) (_, lacking []byte) {
	dst = slices.Grow(dst, 2*len(src))
	for {
		n, used, _ := d.encoder.Transform(dst[len(dst):cap(dst)], src, true) // it stops where it fails
		if at := d.findForeign(dst[len(dst):len(dst)+n], src); at >= 0 {
			return dst, src[at:]
		}
		dst, src = dst[:len(dst)+n], src[used:]
		r, size := utf8.DecodeRune(src)
		code, ok := d.privateCode(r)
		if !ok {
			return dst, src
		}
		dst, src = append(dst, byte(code>>8), byte(code)), src[size:]
	}
}

// findForeign returns where text has a character that was encoded with a foreign code, or -1.
func (d *doubleByte) findForeign(encoded, text []byte) int {
	for at := 0; len(d.foreign) > 0 && len(encoded) > 1; {
		code, size := uint16(encoded[0]), 1
		if code > 0x80 {
			code, size = code<<8|uint16(encoded[1]), 2
		}
		for _, r := range d.foreign {
			if r[0] <= code && code <= r[1] {
				return at
			}
		}
		_, used := utf8.DecodeRune(text[at:])
		encoded, at = encoded[size:], at+used
	}
	return -1
}
