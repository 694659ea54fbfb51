package server

import (
	"cmp"
	"database/sql"
	"strconv"
	"strings"
)

// mysqlVersion is in the greeting. Clients choose their features by its number.
const mysqlVersion = "8.0.40-millrace"

// readMySQL looks for the statements that are about the connection and not the data.
// Any that it does not know to its last word is left for the handler.
func (st *statement) readMySQL(w words, verbatim bool) {
	switch {
	case w.take("kill"):
		queryOnly := !w.take("connection") && w.take("query")
		if id, err := strconv.ParseUint(w.next(), 10, 32); err == nil {
			st.answerWith(w, func(c *conn) error { return c.kill(uint32(id), queryOnly) })
		}
	case verbatim:
	case w.take("select"):
		st.readSelect(w, mysqlFact)
	case w.take("set"):
		st.readMySQLSet(w)
	case w.take("call"):
		st.readCall(w)
	case w.take("use"):
		name := unquote(w.next())
		st.become(w, Use, name)
	case w.take("start transaction read only"):
		st.become(w, Begin, "BEGIN")
		st.readOnly = st.kind == Begin
	case w.takeAny("start transaction read write", "start transaction", "begin work", "begin"):
		st.become(w, Begin, "BEGIN")
	case w.takeAny("commit work", "commit"):
		st.become(w, Commit, commit.text)
	case w.takeAny("rollback work", "rollback"):
		st.become(w, Rollback, rollback.text)
	}
}

func (st *statement) readCall(w words) {
	name := w.name()
	if w.take("( ?") {
		for w.take(", ?") {
		}
		if !w.take(")") {
			return
		}
	} else {
		w.take("( )")
	}
	st.become(w, Call, name)
}

func (st *statement) readMySQLSet(w words) {
	forSession := w.take("session")
	if level, ok := w.isolationLevel(); ok {
		st.answerWith(w, func(c *conn) error {
			switch {
			case forSession:
				c.isolation = level
			case c.session.InTransaction():
				return &Error{Number: 1568, SQLState: "25001", Message: "the isolation level cannot change inside a transaction"}
			default:
				c.nextIsolation = level
			}
			return nil
		})
		return
	}
	for w.takeMySQLDefault() {
		if !w.take(",") {
			st.answerWith(w, succeed)
			return
		}
	}
}

// takeMySQLDefault passes over a setting that asks for what the server does anyway.
func (w *words) takeMySQLDefault() bool {
	isUTF8 := func(word string) bool { return strings.HasPrefix(strings.ToLower(unquote(word)), "utf8") }
	switch {
	case w.take("names"):
		return isUTF8(w.next()) && (!w.take("collate") || isUTF8(w.next()))
	case w.takeAny("character set", "character_set_client =", "character_set_connection ="):
		return isUTF8(w.next())
	case w.take("character_set_results ="):
		return w.take("null") || isUTF8(w.next())
	case w.takeAny("net_write_timeout =", "net_read_timeout ="): // the server's own limits hold
		_, err := strconv.Atoi(w.next())
		return err == nil
	}
	return w.takeAny("autocommit = 1", "autocommit = on", "time_zone = '+00:00'", "time_zone = 'UTC'")
}

func mysqlFact(w *words) fact {
	switch {
	case w.take("1"):
		return constant(int64(1))
	case w.takeAny("database ( )", "schema ( )"):
		return currentDatabase
	case w.takeAny("user ( )", "current_user ( )"):
		return currentUser
	case w.take("connection_id ( )"):
		return sessionID
	case w.take("version ( )"):
		return constant(mysqlVersion)
	case w.takeAny("@@session .", "@@global ."):
		return mysqlVariable(w.next())
	}
	if name, ok := strings.CutPrefix(w.next(), "@@"); ok {
		return mysqlVariable(name)
	}
	return nil
}

func mysqlVariable(name string) fact {
	switch strings.ToLower(name) {
	case "version":
		return constant(mysqlVersion)
	case "version_comment":
		return constant("millrace")
	case "license":
		return constant("MIT")
	case "character_set_client", "character_set_connection", "character_set_results", "character_set_server", "character_set_database":
		return constant("utf8mb4")
	case "collation_connection", "collation_server", "collation_database":
		return constant("utf8mb4_general_ci")
	case "time_zone":
		return constant("+00:00")
	case "system_time_zone":
		return constant("UTC")
	case "sql_mode":
		return constant("STRICT_TRANS_TABLES")
	case "init_connect", "socket":
		return constant("")
	case "autocommit", "auto_increment_increment":
		return constant(int64(1))
	case "lower_case_table_names", "performance_schema", "query_cache_size", "transaction_read_only", "tx_read_only", "local_infile":
		return constant(int64(0))
	case "max_allowed_packet":
		return func(c *conn) any { return int64(c.server.limits.RequestSize) }
	case "wait_timeout", "interactive_timeout":
		return func(c *conn) any { return int64(c.server.limits.IdleTimeout.Seconds()) }
	case "net_write_timeout":
		return func(c *conn) any { return int64(c.server.limits.WriteTimeout.Seconds()) }
	case "transaction_isolation", "tx_isolation":
		return func(c *conn) any {
			return strings.ToUpper(strings.ReplaceAll(cmp.Or(c.isolation, sql.LevelRepeatableRead).String(), " ", "-"))
		}
	}
	return nil
}
