package tsql

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Quote returns name as one identifier, whatever it holds.
func Quote(name string) string {
	return "[" + strings.ReplaceAll(name, "]", "]]") + "]"
}

// SplitName returns the parts of a dotted name such as shop.[order lines], bare
// of any quotes. Only the last part must not be empty.
func SplitName(name string) ([]string, error) {
	parts := splitOutsideQuotes(name, '.')
	for i := range parts {
		parts[i] = unquote(parts[i])
	}
	if len(parts) > 4 || parts[len(parts)-1] == "" {
		return nil, fmt.Errorf("%q is not the name of an object, which is [[[server.]database.]schema.]name", name)
	}
	return parts, nil
}

// JoinName returns a dotted name with every part quoted.
func JoinName(parts []string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		if part != "" {
			quoted[i] = Quote(part)
		}
	}
	return strings.Join(quoted, ".")
}

// QuoteOrder returns a list such as "id, name DESC" with its columns quoted.
func QuoteOrder(list string) string {
	terms := splitOutsideQuotes(list, ',')
	for i, term := range terms {
		column, direction := strings.TrimSpace(term), ""
		if at := strings.LastIndexFunc(column, unicode.IsSpace); at >= 0 {
			if word := strings.ToUpper(strings.TrimSpace(column[at:])); word == "ASC" || word == "DESC" {
				column, direction = column[:at], " "+word
			}
		}
		terms[i] = Quote(unquote(column)) + direction
	}
	return strings.Join(terms, ",")
}

// quotedName measures the closed [name] or "name" that s starts with, if any.
func quotedName(s string) int {
	if s != "" && (s[0] == '[' || s[0] == '"') {
		if n, closed := quoted(s); closed {
			return n
		}
	}
	return 0
}

// splitOutsideQuotes cuts s at each separator, but not within the quoted name
// that a part starts with.
func splitOutsideQuotes(s string, separator byte) (parts []string) {
	for {
		start := len(s) - len(strings.TrimLeftFunc(s, unicode.IsSpace))
		start += quotedName(s[start:])
		end := strings.IndexByte(s[start:], separator)
		if end < 0 {
			return append(parts, s)
		}
		parts, s = append(parts, s[:start+end]), s[start+end+1:]
	}
}

func unquote(part string) string {
	part = strings.TrimSpace(part)
	if part == "" || quotedName(part) != len(part) {
		return part
	}
	mark := part[len(part)-1:]
	return strings.ReplaceAll(part[1:len(part)-1], mark+mark, mark)
}

// oneWordStatements look like names.
var oneWordStatements = []string{"CHECKPOINT", "COMMIT", "RECONFIGURE", "REVERT", "ROLLBACK", "SHUTDOWN"}

// IsProcedureName reports whether query is nothing but a dotted name, so that
// it calls a procedure.
func IsProcedureName(query string) bool {
	for rest := query; rest != ""; rest = strings.TrimPrefix(rest, ".") {
		n := namePart(rest)
		if rest = rest[n:]; rest != "" && rest[0] != '.' {
			return false
		}
	}
	return query != "" && !slices.ContainsFunc(oneWordStatements, func(word string) bool {
		return strings.EqualFold(query, word)
	})
}

// namePart measures the bracketed or regular identifier that s starts with, if any.
func namePart(s string) int {
	if s[0] == '[' {
		return quotedName(s)
	}
	if first, _ := utf8.DecodeRuneInString(s); !unicode.IsLetter(first) && first != '_' && first != '#' {
		return 0
	}
	for i, r := range s {
		if r == '.' || r == '[' || r == '(' || r == '\'' || r == ';' || unicode.IsSpace(r) {
			return i
		}
	}
	return len(s)
}

// EndsName reports whether r cannot be part of a regular identifier.
func EndsName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_@#$", r)
}
