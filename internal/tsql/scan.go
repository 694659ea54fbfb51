// Package tsql knows as much of Transact-SQL's text as a driver must: where
// strings, quoted names and comments end, how names are quoted, what a
// placeholder is, and when a query is just a procedure's name.
package tsql

import "strings"

// Opaque returns the length of the string literal, quoted name or comment that
// s starts with, or 0 if it starts with none. One that is never closed runs to
// the end of s. A line comment does not include its line break.
func Opaque(s string) int {
	switch {
	case s == "":
		return 0
	case s[0] == '\'' || s[0] == '"' || s[0] == '[':
		n, _ := quoted(s)
		return n
	case strings.HasPrefix(s, "--"):
		if end := strings.IndexByte(s, '\n'); end >= 0 {
			return end
		}
		return len(s)
	case strings.HasPrefix(s, "/*"):
		return blockComment(s)
	}
	return 0
}

// quoted measures the quoted text that s starts with, in which a doubled
// closing mark stands for itself.
func quoted(s string) (n int, closed bool) {
	mark := closingMark(s[0])
	for n = 1; ; n++ {
		next := strings.IndexByte(s[n:], mark)
		if next < 0 {
			return len(s), false
		}
		if n += next + 1; n == len(s) || s[n] != mark {
			return n, true
		}
	}
}

func closingMark(opening byte) byte {
	if opening == '[' {
		return ']'
	}
	return opening
}

// blockComment measures a /* comment */, which may hold others.
func blockComment(s string) int {
	depth := 0
	for i := 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			i++
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(s)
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

// SetsIsolation reports whether a batch may set the session's isolation level.
// It errs towards yes.
func SetsIsolation(batch string) bool {
	const word = "isolation"
	for i := 0; i+len(word) < len(batch); i++ {
		if batch[i]|0x20 == 'i' && batch[i+1]|0x20 == 's' && strings.EqualFold(batch[i:i+len(word)], word) {
			if after := batch[i+len(word)]; after <= ' ' || after == '/' || after == '-' {
				return true
			}
		}
	}
	return false
}
