package server

import (
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/sqltext"
)

// mysqlVersion is in the greeting. Clients choose their features by its number.
const mysqlVersion, mysqlVersionNumber = "8.0.40-millrace", 80040

// readMySQL looks for the statements that are about the connection and not the data.
// Any that it does not know to its last word is left for the handler.
func (st *statement) readMySQL(w words, verbatim bool) {
	w.enterVersionComment()
	switch {
	case w.take("kill"):
		queryOnly := !w.take("connection") && w.take("query")
		if id, err := strconv.ParseUint(w.next().Text, 10, 32); err == nil {
			st.answerWith(w, func(c *conn) error { return c.kill(uint32(id), queryOnly) })
		}
	case w.take("set"):
		st.settings = w.rest
	case verbatim:
	case w.take("select"):
		st.readSelect(w, mysqlFact)
	case w.take("call"):
		st.readCall(w)
	case w.take("use"):
		name := w.identifier()
		st.become(w, Use, name)
	case w.take("start transaction read only"):
		st.become(w, Begin, "BEGIN")
		st.readOnly = st.kind == Begin
	case w.take("start transaction read write", "start transaction", "begin work", "begin"):
		st.become(w, Begin, "BEGIN")
	case w.take("commit"):
		st.readEnding(w, commit)
	case w.take("rollback"):
		st.readEnding(w, rollback)
	}
}

// enterVersionComment unwraps a text such as /*!40101 SET NAMES utf8 */, if this version runs it.
func (w *words) enterVersionComment() {
	inside := *w
	if !inside.take("/*!") {
		return
	}
	version, err := strconv.Atoi(inside.next().Text)
	body, after, closed := strings.Cut(inside.rest, "*/")
	if inside.rest = after; err == nil && version <= mysqlVersionNumber && closed && inside.atEnd() {
		w.rest = body
	}
}

func (st *statement) readEnding(w words, ending *statement) {
	w.take("work")
	w.take("and no chain")
	w.take("no release")
	st.become(w, ending.kind, ending.text)
}

func (st *statement) readCall(w words) {
	name := w.name()
	if w.take("(?") {
		for w.take(",?") {
		}
		if !w.take(")") {
			return
		}
	} else {
		w.take("()")
	}
	st.become(w, Call, name)
}

func mysqlFact(w *words) fact {
	switch {
	case w.take("1"):
		return constant(int64(1))
	case w.take("database()", "schema()"):
		return currentDatabase
	case w.take("user()", "current_user()"):
		return currentUser
	case w.take("connection_id()"):
		return sessionID
	case w.take("version()"):
		return constant(mysqlVersion)
	case w.take("unix_timestamp("):
		if day := w.next(); day.Kind == sqltext.String && w.take(")") {
			return func(c *conn) any { return c.startOfDay(day.Unquoted()) }
		}
		return nil
	}
	name, global := w.variable()
	if _, known := mysqlVariables[name]; !known {
		return nil
	}
	return func(c *conn) any {
		value := c.variable(name, global)
		if n, err := strconv.ParseInt(value, 10, 64); err == nil {
			return n
		} else if n, err := strconv.ParseUint(value, 10, 64); err == nil {
			return n
		} else if value == null {
			return nil
		}
		return value
	}
}

// variable takes a name such as @@session.autocommit. It returns "" for anything else.
func (w *words) variable() (name string, global bool) {
	if global = w.take("@@global."); global || w.take("@@session.", "@@local.") {
		name = w.identifier()
	} else if token := w.next(); token.Kind == sqltext.Word && strings.HasPrefix(token.Text, "@@") {
		name = token.Text[len("@@"):]
	}
	return mysqlName(name), global
}
