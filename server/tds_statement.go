package server

import (
	"cmp"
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
	case w.take("set"):
		st.settings = w.rest
	case w.take("select top 0 * from"):
		st.readTableProbe(w)
	case w.take("select"):
		st.readSelect(w, tsqlFact)
	case w.take(ifOpen + "commit"):
		st.readEndingIfOpen(w, commit)
	case w.take(ifOpen + "rollback"):
		st.readEndingIfOpen(w, rollback)
	case w.take("use"):
		name := w.identifier()
		st.become(w, Use, name)
	case w.take("begin transaction", "begin tran"):
		st.become(w, Begin, "BEGIN")
	case w.take("commit transaction", "commit tran", "commit work", "commit"):
		st.become(w, Commit, commit.text)
	case w.take("rollback transaction", "rollback tran", "rollback work", "rollback"):
		st.become(w, Rollback, rollback.text)
	}
}

// readDeclarations finds the names in a list such as "@id int, @price decimal(9,2) output".
func (st *statement) readDeclarations(w words) {
	for word := w.next().Text; word != "" && len(st.names) < tds.DefaultColumns; word = w.next().Text {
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
	} else if w.rest = body; w.take("select * from") {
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

// ifOpen is how JDBC and ODBC drivers start the text that ends a transaction.
const ifOpen = "if @@trancount > 0 "

func (st *statement) readEndingIfOpen(w words, ending *statement) {
	w.take("transaction", "tran")
	st.become(w, ending.kind, ending.text)
	st.ifOpen = true
}

// tsqlOptions are the options that clients set on connecting, at their defaults.
var tsqlOptions = map[string]string{
	"ansi_nulls": "on", "ansi_null_dflt_on": "on", "ansi_padding": "on", "ansi_warnings": "on", "arithabort": "on",
	"concat_null_yields_null": "on", "quoted_identifier": "on", "numeric_roundabort": "off", "xact_abort": "off", "nocount": "off",
	"datefirst": "7", "dateformat": "mdy", "language": "us_english", "lock_timeout": "-1", "rowcount": "0", "deadlock_priority": "normal",
}

// readTSQL reads a run of SET statements, the first word of which has been taken.
func (a *assignments) readTSQL() {
	for more := true; more; more = a.take("; set", "set") {
		if start := a.words; !a.readOption() {
			a.words, a.forHandler = start, true
			return
		}
	}
	a.take(";")
	if a.take(ifOpen + "commit") {
		a.ending = commit
	} else if a.take(ifOpen + "rollback") {
		a.ending = rollback
	}
	if a.ending != nil {
		a.take("transaction", "tran")
		a.forHandler = a.forHandler || a.session.depth > 1
	}
}

func (a *assignments) readOption() (ok bool) {
	if a.take("transaction") {
		a.level, ok = a.takeIsolationLevel()
		return ok
	}
	const mostNames = 32
	var names []string
	for more := true; more && len(names) < mostNames; more = a.take(",") {
		names = append(names, strings.ToLower(a.identifier()))
	}
	value := ""
	if a.take("-") {
		value = "-"
	}
	word := a.identifier()
	value += strings.ToLower(word)
	for _, name := range names {
		a.assignTSQL(name, value)
	}
	return word != ""
}

func (a *assignments) assignTSQL(name, value string) {
	_, notNumber := strconv.Atoi(value)
	switch initial, known := tsqlOptions[name]; {
	case name == "ansi_defaults":
		a.assign(name, value, "on", false)
		a.assignTSQL("implicit_transactions", value)
	case known:
		a.assign(name, value, initial, false)
	case name == "implicit_transactions" && value == "on":
		a.assign(autocommit, "0", "1", true)
	case name == "implicit_transactions" && value == "off":
		a.assign(autocommit, "1", "1", true)
	case name == "cursor_close_on_commit" && (value == "on" || value == "off"): // there are no cursors
	case name == "textsize" && notNumber == nil: // no value is ever cut
	default:
		a.forHandler = true
	}
}

func tsqlFact(w *words) fact {
	switch {
	case w.take("1"):
		return constant(int64(1))
	case w.take("@@version"):
		return constant("Microsoft SQL Server's protocol, served by millrace - 16.0.1000.0") // clients look for the number so
	case w.take("@@servername"):
		return constant("millrace")
	case w.take("@@spid"):
		return sessionID
	case w.take("@@max_precision"):
		return constant(int64(38))
	case w.take("@@trancount"):
		return func(c *conn) any { return int64(c.session.depth) }
	case w.take("db_name()"):
		return func(c *conn) any { return cmp.Or(c.session.Database, defaultDatabase) }
	case w.take("schema_name()"):
		return constant("dbo")
	case w.take("suser_sname()", "suser_name()", "system_user"):
		return currentUser
	}
	return nil
}
