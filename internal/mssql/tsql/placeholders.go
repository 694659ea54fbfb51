package tsql

import (
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/sqltext"
)

// RewritePlaceholders turns ?, ?N, $N and :N into @pN, and $name and :name into
// @name, outside strings, quoted names and comments. It also returns the number
// of arguments that the query takes: the highest N, plus one for each name.
//
// The scope operator (geography::Point) and the words that T-SQL itself starts
// with a dollar sign ($action) are left alone.
func RewritePlaceholders(query string) (rewritten string, args int) {
	if !strings.ContainsAny(query, "?$:") {
		return query, 0
	}
	var (
		out           = make([]byte, 0, len(query)+32)
		names         = map[string]bool{}
		bare, highest int
	)
	for rest := query; rest != ""; {
		n, kind := nextPiece(rest)
		switch kind {
		case plainText:
			out = append(out, rest[:n]...)
		case named:
			names[rest[1:n]] = true
			out = append(append(out, '@'), rest[1:n]...)
		case numbered:
			number, _ := strconv.ParseInt(rest[1:n], 10, 30) // saturates
			if number == 0 {
				bare++
				number = int64(bare)
			}
			highest = max(highest, int(number))
			out = strconv.AppendInt(append(out, "@p"...), number, 10)
		}
		rest = rest[n:]
	}
	return string(out), highest + len(names)
}

type piece int

const (
	plainText piece = iota
	numbered
	named
)

var dollarWords = map[string]bool{
	"action": true, "identity": true, "rowguid": true, "partition": true,
	"node_id": true, "edge_id": true, "from_id": true, "to_id": true,
}

func nextPiece(s string) (n int, kind piece) {
	if strings.IndexByte(`'"[-/`, s[0]) >= 0 { // perhaps a string, a quoted name or a comment
		token, _ := sqltext.SQLServer.Cut(s)
		return len(token.Text), plainText
	}
	mark, after := s[0], s[1:]
	digits := span(after, isDigit)
	switch {
	case mark == '?':
		return 1 + digits, numbered
	case mark != '$' && mark != ':' || after == "":
		return 1, plainText
	case mark == ':' && after[0] == ':':
		return 2, plainText
	case digits > 0:
		return 1 + digits, numbered
	case !isLetter(after[0]):
		return 1, plainText
	}
	word := after[:span(after, func(b byte) bool { return isLetter(b) || isDigit(b) || b == '_' })]
	if mark == '$' && dollarWords[strings.ToLower(word)] {
		return 1 + len(word), plainText
	}
	return 1 + len(word), named
}

func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }

// span returns the length of the run of bytes that s starts with.
func span(s string, in func(byte) bool) int {
	n := 0
	for n < len(s) && in(s[n]) {
		n++
	}
	return n
}
