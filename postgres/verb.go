package postgres

import (
	"iter"
	"strings"

	"github.com/millrace/millrace/internal/sqltext"
)

// statements yields the first token of each of a script's statements, and its text with the semicolon.
func statements(syntax *sqltext.Syntax, script string) iter.Seq2[sqltext.Token, string] {
	return func(yield func(sqltext.Token, string) bool) {
		var first sqltext.Token
		for token, rest := syntax.Next(script); token.Kind != sqltext.End; token, rest = syntax.Next(rest) {
			switch {
			case first.Kind == sqltext.End && !token.Is(";"):
				first = token
			case first.Kind != sqltext.End && token.Is(";"):
				if !yield(first, script[:len(script)-len(rest)]) {
					return
				}
				first, script = sqltext.Token{}, rest
			}
		}
		if first.Kind != sqltext.End {
			yield(first, script)
		}
	}
}

// holdsSeveral may take one statement with a body for several, which costs only speed.
func holdsSeveral(syntax *sqltext.Syntax, script string) bool {
	if !strings.Contains(strings.TrimRight(script, "; \t\r\n"), ";") {
		return false
	}
	count := 0
	for range statements(syntax, script) {
		count++
	}
	return count > 1
}

// commits reports whether a script ends a transaction by keeping it.
func commits(syntax *sqltext.Syntax, script string) bool {
	for first := range statements(syntax, script) {
		if first.IsOneOf("COMMIT END") {
			return true
		}
	}
	return false
}

// onlyReads reports whether a script is known to store nothing.
func onlyReads(syntax *sqltext.Syntax, script string) bool {
	for first, statement := range statements(syntax, script) {
		if !first.IsOneOf("BEGIN START ROLLBACK") && !syntax.OnlyReads(statement) {
			return false
		}
	}
	return true
}
