package csv

import (
	"errors"
	"strings"

	"github.com/millrace/millrace/format/internal/cells"
)

// The letters that LOAD DATA gives a meaning after a backslash. Any other byte means itself.
const (
	escapeLetters = "0bnrtZ"
	escapedBytes  = "\x00\b\n\r\t\x1a"
	// meaningful are all the bytes that some reader gives a meaning after a backslash.
	meaningful = escapeLetters + onlyPostgres + "N."
)

var errLastBackslash = errors.New("the file ends in a backslash; it may have been cut short")

func unescapeByte(b byte) byte {
	if i := strings.IndexByte(escapeLetters, b); i >= 0 {
		return escapedBytes[i]
	}
	return b
}

// scanEscaped is scan for text with backslashes. MySQL leaves a carriage return
// as it is, so one ends no line.
func (s *scanner) scanEscaped(data []byte, at int, eof bool) (next int, err error) {
	padded := data[:len(data)+cells.Padding]
	s.record, s.escaped, s.lines = s.record[:0], false, 1
	for ; len(s.record) < cells.MaxColumns; at++ {
		cell := cells.Cell{Start: int32(at), Form: cells.Bare}
		quoted := padded[at] == '"' && !s.unquoted
		if quoted {
			at++
			cell = cells.Cell{Start: int32(at), Form: cells.Quoted}
		}
		at = s.skipValue(padded[:len(data)+1], at, quoted)
		switch cell.End = int32(at); {
		case at+2 >= len(data) && !eof:
			return 0, errIncomplete
		case quoted && at >= len(data):
			return 0, errUnclosed
		case at > len(data):
			return 0, errLastBackslash
		case quoted:
			at++
		}
		if s.crlf && padded[at] == '\r' && padded[at+1] == '\n' {
			at++
		}
		if padded[at] != s.delimiter && padded[at] != '\n' {
			return 0, errAfterQuote
		}
		if s.record = append(s.record, cell); padded[at] == '\n' {
			return min(at+1, len(data)), nil
		}
	}
	return 0, errTooWide
}

// skipValue returns where a value ends. The last byte of padded is no part of the text.
func (s *scanner) skipValue(padded []byte, at int, quoted bool) int {
	for ; at < len(padded)-1; at++ {
		switch b := padded[at]; {
		case b == '\\', quoted && b == '"' && padded[at+1] == '"':
			at, s.escaped = at+1, true
		case quoted && b == '"', !quoted && (b == s.delimiter || b == '\n' || b == '\r' && s.crlf && padded[at+1] == '\n'):
			return at
		}
		if padded[at] == '\n' {
			s.lines++
		}
	}
	return at
}

func (s *sink) appendEscaped(dst, value []byte) []byte {
	extra := -1 // where a backslash that means nothing keeps the value from being mistaken
	if s.couldBeMark(value) {
		extra = 0
	} else if string(value) == s.options.Null {
		extra = len(value) - len(strings.TrimLeft(s.options.Null, meaningful))
	}
	for i, b := range value {
		if s.special[b] || i == extra {
			if letter := strings.IndexByte(escapedBytes, b); letter >= 0 {
				b = escapeLetters[letter]
			}
			dst = append(dst, '\\')
		}
		dst = append(dst, b)
	}
	return dst
}

// appendRaw keeps bytes that look like a bytea's digits from being taken for them.
func (s *sink) appendRaw(dst, value []byte) []byte {
	if len(value) > 1 && value[0] == '\\' && value[1] == 'x' && areHexPairs(value[2:]) {
		return append(append(dst, notHex...), value[2:]...)
	}
	return s.appendEscaped(dst, value)
}

func (s *sink) appendEscapedName(dst []byte, name string) []byte {
	return s.appendEscaped(dst, []byte(name))
}
