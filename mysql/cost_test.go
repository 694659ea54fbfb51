package mysql_test

import (
	"context"
	"database/sql"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/mysql"
)

func cannedRows(t testing.TB, count int) *sql.DB {
	rows := slices.Repeat([][]byte{binaryRow(1, "a")}, count)
	return (&script{messages: loggedIn(prepared(), resultOf(append(rows, endOfRows)...)), repeat: true}).open(t, "")
}

func TestAllocations(t *testing.T) {
	if testenv.Race {
		t.Skip("the race detector makes pools drop items")
	}
	var (
		n int
		s string
	)
	one := cannedRows(t, 1)
	if got := testenv.Allocs(100, func() { testkit.Check(t, one.QueryRow("SELECT", 1).Scan(&n, &s)) }); got > 9 {
		t.Errorf("a one-row query makes %v allocations, with database/sql's own", got)
	}
	many := cannedRows(t, 50000)
	got := testenv.Allocs(5, func() {
		for _, err := range millrace.Frames(t.Context(), many, "SELECT", 1) {
			testkit.Check(t, err)
		}
	})
	if got > 40 {
		t.Errorf("50,000 rows as frames make %v allocations", got)
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // pools empty in two
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestIdleConnectionIsSmall(t *testing.T) {
	const count = 10
	for _, params := range []string{"", "compress=true"} {
		db := mysqltest.MariaDB(t).Open(t, params)
		db.SetMaxIdleConns(count)
		heap, goroutines := liveHeap(), runtime.NumGoroutine()
		var conns []*sql.Conn
		for range count {
			conn := testkit.Must(db.Conn(t.Context()))
			testkit.Equal(t, len(get[string](t, conn, "SELECT ?", strings.Repeat("x", 1<<20))), 1<<20, "length")
			exec(t, conn, "SELECT n FROM "+series(4))
			conns = append(conns, conn)
		}
		for _, conn := range conns {
			testkit.Check(t, conn.Close())
		}
		testkit.Equal(t, db.Stats().Idle, count, "idle connections")
		each := (liveHeap() - heap) / count
		if t.Logf("%q: an idle connection holds %d bytes", params, each); each > 32<<10 {
			t.Fail()
		}
		testkit.Eventually(t, "no goroutine is left", func() bool { return runtime.NumGoroutine() <= goroutines })
	}
}

func TestClaimedLengthAllocatesNothing(t *testing.T) {
	for params, messages := range map[string][][]byte{
		"":              loggedIn(append(resultOf(), 0xff, 0xff, 0xff, 4, 1, '1', 0xfe)),
		"compress=true": loggedInCompressed([]byte{1, 0, 0, 1, 0xff, 0xff, 0xff, 0x78}),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := dump(t.Context(), (&script{messages: messages}).open(t, params), "SELECT")
		runtime.ReadMemStats(&after)
		if params == "" {
			testkit.WantIs(t, err, mysql.ErrInvalidConn)
		} else {
			testkit.WantIs(t, err, mysql.ErrMalformPkt)
		}
		if spent := after.TotalAlloc - before.TotalAlloc; spent > 2<<20 { // compressing the login's question takes over one
			t.Errorf("%s: a claim of 16 MiB cost %d bytes", params, spent)
		}
	}
}

// BenchmarkQueryRow is the client's share of a one-row query, without a network.
func BenchmarkQueryRow(b *testing.B) {
	db := cannedRows(b, 1)
	b.ReportAllocs()
	var (
		n int
		s string
	)
	for b.Loop() {
		testkit.Check(b, db.QueryRowContext(context.Background(), "SELECT", 1).Scan(&n, &s))
	}
}
