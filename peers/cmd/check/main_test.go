package main

import (
	"context"
	"database/sql"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/servertest"
	"github.com/millrace/millrace/server"
)

// expect runs the command, and wants an exit code and output that matches each pattern.
func expect(t *testing.T, dsn string, args []string, code int, patterns ...string) string {
	t.Helper()
	var out strings.Builder
	if got := run(t.Context(), append([]string{"-rounds", "1"}, args...), dsn, &out, &out); got != code {
		t.Errorf("%q exited with %d, want %d:\n%s", args, got, code, &out)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(out.String()) {
			t.Errorf("%q did not print %q:\n%s", args, pattern, &out)
		}
	}
	return out.String()
}

const cost = ` +(\d+ ns of CPU a row .* \d+\.\dx|too quick)`

func TestOnMySQL(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		dsn := s.DSN(t, "parseTime=true", "multiStatements=true", "sql_mode=%27%27", "charset=utf8mb4")
		db := mysqltest.Open(t, dsn)
		_, err := db.Exec(`CREATE TABLE t (id BIGINT UNSIGNED, name TEXT, at DATETIME, price FLOAT, flag BIT(1), mask BIT(12));
			INSERT INTO t VALUES (1, 'é', '2024-01-02', 0.1, 1, 49), (18446744073709551615, NULL, NULL, NULL, NULL, NULL);
			CREATE FUNCTION wipe() RETURNS INT DETERMINISTIC BEGIN DELETE FROM t; RETURN 1; END`)
		testkit.Check(t, err)
		check := func(query string, code int, patterns ...string) {
			t.Helper()
			expect(t, dsn, []string{"mysql", query}, code, patterns...)
		}
		check("-- all of it\nSELECT * FROM t ORDER BY id", exitSame, `as text: the same \(rows: 2, values: 12\)`, `prepared: the same`,
			"go-sql-driver, Scan"+cost, "millrace, Scan"+cost, "millrace, Frames"+cost)
		check("SELECT CAST('2024-00-00' AS DATE)", exitDifferent, `as text: DIFFERENT`, `prepared: DIFFERENT`, `row 1\s+go-sql-driver +a row\s+millrace `, "2024-00-00")
		check("SELECT UUID()", exitTrouble, "differ from each other")
		check("# a note\n/*another*/ (SELECT nothing)", exitTrouble, "Error 1054")

		check("DROP TABLE t", exitTrouble, "not run")
		check("/*!50000 CREATE TABLE u */ SELECT 1", exitTrouble, "not run")
		check("/*M! CREATE TABLE u */ SELECT 1", exitTrouble, "not run")
		check("SELECT 1 INTO OUTFILE '"+t.TempDir()+"/out'", exitTrouble, "not run")
		check("SELECT 1; DROP TABLE t", exitTrouble, "Error 1064")
		check("SELECT wipe()", exitTrouble, "Error 1792")
		var rows int
		if err := db.QueryRow("SELECT COUNT(*) FROM t").Scan(&rows); rows != 2 {
			t.Errorf("%d rows are left: %v", rows, err)
		}
	})
}

// The drivers log in to different databases, whose names the server returns.
func TestADifferentValueIsShown(t *testing.T) {
	e := servertest.Start(t, func(s *server.Server) {
		s.Handler = server.HandlerFunc(func(_ context.Context, req *server.Request, w *server.Reply) error {
			if req.Kind != server.Statement {
				return nil
			}
			f := frame.New(frame.Field{Name: "who", Type: frame.Type{Kind: frame.String}})
			f.Column(0).AppendString("the same")
			f.Column(0).AppendString(req.Session.Database)
			return w.Frame(f)
		})
	})
	target, err := openSQLServer(e.TDSDSN(""))
	testkit.Check(t, err)
	defer target.close()
	target.ours.Close()
	target.ours, err = sql.Open("millrace-mssql", strings.Replace(e.TDSDSN(""), "shop", "other", 1))
	testkit.Check(t, err)
	var out strings.Builder
	same, err := (&checker{target: target, timeout: time.Minute, out: &out}).check(t.Context(), "SELECT who")
	want := regexp.MustCompile(`differences: 1\)\s+result 1, row 2, column "who"\s+go-mssqldb +string "shop"\s+millrace +string "other"`)
	if same || err != nil || !want.MatchString(out.String()) {
		t.Errorf("got %v, %v:\n%s", same, err, &out)
	}
}

func TestAUniqueidentifierIsComparedByValue(t *testing.T) {
	var lock sync.Mutex
	var first byte
	e := servertest.Start(t, func(s *server.Server) {
		s.Handler = server.HandlerFunc(func(_ context.Context, req *server.Request, w *server.Reply) error {
			if req.Kind != server.Statement {
				return nil
			}
			lock.Lock()
			defer lock.Unlock()
			if strings.Contains(req.Text, "NEWID") {
				first++
			}
			f := frame.New(frame.Field{Name: "id", Type: frame.Type{Kind: frame.UUID}}, frame.Field{Name: "held", Type: frame.Type{Kind: frame.Variant}})
			frame.Append(f.Column(0), [16]byte{first, 0xab, 2, 3, 4, 5, 6, 7, 8})
			f.Column(1).AppendVariant(f.Column(0), 0)
			return w.Frame(f)
		})
	})
	for _, options := range []string{"encrypt=disable", "encrypt=disable&guid+conversion=true"} {
		expect(t, e.TDSDSN(options), []string{"mssql", "SELECT id"}, exitSame, `the same \(rows: 1, values: 2\)`, `\["id" "held"\] come as another Go type`, "millrace, Scan"+cost)
		expect(t, e.TDSDSN(options), []string{"mssql", "SELECT NEWID()"}, exitTrouble, "differ from each other")
	}
}

func TestOnSQLServer(t *testing.T) {
	var lock sync.Mutex
	var requests []server.Kind
	e := servertest.Start(t, func(s *server.Server) {
		s.Handler = server.HandlerFunc(func(_ context.Context, req *server.Request, w *server.Reply) (err error) {
			lock.Lock()
			requests = append(requests, req.Kind)
			lock.Unlock()
			if req.Kind == server.Statement && !req.Session.InTransaction() {
				t.Errorf("%q ran outside a transaction", req.Text)
			}
			for range strings.Count(req.Text, "hits") {
				err = w.Frames(workload.Hits(100))
			}
			return err
		})
	})
	for _, write := range []string{"DELETE FROM t", "purge_orders", "SELECT * INTO u FROM t", "SELECT 1 drop table t", "WITH c AS (SELECT 1 a) UPDATE t SET a = 1", "SELECT NEXT VALUE FOR s"} {
		expect(t, e.TDSDSN(""), []string{"mssql", write}, exitTrouble, "not run")
	}
	if len(requests) > 0 {
		t.Fatalf("the server was asked for %v", requests)
	}
	expect(t, e.TDSDSN(""), []string{"mssql", "SELECT [update], last_update, 'drop' FROM hits -- delete", "SELECT * FROM hits; SELECT * FROM hits"}, exitSame,
		`query 1\s+as text: the same \(rows: 100, values: \d+00\)`, `query 2\s+as text: the same \(rows: 200,`, "go-mssqldb, Scan"+cost, "millrace, Frames"+cost)
	lock.Lock()
	defer lock.Unlock()
	if slices.Contains(requests, server.Commit) || !slices.Contains(requests, server.Rollback) {
		t.Errorf("the server was asked for %v", requests)
	}
}

func TestThePasswordIsNeverPrinted(t *testing.T) {
	const password = "hunter2"
	e := servertest.Start(t, func(s *server.Server) {
		s.Password = func(user string) (string, bool) { return password, user == "app" }
		s.Open = func(context.Context, *server.Session) error {
			return &server.Error{Message: password + " has expired"}
		}
	})
	host, port, _ := strings.Cut(e.TDSAddr, ":")
	for _, c := range []struct{ kind, dsn string }{
		{"mysql", "app:hunter2@tcp(" + e.MySQLAddr + ")/"},
		{"mysql", "nobody:hunter2@tcp(" + e.MySQLAddr + ")/"},
		{"mysql", "app:hunter2@tcp(" + e.MySQLAddr + ")"},
		{"mysql", "app:hunter2(" + e.MySQLAddr + ")/"},
		{"mysql", "app:hunter2/shop"},
		{"mysql", "mysql://app:hunter2%zz@" + e.MySQLAddr},
		{"mssql", "sqlserver://app:hunter2@" + e.TDSAddr + "?encrypt=disable"},
		{"mssql", "sqlserver://app:hunter2%zz@" + e.TDSAddr},
		{"mssql", "server=" + host + ";port=" + port + ";user id=app;password=hunter2;encrypt=perhaps"},
	} {
		for _, args := range [][]string{{c.kind, "SELECT 1"}, {c.kind, c.dsn}, {c.dsn, "SELECT 1"}} {
			if out := expect(t, c.dsn, args, exitTrouble, "check"); strings.Contains(out, password) {
				t.Errorf("with %s it printed:\n%s", c.dsn, out)
			}
		}
	}
}
