package mysql

import "strings"

// defaultCollation is utf8mb4_general_ci, which every server since 5.5 knows.
const defaultCollation = 45

// handshakeCollations are the usual collations, which the handshake can ask for by
// number. Any other costs a SET NAMES.
var handshakeCollations = map[string]byte{
	"":                       defaultCollation,
	"utf8mb4_general_ci":     defaultCollation,
	"utf8mb4_bin":            46,
	"utf8mb4_unicode_ci":     224,
	"utf8mb4_unicode_520_ci": 246,
	"utf8_general_ci":        33,
	"utf8_bin":               83,
	"utf8_unicode_ci":        192,
	"latin1_swedish_ci":      8,
	"binary":                 63,
}

// charsetOf returns the character set that a collation's name starts with.
func charsetOf(collation string) string {
	charset, _, _ := strings.Cut(collation, "_")
	return charset
}

// hidesBackslash reports whether a character of the set can end in the byte of a
// backslash or a backtick, so that SQL in it cannot be read byte by byte.
func hidesBackslash(charset string) bool {
	switch strings.ToLower(strings.Trim(charset, " \t'\"`")) {
	case "big5", "cp932", "gb18030", "gbk", "sjis":
		return true
	}
	return false
}
