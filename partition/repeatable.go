package partition

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/sqltext"
)

// A hazard is some tokens that make the parts of a query add up to something other
// than the query, which every part runs anew. A function has its opening bracket.
type hazard struct{ tokens, why string }

func hazardsOf(g *dialect.Grammar) []hazard {
	return []hazard{
		{g.Limits, "could choose other rows for each part"},
		{"OVER", "could number or order tied rows differently for each part"},
		{g.Random, "would give other values for each part"},
		{g.Clocks, "would be another time for each part (write the time itself)"},
		{"INTO", "would be written once for each part"},
		{"; /*!", "could hide any statement"},
	}
}

// checkText refuses SQL whose meaning would change in parts.
func (s *splitter) checkText(ctx context.Context) error {
	if s.source.Table != "" && s.source.Where == "" {
		return nil
	}
	g, err := s.dialect.Grammar(ctx, s.db)
	if err != nil {
		return err
	}
	tokens := tokensOf(&g.Syntax, s.source.Query+s.source.Where)
	if s.source.Table == "" && (len(tokens) == 0 || !slices.Contains(strings.Fields(g.Starts), tokens[0])) {
		return fmt.Errorf("%w: only one that starts with SELECT can; make it a view, or read it whole", ErrUnrepeatable)
	}
	if err := checkTokens(tokens, hazardsOf(&g)); err != nil {
		return fmt.Errorf("%w: %w; take that out, or read the query whole", ErrUnrepeatable, err)
	}
	return nil
}

func checkTokens(tokens []string, hazards []hazard) error {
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
		if isName(tokens, i) {
			continue
		}
		if token[0] == '\'' && !isTime(tokens, i) {
			continue
		}
		if why := harm(tokens[i:], hazards); why != "" {
			return fmt.Errorf("its %s %s", token, why)
		}
	}
	if ordered {
		return errors.New("its ORDER BY would not hold across parts")
	}
	return nil
}

// isName reports whether a token is an ordinary name, though it is spelled like a hazard.
func isName(tokens []string, i int) bool {
	if i > 1 && tokens[i-1] == "." && strings.Trim(tokens[i-2], "0123456789") != "" { // a number may end in a dot
		return true
	}
	isCounted := i+1 < len(tokens) && (tokens[i+1] == "$" || tokens[i+1] == "(" || strings.Trim(tokens[i+1], "0123456789") == "")
	return tokens[i] == "OFFSET" && !isCounted && !slices.Contains(tokens[i:], "ROWS") && !slices.Contains(tokens[i:], "ROW")
}

// isTime reports whether a string is cast to a time, and so is no word such as 'today'.
func isTime(tokens []string, i int) bool {
	isType := func(at int) bool {
		return at >= 0 && at < len(tokens) && (tokens[at] == "DATE" || strings.HasPrefix(tokens[at], "TIME"))
	}
	return isType(i-1) || isType(i+2) || isType(i+3) || i > 0 && (tokens[i-1] == "<" || tokens[i-1] == ">") ||
		i > 1 && tokens[i-1] == "=" && (tokens[i-2] == "<" || tokens[i-2] == ">")
}

// harm says what is wrong with the first of some tokens, if anything is.
func harm(tokens []string, hazards []hazard) string {
	for _, h := range hazards {
		listed := strings.Fields(h.tokens)
		for n := 1; n <= min(3, len(tokens)); n++ {
			if (n == 1 || tokens[1] == "(" || tokens[1] == "ON") && slices.Contains(listed, strings.Join(tokens[:n], "")) {
				return h.why
			}
		}
	}
	return ""
}

// tokensOf cuts SQL into words in capitals and single marks. It drops comments, and
// gives a quoted name, and most strings, as a quote alone.
func tokensOf(syntax *sqltext.Syntax, text string) (tokens []string) {
	for token, rest := syntax.Next(text); token.Kind != sqltext.End; token, rest = syntax.Next(rest) {
		switch {
		case token.Kind == sqltext.Directive:
			tokens = append(tokens, "/*!")
		case token.Kind == sqltext.Word:
			tokens = append(tokens, strings.ToUpper(token.Text))
		case token.Kind == sqltext.String && strings.Trim(strings.ToUpper(token.Text), "'ADEMNORSTWY") == "": // as 'now' and 'today' are clocks
			tokens = append(tokens, strings.ToUpper(token.Text))
		case token.Kind == sqltext.String:
			tokens = append(tokens, "'")
		case token.Is(":") && strings.HasPrefix(rest, "="):
			tokens = append(tokens, ":=")
		default:
			tokens = append(tokens, token.Text[:1])
		}
	}
	return tokens
}
