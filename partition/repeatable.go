package partition

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/tsql"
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
	lex := lexer{dialect: s.dialect}
	if s.dialect == dialect.MySQL && strings.Contains(text, `\`) {
		mode, err := millrace.One[string](ctx, s.db, "SELECT @@sql_mode")
		if err != nil {
			return err
		}
		lex.backslashes = !strings.Contains(mode, "NO_BACKSLASH_ESCAPES")
	}
	tokens := lex.tokens(text)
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

// A lexer cuts SQL into words in capitals and single marks. It drops comments, and
// gives a string or a quoted name as its opening quote.
type lexer struct {
	dialect     dialect.Dialect
	backslashes bool // escape the next character of a string
}

func (l lexer) tokens(text string) []string {
	var tokens []string
	for text != "" {
		n := l.opaque(text)
		switch {
		case l.dialect == dialect.MySQL && (strings.HasPrefix(text, "/*!") || strings.HasPrefix(text, "/*M!")):
			tokens = append(tokens, "/*!")
		case n > 0 && strings.Contains("#-/", text[:1]):
		case n > 0:
			tokens = append(tokens, text[:1])
		case strings.HasPrefix(text, ":="):
			n, tokens = 2, append(tokens, ":=")
		default:
			n = max(len(text)-len(strings.TrimLeftFunc(text, inWord)), 1)
			if text[0] > ' ' {
				tokens = append(tokens, strings.ToUpper(text[:n]))
			}
		}
		text = text[n:]
	}
	return tokens
}

func inWord(r rune) bool {
	return r == '_' || r == '$' || r == '@' || r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r)
}

// opaque returns the length of the string, quoted name or comment that text starts with.
func (l lexer) opaque(text string) int {
	if l.dialect == dialect.SQLServer {
		return tsql.Opaque(text)
	}
	through := func(from int, end string) int {
		_, rest, _ := strings.Cut(text[from:], end)
		return len(text) - len(rest)
	}
	switch quote := text[0]; {
	case quote == '#', strings.HasPrefix(text, "--") && (len(text) == 2 || text[2] <= ' '):
		return through(1, "\n")
	case strings.HasPrefix(text, "/*"):
		return through(2, "*/")
	case quote == '\'', quote == '"', quote == '`':
		for i := 1; i < len(text); i++ {
			if text[i] == quote {
				return i + 1
			}
			if text[i] == '\\' && quote != '`' && l.backslashes {
				i++
			}
		}
		return len(text)
	}
	return 0
}
