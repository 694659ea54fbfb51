package mssql_test

import (
	"database/sql"
	"net/url"
	"strings"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/internal/testkit/writetest"
)

// withCatalogue is a server whose table has a unique name, and these further facts. It leaves calls to answer.
func withCatalogue(t *testing.T, answer tdsmock.Handler, facts ...any) *mock {
	return openMock(t, "", func(s *session, m message) {
		switch text := textOf(m); {
		case text == "call":
			answer(s, m)
		case strings.HasPrefix(text, "SELECT 'column'"):
			s.Reply(tdsmock.Columns("millrace_fact varchar(9)", "number int", "name nvarchar(128)").
				Result(append([]any{"column", 1, "id", "primary", 1, "id", "unique", 2, "name"}, facts...)...), done)
		case strings.HasPrefix(text, "SELECT TOP 0"):
			s.Reply(keyedTable().Metadata(), done)
		default:
			s.Reply(done)
		}
	})
}

func TestUpsertLocksItsKeyAndGivesIDsBack(t *testing.T) {
	var call *tds.Call
	db := withCatalogue(t, func(s *session, m message) {
		call, _ = callOf(m)
		s.Reply(numbers.Result(99), tdsmock.Done(tds.DoneMore, 0), tdsmock.Columns("millrace_0 int").Result(41, 7), done) // the first is a trigger's
	})
	rows := []person{{0, "a"}, {7, "b"}}
	n, err := millrace.Insert(t.Context(), db, "t", millrace.Pointers(rows), millrace.Upsert("name"), millrace.Returning("id"))
	testkit.Check(t, err)
	testkit.Equal(t, [3]int64{n, rows[0].ID, rows[1].ID}, [3]int64{2, 41, 7})
	testkit.Equal(t, textOf(db.last()), "commit")
	testkit.Equal(t, string(call.Values.Column(0).Bytes(0)), "SET NOCOUNT ON; DECLARE @returned TABLE (n int, millrace_0 int);\n"+
		"UPDATE [t] WITH (UPDLOCK, SERIALIZABLE) SET [name] = @p1 OUTPUT 1, inserted.[id] INTO @returned WHERE [name] = @p1; "+
		"IF @@ROWCOUNT = 0 AND @@ERROR = 0 INSERT INTO [t] ([name]) OUTPUT 1, inserted.[id] INTO @returned VALUES (@p1); \n"+
		"SET IDENTITY_INSERT [t] ON; INSERT INTO @returned VALUES (2, @p2); "+
		"UPDATE [t] WITH (UPDLOCK, SERIALIZABLE) SET [name] = @p3 WHERE [name] = @p3 AND [id] = @p2; "+
		"IF @@ROWCOUNT = 0 AND @@ERROR = 0 INSERT INTO [t] ([id], [name]) VALUES (@p2, @p3); SET IDENTITY_INSERT [t] OFF; \n"+
		"SELECT millrace_0 FROM @returned ORDER BY n;")
	testkit.Equal(t, string(call.Values.Column(1).Bytes(0)), "@p1 nvarchar(10),@p2 int,@p3 nvarchar(10)")
}

func TestARefusedUpsertNamesItsRowAndKeepsTheTransaction(t *testing.T) {
	db := withCatalogue(t, func(s *session, _ message) {
		s.Reply(tds.AppendMessage(nil, tds.TokenError, tds.Message{Number: 2627, Class: 14, Line: 3, Text: "duplicate"}), failed)
	})
	tx := begin(t, db.DB, nil)
	_, err := millrace.Insert(t.Context(), tx, "t", people(3, unchanged), millrace.Upsert("id"))
	testkit.WantText(t, err, "row 2")
	wantNumber(t, err, 2627)
	testkit.Check(t, tx.Commit())
	testkit.Equal(t, strings.HasSuffix(db.history(), " / SAVE TRANSACTION millrace_write / call / ROLLBACK TRANSACTION millrace_write / commit"), true)
}

func TestReturningRefusesWhatItCannotTrust(t *testing.T) {
	oneID := func(s *session, _ message) { s.Reply(tdsmock.Columns("millrace_0 int").Result(41), done) }
	for want, db := range map[string]*mock{
		"gave back 1 rows for 2":   withCatalogue(t, oneID),
		"trigger divert runs inst": withCatalogue(t, oneID, "instead", 0, "divert"),
	} {
		rows := []person{{0, "a"}, {0, "b"}}
		_, err := millrace.Insert(t.Context(), db, "t", millrace.Pointers(rows), millrace.Returning("id"))
		testkit.WantText(t, err, want)
		testkit.Equal(t, rows[0].ID, 0)
		testkit.Equal(t, textOf(db.last()), "rollback")
	}
}

func TestSmallInsertTakesFourRoundTrips(t *testing.T) {
	dsn := testkit.Must(url.Parse(tdsmock.Start(t, func(s *session, m message) {
		begun := tdsmock.Env(tds.EnvChange{Type: tds.EnvBegin, Transaction: 7})
		switch text := textOf(m); {
		case text == "begin":
			s.Reply(begun, done)
		case text == "commit":
			s.Reply(tdsmock.Env(tds.EnvChange{Type: tds.EnvCommit, Transaction: 7}), done)
		case strings.HasSuffix(text, "BEGIN TRANSACTION"):
			s.Reply(keyedTable().Metadata(), tdsmock.Done(tds.DoneMore, 0), begun, done)
		case strings.HasPrefix(text, "SELECT TOP 0"):
			s.Reply(keyedTable().Metadata(), done)
		default:
			s.Reply(done)
		}
	})))
	proxy := writetest.NewCounter(t, dsn.Host)
	dsn.Host = proxy.Addr
	db := testkit.Must(sql.Open("millrace-mssql", dsn.String()))
	defer db.Close()
	writetest.WantFour(t, proxy, db, "t", person{0, "a"})
	writetest.WantFour(t, proxy, db, "t", struct {
		Name string `db:",omitzero"`
	}{})
}
