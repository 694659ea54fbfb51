package mssql_test

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/golang-sql/sqlexp"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
)

func loopOver(t *testing.T, db *mock) (string, error) {
	t.Helper()
	var messages sqlexp.ReturnMessage
	rows, err := db.Query("a b", &messages)
	testkit.Check(t, err)
	defer rows.Close()
	return runMessageLoop(t.Context(), rows, &messages), rows.Err()
}

func TestMessageLoopGivesEverythingInOrder(t *testing.T) {
	db := replying(t, tdsmock.Info("a"), tdsmock.Done(tds.DoneMore, 0), numbers.Result(1, 2), counted(2, tds.DoneMore),
		tdsmock.Error(1, "b"), tdsmock.Done(tds.DoneMore|tds.DoneError, 0), counted(9, tds.DoneMore), numbers.Result(3), counted(1, 0))
	log, err := loopOver(t, db)
	testkit.Check(t, err)
	testkit.Equal(t, log, "notice a;next;row 1;row 2;count 2;next;error b;next;count 9;next;row 3;count 1;next;")
	db.wantConnections(t, 1)
}

func TestMessageLoopSurvivesManyNoticesAmongRows(t *testing.T) {
	log, err := loopOver(t, replying(t, numbers.Metadata(), bytes.Repeat(append(numbers.Rows(1), tdsmock.Info("a")...), 100), done))
	testkit.Check(t, err)
	testkit.Equal(t, log, strings.Repeat("row 1;", 100)+strings.Repeat("notice a;", 100)+"next;")
}

func TestMessageLoopReportsALostConnection(t *testing.T) {
	db := openMock(t, "", func(s *session, _ message) {
		s.Start(tdsmock.Info("a"))
		s.Close()
	})
	log, err := loopOver(t, db)
	testkit.Equal(t, log, "notice a;failure;next;")
	testkit.WantText(t, err, "connection closed")
	db.wantConnections(t, 2)
}

func TestMessageLoopShowsANoticeAtOnceAndCanBeCancelled(t *testing.T) {
	db := openMock(t, "", func(s *session, _ message) {
		s.Start(tdsmock.Info("started"))
		s.Next()
		s.Finish(confirmed)
	})
	db.wantConnections(t, 1)
	var messages sqlexp.ReturnMessage
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	rows, err := db.QueryContext(ctx, "a b", &messages)
	testkit.Check(t, err)
	testkit.Equal(t, messages.Message(t.Context()).(sqlexp.MsgNotice).Message.String(), "started")
	cancel()
	rows.Close()

	ctx = db.cancelledSoon(t)
	rows, err = db.QueryContext(ctx, "a b", &messages)
	testkit.Check(t, err)
	runMessageLoop(ctx, rows, &messages)
	wantCancelled(t, rows.Err())
	db.wantConnections(t, 1)
}

func TestMessagesMayBeReadAfterTheRows(t *testing.T) {
	db := replying(t, tdsmock.Info("a"), tdsmock.Done(tds.DoneMore, 0), numbers.Result(1), done)
	var messages sqlexp.ReturnMessage
	rows, err := db.Query("a b", &messages)
	testkit.Check(t, err)
	testkit.Equal(t, rows.Next() && !rows.Next(), true)
	testkit.Equal(t, messages.Message(t.Context()).(sqlexp.MsgNotice).Message.String(), "a")
	testkit.Check(t, rows.Close())

	_, err = db.Exec("a b", &messages)
	testkit.Check(t, err)
	testkit.Equal(t, messages.Message(t.Context()).(sqlexp.MsgNotice).Message.String(), "a")
}
