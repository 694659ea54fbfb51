package tdstype

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/millrace/millrace/internal/mssql/utf16le"
)

// A charset converts between UTF-8 and the bytes of a text or binary type.
type charset struct {
	codePage int
	single   *charmap.Charmap
	double   *doubleByte
}

var (
	verbatim  = &charset{codePage: codePageUTF8}
	wide      = &charset{codePage: 1200} // UTF-16
	asciiOnly = &charset{}               // all that is certain under an unknown collation

	charsets = []*charset{
		{codePage: 1252, single: charmap.Windows1252},
		verbatim,
		{codePage: 1250, single: charmap.Windows1250},
		{codePage: 1251, single: charmap.Windows1251},
		{codePage: 1253, single: charmap.Windows1253},
		{codePage: 1254, single: charmap.Windows1254},
		{codePage: 1255, single: charmap.Windows1255},
		{codePage: 1256, single: charmap.Windows1256},
		{codePage: 1257, single: charmap.Windows1257},
		{codePage: 1258, single: charmap.Windows1258},
		{codePage: 874, single: charmap.Windows874},
		{codePage: 437, single: charmap.CodePage437},
		{codePage: 850, single: charmap.CodePage850},
		{codePage: 932, double: shiftJIS},
		{codePage: 936, double: gbk},
		{codePage: 949, double: wansung},
		{codePage: 950, double: big5},
	}

	errUnknownCollation = errors.New("its collation has no known code page, so only ASCII is safe; cast it to nvarchar")
	errOddText          = malformed("UTF-16 text has an odd number of bytes")
)

func (c Collation) charset() *charset {
	codePage := c.CodePage()
	for _, cs := range charsets {
		if cs.codePage == codePage {
			return cs
		}
	}
	return asciiOnly
}

const highBits = 0x8080808080808080

func isASCII(b []byte) bool {
	var seen uint64
	for ; len(b) >= 32; b = b[32:] {
		seen |= le.Uint64(b) | le.Uint64(b[8:]) | le.Uint64(b[16:]) | le.Uint64(b[24:])
	}
	for ; len(b) >= 8; b = b[8:] {
		seen |= le.Uint64(b)
	}
	for _, c := range b {
		seen |= uint64(c)
	}
	return seen&highBits == 0
}

// decode appends src to dst as UTF-8. Unless src is the last of its value, it
// leaves a character that may be incomplete, and says how many bytes it used.
func (cs *charset) decode(dst, src []byte, last bool) (_ []byte, used int, _ error) {
	switch {
	case cs == wide:
		n := len(src) &^ 1
		if last && n != len(src) {
			return dst, 0, errOddText
		}
		if !last && n > 0 && utf16le.IsHigh(src[n-2:]) {
			n -= 2
		}
		return utf16le.AppendUTF8(dst, src[:n]), n, nil
	case cs == verbatim || isASCII(src):
		return append(dst, src...), len(src), nil
	case cs.single != nil:
		return cs.decodeSingle(dst, src), len(src), nil
	case cs.double != nil:
		return cs.double.decode(dst, src, last)
	}
	return dst, 0, errUnknownCollation
}

func (cs *charset) decodeSingle(dst, src []byte) []byte {
	for _, b := range src {
		if b < utf8.RuneSelf {
			dst = append(dst, b)
		} else {
			dst = utf8.AppendRune(dst, cs.character(b))
		}
	}
	return dst
}

// character returns what b stands for. Like Windows, it takes an unassigned byte
// among the C1 controls for that control.
func (cs *charset) character(b byte) rune {
	r := cs.single.DecodeByte(b)
	if r == utf8.RuneError && b < 0xA0 {
		return rune(b)
	}
	return r
}

// encode appends the UTF-8 text src to dst. A character that the code page lacks
// is an error, where a server would store a question mark.
func (cs *charset) encode(dst, src []byte) ([]byte, error) {
	switch {
	case cs == wide:
		return utf16le.AppendUTF16(dst, src), nil
	case cs == verbatim || isASCII(src):
		return append(dst, src...), nil
	case cs.single != nil:
		return cs.encodeSingle(dst, src)
	case cs.double != nil:
		if dst, src = cs.double.encode(dst, src); len(src) > 0 {
			return dst, cs.lacks(src)
		}
		return dst, nil
	}
	return dst, errUnknownCollation
}

func (cs *charset) encodeSingle(dst, src []byte) ([]byte, error) {
	for len(src) > 0 {
		r, size := utf8.DecodeRune(src)
		b, ok := byte(r), r < utf8.RuneSelf || r < 0xA0 && cs.character(byte(r)) == r
		if !ok && r != utf8.RuneError {
			b, ok = cs.single.EncodeRune(r)
		}
		if !ok {
			return dst, cs.lacks(src)
		}
		dst, src = append(dst, b), src[size:]
	}
	return dst, nil
}

func (cs *charset) lacks(text []byte) error {
	r, size := utf8.DecodeRune(text)
	if r == utf8.RuneError && size == 1 {
		return errNotUTF8
	}
	return fmt.Errorf("code page %d has no character %#U; use nvarchar or a UTF-8 collation", cs.codePage, r)
}

// widest returns the most bytes that a character of char or varchar takes.
func (cs *charset) widest() int {
	switch {
	case cs == verbatim:
		return utf8.UTFMax
	case cs.double != nil:
		return 2
	}
	return 1
}
