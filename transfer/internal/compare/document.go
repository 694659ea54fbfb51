package compare

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// documents gives each JSON document one spelling: no spaces, members in order, and one form of each string and number.
// Decoding it would round its numbers, drop a repeated key, and replace what is not Unicode.
type documents struct {
	rest    []byte // of a valid document
	number  number
	members [][2]int // where those of the open objects start and end
	sorted  []byte
}

func (d *documents) append(dst, s []byte) []byte {
	if !json.Valid(s) { // so it is no other document's spelling
		return append(dst, s...)
	}
	d.rest = s
	return d.appendValue(dst)
}

// next passes over what is between values.
func (d *documents) next() byte {
	d.rest = bytes.TrimLeft(d.rest, " \t\r\n,:")
	return d.rest[0]
}

func (d *documents) appendValue(dst []byte) []byte {
	switch d.next() {
	case '"':
		return d.appendString(dst)
	case '{':
		return d.appendObject(dst)
	case '[':
		dst = append(dst, '[')
		for d.rest = d.rest[1:]; d.next() != ']'; {
			dst = append(d.appendValue(dst), ',')
		}
		return d.appendClosing(dst)
	}
	word := d.rest
	if end := bytes.IndexAny(word, " \t\r\n,]}"); end >= 0 {
		word = word[:end]
	}
	if d.rest = d.rest[len(word):]; d.number.parse(word) {
		return d.number.appendText(dst)
	}
	return append(dst, word...)
}

func (d *documents) appendClosing(dst []byte) []byte {
	dst, d.rest = append(bytes.TrimSuffix(dst, []byte{','}), d.rest[0]), d.rest[1:]
	return dst
}

func (d *documents) appendObject(dst []byte) []byte {
	dst = append(dst, '{')
	first, outer := len(dst), len(d.members)
	for d.rest = d.rest[1:]; d.next() != '}'; {
		start := len(dst)
		dst = append(d.appendValue(append(d.appendString(dst), ':')), ',')
		d.members = append(d.members, [2]int{start, len(dst)})
	}
	slices.SortFunc(d.members[outer:], func(a, b [2]int) int { return bytes.Compare(dst[a[0]:a[1]], dst[b[0]:b[1]]) })
	d.sorted = d.sorted[:0]
	for _, member := range d.members[outer:] {
		d.sorted = append(d.sorted, dst[member[0]:member[1]]...)
	}
	d.members = d.members[:outer]
	return d.appendClosing(append(dst[:first], d.sorted...))
}

func (d *documents) appendString(dst []byte) []byte {
	dst, d.rest = append(dst, '"'), d.rest[1:]
	for {
		plain := bytes.IndexAny(d.rest, `"\`)
		if dst, d.rest = append(dst, d.rest[:plain]...), d.rest[plain:]; d.rest[0] == '"' {
			d.rest = d.rest[1:]
			return append(dst, '"')
		}
		r, size := unescape(d.rest)
		if d.rest = d.rest[size:]; utf16.IsSurrogate(r) && d.rest[0] == '\\' {
			if low, size := unescape(d.rest); utf16.DecodeRune(r, low) != utf8.RuneError {
				r, d.rest = utf16.DecodeRune(r, low), d.rest[size:]
			}
		}
		switch at := bytes.IndexRune([]byte(escaped), r); {
		case at >= 0:
			dst = append(dst, '\\', escapes[at])
		case r < ' ' || utf16.IsSurrogate(r):
			dst = fmt.Appendf(dst, `\u%04x`, r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
}

const escapes, escaped = `"\bfnrt`, "\"\\\b\f\n\r\t"

func unescape(s []byte) (r rune, size int) {
	if at := bytes.IndexByte([]byte(escapes), s[1]); at >= 0 {
		return rune(escaped[at]), 2
	}
	if s[1] == '/' {
		return '/', 2
	}
	unit, _ := strconv.ParseUint(string(s[2:6]), 16, 16)
	return rune(unit), 6
}
