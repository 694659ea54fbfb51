package partition

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/sqltext"
)

// hazards are the tokens that make the parts of a query add up to something other
// than the query, which every part runs anew. A function has its opening bracket.
var hazards = []struct{ tokens, why string }{
	{"LIMIT TOP OFFSET FETCH TABLESAMPLE ROWNUM(", "could choose other rows for each part"},
	{"OVER", "could number or order tied rows differently for each part"},
	{"RAND( RANDOM_BYTES( UUID( UUID_SHORT( UUID_V4( UUID_V7( SYS_GUID( NEWID( CRYPT_GEN_RANDOM( NEXTVAL( :=",
		"would give other values for each part"},
	{"NOW( SYSDATE( CURDATE( CURTIME( CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP " +
		"UTC_DATE UTC_TIME UTC_TIMESTAMP UNIX_TIMESTAMP() GETDATE( GETUTCDATE( SYSDATETIME( SYSUTCDATETIME( SYSDATETIMEOFFSET(",
		"would be another time for each part (write the time itself)"},
	{"INTO", "would be written once for each part"},
	{"; /*!", "could hide any statement"},
}

// checkText refuses SQL whose meaning would change in parts.
func (s *splitter) checkText(ctx context.Context) error {
	text := strings.TrimRight(s.source.Query, "; \t\r\n") + s.source.Where
	syntax := sqltext.MySQL
	if s.dialect == dialect.SQLServer {
		syntax = sqltext.SQLServer
	}
	if s.dialect == dialect.MySQL && strings.Contains(text, `\`) {
		mode, err := millrace.One[string](ctx, s.db, "SELECT @@sql_mode")
		if err != nil {
			return err
		}
		syntax.Backslashes = !strings.Contains(mode, "NO_BACKSLASH_ESCAPES")
	}
	tokens := tokensOf(&syntax, text)
	if s.source.Query != "" && (len(tokens) == 0 || !s.startsQuery(tokens[0])) {
		return errors.New("only a query that starts with SELECT can be split; make it a view, or read it whole")
	}
	if err := checkTokens(tokens, s.dialect); err != nil {
		return fmt.Errorf("the query cannot be split: %w; take that out, or read the query whole", err)
	}
	return nil
}

func (s *splitter) startsQuery(token string) bool {
	return token == "SELECT" || token == "(" || token == "WITH" && s.dialect == dialect.MySQL
}

func checkTokens(tokens []string, d dialect.Dialect) error {
	depth, ordered := 0, false
	for i, token := range tokens {
		switch token {
		case "(":
			depth++
		case ")":
			if depth--; depth < 0 {
				return errors.New("a bracket closes that was not opened")
			}
		case "ORDER":
			ordered = ordered || depth == 0
		}
		if isName(tokens, i, d) {
			continue
		}
		if why := hazard(tokens[i:]); why != "" {
			return fmt.Errorf("its %s %s", token, why)
		}
	}
	if ordered {
		return errors.New("its ORDER BY would not hold across parts")
	}
	return nil
}

// isName reports whether a token is an ordinary name, though it is spelled like a hazard.
func isName(tokens []string, i int, d dialect.Dialect) bool {
	if i > 1 && tokens[i-1] == "." && strings.Trim(tokens[i-2], "0123456789") != "" { // a number may end in a dot
		return true
	}
	switch tokens[i] {
	case "TOP":
		return d == dialect.MySQL
	case "LIMIT":
		return d == dialect.SQLServer
	case "OFFSET":
		return !slices.Contains(tokens[i:], "ROWS") && !slices.Contains(tokens[i:], "ROW")
	}
	return false
}

// hazard says what is wrong with the first of some tokens, if anything is.
func hazard(tokens []string) string {
	for _, h := range hazards {
		listed := strings.Fields(h.tokens)
		for n := 1; n <= min(3, len(tokens)); n++ {
			if (n == 1 || tokens[1] == "(") && slices.Contains(listed, strings.Join(tokens[:n], "")) {
				return h.why
			}
		}
	}
	return ""
}

// tokensOf cuts SQL into words in capitals and single marks. It drops comments, and
// gives a string or a quoted name as its opening quote.
func tokensOf(syntax *sqltext.Syntax, text string) (tokens []string) {
	for token, rest := syntax.Next(text); token.Kind != sqltext.End; token, rest = syntax.Next(rest) {
		switch {
		case token.Kind == sqltext.Directive:
			tokens = append(tokens, "/*!")
		case token.Kind == sqltext.Word:
			tokens = append(tokens, strings.ToUpper(token.Text))
		case token.Is(":") && strings.HasPrefix(rest, "="):
			tokens = append(tokens, ":=")
		default:
			tokens = append(tokens, token.Text[:1])
		}
	}
	return tokens
}
