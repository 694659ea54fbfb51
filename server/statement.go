package server

import (
	"database/sql"
	"hash/maphash"
	"strings"

	"github.com/millrace/millrace/frame"
)

// A statement is what the server has made of a client's text. It never changes.
type statement struct {
	source    string
	kind      Kind
	text      string
	isolation sql.IsolationLevel
	readOnly  bool
	// SET FMTONLY ON or OFF stands at the start or the end of the text, around described.
	startsDescribing, endsDescribing bool
	described                        string
	probesTable                      bool     // SELECT TOP 0 * FROM a table
	names                            []string // if the text declares parameters
	// answer, if set, replies in place of the handler.
	answer func(*conn) error
}

var (
	commit   = &statement{kind: Commit, text: "COMMIT"}
	rollback = &statement{kind: Rollback, text: "ROLLBACK"}
)

// A statementCache saves a connection from copying and reading again the texts that it repeats.
type statementCache [64]*statement

var statementSeed = maphash.MakeSeed()

// statement returns the meaning of text: as SQL, or as a procedure's name if isName is set.
func (c *conn) statement(text []byte, isName bool) *statement {
	const longestCached = 4 << 10
	if len(text) > longestCached {
		return c.newStatement(string(text), isName)
	}
	// Names take the odd slots, so that none is taken for SQL of the same spelling.
	at := maphash.Bytes(statementSeed, text) % uint64(len(c.recent)) &^ 1
	if isName {
		at++
	}
	st := c.recent[at]
	if st == nil || isName && st.text != string(text) || !isName && st.source != string(text) {
		st = c.newStatement(string(text), isName)
		c.recent[at] = st
	}
	return st
}

func (c *conn) newStatement(text string, isName bool) *statement {
	if isName {
		return &statement{kind: Call, text: text}
	}
	st := &statement{source: text, text: text}
	w := words{text, c.session.Protocol}
	if w.protocol == MySQL {
		st.readMySQL(w, c.server.Verbatim)
	} else {
		st.readTSQL(w, c.server.Verbatim)
	}
	return st
}

// become makes st another kind of request, if w has reached the end of its text.
func (st *statement) become(w words, kind Kind, text string) {
	if text != "" && w.atEnd() {
		st.kind, st.text = kind, text
	}
}

// answerWith makes the server answer st, if w has reached the end of its text.
func (st *statement) answerWith(w words, answer func(*conn) error) {
	if w.atEnd() {
		st.answer = answer
	}
}

func succeed(*conn) error { return nil }

func (w *words) isolationLevel() (sql.IsolationLevel, bool) {
	if !w.take("transaction isolation level") {
		return 0, false
	}
	for _, level := range [...]sql.IsolationLevel{
		sql.LevelReadUncommitted, sql.LevelReadCommitted, sql.LevelRepeatableRead, sql.LevelSerializable, sql.LevelSnapshot,
	} {
		if w.take(level.String()) {
			return level, true
		}
	}
	w.rest = "?" // nothing that follows can make this a known statement
	return 0, false
}

// A fact is something that clients ask about the server or their session: a string or an int64.
type fact func(*conn) any

func constant(value any) fact { return func(*conn) any { return value } }

// readSelect knows a SELECT of nothing but facts, as found by lookUp.
func (st *statement) readSelect(w words, lookUp func(*words) fact) {
	const mostFacts = 64
	var names []string
	var facts []fact
	for more := true; more; more = w.take(",") {
		start := w.rest
		f := lookUp(&w)
		if f == nil || len(facts) == mostFacts {
			return
		}
		name := ""
		if w.take("as") {
			name = unquote(w.next())
		} else if w.protocol == MySQL {
			name = strings.TrimSpace(start[:len(start)-len(w.rest)])
		}
		names, facts = append(names, name), append(facts, f)
	}
	w.take("limit 1")
	st.answerWith(w, func(c *conn) error { return c.reply.Frame(c.factFrame(names, facts)) })
}

func (c *conn) factFrame(names []string, facts []fact) *frame.Frame {
	f := new(frame.Frame)
	fields := make([]frame.Field, len(facts))
	for i, fact := range facts {
		fields[i] = frame.Field{Name: names[i], Type: frame.Type{Kind: frame.String, Length: 1024}}
		if _, isNumber := fact(c).(int64); isNumber {
			fields[i].Type = frame.Type{Kind: frame.Int64}
		}
	}
	f.SetFields(fields)
	for i, fact := range facts {
		switch v := fact(c).(type) {
		case int64:
			frame.Append(f.Column(i), v)
		case string:
			f.Column(i).AppendString(v)
		default:
			f.Column(i).AppendNull()
		}
	}
	return f
}

func currentDatabase(c *conn) any {
	if c.session.Database == "" {
		return nil
	}
	return c.session.Database
}

func currentUser(c *conn) any { return c.session.User }
func sessionID(c *conn) any   { return int64(c.session.ID) }
