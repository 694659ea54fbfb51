package mysql

import (
	"bytes"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/sqltext"
)

// quoting is the part of a session's state that decides where quoted text ends.
type quoting struct {
	known  bool
	unsafe bool // the character set hides backslashes, or the server would not say
	syntax sqltext.Syntax
}

// learnQuoting asks the server. The flag that each reply carries for
// NO_BACKSLASH_ESCAPES will not do: it stays set after a routine that set the mode.
func (c *conn) learnQuoting() error {
	if c.quoting.known {
		return nil
	}
	answer, err := c.askRow("SELECT @@sql_mode, @@character_set_client LIMIT 1")
	if c.lost != nil {
		return err
	}
	c.quoting = quoting{known: true, unsafe: true, syntax: sqltext.MySQL}
	if len(answer) == 2 {
		modes := strings.Split(answer[0], ",")
		c.quoting.unsafe = hidesBackslash(answer[1])
		c.quoting.syntax.Backslashes = !slices.Contains(modes, "NO_BACKSLASH_ESCAPES")
		c.quoting.syntax.ANSIQuotes = slices.Contains(modes, "ANSI_QUOTES")
	}
	return nil
}

// dependsOnQuoting reports whether two sessions could read the statement differently
// once it holds its arguments. Without backslashes they cannot, since a quote is
// escaped by doubling it and is no part of any other character, unless a backtick
// is the tail of one.
func dependsOnQuoting(query string, args []driver.NamedValue) bool {
	for i := range len(query) {
		if query[i] == '\\' || query[i] == '`' && i > 0 && query[i-1] >= 0x80 {
			return true
		}
	}
	return slices.ContainsFunc(args, func(arg driver.NamedValue) bool {
		text, data := textOf(arg.Value)
		return strings.IndexByte(text, '\\') >= 0 || bytes.IndexByte(data, '\\') >= 0
	})
}

// sendInterpolated sends query as text, with args written into it. It reports
// false, having sent nothing, if that cannot be done with certainty.
func (c *conn) sendInterpolated(query string, args []driver.NamedValue) (sent bool, err error) {
	w := literalWriter{c: c, syntax: sqltext.MySQL, sensitive: dependsOnQuoting(query, args)}
	if w.sensitive {
		if err := c.learnQuoting(); err != nil || c.quoting.unsafe {
			return false, err
		}
		w.syntax = c.quoting.syntax
	}
	payload, ok := w.interpolate(c.beginQuery(), query, args)
	if !ok || c.stream.Size(payload) > c.maxPacket {
		return false, w.err
	}
	return true, c.sendQuery(payload, query)
}

// A literalWriter writes values as SQL.
type literalWriter struct {
	c         *conn
	syntax    sqltext.Syntax
	err       error // why a value cannot be sent in any way
	sensitive bool  // the quoting matters
}

// interpolate appends query with a literal in place of each placeholder.
func (w *literalWriter) interpolate(dst []byte, query string, args []driver.NamedValue) (_ []byte, ok bool) {
	copied, statement, count := 0, 0, len(args)
	for i := 0; i < len(query); {
		n := w.tokenLength(query[i:])
		switch {
		case n == 0:
			return nil, false
		case query[i] == '?':
			if len(args) == 0 || !standsAlone(query, i) {
				return nil, false
			}
			if dst = append(dst, query[copied:i]...); i > 0 && isWordByte(query[i-1]) {
				dst = append(dst, ' ')
			}
			if dst, ok = w.appendLiteral(dst, args[0].Value); !ok {
				if w.err != nil {
					w.err = fmt.Errorf("mysql: argument %d: %w", count-len(args)+1, w.err)
				}
				return nil, false
			}
			args, copied = args[1:], i+1
		case query[i] == ';':
			if w.sensitive && len(args) > 0 && mayChangeQuoting(query[statement:i]) {
				return nil, false
			}
			statement = i + 1
		}
		i += n
	}
	return append(dst, query[copied:]...), len(args) == 0
}

// standsAlone reports whether a literal in place of query[i] would stay apart from
// what follows. Servers join two strings, where a placeholder would have an alias.
func standsAlone(query string, i int) bool {
	rest := query[i+1:]
	if rest != "" && (isWordByte(rest[0]) || rest[0] == '.') {
		return false
	}
	word, rest := firstWord(rest)
	return word != "" || rest == "" || rest[0] != '\'' && rest[0] != '"'
}

// mayChangeQuoting reports whether one of several statements could change how the
// server reads those after it.
func mayChangeQuoting(statement string) bool {
	lower := strings.ToLower(statement)
	if word, _ := firstWord(lower); word == "create" || word == "alter" || word == "drop" || verbOf(statement) != verbOther {
		return false
	}
	return slices.ContainsFunc([]string{"sql_mode", "names", "char", "execute"}, func(word string) bool {
		return strings.Contains(lower, word)
	})
}

// isWordByte leaves out the @ of ?@?, which may stand next to a string.
func isWordByte(b byte) bool { return b != '@' && sqltext.MySQL.InWord(b) }

// tokenLength returns the length of the token that s starts with, counting a comment
// that holds SQL as one, or 0 if servers differ on what it is.
func (w *literalWriter) tokenLength(s string) int {
	token, rest := w.syntax.Cut(s)
	n := len(token.Text)
	switch {
	case token.Kind == sqltext.Unclosed,
		s[0] == '[', // a quote under MariaDB's sql_mode MSSQL, and otherwise an error
		strings.HasPrefix(s, "--") && len(s) > 2 && s[2] >= 0x80, // a space in some character sets
		token.Kind == sqltext.Comment && !isPlainComment(token.Text):
		return 0
	case token.Kind == sqltext.Directive:
		inside, _, closed := strings.Cut(rest, "*/")
		if !closed || strings.ContainsAny(inside, "?#;\\") || !isPlainSQL(inside) {
			return 0
		}
		return n + len(inside) + len("*/")
	}
	return n
}

// isPlainComment reports whether the comment ends in the same place, and hides no
// placeholder, whether the server skips it or reads it as SQL or as hints.
func isPlainComment(comment string) bool {
	hints, isHints := strings.CutPrefix(comment, "/*+")
	return !strings.Contains(comment, "\x00") && (!isHints || isPlainSQL(hints))
}

// isPlainSQL reports whether text opens no comment, and closes all its quotes.
func isPlainSQL(text string) bool {
	if strings.Contains(text, "\x00") || strings.Contains(text, "/*") || strings.Contains(text, "--") {
		return false
	}
	syntax := sqltext.MySQL
	syntax.Backslashes = false
	for token, rest := syntax.Next(text); token.Kind != sqltext.End; token, rest = syntax.Next(rest) {
		if token.Kind == sqltext.Unclosed {
			return false
		}
	}
	return true
}

func (w *literalWriter) appendLiteral(dst []byte, value driver.Value) (_ []byte, ok bool) {
	if isNull(value) {
		return append(dst, "NULL"...), true
	}
	switch v := value.(type) {
	case bool:
		if v {
			return append(dst, '1'), true
		}
		return append(dst, '0'), true
	case int64:
		return strconv.AppendInt(dst, v, 10), true
	case uint64:
		return strconv.AppendUint(dst, v, 10), true
	case float64:
		return strconv.AppendFloat(dst, v, 'g', -1, 64), isFinite(v)
	case exactDecimal:
		return append(dst, v...), true
	case time.Time:
		dst, w.err = w.c.appendTime(append(dst, '\''), v)
		return append(dst, '\''), w.err == nil
	case string:
		if w.c.stringType(v, nil) == mysqlwire.ParamBlob {
			dst = append(dst, "_binary"...)
		}
		return appendQuoted(dst, v, w.syntax.Backslashes), true
	case json.RawMessage:
		return appendQuoted(dst, []byte(v), w.syntax.Backslashes), true
	case []byte:
		return appendQuoted(append(dst, "_binary"...), v, w.syntax.Backslashes), true
	}
	return nil, false
}

func appendQuoted[S string | []byte](dst []byte, text S, backslashes bool) []byte {
	dst = append(slices.Grow(dst, len(text)+2), '\'')
	copied := 0
	for i := range len(text) {
		if text[i] == '\'' || text[i] == '\\' && backslashes {
			dst, copied = append(dst, text[copied:i+1]...), i // so that it is copied twice
		}
	}
	return append(append(dst, text[copied:]...), '\'')
}
