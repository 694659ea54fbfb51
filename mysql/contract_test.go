package mysql_test

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/mysql"
)

func TestConnectNeverAsksForARetry(t *testing.T) {
	readOnly := mysqlwire.Error{Number: 1290, SQLState: [5]byte([]byte("HY000")), Message: "read only"}
	s := &script{messages: loggedIn(packets(1, readOnly.Append(nil)))}
	cfg := testkit.Must(mysql.ParseDSN("user:secret@/?rejectReadOnly=true&autocommit=1"))
	cfg.DialFunc = s.dial
	if _, err := testkit.Must(mysql.NewConnector(cfg)).Connect(t.Context()); err == nil || errors.Is(err, driver.ErrBadConn) {
		t.Errorf("got %v", err)
	}
}

func TestUnclearValueCostsNoConnection(t *testing.T) {
	bit := mysqlrow.Column{Name: "b", Type: mysqlrow.TypeBit, Length: 8}
	row := func(value string) []byte { return mysqlwire.AppendCounted([]byte{0, 0}, value) }
	s := &script{messages: loggedIn(
		packets(1, mysqlwire.Prepared{ID: 1}.Append(nil)),
		packets(1, []byte{1}, bit.Append(nil), row("A"), row("5"), row("B"), endOfRows),
		packets(1, okPayload),
	)}
	db := s.open(t, "")
	_, err := millrace.All[int](t.Context(), db, "SELECT MAX(b) FROM t")
	testkit.WantText(t, err, `column "b"`, "AS UNSIGNED")
	exec(t, db, "COMMIT")
	testkit.Equal(t, s.dials, 1, "connections made")
}

type panickingReader struct{}

func (panickingReader) Read([]byte) (int, error) { panic("on purpose") }

func TestPanicInAnUploadDiscardsTheConnection(t *testing.T) {
	mysql.RegisterReaderHandler("panics", func() io.Reader { return panickingReader{} })
	defer mysql.DeregisterReaderHandler("panics")
	db := (&script{messages: loggedIn(packets(1, []byte("\xfbReader::panics")))}).open(t, "")
	defer func() {
		testkit.Equal[any](t, recover(), "on purpose", "panic")
		testkit.Equal(t, db.Stats().OpenConnections, 0, "open connections")
	}()
	_, _ = db.Exec("LOAD DATA LOCAL INFILE 'Reader::panics' INTO TABLE t")
}

// A deafConn is one whose server has stopped reading, if it is told so.
type deafConn struct {
	*scriptedConn
	deaf *bool
}

func (c deafConn) Write(p []byte) (int, error) {
	if *c.deaf {
		return c.Conn.Write(p)
	}
	return c.scriptedConn.Write(p)
}

func TestClosingAStatementDoesNotWaitForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, deaf := &script{messages: loggedIn(prepared()), stall: true}, false
		cfg := mysql.NewConfig()
		cfg.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
			return deafConn{testkit.Must(server.dial(ctx, network, addr)).(*scriptedConn), &deaf}, nil
		}
		conn := testkit.Must(testkit.Must(mysql.NewConnector(cfg)).Connect(t.Context()))
		defer conn.Close()
		stmt := testkit.Must(conn.Prepare("DO ?"))
		deaf = true
		testkit.Check(t, stmt.Close())
		testkit.Equal(t, conn.(driver.Validator).IsValid(), false, "the connection is reusable")
	})
}
