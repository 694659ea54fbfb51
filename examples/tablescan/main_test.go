package main

import (
	"database/sql"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/examples/tablescan/tables"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/server"
)

const testRows = 1500

func mustLoad(t testing.TB, rows int) plans {
	p, err := load(rows)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func start(t *testing.T, p plans) *sql.DB {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	srv := newServer(p)
	go func() { _ = srv.ServeMySQL(l) }() // it ends when it is closed
	t.Cleanup(func() { srv.Close() })
	return mysqltest.Open(t, fmt.Sprintf("demo:demo@tcp(%s)/", l.Addr()))
}

// answer returns the rows of a statement as sorted text.
func answer(t *testing.T, db *sql.DB, statement string) (lines []string) {
	t.Helper()
	rows, err := db.Query(statement)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	columns, _ := rows.Columns()
	values, into := make([]sql.Null[[]byte], len(columns)), make([]any, len(columns))
	for i := range values {
		into[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, fmt.Sprint(values))
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	slices.Sort(lines)
	return lines
}

func TestEveryStatementIsAnsweredAsMariaDBDoes(t *testing.T) {
	theirs := mysqltest.MariaDB(t).Open(t, "time_zone=%27%2B00%3A00%27")
	for _, table := range tables.All(testRows) {
		statements, err := table.SQL()
		if err != nil {
			t.Fatal(err)
		}
		for _, statement := range statements {
			if _, err := theirs.Exec(statement); err != nil {
				t.Fatal(err)
			}
		}
	}
	p := mustLoad(t, testRows)
	ours := start(t, p)
	for statement := range maps.Keys(p) {
		got, want := answer(t, ours, statement), answer(t, theirs, statement)
		if len(got) != len(want) || len(got) == 0 {
			t.Fatalf("%s: got %d rows, want %d", statement, len(got), len(want))
		}
		for i := range got {
			if got[i] != want[i] {
				t.Fatalf("%s: got\n%q, want\n%q", statement, got[i], want[i])
			}
		}
	}
}

func TestAnUnknownStatementListsTheKnownOnes(t *testing.T) {
	db := start(t, mustLoad(t, 20))
	if _, err := db.Exec("DROP TABLE lineitem"); err == nil || !strings.Contains(err.Error(), "SELECT * FROM alltypes LIMIT 10") {
		t.Errorf("got error %v", err)
	}
	if got := answer(t, db, "SELECT * FROM lineitem;\n"); len(got) != 20 {
		t.Errorf("got %d rows, want 20", len(got))
	}
}

// encoding returns a function that scans a table into text rows, as the server does.
func encoding(t testing.TB, p plans, table string) func() {
	var encoder *server.MySQLEncoder
	var packets []byte
	return func() {
		for f, err := range p["SELECT * FROM "+table] {
			if err == nil && encoder == nil {
				encoder, err = server.NewMySQLEncoder(f.Fields(), server.TextRows)
			}
			if err == nil {
				packets, _, err = encoder.AppendRows(packets[:0], 0, f)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestAScanAllocatesNothingForARowOrAPage(t *testing.T) {
	if testenv.Race {
		t.Skip("the race detector empties pools")
	}
	p := mustLoad(t, testRows)
	for _, table := range []string{"lineitem", "alltypes"} {
		if n := testenv.Allocs(5, encoding(t, p, table)); n > 4 {
			t.Errorf("%s: %v allocations for a scan", table, n)
		}
	}
}

func BenchmarkScanAndEncode(b *testing.B) {
	const rows = 10_000
	p := mustLoad(b, rows)
	for _, table := range []string{"lineitem", "alltypes"} {
		b.Run(table, func(b *testing.B) {
			for scan := encoding(b, p, table); b.Loop(); {
				scan()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
		})
	}
}
