package jsonl

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace/millrace/format/internal/cells"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/format/internal/rowtext"
)

// A line is a cursor in one row's text, which ends where data does.
// Strings are unescaped in place.
type line struct {
	data []byte
	at   int
}

func (l *line) skipSpace() {
	for l.at < len(l.data) && isSpace(l.data[l.at]) {
		l.at++
	}
}

func isSpace(b byte) bool { return b <= ' ' && (b == ' ' || b == '\t' || b == '\r' || b == '\n') }

// take moves past b, if it is next after any space.
func (l *line) take(b byte) bool {
	l.skipSpace()
	return l.next(b)
}

func (l *line) next(b byte) bool {
	if l.at < len(l.data) && l.data[l.at] == b {
		l.at++
		return true
	}
	return false
}

func (l *line) unexpected(wanted string) error {
	if l.at >= len(l.data) {
		return fmt.Errorf("the line ends where JSON has %s; each object must be whole and on one line", wanted)
	}
	return fmt.Errorf("%s stands where JSON has %s", exact.Show(l.data[l.at:]), wanted)
}

func (l *line) key() ([]byte, error) {
	if !l.take('"') {
		return nil, l.unexpected("a key in quotes")
	}
	key, err := l.text()
	if err == nil && !l.take(':') {
		err = l.unexpected("a colon")
	}
	return l.data[key.Start:key.End], err
}

func (l *line) value() (cells.Cell, error) {
	if l.take('"') {
		return l.text()
	}
	start := l.at
	if l.number() {
		return cells.Cell{Start: int32(start), End: int32(l.at), Form: cells.Bare}, nil
	}
	if l.at = start; l.next('{') || l.next('[') {
		return l.nested(start)
	}
	// Python writes the last three, though JSON has no such words.
	for _, word := range [...]string{"null", "true", "false", "NaN", "Infinity", "-Infinity"} {
		if end := start + len(word); end <= len(l.data) && string(l.data[start:end]) == word {
			if l.at = end; word == "null" {
				return cells.Cell{}, nil
			}
			return cells.Cell{Start: int32(start), End: int32(end), Form: cells.Bare}, nil
		}
	}
	return cells.Cell{}, l.unexpected("a value")
}

func (l *line) number() bool {
	l.next('-')
	if !l.next('0') && !l.digits() || l.next('.') && !l.digits() {
		return false
	}
	if l.next('e') || l.next('E') {
		_ = l.next('+') || l.next('-')
		return l.digits()
	}
	return true
}

func (l *line) digits() bool {
	start, at := l.at, l.at
	for at < len(l.data) && l.data[at]-'0' <= 9 {
		at++
	}
	l.at = at
	return at > start
}

// endOfNested returns where the array or object at data[start] ends, or -1 if data ends first.
func endOfNested(data []byte, start int) int {
	depth := 0
	for at := start; at < len(data); at++ {
		switch data[at] {
		case '"':
			for at++; at < len(data); at++ {
				if at += rowtext.PlainJSON(data[at:]); at == len(data) || data[at] == '"' {
					break
				}
				if data[at] == '\\' {
					at++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
	return -1
}

// nested reads an array or object as text.
func (l *line) nested(start int) (cells.Cell, error) {
	if l.at = endOfNested(l.data, start); l.at < 0 || !json.Valid(l.data[start:l.at]) {
		l.at = start
		return cells.Cell{}, l.unexpected("a whole array or object")
	}
	return cells.Cell{Start: int32(start), End: int32(l.at), Form: cells.Nested}, nil
}

// text reads a string, after its opening quote.
func (l *line) text() (cells.Cell, error) {
	start, end := l.at, l.at
	for {
		n := rowtext.PlainJSON(l.data[l.at:])
		if end != l.at {
			copy(l.data[end:], l.data[l.at:l.at+n])
		}
		end, l.at = end+n, l.at+n
		if l.next('"') {
			return cells.Cell{Start: int32(start), End: int32(end), Form: cells.Quoted}, nil
		}
		r, err := l.escaped()
		if err != nil {
			return cells.Cell{}, err
		}
		end += utf8.EncodeRune(l.data[end:], r) // never longer than its escape
	}
}

func (l *line) escaped() (rune, error) {
	if !l.next('\\') || l.at == len(l.data) {
		return 0, l.unexpected("an escape or a closing quote")
	}
	if i := strings.IndexByte(rowtext.JSONLetters, l.data[l.at]); i >= 0 {
		l.at++
		return rune(rowtext.JSONBytes[i]), nil
	}
	r, ok := l.codeUnit()
	if !ok {
		return 0, l.unexpected("an escape")
	}
	if !utf16.IsSurrogate(r) {
		return r, nil
	}
	if l.next('\\') {
		low, _ := l.codeUnit()
		if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
			return r, nil
		}
	}
	return 0, errors.New("a string has half of a surrogate pair, which is no character; remove it")
}

func (l *line) codeUnit() (rune, bool) {
	if l.at+5 > len(l.data) || l.data[l.at] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(l.data[l.at+1:l.at+5]), 16, 16)
	if err == nil {
		l.at += 5
	}
	return rune(unit), err == nil
}
