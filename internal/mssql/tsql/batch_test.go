package tsql

import "testing"

func sorts(t *testing.T, is func(string) bool, yes, no []string) {
	t.Helper()
	for want, batches := range map[bool][]string{true: yes, false: no} {
		for _, batch := range batches {
			if is(batch) != want {
				t.Errorf("%q: got %v", batch, !want)
			}
		}
	}
}

func TestOnlySelects(t *testing.T) {
	sorts(t, OnlySelects, []string{
		"select * from t", "/* update */ SELECT 'insert', [delete], @exec FROM t;", ";WITH a AS (SELECT 1 n) SELECT * FROM a",
		"(SELECT 1) UNION SELECT 2; SELECT 3", "SELECT CASE WHEN 1=1 THEN 2 END FROM t ORDER BY 1 OFFSET 0 ROWS FETCH NEXT 5 ROWS ONLY",
	}, []string{
		"", "dbo.p", "p 1 SELECT 2", "EXEC p", "SELECT * FROM t UPDATE t SET n = 1", "SELECT 1DELETE t", "SELECT 1 -- x\nexec p",
		"SELECT * INTO u FROM t", "WITH a AS (SELECT * FROM t) DELETE a OUTPUT deleted.*", "INSERT t OUTPUT inserted.n SELECT 1",
		"SELECT 1; RECEIVE * FROM q", "SELECT 1; THROW 50000, 'x', 1", "SELECT * FROM OPENQUERY(s, 'EXEC p')",
	})
}

func TestBegins(t *testing.T) {
	sorts(t, Begins, []string{
		"begin tran", "BEGIN /* now */ TRANSACTION a", "BEGIN DISTRIBUTED TRAN", "IF @@TRANCOUNT > 0 COMMIT BEGIN TRAN",
		"SET XACT_ABORT ON; BEGIN TRAN; UPDATE t SET n = 1; IF @@ERROR <> 0 ROLLBACK", "BEGIN TRAN BEGIN TRAN COMMIT TRAN",
	}, []string{"", "EXEC p", "BEGIN EXEC p END", "EXEC('BEGIN TRAN')", "-- BEGIN TRAN\nEXEC p", "BEGIN TRAN; EXEC p; COMMIT", "SAVE TRAN a"})
}

func TestImplicitAfter(t *testing.T) {
	sorts(t, func(batch string) bool { return ImplicitAfter(batch, false) },
		[]string{"set implicit_transactions on", "SET NOCOUNT, IMPLICIT_TRANSACTIONS, XACT_ABORT ON", "SET ANSI_DEFAULTS ON"},
		[]string{"", "a_", "PRINT 'SET IMPLICIT_TRANSACTIONS ON'", "SET ANSI_DEFAULTS ON SET IMPLICIT_TRANSACTIONS OFF SET NOCOUNT ON"})
	sorts(t, func(batch string) bool { return ImplicitAfter(batch, true) },
		[]string{"SELECT * FROM open_transactions"}, []string{"SET IMPLICIT_TRANSACTIONS OFF"})
}
