// Package tsql is what only Transact-SQL's text has: its placeholders, its names of
// four parts, and queries that are just a procedure's name.
package tsql

import "strings"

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
