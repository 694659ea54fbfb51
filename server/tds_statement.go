package server

import (
	"cmp"
	"database/sql"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/mssql/tds"
)

// readTSQL looks for the statements that are about the connection and not the data.
// Any that it does not know to its last word is left for the handler.
func (st *statement) readTSQL(w words, verbatim bool) {
	switch {
	case strings.HasPrefix(strings.TrimSpace(w.rest), "@"):
		st.readDeclarations(w)
	case st.readDescribing(w):
	case w.take("insert bulk"):
		if table := w.name(); table != "" {
			st.kind, st.text = Load, table
		}
	case verbatim:
	case w.take("select top 0 * from"):
		st.readTableProbe(w)
	case w.take("select"):
		st.readSelect(w, tsqlFact)
	case w.take("set"):
		st.readTSQLSets(w)
	case w.take("use"):
		name := unquote(w.next())
		st.become(w, Use, name)
	case w.takeAny("begin transaction", "begin tran"):
		st.become(w, Begin, "BEGIN")
	case w.takeAny("commit transaction", "commit tran", "commit work", "commit"):
		st.become(w, Commit, commit.text)
	case w.takeAny("rollback transaction", "rollback tran", "rollback work", "rollback"):
		st.become(w, Rollback, rollback.text)
	}
}

// readDeclarations finds the names in a list such as "@id int, @price decimal(9,2) output".
func (st *statement) readDeclarations(w words) {
	for word := w.next(); word != "" && len(st.names) < tds.DefaultColumns; word = w.next() {
		if word[0] == '@' {
			st.names = append(st.names, word)
		}
	}
}

// readDescribing knows SET FMTONLY ON at the start of a batch, and OFF at its end.
func (st *statement) readDescribing(w words) bool {
	const off, blank = "set fmtonly off", " \t\r\n;"
	st.startsDescribing = w.take("set fmtonly on")
	body := strings.Trim(w.rest, blank)
	if at := len(body) - len(off); at >= 0 && strings.EqualFold(body[at:], off) {
		st.endsDescribing, body = true, strings.Trim(body[:at], blank)
	}
	if !st.startsDescribing && !st.endsDescribing {
		return false
	}
	if st.described = body; body == "" {
		st.answer = succeed
	} else if w = (words{body, TDS}); w.take("select * from") {
		st.readTableProbe(w)
	}
	return true
}

// readTableProbe gives one spelling to the ways in which clients ask for a table's columns.
func (st *statement) readTableProbe(w words) {
	if table := w.name(); table != "" && w.atEnd() {
		st.described, st.probesTable = "SELECT * FROM "+table, !st.startsDescribing && !st.endsDescribing
	}
}

// readTSQLSets knows a run of SET statements, the first word of which has been taken.
func (st *statement) readTSQLSets(w words) {
	var level sql.IsolationLevel
	for more := true; more; more = w.takeAny("; set", "set") {
		if asked, ok := w.isolationLevel(); ok {
			level = asked
		} else if !w.takeTSQLDefault() {
			return
		}
	}
	st.answerWith(w, func(c *conn) error {
		c.isolation = cmp.Or(level, c.isolation)
		return nil
	})
}

// takeTSQLDefault passes over a setting that asks for what every client has by default.
func (w *words) takeTSQLDefault() bool {
	switch {
	case w.takeAny("ansi_nulls", "ansi_null_dflt_on", "ansi_padding", "ansi_warnings", "arithabort", "concat_null_yields_null", "quoted_identifier"):
		return w.take("on")
	case w.takeAny("implicit_transactions", "numeric_roundabort", "xact_abort", "nocount"):
		return w.take("off")
	case w.take("cursor_close_on_commit"): // there are no cursors
		return w.takeAny("on", "off")
	case w.take("textsize"): // no value is ever cut
		w.take("-")
		_, err := strconv.Atoi(w.next())
		return err == nil
	}
	return w.takeAny("datefirst 7", "dateformat mdy", "language us_english", "lock_timeout - 1")
}

func tsqlFact(w *words) fact {
	switch {
	case w.take("1"):
		return constant(int64(1))
	case w.take("@@version"):
		return constant("millrace, speaking the protocol of SQL Server 16.0")
	case w.take("@@servername"):
		return constant("millrace")
	case w.take("@@spid"):
		return sessionID
	case w.take("@@max_precision"):
		return constant(int64(38))
	case w.take("@@trancount"):
		return func(c *conn) any { return int64(c.session.depth) }
	case w.take("db_name ( )"):
		return func(c *conn) any { return cmp.Or(c.session.Database, defaultDatabase) }
	case w.takeAny("suser_sname ( )", "suser_name ( )", "system_user"):
		return currentUser
	}
	return nil
}
