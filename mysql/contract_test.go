package mysql_test

import (
	"database/sql/driver"
	"errors"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/mysqlrow"
	"github.com/millrace/millrace/internal/mysqlwire"
	"github.com/millrace/millrace/mysql"
)

func TestConnectNeverAsksForARetry(t *testing.T) {
	readOnly := mysqlwire.Error{Number: 1290, SQLState: [5]byte([]byte("HY000")), Message: "read only"}
	s := &script{messages: loggedIn(packets(1, readOnly.Append(nil)))}
	cfg := must(mysql.ParseDSN("user:secret@/?rejectReadOnly=true&autocommit=1"))
	cfg.DialFunc = s.dial
	if _, err := must(mysql.NewConnector(cfg)).Connect(t.Context()); err == nil || errors.Is(err, driver.ErrBadConn) {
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
	wantText(t, err, `column "b"`, "AS UNSIGNED")
	exec(t, db, "COMMIT")
	equal(t, "connections made", s.dials, 1)
}
