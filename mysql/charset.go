package mysql

import (
	"cmp"
	"strings"
)

// Every server since 5.5 knows the default collation.
const (
	defaultCollation     = 45
	defaultCollationName = "utf8mb4_general_ci"
)

// handshakeCollations are the usual collations, which the handshake can ask for by
// number. Any other costs a SET NAMES.
var handshakeCollations = map[string]byte{
	"":                       defaultCollation,
	defaultCollationName:     defaultCollation,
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
	switch strings.ToLower(bareName(charset)) {
	case "big5", "cp932", "gb18030", "gbk", "sjis":
		return true
	}
	return false
}

// charset is the character set that the configuration asks for first.
func (cfg *Config) charset() string {
	if len(cfg.charsets) > 0 {
		return bareName(cfg.charsets[0])
	}
	return charsetOf(cmp.Or(bareName(cfg.Collation), defaultCollationName))
}

// bareName takes off the quotes that a DSN may put around a name.
func bareName(name string) string { return strings.Trim(name, " \t'\"`") }

// namesForms returns an assignment for each of the configured character sets.
func (cfg *Config) namesForms() (forms []string) {
	charsets, collation := cfg.charsets, cfg.Collation
	if len(charsets) == 0 {
		charsets, collation = []string{cfg.charset()}, cmp.Or(collation, defaultCollationName)
	}
	for _, charset := range charsets {
		form := "NAMES " + quoteName(bareName(charset))
		if strings.EqualFold(charset, "default") {
			form = "NAMES DEFAULT"
		}
		if collation != "" {
			form += " COLLATE " + quoteName(bareName(collation))
		}
		forms = append(forms, form)
	}
	return forms
}

// namesAgree reports whether the session has the character set that the handshake
// asked for, which a server may ignore and init_connect may change.
func (cfg *Config) namesAgree(known facts) (agrees, told bool) {
	want := cfg.charset()
	client, told := known["@@character_set_client"]
	collation := known["@@collation_connection"]
	return client == want && known["@@character_set_results"] == want && charsetOf(collation) == want &&
		(cfg.Collation == "" || collation == cfg.Collation), told
}
