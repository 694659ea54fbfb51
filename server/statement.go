package server

import (
	"database/sql"
	"errors"
	"hash/maphash"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/mssql/tsql"
	"github.com/millrace/millrace/internal/sqltext"
)

// A statement is what the server has made of a client's text. It never changes.
type statement struct {
	source    string
	kind      Kind
	text      string
	isolation sql.IsolationLevel
	readOnly  bool
	ifOpen    bool   // a Commit or a Rollback that is nothing outside a transaction
	guarded   bool   // likewise any statement of a pipeline
	settings  string // what follows a leading SET
	// SET FMTONLY ON or OFF stands at the start or the end of the text, around described.
	startsDescribing, endsDescribing bool
	described                        string
	probesTable                      bool     // SELECT TOP 0 * FROM a table
	names                            []string // if the text declares parameters
	// answer, if set, replies in place of the handler, unless it returns errForHandler.
	answer func(*conn) error
}

var errForHandler = errors.New("only the handler knows")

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
	if rest, ok := strings.CutPrefix(text, tsql.OnlyInTransaction); ok && c.session.Protocol != MySQL && !c.server.Verbatim {
		text, st.text, st.guarded = rest, rest, true
	}
	if w := c.words(text); c.session.Protocol == MySQL {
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

// A fact is something that clients ask about the server or their session: a string,
// an int64, a uint64 or nil, or unknown if only the handler can say.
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
			name = w.identifier()
		} else if w.syntax == &sqltext.MySQL {
			name = strings.TrimSpace(start[:len(start)-len(w.rest)])
		}
		names, facts = append(names, name), append(facts, f)
	}
	w.take("limit 1")
	st.answerWith(w, func(c *conn) error { return c.tell(names, facts) })
}

func (c *conn) tell(names []string, facts []fact) error {
	fields, values := make([]frame.Field, len(facts)), make([]any, len(facts))
	for i, fact := range facts {
		fields[i] = frame.Field{Name: names[i], Type: frame.Type{Kind: frame.String, Length: 1024}}
		switch values[i] = fact(c); v := values[i].(type) {
		case int64:
			fields[i].Type = frame.Type{Kind: frame.Int64}
		case uint64:
			fields[i].Type = frame.Type{Kind: frame.Uint64}
		case string:
			if v == unknown {
				return errForHandler
			}
		}
	}
	f := frame.New(fields...)
	for i, value := range values {
		if err := convert.AppendValue(f.Column(i), value, convert.Exact); err != nil {
			return err
		}
	}
	return c.reply.Frame(f)
}

func currentDatabase(c *conn) any {
	if c.session.Database == "" {
		return nil
	}
	return c.session.Database
}

func currentUser(c *conn) any { return c.session.User }
func sessionID(c *conn) any   { return int64(c.session.ID) }
