package server_test

import (
	"context"
	"errors"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/servertest"
	"github.com/millrace/millrace/server"
)

// do runs a statement that has no rows, and returns the status of its reply.
func (m *rawMySQL) do(statement string) mysqlwire.Status {
	m.t.Helper()
	m.command("\x03" + statement)
	got := m.next()
	ok, err := mysqlwire.ParseOK(got, rawCaps)
	if got[0] != mysqlwire.MarkOK || err != nil {
		m.t.Fatalf("%.200s: got %q, want OK", statement, got)
	}
	return ok.Status & (mysqlwire.StatusAutocommit | mysqlwire.StatusInTransaction)
}

func (m *rawMySQL) wantStatus(statement string, want mysqlwire.Status) {
	m.t.Helper()
	if got := m.do(statement); got != want {
		m.t.Errorf("after %s the status is %d, want %d", statement, got, want)
	}
}

// wantRow compares the first row of a query, its values joined by spaces.
func (m *rawMySQL) wantRow(query, want string) {
	m.t.Helper()
	m.command("\x03" + query)
	m.untilEOF()
	rows, _ := m.untilEOF()
	var values []string
	for c := (mysqlwire.Cursor{Rest: rows[0]}); len(c.Rest) > 0 && !c.Bad; {
		values = append(values, string(c.Counted()))
	}
	if got := strings.Join(values, " "); got != want {
		m.t.Errorf("%s:\ngot  %s\nwant %s", query, got, want)
	}
}

func (m *rawMySQL) wantRefusal(statement string, number uint16) {
	m.t.Helper()
	m.command("\x03" + statement)
	m.wantError(number)
}

func TestTheQuestionsOfOurDriverAreAnswered(t *testing.T) {
	e := servertest.Start(t)
	m := loginMySQL(t, dial(t, e.MySQLAddr))
	_, port, _ := net.SplitHostPort(e.MySQLAddr)
	const days = "UNIX_TIMESTAMP('2026-01-15'), UNIX_TIMESTAMP('2026-07-15')"
	m.wantRow("SELECT @@character_set_client, @@collation_connection, @@character_set_results, @@autocommit, @@completion_type, @@sql_select_limit, "+
		"@@max_allowed_packet, CONNECTION_ID(), @@hostname, @@port, @@time_zone, @@system_time_zone, "+days+" LIMIT 1",
		"utf8mb4 utf8mb4_general_ci utf8mb4 1 NO_CHAIN 18446744073709551615 67108864 1 millrace "+port+" +00:00 UTC 1768435200 1784073600")
	m.do("SET session_track_system_variables = CONCAT_WS(',', NULLIF(@@session_track_system_variables, ''), 'time_zone')")
	e.Expect(t)

	m.do("SET time_zone = '+09:00'")
	m.wantRow("SELECT @@time_zone, @@global.time_zone, "+days, "+09:00 +00:00 1768402800 1784041200")
	m.wantRefusal("SAMPLE timestamp", 1105)
	m.do("SET time_zone = 'Asia/Tokyo'")
	m.do("SELECT " + days)
	e.Expect(t, "statement SET time_zone = '+09:00'", "statement SET time_zone = 'Asia/Tokyo'", "statement SELECT "+days)
}

func TestInstantsOnOtherClocksThanTheSessionsAreRefused(t *testing.T) {
	m := loginMySQL(t, dial(t, servertest.Start(t, handling(func(_ context.Context, req *server.Request, w *server.Reply) error {
		offset, err := strconv.Atoi(req.Text)
		if err != nil {
			return nil
		}
		f := frame.New(frame.Field{Type: frame.Type{Kind: frame.DateTime, Instant: true, Location: time.FixedZone("", offset)}})
		frame.Append[int64](f.Column(0), 86400_000_000)
		return w.Frame(f)
	})).MySQLAddr))
	m.wantRow("0", "1970-01-02 00:00:00")
	m.wantRefusal("3600", 1105)
	m.do("SET time_zone = '+01:00'")
	m.wantRow("3600", "1970-01-02 00:00:00")
}

func TestHarmlessMySQLSettingsAreAnsweredAndKept(t *testing.T) {
	e := servertest.Start(t)
	for _, c := range [][3]string{
		{"SET NAMES 'utf8mb4' COLLATE utf8mb4_bin", "@@collation_connection", "utf8mb4_bin"},
		{"SET AUTOCOMMIT = 0", "@@autocommit, @@global.autocommit", "0 1"},
		{"SET @@session.autocommit = OFF;", "@@SESSION.autocommit", "0"},
		{"/* app */ set local `autocommit` := false, character_set_results = NULL", "@@autocommit", "0"},
		{"/*!40101 SET autocommit='off' */;", "@@autocommit", "0"},
		{"set sql_mode=CONCAT(@@sql_mode,',STRICT_TRANS_TABLES'),session_track_system_variables = " +
			"CONCAT(@@global.session_track_system_variables,',tx_isolation'),NAMES utf8", "@@sql_mode, @@character_set_client", "STRICT_TRANS_TABLES utf8"},
		{"SET NAMES utf8mb4, @@SESSION.sql_mode = CONCAT(CONCAT(@@sql_mode, ',STRICT_ALL_TABLES'), ',NO_AUTO_VALUE_ON_ZERO'), " +
			"@@SESSION.sql_auto_is_null = 0, @@SESSION.wait_timeout = 2147483", "@@sql_mode, @@wait_timeout", "NO_AUTO_VALUE_ON_ZERO,STRICT_ALL_TABLES,STRICT_TRANS_TABLES 28800"},
		{"SET SESSION sql_mode = REPLACE(@@sql_mode, 'TRANS', 'ALL'), time_zone = 'UTC'", "@@sql_mode, @@time_zone", "STRICT_ALL_TABLES UTC"},
		{"SET sql_mode = (SELECT REPLACE(@@sql_mode, 'ONLY_FULL_GROUP_BY', ''))", "@@sql_mode", "STRICT_TRANS_TABLES"},
		{"SET sql_select_limit = DEFAULT, completion_type = 0, tx_isolation = 'read-committed'", "@@transaction_isolation", "READ-COMMITTED"},
		{"SET SESSION TRANSACTION READ WRITE, ISOLATION LEVEL SERIALIZABLE", "@@tx_isolation, @@tx_read_only", "SERIALIZABLE 0"},
	} {
		m := loginMySQL(t, dial(t, e.MySQLAddr))
		m.do(c[0])
		m.wantRow("SELECT "+c[1], c[2])
		m.command("\x1f")
		m.wantOK()
		m.wantRow("SELECT @@autocommit, @@sql_mode, @@tx_isolation", "1 STRICT_TRANS_TABLES REPEATABLE-READ")
		e.Expect(t)
	}
}

func TestWhatTheServerCannotHonourIsTheHandlers(t *testing.T) {
	e := servertest.Start(t)
	for _, statement := range []string{
		"SET autocommit=1, x=2", "SET sql_select_limit=10", "SET sql_mode=CONCAT(@@sql_mode, ',ANSI_QUOTES')", "SET sql_mode=@old", "SET @autocommit=0",
		"SET @`a`=1", "SET GLOBAL sql_notes=1, autocommit=0", "SET @@global.autocommit=0", "SET completion_type=1", "SET sql_select_limit=18446744073709551615-1",
		"SET NAMES utf8; DELETE FROM t", "SET STATEMENT autocommit=0 FOR DELETE FROM t", "SET PASSWORD='x'", "SET TRANSACTION READ ONLY", "SET", "SET ,",
		"SET wait_timeout=(SELECT f())", "/*!90000 SET autocommit=0 */", "SET sql_mode=" + strings.Repeat("(", 1<<20),
		"SET sql_mode=" + strings.Repeat("REPLACE(", 7) + "'a'" + strings.Repeat(",'a','"+strings.Repeat("a", 1000)+"')", 7),
		"SELECT 1 FROM t", "SELECT 10", "SELECT @@nothing", "SELECT 1 /*!50000 +1 */", "BEGIN NOT ATOMIC", "CALL p(1)", "COMMIT AND CHAIN", "USE a b", "USE `a",
	} {
		loginMySQL(t, dial(t, e.MySQLAddr)).wantStatus(statement, mysqlwire.StatusAutocommit)
		e.Expect(t, "statement "+statement)
	}
	for _, statement := range []string{
		"set ansi_nulls off", "set ansi_nulls, xact_abort on", "set rowcount 5", "set nocount off delete from t", "set @a = 1", "set language",
		"select 1; drop table t", "begin tran insert t values (1)", "set transaction isolation level chaos", "if @@trancount > 0 commit drop table t",
	} {
		run(t, connect(t, tdsClient, e), statement)
		e.Expect(t, "statement "+statement)
	}
}

func TestAHandlerThatHearsOfASettingHearsOfItsUndoing(t *testing.T) {
	e := servertest.Start(t)
	m, c := loginMySQL(t, dial(t, e.MySQLAddr)), connect(t, tdsClient, e)
	check := func(do func(string), set, undo string) {
		for _, statement := range []string{set, undo, undo} {
			do(statement)
		}
		e.Expect(t, "statement "+set, "statement "+undo)
	}
	for set, undo := range map[string]string{
		"SET time_zone='+02:00'": "SET time_zone='+00:00'", "SET sql_select_limit=1": "SET sql_select_limit=DEFAULT",
		"SET x=(1,2), autocommit=0": "SET autocommit=1", "SET SESSION TRANSACTION READ ONLY": "SET SESSION TRANSACTION READ WRITE",
		"SET sql_mode=@a": "SET sql_mode=DEFAULT",
	} {
		check(func(s string) { m.do(s) }, set, undo)
	}
	for set, undo := range map[string]string{
		"SET NOCOUNT ON": "SET NOCOUNT OFF", "SET DATEFORMAT dmy; SELECT x": "SET DATEFORMAT 'mdy'", "SET LOCK_TIMEOUT 5": "SET LOCK_TIMEOUT -1",
		"SET IMPLICIT_TRANSACTIONS, NOEXEC ON": "SET IMPLICIT_TRANSACTIONS OFF",
	} {
		check(func(s string) { run(t, c, s) }, set, undo)
	}
}

func TestHarmlessTSQLSettingsAreAnswered(t *testing.T) {
	e := servertest.Start(t)
	run(t, connect(t, tdsClient, e), "set ansi_nulls on\nset textsize 2147483647; SET LANGUAGE us_english", "select db_name(), @@spid, schema_name()",
		"SET ANSI_PADDING, ANSI_WARNINGS ON; SET ROWCOUNT 0; SET TEXTSIZE -1;", "SET ANSI_DEFAULTS ON SET IMPLICIT_TRANSACTIONS OFF",
		"IF @@TRANCOUNT > 0 ROLLBACK", "more work")
	e.Expect(t, "statement more work")
}

func TestASettingThatWouldChangeValuesIsRefusedWhole(t *testing.T) {
	e := servertest.Start(t)
	m := loginMySQL(t, dial(t, e.MySQLAddr))
	for setting, number := range map[string]uint16{
		"NAMES latin1": 1115, "NAMES utf8x": 1115, "CHARACTER SET gbk": 1115, "character_set_results = 'utf16'": 1115, "@@character_set_client = cp1251": 1115,
		"sql_mode = CONCAT(@@sql_mode, ',no_backslash_escapes')": 1231, "autocommit = 2": 1231, "autocommit = @old": 1231,
	} {
		m.wantRefusal("SET autocommit = 0, "+setting, number)
		m.wantRow("SELECT @@autocommit, @@character_set_results", "1 utf8mb4")
	}
	e.Expect(t)
}

func TestAClientWithAnotherCharacterSetIsKeptToASCII(t *testing.T) {
	e := servertest.Start(t)
	m := greetMySQL(t, dial(t, e.MySQLAddr))
	const latin1 = 8
	m.send(mysqlwire.Login{Capabilities: rawCaps, Collation: latin1, User: servertest.User, Plugin: mysqlwire.PluginNative,
		AuthData: mysqlwire.NativeProof(servertest.Password, m.greeting.Nonce)}.Append(nil))
	m.wantOK()
	for range 2 {
		m.wantRow("SELECT @@character_set_results", "ascii")
		m.wantRefusal("INSERT 'Ã©'", 1300)
		m.command("\x17" + m.prepare("INSERT ?") + once + "\x00\x01\xfe\x00\x02é")
		m.wantError(1300)
		m.command("\x03SAMPLE text")
		m.untilEOF()
		m.wantError(1300)
		m.do("SET NAMES utf8mb4")
		m.do("INSERT 'é'")
		e.Expect(t, "statement INSERT 'é'")
		m.command("\x1f")
		m.wantOK()
	}
}

const begun = "begin Default, read only false"

func TestWithAutocommitOffMySQLStatementsRunInTransactions(t *testing.T) {
	const auto, open = mysqlwire.StatusAutocommit, mysqlwire.StatusInTransaction
	e := servertest.Start(t)
	m, other := loginMySQL(t, dial(t, e.MySQLAddr)), loginMySQL(t, dial(t, e.MySQLAddr))
	for _, step := range []struct {
		statement string
		status    mysqlwire.Status
		heard     []string
	}{
		{"SET autocommit=0", 0, nil},
		{"ROLLBACK", 0, nil},
		{"SET TRANSACTION ISOLATION LEVEL SERIALIZABLE", 0, nil},
		{"a", open, []string{"begin Serializable, read only false", "statement a"}},
		{"b", open, []string{"statement b"}},
		{"ROLLBACK AND NO CHAIN NO RELEASE", 0, []string{"rollback ROLLBACK"}},
		{"SET @a=1; c", open, []string{begun, "statement SET @a=1; c"}},
		{"COMMIT", 0, []string{"commit COMMIT"}},
		{"CALL /* d */ d.`e`()", open, []string{begun, "call d.`e`"}},
		{"SET autocommit=1", auto, []string{"commit COMMIT"}},
		{"BEGIN", auto | open, []string{begun}},
		{"SET autocommit=1", auto | open, nil},
		{"SET autocommit=0", open, nil},
	} {
		m.wantStatus(step.statement, step.status)
		e.Expect(t, step.heard...)
		other.wantStatus("SET NAMES utf8", auto)
	}
	testkit.Check(t, m.conn.Close())
	e.Expect(t, "rollback ROLLBACK")
}

func TestImplicitTransactionsInTDS(t *testing.T) {
	e := servertest.Start(t)
	c := loginTDS(t, dial(t, e.TDSAddr))
	for _, step := range [][2]string{
		{"set implicit_transactions on", "done 0"}, {"a", "env 8, done 0"}, {"IF @@TRANCOUNT > 0 COMMIT TRAN", "env 9, done 0"},
		{"b", "env 8, done 0"}, {"set textsize 1 IF @@TRANCOUNT > 0 ROLLBACK TRAN", "env 10, done 0"},
		{"c", "env 8, done 0"}, {"set implicit_transactions off IF @@TRANCOUNT > 0 COMMIT TRAN", "env 9, done 0"}, {"d", "done 0"},
	} {
		c.send(tds.PacketBatch, 0, batch(step[0]))
		c.want(step[1])
	}
	e.Expect(t, begun, "statement a", "commit COMMIT", begun, "statement b", "rollback ROLLBACK", begun, "statement c", "commit COMMIT", "statement d")
}

func TestWithAutocommitOffAHandlerWithoutTransactionsIsOnlyRead(t *testing.T) {
	var e *servertest.Engine
	e = servertest.Start(t, handling(func(_ context.Context, req *server.Request, w *server.Reply) error {
		if req.Kind != server.Statement {
			return errors.New("not served")
		}
		e.Note("%s", req.Text)
		return nil
	}))
	m := loginMySQL(t, dial(t, e.MySQLAddr))
	for _, statement := range []string{"SET autocommit=0", "SELECT * FROM t", "COMMIT", "ROLLBACK"} {
		m.wantStatus(statement, 0)
	}
	for _, statement := range []string{"DELETE FROM t", "SELECT * FROM t FOR UPDATE", "SELECT 2; DELETE FROM t", "SET @a=1; DELETE FROM t"} {
		m.wantRefusal(statement, 1105)
	}
	e.Expect(t, "SELECT * FROM t")
}

func TestAFailedCommitLeavesAutocommitOff(t *testing.T) {
	m := loginMySQL(t, dial(t, servertest.Start(t, handling(func(_ context.Context, req *server.Request, _ *server.Reply) error {
		if req.Kind == server.Commit {
			return &server.Error{Number: 1213}
		}
		return nil
	})).MySQLAddr))
	m.do("SET autocommit=0")
	m.do("work")
	m.wantRefusal("SET autocommit=1", 1213)
	m.wantRow("SELECT @@autocommit", "0")
}

func TestAVerbatimEngineKeepsAutocommitItself(t *testing.T) {
	var e *servertest.Engine
	e = servertest.Start(t, func(s *server.Server) { s.Verbatim = true }, handling(func(_ context.Context, req *server.Request, w *server.Reply) error {
		if e.Note("%s", req.Text); strings.HasSuffix(req.Text, "no") {
			return errors.New("refused")
		} else if req.Text == "CALL manual()" {
			w.SetAutocommit(false)
		}
		return nil
	}))
	m := loginMySQL(t, dial(t, e.MySQLAddr))
	m.wantStatus("SET autocommit=0", 0)
	m.wantRefusal("SET autocommit=1, a=no", 1105)
	m.wantStatus("work", 0)
	m.wantStatus("SET autocommit=1", mysqlwire.StatusAutocommit)
	m.wantStatus("CALL manual()", 0)
	e.Expect(t, "SET autocommit=0", "SET autocommit=1, a=no", "work", "SET autocommit=1", "CALL manual()")
}

func TestMySQLSetOption(t *testing.T) {
	m := loginMySQL(t, dial(t, servertest.Start(t).MySQLAddr))
	for _, option := range []string{"\x00\x00", "\x01\x00"} {
		m.command("\x1b" + option)
		if before, status := m.untilEOF(); len(before) > 0 || status != mysqlwire.StatusAutocommit {
			t.Errorf("got %q and the status %d", before, status)
		}
	}
	m.command("\x1b\x02\x00")
	m.wantError(1047)
}
