package mssql_test

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/logintest"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/internal/testkit/testcert"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/mssql"
)

func TestReuseResetsTheSession(t *testing.T) {
	db := replying(t, done)
	db.connector.SessionInitSQL = "SET XACT_ABORT ON"
	for range 2 {
		_, err := db.Exec("a b")
		testkit.Check(t, err)
	}
	testkit.Equal(t, db.history(), "SET XACT_ABORT ON / a b / reset+SET XACT_ABORT ON / a b")
}

func TestIsolationLevelDoesNotOutliveItsBorrower(t *testing.T) {
	const restore = "reset+SET TRANSACTION ISOLATION LEVEL READ COMMITTED / select 1; / reset+select 1;"
	db := replying(t, done)
	testkit.Check(t, begin(t, db.DB, &sql.TxOptions{Isolation: sql.LevelSerializable}).Commit())
	testkit.Equal(t, db.messages()[0].Payload[24], byte(tds.LevelSerializable))
	testkit.Check(t, errors.Join(db.Ping(), db.Ping()))
	testkit.Equal(t, db.history(), "begin / commit / "+restore)

	db = replying(t, done)
	_, err := db.Exec("set tran isolation level snapshot")
	testkit.Check(t, errors.Join(err, db.Ping(), db.Ping()))
	testkit.Equal(t, db.history(), "set tran isolation level snapshot / "+restore)
}

func TestTransactionLeftOpenDoesNotWaitInThePool(t *testing.T) {
	db := replying(t, tdsmock.Env(tds.EnvChange{Type: tds.EnvBegin, Transaction: 1}), done)
	_, err := db.Exec("BEGIN TRAN")
	testkit.Check(t, err)
	testkit.Equal(t, db.Stats().OpenConnections, 0)
	db.wantConnections(t, 2)

	conn, err := db.Conn(t.Context())
	testkit.Check(t, err)
	defer conn.Close()
	_, err = conn.ExecContext(t.Context(), "BEGIN TRAN")
	testkit.Check(t, errors.Join(err, conn.PingContext(t.Context())))
	testkit.Equal(t, db.dials.Load(), 2)
}

func TestAnotherTransactionDoesNotHideARollback(t *testing.T) {
	db := replying(t, tdsmock.Env(tds.EnvChange{Type: tds.EnvRollback, Transaction: 0xABCD}),
		tdsmock.Env(tds.EnvChange{Type: tds.EnvBegin, Transaction: 2}), done)
	tx := begin(t, db.DB, nil)
	_, err := tx.Exec("ROLLBACK; BEGIN TRAN")
	testkit.Check(t, err)
	testkit.WantText(t, tx.Commit(), "does not have an active transaction")
	testkit.Equal(t, db.history(), "begin / ROLLBACK; BEGIN TRAN / rollback")
	testkit.Check(t, begin(t, db.DB, nil).Commit())
}

func TestUnknownNullabilityIsNotReportedAsKnown(t *testing.T) {
	table := tdsmock.Columns("a int", "b int", "c int")
	table[0].Flags, table[1].Flags, table[2].Flags = 0, tds.FlagNullable, tds.FlagNullableUnknown
	rows, err := replying(t, table.Metadata(), done).Query("a b")
	testkit.Check(t, err)
	defer rows.Close()
	types, err := rows.ColumnTypes()
	testkit.Check(t, errors.Join(err, rows.Err()))
	for i, want := range []string{"false true", "true true", "true false"} {
		testkit.Equal(t, fmt.Sprint(types[i].Nullable()), want)
	}
}

func TestRequestsCarryTheTransaction(t *testing.T) {
	db := replying(t, done)
	tx := begin(t, db.DB, nil)
	_, err := tx.Exec("p")
	testkit.Check(t, errors.Join(err, tx.Rollback(), db.Ping()))
	for i, want := range []uint64{0, 0xABCD, 0xABCD, 0} {
		descriptor, err := readerOf(db.messages()[i]).ReadHeaders()
		testkit.Check(t, err)
		testkit.Equal(t, descriptor, want)
	}
}

func TestServerSideRollbackStopsLaterStatements(t *testing.T) {
	db := replying(t, tdsmock.Error(8134, "Divide by zero"), tdsmock.Env(tds.EnvChange{Type: tds.EnvRollback, Transaction: 0xABCD}), failed)
	tx := begin(t, db.DB, nil)
	_, err := tx.Exec("SELECT 1/0")
	wantNumber(t, err, 8134)
	_, err = tx.Exec("INSERT t VALUES (1)")
	testkit.WantText(t, err, "does not have an active transaction")
	testkit.WantText(t, tx.Commit(), "does not have an active transaction")

	tx = begin(t, db.DB, nil)
	_, _ = tx.Exec("SELECT 1/0")
	testkit.Check(t, tx.Rollback())
	testkit.Equal(t, db.history(), "begin / SELECT 1/0 / reset+begin / SELECT 1/0")
}

func TestCommitThatEndsNothingIsAnError(t *testing.T) {
	db, err := sql.Open("millrace-mssql", tdsmock.Start(t, func(s *session, m message) {
		change := map[string]tds.EnvType{"begin": tds.EnvBegin, "commit": tds.EnvDatabase, "rollback": tds.EnvRollback}[textOf(m)]
		s.Reply(tdsmock.Env(tds.EnvChange{Type: change, Transaction: 1}), done)
	}))
	testkit.Check(t, err)
	defer db.Close()
	testkit.WantText(t, begin(t, db, nil).Commit(), "nothing was committed")
}

func TestUnsupportedTransactionOptions(t *testing.T) {
	db := replying(t, done)
	for _, options := range []sql.TxOptions{{ReadOnly: true}, {Isolation: sql.LevelLinearizable}} {
		_, err := db.BeginTx(t.Context(), &options)
		testkit.WantText(t, err, "not supported")
	}
}

// failingWrites fails the next write once it is armed.
type failingWrites struct {
	net.Conn
	armed *atomic.Bool
}

func (c failingWrites) Write(p []byte) (int, error) {
	if c.armed.Swap(false) {
		return 0, io.ErrClosedPipe
	}
	return c.Conn.Write(p)
}

func TestOnlyAStatementThatWasNotSentIsRetried(t *testing.T) {
	for options, retried := range map[string]bool{"": true, "&disableretry=true": false} {
		var armed atomic.Bool
		db := openMock(t, options, func(s *session, _ message) { s.Reply(done) })
		db.wrap = func(c net.Conn) net.Conn { return failingWrites{c, &armed} }
		db.wantConnections(t, 1)
		armed.Store(true)
		_, err := db.Exec("a b")
		testkit.Equal(t, err == nil, retried)
		testkit.Equal(t, strings.Contains(db.history(), "a b"), retried)
	}

	db := openMock(t, "", func(s *session, _ message) { s.Close() })
	if _, err := db.Exec("a b"); !errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, driver.ErrBadConn) {
		t.Errorf("got %v", err)
	}
	testkit.Equal(t, db.history(), "a b")
}

func TestPoolDropsAConnectionThatTheServerClosed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an idle connection cannot be checked here")
	}
	closed := make(chan struct{}, 2)
	db := openMock(t, "", func(s *session, _ message) {
		s.Reply(done)
		s.Close()
		closed <- struct{}{}
	})
	for range 2 {
		_, err := db.Exec("a b")
		testkit.Check(t, err)
		<-closed
		time.Sleep(10 * time.Millisecond) // past the time for which a connection is trusted
	}
}

func TestRefusedLoginIsAnError(t *testing.T) {
	server := logintest.Serve(t, tdslogin.Policy{}, logintest.Refuse)
	db, err := sql.Open("millrace-mssql", "sqlserver://u:secret@"+server.Addr+"?encrypt=disable")
	testkit.Check(t, err)
	defer db.Close()
	err = db.Ping()
	wantNumber(t, err, 18456)
	if e, _ := errors.AsType[mssql.Error](err); !strings.HasPrefix(e.Message, "login error: ") || strings.Contains(e.Error(), "secret") {
		t.Errorf("got %#v", err)
	}
}

func TestAccessTokenConnectorAsksForEachConnection(t *testing.T) {
	policy := tdslogin.Policy{TLS: testcert.New(t, "server", "127.0.0.1").Server, FedAuth: true}
	server := logintest.Serve(t, policy, logintest.Welcome)
	asked := 0
	connector, err := mssql.NewAccessTokenConnector("sqlserver://"+server.Addr+"?encrypt=true&trustservercertificate=true",
		func() (string, error) {
			asked++
			return "token", nil
		})
	testkit.Check(t, err)
	for range 2 {
		conn, err := connector.Connect(t.Context())
		testkit.Check(t, err)
		conn.Close()
	}
	testkit.Equal(t, asked, 2)
	_, err = mssql.NewAccessTokenConnector("", nil)
	testkit.WantText(t, err, "nil")
}

func TestLogging(t *testing.T) {
	var lines bytes.Buffer
	mssql.SetLogger(log.New(&lines, "", 0))
	defer mssql.SetLogger(nil)
	db := openMock(t, "&log=63", func(s *session, _ message) {
		s.Reply(tdsmock.Info("hi"), counted(2, tds.DoneMore), tdsmock.Error(1, "oh"), failed)
	})
	tx := begin(t, db.DB, nil)
	_, _ = tx.Exec("SELECT @p1", 5)
	testkit.Check(t, tx.Commit())
	testkit.Equal(t, lines.String(), "BEGIN TRANSACTION abcd\nSELECT @p1\n\t@p1\t5\nhi\n(2 rows affected)\nERROR: oh\nCOMMIT TRANSACTION abcd\n")
}

// looped is a connection that, once it has a reply, gives that for every request.
type looped struct {
	net.Conn
	reply *[]byte
	rest  []byte
}

func (c *looped) Write(p []byte) (int, error) {
	if *c.reply == nil {
		return c.Conn.Write(p)
	}
	c.rest = *c.reply
	return len(p), nil
}

func (c *looped) Read(p []byte) (int, error) {
	if *c.reply == nil {
		return c.Conn.Read(p)
	}
	n := copy(p, c.rest)
	c.rest = c.rest[n:]
	return n, nil
}

// loopedConns returns connections that get the same reply to every request, with
// no server at work.
func loopedConns(t testing.TB, n int, reply []byte) []*mssql.Conn {
	var shared []byte
	db := replying(t)
	db.wrap = func(c net.Conn) net.Conn { return &looped{Conn: c, reply: &shared} }
	conns := make([]*mssql.Conn, n)
	for i := range conns {
		conn, err := db.connector.Connect(t.Context())
		testkit.Check(t, err)
		t.Cleanup(func() { conn.Close() })
		conns[i] = conn.(*mssql.Conn)
	}
	shared = reply
	return conns
}

func callArgs(output *int64) []driver.NamedValue {
	return []driver.NamedValue{
		{Name: "id", Value: 123456}, {Name: "name", Value: "somebody"}, {Name: "price", Value: 9.99},
		{Name: "at", Value: halfPast}, {Name: "key", Value: sampleID}, {Name: "total", Value: sql.Out{Dest: output}},
	}
}

var callReply = packetsOf(4096, numbers.Result(1), tdsmock.DoneInProc(tds.DoneCount, 1),
	tds.AppendReturnStatus(nil, 0), tdsmock.Output(5, "@total bigint", 70000), tdsmock.DoneProc(0))

func call(t testing.TB, conn *mssql.Conn, query string, args []driver.NamedValue, row []driver.Value) {
	rows, err := conn.QueryContext(context.Background(), query, args)
	for err == nil {
		err = rows.Next(row)
	}
	if err != io.EOF || rows.Close() != nil {
		t.Fatal(err)
	}
}

func TestACallAllocatesOnlyItsRows(t *testing.T) {
	if testenv.Race {
		t.Skip("pools lose items under the race detector")
	}
	conn, total, row := loopedConns(t, 1, callReply)[0], new(int64), make([]driver.Value, 1)
	args := callArgs(total)
	for _, query := range []string{"dbo.p", "SELECT @id, @name, @price, @at, @key; SET @total = 70000"} {
		testkit.Equal(t, testenv.Allocs(100, func() { call(t, conn, query, args, row) }), 1)
	}
	testkit.Equal(t, *total, 70000)
}

func BenchmarkCall(b *testing.B) {
	conn, args, row := loopedConns(b, 1, callReply)[0], callArgs(new(int64)), make([]driver.Value, 1)
	b.ReportAllocs()
	for b.Loop() {
		call(b, conn, "dbo.p", args, row)
	}
}

func heapInUse() int {
	runtime.GC()
	runtime.GC() // which empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestIdleConnectionKeepsNoLargeBuffer(t *testing.T) {
	huge := strings.Repeat("x", 1<<20)
	var shapes []byte // whose descriptions the connection may remember
	for i := range 40 {
		columns := slices.Repeat([]string{fmt.Sprint("column", i, " int")}, 20)
		shapes = slices.Concat(shapes, tdsmock.Columns(columns...).Metadata(), tdsmock.DoneInProc(0, 0))
	}
	reply := packetsOf(4096, shapes, tdsmock.Columns("s nvarchar(max)").Result(huge), tdsmock.DoneInProc(0, 0), numbers.Metadata(),
		bytes.Repeat(numbers.Rows(1, nil), 5000), tdsmock.DoneInProc(0, 0), tdsmock.Output(0, "@o nvarchar(max)", huge), tdsmock.DoneProc(0))
	before := heapInUse()
	conns := loopedConns(t, 16, reply)
	for _, conn := range conns {
		call(t, conn, "p", []driver.NamedValue{{Name: "o", Value: sql.Out{Dest: new(huge)}}}, make([]driver.Value, 1))
	}
	if each := (heapInUse() - before) / len(conns); each > 64<<10 {
		t.Errorf("an idle connection, with the mock's end of it, holds %d bytes", each)
	}
	runtime.KeepAlive(huge)
}
