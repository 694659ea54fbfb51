package server

import (
	"strings"

	"github.com/millrace/millrace/internal/sqltext"
)

// words cuts SQL into words, quoted text and single marks, passing over spaces and
// comments. That is enough to know a few fixed phrases and to count placeholders.
type words struct {
	rest     string
	protocol Protocol
}

// next returns the next word, or "" at the end.
func (w *words) next() string {
	syntax := &sqltext.MySQL
	if w.protocol == TDS {
		syntax = &sqltext.SQLServer
	}
	var token sqltext.Token
	token, w.rest = syntax.Next(w.rest)
	return token.Text
}

// take passes over the words of phrase, if they all come next, in any case.
func (w *words) take(phrase string) bool {
	ahead := *w
	for want := range strings.SplitSeq(phrase, " ") {
		if !strings.EqualFold(ahead.next(), want) {
			return false
		}
	}
	*w = ahead
	return true
}

// takeAny is take for the first of the phrases that comes next.
func (w *words) takeAny(phrases ...string) bool {
	for _, phrase := range phrases {
		if w.take(phrase) {
			return true
		}
	}
	return false
}

// atEnd reports whether nothing is left but a semicolon.
func (w *words) atEnd() bool {
	ahead := *w
	ahead.take(";")
	return ahead.next() == ""
}

// name returns the dotted name that comes next, as it is written, or "".
func (w *words) name() string {
	start := strings.TrimLeft(w.rest, " \t\r\n")
	for {
		if part := w.next(); part == "" || !sqltext.SQLServer.InWord(part[0]) && !strings.ContainsAny(part[:1], "`[\"") {
			return ""
		}
		if !w.takeAny(". .", ".") {
			return start[:len(start)-len(w.rest)]
		}
	}
}

// unquote returns the text of a quoted word, and any other word as it is.
func unquote(word string) string {
	if len(word) < 2 || sqltext.SQLServer.InWord(word[0]) {
		return word
	}
	mark := word[len(word)-1:]
	return strings.ReplaceAll(word[1:len(word)-1], mark+mark, mark)
}

func countPlaceholders(mysql string) (n int) {
	w := words{mysql, MySQL}
	for word := w.next(); word != ""; word = w.next() {
		if word == "?" {
			n++
		}
	}
	return n
}
