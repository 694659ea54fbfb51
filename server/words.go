package server

import (
	"strings"

	"github.com/millrace/millrace/internal/sqltext"
)

// words is a place in SQL, from which to try the few phrases that the server knows.
type words struct {
	rest   string
	syntax *sqltext.Syntax
}

func (c *conn) words(sql string) words {
	if c.session.Protocol == MySQL {
		return words{sql, &sqltext.MySQL}
	}
	return words{sql, &sqltext.SQLServer}
}

func (w *words) next() (token sqltext.Token) {
	token, w.rest = w.syntax.Next(w.rest)
	return token
}

// take passes over the first of the phrases that comes next, in any case and spacing.
func (w *words) take(phrases ...string) bool {
	for _, phrase := range phrases {
		ahead, wanted := *w, words{phrase, w.syntax}
		for ahead.next().Is(wanted.next().Text) {
			if wanted.rest == "" {
				*w = ahead
				return true
			}
		}
	}
	return false
}

// atEnd reports whether nothing is left but a semicolon.
func (w *words) atEnd() bool {
	ahead := *w
	ahead.take(";")
	return ahead.next().Kind == sqltext.End
}

// identifier returns what the next name or string stands for, or "".
func (w *words) identifier() string {
	token := w.next()
	if token.Kind == sqltext.Word || token.Kind == sqltext.QuotedName || token.Kind == sqltext.String {
		return token.Unquoted()
	}
	return ""
}

// name returns the dotted name that comes next, with its quotes, or "".
func (w *words) name() string {
	var name strings.Builder
	for part := w.next(); part.Kind == sqltext.Word || part.Kind == sqltext.QuotedName; part = w.next() {
		name.WriteString(part.Text)
		if !w.take(".") {
			return name.String()
		}
		if name.WriteByte('.'); w.take(".") {
			name.WriteByte('.')
		}
	}
	return ""
}

// count returns how many of the tokens that are left are one of the given words or marks.
func (w words) count(wanted ...string) (n int) {
	for token := w.next(); token.Kind != sqltext.End; token = w.next() {
		for _, word := range wanted {
			if token.Is(word) {
				n++
			}
		}
	}
	return n
}
