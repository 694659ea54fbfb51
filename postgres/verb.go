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

// harmlessCalls are the keywords and the functions that may stand before a bracket in a statement that writes nothing.
const harmlessCalls = `SELECT FROM WHERE AND OR NOT IN ON USING AS JOIN BY OVER FILTER EXISTS ANY ALL SOME VALUES ARRAY ROW CASE WHEN THEN ELSE
	UNION EXCEPT INTERSECT LATERAL DISTINCT HAVING LIMIT OFFSET BETWEEN LIKE ILIKE GROUP MATERIALIZED
	CAST COALESCE NULLIF GREATEST LEAST EXTRACT SUBSTRING TRIM NUMERIC DECIMAL CHAR VARCHAR TIME TIMESTAMP TIMESTAMPTZ
	COUNT SUM MIN MAX AVG ARRAY_AGG STRING_AGG ROW_NUMBER RANK LAG LEAD
	ABS ROUND RANDOM LOWER UPPER LENGTH LEFT RIGHT CONCAT REPLACE REPEAT LPAD RPAD MD5 NOW DATE_TRUNC TO_CHAR TO_JSON TO_JSONB
	GENERATE_SERIES UNNEST PG_SLEEP`

// onlyReads reports whether a script is known to store nothing. A SELECT of any other
// function may, as that is how many procedures are called.
func onlyReads(syntax *sqltext.Syntax, script string) bool {
	for first, statement := range statements(syntax, script) {
		if !first.IsOneOf("SELECT WITH TABLE VALUES ( SHOW BEGIN START ROLLBACK") {
			return false
		}
		var earlier, last sqltext.Token
		for token, rest := syntax.Next(statement); token.Kind != sqltext.End; token, rest = syntax.Next(rest) {
			namesColumns := earlier.IsOneOf("AS WITH RECURSIVE") || earlier.Is(")") && len(last.Text) == 1 // as in AS t(a, b)
			isCall := token.Is("(") && (last.Kind == sqltext.Word || last.Kind == sqltext.QuotedName) && !namesColumns
			if isCall && (earlier.Is(".") || !last.IsOneOf(harmlessCalls)) || token.IsOneOf("INSERT UPDATE DELETE MERGE INTO") {
				return false
			}
			earlier, last = last, token
		}
	}
	return true
}
