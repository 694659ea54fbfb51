package tsql

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/sqltext"
)

// SplitName returns the parts of a dotted name such as shop.[order lines], bare
// of any quotes. Only the last part must not be empty.
func SplitName(name string) ([]string, error) {
	parts := sqltext.Split(name, '.')
	for i := range parts {
		parts[i] = sqltext.Unquote(strings.TrimSpace(parts[i]))
	}
	if len(parts) > 4 || parts[len(parts)-1] == "" {
		return nil, fmt.Errorf("%q is not the name of an object, which is [[[server.]database.]schema.]name", name)
	}
	return parts, nil
}

// QuoteOrder returns a list such as "id, name DESC" with its columns quoted.
func QuoteOrder(list string) string {
	terms := sqltext.Split(list, ',')
	for i, term := range terms {
		column, direction := strings.TrimSpace(term), ""
		if at := strings.LastIndexFunc(column, unicode.IsSpace); at >= 0 {
			if word := strings.ToUpper(strings.TrimSpace(column[at:])); word == "ASC" || word == "DESC" {
				column, direction = column[:at], " "+word
			}
		}
		terms[i] = sqltext.SQLServer.Quote(sqltext.Unquote(strings.TrimSpace(column))) + direction
	}
	return strings.Join(terms, ",")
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
	if token, _ := sqltext.SQLServer.Cut(s); s[0] == '[' && token.Kind == sqltext.QuotedName {
		return len(token.Text)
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
