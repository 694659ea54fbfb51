package sqltext

import "strings"

// harmlessCalls are the keywords and the functions that may stand before a bracket in a statement that writes nothing.
var harmlessCalls = func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`SELECT FROM WHERE AND OR NOT IN ON USING AS JOIN BY OVER FILTER EXISTS ANY ALL SOME VALUES ARRAY ROW CASE WHEN THEN ELSE
		UNION EXCEPT INTERSECT LATERAL DISTINCT HAVING LIMIT OFFSET BETWEEN LIKE ILIKE GROUP MATERIALIZED
		CAST COALESCE NULLIF GREATEST LEAST EXTRACT SUBSTRING TRIM NUMERIC DECIMAL CHAR VARCHAR TIME TIMESTAMP TIMESTAMPTZ
		COUNT SUM MIN MAX AVG ARRAY_AGG STRING_AGG ROW_NUMBER RANK LAG LEAD
		ABS ROUND RANDOM LOWER UPPER LENGTH LEFT RIGHT CONCAT REPLACE REPEAT LPAD RPAD MD5 NOW DATE_TRUNC TO_CHAR TO_JSON TO_JSONB
		GENERATE_SERIES UNNEST PG_SLEEP IF IFNULL DATE GROUP_CONCAT JSON_EXTRACT JSON_AGG JSONB_AGG`) {
		set[word] = true
	}
	return set
}()

// OnlyReads reports whether a statement of MySQL's or PostgreSQL's is known to store nothing.
// A SELECT of any other function may, as that is how many procedures are called.
func (s *Syntax) OnlyReads(statement string) bool {
	token, rest := s.Next(statement)
	if !token.IsOneOf("SELECT WITH TABLE VALUES ( SHOW") {
		return false
	}
	var earlier, last Token
	for ; token.Kind != End; token, rest = s.Next(rest) {
		if token.Is("(") && (last.Kind == Word || last.Kind == QuotedName) {
			namesColumns := earlier.IsOneOf("AS WITH RECURSIVE") || earlier.Is(")") && len(last.Text) == 1 // as in AS t(a, b)
			if !namesColumns && (earlier.Is(".") || !harmlessCalls[strings.ToUpper(last.Text)]) {
				return false
			}
		}
		if token.Is("INSERT") || token.Is("UPDATE") || token.Is("DELETE") || token.Is("MERGE") || token.Is("INTO") {
			return false
		}
		earlier, last = last, token
	}
	return true
}
