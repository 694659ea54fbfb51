// Package sqltext knows as much of SQL's text as millrace must: where strings, quoted
// names and comments end in each database, and how names are split, quoted and matched.
package sqltext

import "strings"

// A Syntax is one database's rules for cutting SQL into tokens.
type Syntax struct {
	// Backslashes says that one escapes the next byte of a string.
	Backslashes bool
	// ANSIQuotes says that "..." is a name, not a string.
	ANSIQuotes bool

	nameQuote      byte     // opens the names that we write
	wordMarks      string   // are parts of words, beside letters and digits
	hashComments   bool     // # starts a comment, and -- only before a space
	nestedComments bool     // a /* comment */ may hold others
	dollarQuotes   bool     // $tag$ quotes a string, and in E'...' a backslash escapes
	directives     []string // open comments whose content is SQL
}

// The syntaxes, with each server's default settings. MySQL includes MariaDB.
var (
	MySQL      = Syntax{Backslashes: true, nameQuote: '`', wordMarks: "_$@", hashComments: true, directives: []string{"/*!", "/*M!"}}
	SQLServer  = Syntax{ANSIQuotes: true, nameQuote: '[', wordMarks: "_$@#", nestedComments: true}
	PostgreSQL = Syntax{ANSIQuotes: true, nameQuote: '"', wordMarks: "_$", nestedComments: true, dollarQuotes: true}
)

// A Kind is a class of tokens.
type Kind uint8

// The kinds of tokens.
const (
	End        Kind = iota // of the text
	Space                  // a run of spaces and control characters
	Comment                // without the line break that ends it
	Directive              // the opening of a comment whose content some servers run, such as /*!
	Word                   // a keyword, a bare name, a variable or digits
	String                 // with its quotes
	QuotedName             // with its quotes
	Unclosed               // a string or a quoted name that runs to the end of the text
	Mark                   // any other byte
)

// A Token is a piece of SQL.
type Token struct {
	Kind Kind
	Text string
}

// Is reports whether the token is a word or a mark, in any case.
func (t Token) Is(word string) bool {
	return len(t.Text) == len(word) && strings.EqualFold(t.Text, word)
}

// IsOneOf reports whether the token is one of some words or marks, which have spaces between them.
func (t Token) IsOneOf(words string) bool {
	for word := range strings.FieldsSeq(words) {
		if t.Is(word) {
			return true
		}
	}
	return false
}

// Unquoted returns the text of a quoted name or a string, in which a backslash
// stays as it is, and any other token as it stands.
func (t Token) Unquoted() string {
	if t.Kind != String && t.Kind != QuotedName || closingMark(t.Text[0]) != t.Text[len(t.Text)-1] {
		return t.Text
	}
	return unquote(t.Text)
}

// Cut returns the token that text starts with, and what follows it.
func (s *Syntax) Cut(text string) (Token, string) {
	kind, n := s.measure(text)
	return Token{kind, text[:n]}, text[n:]
}

// Next is Cut, but passes over spaces and comments.
func (s *Syntax) Next(text string) (Token, string) {
	for {
		kind, n := s.measure(text)
		if kind != Space && kind != Comment {
			return Token{kind, text[:n]}, text[n:]
		}
		text = text[n:]
	}
}

// InWord reports whether b can be part of a [Word].
func (s *Syntax) InWord(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || b >= 0x80 || b > ' ' && strings.IndexByte(s.wordMarks, b) >= 0
}

func (s *Syntax) measure(text string) (kind Kind, n int) {
	if text == "" {
		return End, 0
	}
	switch first := text[0]; {
	case first <= ' ':
		for n < len(text) && text[n] <= ' ' {
			n++
		}
		return Space, n
	case s.dollarQuotes && first == '$':
		return s.measureDollar(text)
	case s.dollarQuotes && first|0x20 == 'e' && strings.HasPrefix(text[1:], "'"):
		if kind, n = String, quotedLength(text[1:], true); n > 0 {
			n++
		}
	case s.InWord(first):
		for n < len(text) && s.InWord(text[n]) {
			n++
		}
		return Word, n
	case first == s.nameQuote, first == '"' && s.ANSIQuotes:
		kind, n = QuotedName, quotedLength(text, false)
	case first == '\'', first == '"':
		kind, n = String, quotedLength(text, s.Backslashes)
	case strings.HasPrefix(text, "/*"):
		return s.measureBlockComment(text)
	case s.startsLineComment(text):
		line, _, _ := strings.Cut(text, "\n")
		if s.dollarQuotes { // PostgreSQL's lines end at either mark
			line, _, _ = strings.Cut(line, "\r")
		}
		return Comment, len(line)
	default:
		return Mark, 1
	}
	if n == 0 {
		return Unclosed, len(text)
	}
	return kind, n
}

// measureDollar measures a string such as $tag$...$tag$, or else the mark of a placeholder.
func (s *Syntax) measureDollar(text string) (Kind, int) {
	n := 1
	for n < len(text) && text[n] != '$' && s.InWord(text[n]) {
		n++
	}
	if n == len(text) || text[n] != '$' || text[1] >= '0' && text[1] <= '9' {
		return Mark, 1
	}
	tag := text[:n+1]
	inside := strings.Index(text[len(tag):], tag)
	if inside < 0 {
		return Unclosed, len(text)
	}
	return String, inside + 2*len(tag)
}

func (s *Syntax) startsLineComment(text string) bool {
	if !strings.HasPrefix(text, "--") {
		return s.hashComments && text[0] == '#'
	}
	return !s.hashComments || len(text) == 2 || text[2] <= ' ' || text[2] == 0x7f
}

func (s *Syntax) measureBlockComment(text string) (Kind, int) {
	for _, opening := range s.directives {
		if strings.HasPrefix(text, opening) {
			return Directive, len(opening)
		}
	}
	for i, depth := 2, 1; i+1 < len(text); i++ {
		switch pair := text[i : i+2]; {
		case pair == "/*" && s.nestedComments:
			i, depth = i+1, depth+1
		case pair == "*/":
			if i, depth = i+1, depth-1; depth == 0 {
				return Comment, i + 1
			}
		}
	}
	return Comment, len(text)
}

// quotedLength measures the quoted text that text starts with, in which a doubled
// closing mark stands for itself. It returns 0 if that is never closed.
func quotedLength(text string, backslashes bool) int {
	mark := closingMark(text[0])
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && backslashes, text[i] == mark && i+1 < len(text) && text[i+1] == mark:
			i++
		case text[i] == mark:
			return i + 1
		}
	}
	return 0
}

func closingMark(opening byte) byte {
	if opening == '[' {
		return ']'
	}
	return opening
}

func unquote(quoted string) string {
	mark := quoted[len(quoted)-1:]
	return strings.ReplaceAll(quoted[1:len(quoted)-1], mark+mark, mark)
}
