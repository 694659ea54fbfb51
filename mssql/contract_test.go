package mssql_test

import (
	"database/sql"
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
)

// noBatches is a connection that fails once the login is over.
type noBatches struct{ net.Conn }

func (c noBatches) Write(p []byte) (int, error) {
	if tds.PacketType(p[0]) == tds.PacketBatch {
		return 0, io.ErrClosedPipe
	}
	return c.Conn.Write(p)
}

func TestConnectNeverAsksForARetry(t *testing.T) {
	db := replying(t, done)
	db.connector.SessionInitSQL = "SET XACT_ABORT ON"
	db.wrap = func(c net.Conn) net.Conn { return noBatches{c} }
	if _, err := db.connector.Connect(t.Context()); !errors.Is(err, io.ErrClosedPipe) || errors.Is(err, driver.ErrBadConn) {
		t.Errorf("got %v", err)
	}
}

type (
	panickingScanner int32
	panickingValuer  struct{}
)

func (*panickingScanner) Scan(any) error             { panic("on purpose") }
func (panickingValuer) Value() (driver.Value, error) { panic("on purpose") }

func TestPanicLeavesNothingForTheNextStatement(t *testing.T) {
	var stale int64
	for _, args := range [][]any{
		{sql.Named("o", sql.Out{Dest: new(panickingScanner)})},
		{sql.Named("o", sql.Out{Dest: &stale}), panickingValuer{}},
	} {
		db := replying(t, tdsmock.Output(0, "@o int", 7), tdsmock.DoneProc(0))
		func() {
			defer func() { testkit.Equal[any](t, recover(), "on purpose") }()
			_, _ = db.Exec("p", args...)
		}()
		var fresh int64
		_, err := db.Exec("p", sql.Named("o", sql.Out{Dest: &fresh}))
		testkit.Check(t, err)
		testkit.Equal(t, [2]int64{stale, fresh}, [2]int64{0, 7})
	}
}

func TestCopyInRefusesNamedValues(t *testing.T) {
	db := withTable(t, tdsmock.Columns("a int", "b int"))
	_, err := copyIn(t, db.DB, "t", []string{"a", "b"}, []any{sql.Named("b", 2), sql.Named("a", 1)})
	testkit.WantText(t, err, "in the order of its columns")
}

func TestClosingACopyInDoesNotWaitForEver(t *testing.T) {
	db := openMock(t, "", func(s *session, m message) {
		if m.Type == tds.PacketBatch {
			s.Reply(numbers.Metadata(), done)
		}
	})
	db.connector.SetBounds(10*time.Millisecond, time.Hour, 1<<30)
	_, err := copyIn(t, db.DB, "t", []string{"n"}, []any{1}, []any{"x"})
	testkit.WantText(t, err, "row 2")
	db.wantConnections(t, 2)
}

// A textID is sent as text and is no Scanner, like the standard library's UUID.
type textID [16]byte

func (id textID) Value() (driver.Value, error) { return hex.EncodeToString(id[:]), nil }

func (id *textID) UnmarshalText(text []byte) error {
	_, err := hex.Decode(id[:], []byte(strings.ReplaceAll(string(text), "-", "")))
	return err
}

func TestOutputIntoAnArrayIsParsed(t *testing.T) {
	for _, output := range [][]byte{
		tdsmock.Output(0, "@o nvarchar(max)", sampleID.String()), tdsmock.Output(0, "@o uniqueidentifier", [16]byte(sampleID)),
	} {
		var id textID
		_, err := replying(t, output, tdsmock.DoneProc(0)).Exec("p", sql.Named("o", sql.Out{Dest: &id}))
		testkit.Check(t, err)
		testkit.Equal(t, id, textID(sampleID))
	}
}
