package server

import (
	"strings"

	"github.com/millrace/millrace/internal/tsql"
)

// words cuts SQL into words, quoted text and single marks, passing over spaces and
// comments. That is enough to know a few fixed phrases and to count placeholders.
type words struct {
	rest     string
	protocol Protocol
}

// next returns the next word, or "" at the end.
func (w *words) next() string {
	for {
		w.rest = strings.TrimLeft(w.rest, " \t\r\n")
		n, comment := w.opaque()
		if n == 0 {
			for n < len(w.rest) && isWordByte(w.rest[n]) {
				n++
			}
			n = min(max(n, 1), len(w.rest))
		}
		word := w.rest[:n]
		if w.rest = w.rest[n:]; !comment {
			return word
		}
	}
}

func isWordByte(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || b >= 0x80 || b == '_' || b == '@' || b == '$'
}

// opaque measures the quoted text or comment that comes next, if one does.
func (w *words) opaque() (n int, comment bool) {
	s := w.rest
	switch {
	case s == "":
		return 0, false
	case w.protocol == TDS:
		n = tsql.Opaque(s)
		return n, n > 0 && (s[0] == '-' || s[0] == '/')
	case s[0] == '\'' || s[0] == '"' || s[0] == '`':
		return mysqlQuoted(s), false
	case s[0] == '#', strings.HasPrefix(s, "--") && (len(s) == 2 || s[2] <= ' '):
		line, _, _ := strings.Cut(s, "\n")
		return len(line), true
	case strings.HasPrefix(s, "/*") && !strings.HasPrefix(s, "/*!") && !strings.HasPrefix(s, "/*M!"): // those two hold code
		_, after, _ := strings.Cut(s[2:], "*/")
		return len(s) - len(after), true
	}
	return 0, false
}

func mysqlQuoted(s string) int {
	mark := s[0]
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] == '\\' && mark != '`', s[i] == mark && i+1 < len(s) && s[i+1] == mark:
			i++
		case s[i] == mark:
			return i + 1
		}
	}
	return len(s)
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
		for w.protocol == TDS && w.take("#") { // a temporary table
		}
		if part := w.next(); part == "" || !isWordByte(part[0]) && !strings.ContainsAny(part[:1], "`[\"") {
			return ""
		}
		if !w.takeAny(". .", ".") {
			return start[:len(start)-len(w.rest)]
		}
	}
}

// unquote returns the text of a quoted word, and any other word as it is.
func unquote(word string) string {
	if len(word) < 2 || isWordByte(word[0]) {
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
