package csv

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/format/internal/rowtext"
	"github.com/millrace/millrace/frame"
)

const (
	// onlyPostgres start the escapes that COPY has and LOAD DATA lacks. MySQL writes none of them.
	onlyPostgres = "fvx1234567"
	// escapedHex starts a bytea. With one more backslash, which LOAD DATA drops, it is those two bytes.
	escapedHex, notHex = `\\x`, `\\\x`

	hexDigits = "0123456789abcdefABCDEF"
)

// unescapeCopy reads what follows a backslash as COPY does, and returns its length.
func unescapeCopy(s []byte) (b byte, size int) {
	const letters, meant = "bfnrtv", "\b\f\n\r\t\v"
	if i := strings.IndexByte(letters, s[0]); i >= 0 {
		return meant[i], 1
	}
	number, start, digits, base := s[:min(len(s), 3)], 0, hexDigits[:8], 8
	if s[0] == 'x' {
		start, digits, base = 1, hexDigits, 16
	}
	if size = len(number) - len(bytes.TrimLeft(number[start:], digits)); size == start {
		return s[0], 1
	}
	v, _ := strconv.ParseUint(string(number[start:size]), base, 16)
	return byte(v), size
}

func areHexPairs(s []byte) bool { return len(s)%2 == 0 && len(bytes.TrimLeft(s, hexDigits)) == 0 }

// byteaDigits returns the digits of a value, still escaped, that is spelled as a bytea.
func byteaDigits(value []byte) (digits []byte, ok bool) {
	digits, ok = bytes.CutPrefix(value, []byte(escapedHex))
	return digits, ok && areHexPairs(digits)
}

func hasPostgresEscape(value []byte) bool {
	for {
		at := bytes.IndexByte(value, '\\')
		if at < 0 || at == len(value)-1 {
			return false
		}
		if strings.IndexByte(onlyPostgres, value[at+1]) >= 0 {
			return true
		}
		value = value[at+2:]
	}
}

// checkEscapes refuses a record that MySQL and PostgreSQL read differently, unless the options say whose it is.
func (s *source) checkEscapes(data []byte) error {
	for i, position := range s.positions {
		cell, field := s.record[position], &s.fields[i]
		value := data[cell.Start:cell.End]
		e := format.Error{Line: s.in.Line, Column: field.Name}
		_, isHex := byteaDigits(value)
		switch isEnd := len(s.record) == 1 && string(value) == endOfData; {
		case s.postgres && isEnd:
			e.Err = fmt.Errorf("%s marks the end of the rows; remove it, and all after it", endOfData)
		case s.postgres && hasPostgresEscape(value) && field.Kind != frame.Bytes && !utf8.Valid(s.unescaped(slices.Clone(value), cell.Form)):
			e.Err = fmt.Errorf("the escapes in %s do not spell UTF-8", exact.Show(value))
		case s.postgres, isRaw(*field) && bytes.HasPrefix(value, []byte(notHex)):
			continue
		case isEnd, hasPostgresEscape(value), isHex && field.Kind == frame.Bytes && !rowtext.IsBytea(field.Type):
			e.Err = fmt.Errorf("%s is one value in a file of PostgreSQL's, and another in MySQL's", exact.Show(value))
			e.Remedies = []string{"escape " + format.PostgreSQLEscapes, "escape " + format.MySQLEscapes}
		default:
			continue
		}
		return new(e)
	}
	return nil
}

// unescapeByteas is unescape where bytes stand as themselves, but a bytea may be in digits.
func (s *source) unescapeByteas(data []byte) {
	for i, position := range s.positions {
		cell := &s.record[position]
		value := data[cell.Start:cell.End]
		if digits, ok := byteaDigits(value); ok && rowtext.IsBytea(s.fields[i].Type) {
			size, _ := hex.Decode(value, digits)
			value = value[:size]
		} else {
			value = s.unescaped(value, cell.Form)
		}
		cell.End = cell.Start + int32(len(value))
	}
}
