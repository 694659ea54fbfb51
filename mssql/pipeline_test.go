package mssql_test

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/mssql"
)

var (
	callDone, lastCallDone = tdsmock.DoneProc(tds.DoneMore | tds.DoneRPCInBatch), tdsmock.DoneProc(0)
	callFailed             = tdsmock.DoneProc(tds.DoneMore | tds.DoneError)
	oneRowDone             = tdsmock.DoneInProc(tds.DoneCount, 1)
)

// statementsOf returns the text or the procedure of each call in the requests so far.
func (m *mock) statementsOf(t *testing.T) string {
	var requests []string
	for _, msg := range m.messages() {
		if msg.Type != tds.PacketRPC {
			requests = append(requests, textOf(msg))
			continue
		}
		r, calls := readerOf(msg), []string(nil)
		testkit.Must(r.ReadHeaders())
		for call := (tds.Call{More: true}); call.More; {
			if testkit.Check(t, r.ReadCall(&call)); call.Procedure == "sp_executesql" {
				calls = append(calls, string(call.Values.Column(0).Bytes(0)))
			} else {
				calls = append(calls, call.Procedure)
			}
		}
		requests = append(requests, strings.Join(calls, " + "))
	}
	return strings.ReplaceAll(strings.Join(requests, " / "), "IF @@TRANCOUNT = 0 RETURN; ", "guarded ")
}

func TestAPipelineOfReadsIsOneRequest(t *testing.T) {
	n := tdsmock.Columns("n int")
	m := replying(t, n.Result(1), oneRowDone, n.Result(9), oneRowDone, callDone, n.Result(2, 3), oneRowDone, callDone, n.Result(), oneRowDone, lastCallDone)
	var p millrace.Pipeline
	var first int
	var second, third []int
	millrace.QueueOne(&p, &first, "SELECT 1 SELECT 9")
	millrace.QueueAll(&p, &second, "SELECT n FROM t WHERE n IN (@p1) AND m = @p2", millrace.In([]int{2, 3, 4}), 5)
	millrace.QueueAll(&p, &third, "SELECT n FROM t WHERE n IN (@none)", sql.Named("none", millrace.In([]int{})))
	testkit.Check(t, p.Run(t.Context(), m))
	testkit.Equal(t, fmt.Sprint(first, second, third), "1 [2 3] []")
	testkit.Equal(t, m.statementsOf(t), "SELECT 1 SELECT 9 + SELECT n FROM t WHERE n IN (@p1,@listed0,@listed1,@listed2) AND m = @p2 + "+
		"SELECT n FROM t WHERE n IN (SELECT CAST(NULL AS nvarchar(1)) WHERE 1 = 0)")
}

func twoWrites() *millrace.Pipeline {
	p := new(millrace.Pipeline)
	millrace.QueueExec(p, nil, "DELETE a")
	millrace.QueueExec(p, nil, "DELETE b")
	return p
}

func TestAPipelinesWritesAreAllOrNothing(t *testing.T) {
	const sent = "begin / DELETE a + guarded DELETE b"
	ended := func(how tds.EnvType) []byte { return tdsmock.Env(tds.EnvChange{Type: how}) }
	for _, c := range []struct {
		reply         [][]byte
		history, says string
	}{
		{[][]byte{oneRowDone, callDone, oneRowDone, lastCallDone}, sent + " / commit", "<nil>"},
		{[][]byte{tdsmock.Error(2627, "duplicate"), callFailed, oneRowDone, lastCallDone}, sent + " / rollback", "statement 1 of"},
		{[][]byte{callDone, tdsmock.Error(2627, "duplicate"), failed}, sent + " / rollback", "statement 2 of"},
		{[][]byte{ended(tds.EnvRollback), tdsmock.Error(1205, "victim"), callFailed, lastCallDone}, sent, "victim"},
		{[][]byte{ended(tds.EnvRollback), callDone, lastCallDone}, sent, "does not have an active transaction"},
		{[][]byte{ended(tds.EnvCommit), tdsmock.Error(266, "count"), callFailed, lastCallDone}, sent, "earlier writes stay"},
		{[][]byte{lastCallDone}, sent, "fewer calls"},
		{[][]byte{callDone, callDone, lastCallDone}, sent, "more calls"},
	} {
		m := replying(t, c.reply...)
		err := twoWrites().Run(t.Context(), m)
		if testkit.Equal(t, m.statementsOf(t), c.history, c.says); !strings.Contains(fmt.Sprint(err), c.says) {
			t.Errorf("got %v, want %q", err, c.says)
		}
	}
}

func TestAPipelineInATransactionRollsBackToItsSavepoint(t *testing.T) {
	m := openMock(t, "", func(s *session, msg message) {
		if msg.Type == tds.PacketRPC {
			s.Reply(callDone, oneRowDone, callDone, tdsmock.Error(2601, "duplicate"), tdsmock.DoneProc(tds.DoneError))
		} else {
			s.Reply(done)
		}
	})
	tx := begin(t, m.DB, nil)
	testkit.Equal(t, millrace.IsDuplicate(twoWrites().Run(t.Context(), tx)), true)
	testkit.Check(t, tx.Commit())
	testkit.Equal(t, m.statementsOf(t),
		"begin / SAVE TRANSACTION millrace_pipeline + guarded DELETE a + guarded DELETE b / ROLLBACK TRANSACTION millrace_pipeline / commit")
}

func TestCallsThatCannotBeGuardedStartARequest(t *testing.T) {
	replies := [][][]byte{{lastCallDone}, {callDone, lastCallDone}, {tdsmock.Output(0, "@n int", 7), lastCallDone}, {lastCallDone}}
	m := openMock(t, "", func(s *session, _ message) {
		reply := replies[0]
		replies = replies[1:]
		s.Reply(reply...)
	})
	var p millrace.Pipeline
	var n int
	millrace.QueueExec(&p, nil, "DELETE a")
	millrace.QueueExec(&p, nil, "dbo.note", 1)
	millrace.QueueExec(&p, nil, "EXEC dbo.note @p1", 2)
	millrace.QueueExec(&p, nil, "SET @n = 7", sql.Named("n", sql.Out{Dest: &n}))
	millrace.QueueExec(&p, nil, "DELETE b")
	testkit.Check(t, p.Run(t.Context(), m))
	testkit.Equal(t, n, 7)
	testkit.Equal(t, m.statementsOf(t), "begin / DELETE a / dbo.note + guarded EXEC dbo.note @p1 / SET @n = 7 / DELETE b / commit")
}

func TestAForeignKeyIsToldFromACheck(t *testing.T) {
	for message, want := range map[string]bool{
		`The INSERT statement conflicted with the FOREIGN KEY constraint "fk". The conflict occurred in database "d", table "dbo.t", column 'id'.`: true,
		`Die DELETE-Anweisung steht in Konflikt mit der REFERENCE-Einschränkung "fk".`:                                                             true,
		`The UPDATE statement conflicted with the CHECK constraint "reference_ok". The conflict occurred in database "d", column 'reference'.`:     false,
	} {
		testkit.Equal(t, millrace.IsForeignKey(errors.Join(mssql.Error{Number: 547, Message: message})), want, message)
	}
}
