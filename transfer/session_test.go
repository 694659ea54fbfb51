package transfer_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/transfer"
)

const (
	createEvents = "CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(9), at TIMESTAMP(3) NULL, wall DATETIME, KEY (at))"
	fillEvents   = "INSERT INTO t VALUES (1, 'é日本😀', '2024-10-27 00:30:00.5', '2024-03-31 02:30:00'), (2, '', '2024-10-27 01:30:00', NULL), (3, NULL, NULL, NULL)"
	eventsAsCSV  = "id,s,at,wall\n1,é日本😀,2024-10-27 00:30:00.500+00:00,2024-03-31 02:30:00\n2,\"\",2024-10-27 01:30:00.000+00:00,\n3,,,\n"
)

var events = transfer.Source{Table: "t"}

func (db database) expectEvents(table string) {
	db.t.Helper()
	db.expect("SELECT CONCAT_WS('|', id, s, ROUND(UNIX_TIMESTAMP(at) * 1000), LEFT(wall, 19)) FROM "+table+" ORDER BY id",
		"1|é日本😀|1729989000500|2024-03-31 02:30:00;2||1729992600000;3")
}

// state tells one session, and its settings, from any other.
func state(s *mysqltest.Server) string {
	isolation := "@@transaction_isolation"
	if s.MariaDB {
		isolation = "@@tx_isolation, @@idle_transaction_timeout"
	}
	return "SELECT CONCAT_WS(_utf8mb4' ' COLLATE utf8mb4_bin, CONNECTION_ID(), @mine, @@time_zone, @@character_set_client, @@character_set_results, @@collation_connection, " +
		"@@autocommit + 0, @@sql_select_limit, @@sql_mode, @@wait_timeout, @@net_read_timeout, @@net_write_timeout, @@lock_wait_timeout, " +
		"@@max_error_count, @@group_concat_max_len, " + isolation + ") LIMIT 1"
}

func TestCallersSettingsChangeNoValueAndAreLeftAsTheyWere(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		for name, settings := range map[string]struct{ dsn, set string }{
			"zone in the DSN":     {"time_zone='%2B09:00'", "@mine = 1"},
			"zone set later":      {"", "time_zone = '-03:30'"},
			"loc of another zone": {inUTC + "&loc=Asia%2FTokyo&parseTime=true", "@mine = 2"},
			"latin1 and limits":   {inUTC + "&charset=latin1&sql_select_limit=1&wait_timeout=500", "sql_mode = 'ANSI'"},
			"no autocommit":       {inUTC + "&autocommit=0", "SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED"},
		} {
			t.Run(name, func(t *testing.T) {
				ctx, db, folder := t.Context(), newDatabase(t, s, createEvents, fillEvents, "CREATE TABLE loaded LIKE t"), t.TempDir()
				db.exec("ALTER TABLE loaded ADD added DATETIME DEFAULT CURRENT_TIMESTAMP")
				own := db.with(settings.dsn)
				own.SetMaxOpenConns(1)
				own.exec("SET " + settings.set)
				before := own.text(state(s))

				var out bytes.Buffer
				db.must(transfer.ExportTo(ctx, own.DB, events, &out, transfer.ExportOptions{}))
				equal(t, out.String(), eventsAsCSV)
				db.must(transfer.LoadFrom(ctx, own.DB, "loaded", &out, transfer.LoadOptions{}))
				db.expectEvents("loaded")
				db.must(transfer.Export(ctx, own.DB, events, folder, transfer.ExportOptions{Format: transfer.Parquet, PartitionOn: "at", Partitions: 2}))
				db.must(transfer.Load(ctx, own.DB, "created", folder, transfer.LoadOptions{Create: true}))
				db.expectEvents("created")
				db.must(transfer.Copy(ctx, own.DB, transfer.Source{Query: "SELECT * FROM t WHERE id > ?", Args: []any{0}}, own.DB, "copied", transfer.CopyOptions{Create: true}))
				db.expectEvents("copied")
				db.must(transfer.Query(ctx, own.DB, "SELECT * FROM t LIMIT 3", &out, transfer.QueryOptions{}))
				equal(t, out.String(), eventsAsCSV)

				equal(t, own.text(state(s)), before)
				own.expect("SELECT COUNT(*) FROM loaded WHERE added BETWEEN NOW() - INTERVAL 20 MINUTE AND NOW()", "3")
				own.exec("DELETE FROM loaded", "COMMIT") // it is in no read-only transaction, and under no lock
			})
		}
	})
}

func TestParallelReadersGoBackAsTheyWere(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		db := newDatabase(t, s, createEvents, fillEvents)
		own := db.with("time_zone='%2B09:00'")
		own.SetMaxOpenConns(3)
		own.SetMaxIdleConns(3)
		states := func() (all []string) {
			for range 3 {
				conn, err := own.Conn(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				defer conn.Close()
				all = append(all, "")
				if err := conn.QueryRowContext(t.Context(), state(s)).Scan(&all[len(all)-1]); err != nil {
					t.Fatal(err)
				}
				if _, err := conn.ExecContext(t.Context(), "UPDATE t SET s = s"); err != nil {
					t.Fatal(err)
				}
			}
			return slices.Sorted(slices.Values(all))
		}
		before := states()
		result := db.must(transfer.ExportTo(t.Context(), own.DB, events, io.Discard, transfer.ExportOptions{Partitions: 3, InUTC: true}))
		if after := states(); result.Rows != 3 || result.Warnings != nil || !slices.Equal(after, before) {
			t.Errorf("%+v\n%q\n%q", result, before, after)
		}
	})
}

func TestZoneThatRepeatsAnHourGivesNoWrongInstant(t *testing.T) {
	t.Setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3") // in which both events are at 02:30
	ctx, db := t.Context(), newDatabase(t, mysqltest.StartMariaDB(t), createEvents, fillEvents, "CREATE TABLE back LIKE t")
	own := db.with()
	own.expect("SELECT DISTINCT LEFT(at, 16) FROM t WHERE id < 3", "2024-10-27 02:30")
	var out bytes.Buffer
	db.must(transfer.ExportTo(ctx, own.DB, events, &out, transfer.ExportOptions{}))
	equal(t, out.String(), eventsAsCSV)

	_, queryErr := transfer.Query(ctx, own.DB, "SELECT * FROM t", io.Discard, transfer.QueryOptions{})
	_, loadErr := transfer.LoadFrom(ctx, own.DB, "back", strings.NewReader(eventsAsCSV), transfer.LoadOptions{})
	for _, err := range []error{queryErr, loadErr} {
		if refusal, _ := errors.AsType[*transfer.OptionError](err); refusal == nil || !slices.Contains(refusal.Options, "InUTC") {
			t.Errorf("got %v", err)
		}
	}
	db.must(transfer.Copy(ctx, own.DB, transfer.Source{Query: "SELECT * FROM t"}, own.DB, "back", transfer.CopyOptions{InUTC: true}))
	db.expectEvents("back")
	db.must(transfer.LoadFrom(ctx, own.DB, "back", strings.NewReader("id,wall\n4,2024-03-31 02:30:00\n"), transfer.LoadOptions{}))
	own.expect("SELECT @@time_zone", "SYSTEM")
}

func TestZeroTimestampIsTheSameInEveryZone(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, mysqltest.MariaDB(t), "CREATE TABLE t (at TIMESTAMP NULL)", "INSERT INTO t VALUES (0)")
	own := db.with("time_zone='%2B09:00'")
	var out bytes.Buffer
	db.must(transfer.ExportTo(t.Context(), own.DB, events, &out, transfer.ExportOptions{}))
	db.must(transfer.LoadFrom(t.Context(), own.DB, "t", &out, transfer.LoadOptions{}))
	db.expect("SELECT CONCAT(at) FROM t", "0000-00-00 00:00:00;0000-00-00 00:00:00")
}

// A slowStream stalls once, after some bytes, until the server has hung up on a session that is as impatient as the caller's.
type slowStream struct {
	io.Reader
	after, bytes int
	impatient    database
}

func (s *slowStream) pass(n int) {
	if s.bytes += n; s.after < 0 || s.bytes <= s.after {
		return
	}
	s.after = -1
	for range 2 { // as the write timeout starts only once the socket is full
		conn, err := s.impatient.Conn(context.Background())
		if err != nil {
			s.impatient.t.Error(err)
			return
		}
		// The lock is free again when the session ends.
		var free int
		err = conn.QueryRowContext(context.Background(), "SELECT GET_LOCK(DATABASE(), 0)").Scan(&free)
		if err = errors.Join(err, s.impatient.QueryRow("SELECT GET_LOCK(DATABASE(), 60) AND RELEASE_LOCK(DATABASE())").Scan(&free)); err != nil || free != 1 {
			s.impatient.t.Errorf("the impatient session lives on: %v", err)
		}
		_ = conn.Close()
	}
}

func (s *slowStream) Write(p []byte) (int, error) {
	s.pass(len(p))
	return len(p), nil
}

func (s *slowStream) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	s.pass(n)
	return n, err
}

func TestSlowStreamOutlastsTheSessionsTimeouts(t *testing.T) {
	t.Parallel()
	const rows, row = 20_000, 1001
	for name, call := range map[string]func(context.Context, database, *slowStream) (transfer.Result, error){
		"export": func(ctx context.Context, db database, s *slowStream) (transfer.Result, error) {
			return transfer.ExportTo(ctx, db.DB, events, s, transfer.ExportOptions{})
		},
		"export in parts": func(ctx context.Context, db database, s *slowStream) (transfer.Result, error) {
			return transfer.ExportTo(ctx, db.DB, events, s, transfer.ExportOptions{Partitions: 200, Connections: 2})
		},
		"query": func(ctx context.Context, db database, s *slowStream) (transfer.Result, error) {
			return transfer.Query(ctx, db.DB, "SELECT * FROM t", s, transfer.QueryOptions{})
		},
		"load": func(ctx context.Context, db database, s *slowStream) (transfer.Result, error) {
			s.Reader, s.after = strings.NewReader("s\n"+strings.Repeat(strings.Repeat("x", row-1)+"\n", rows)), rows*row/2
			return transfer.LoadFrom(ctx, db.DB, "t", s, transfer.LoadOptions{})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := newDatabase(t, mysqltest.MariaDB(t), "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, s TEXT)",
				"INSERT INTO t SELECT seq, REPEAT('x', 1000) FROM seq_1_to_20000")
			const timeouts = "wait_timeout=1&net_write_timeout=1&net_read_timeout=1&idle_transaction_timeout=1"
			equal(t, db.must(call(t.Context(), db.with(timeouts), &slowStream{impatient: db.with("wait_timeout=1")})).Rows, rows)
		})
	}
}

func TestBlankLinesEndWithTheContext(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, mysqltest.MariaDB(t), "CREATE TABLE t (a INT, b INT)")
	for _, options := range []transfer.LoadOptions{{}, {Create: true}, {Format: transfer.JSONLines}} {
		ctx, cancel := context.WithCancel(t.Context())
		start := "a,b\n1,2\n"
		if options.Format != "" {
			start = `{"a":1}`
		}
		_, err := transfer.LoadFrom(ctx, db.DB, "t", &blankLines{strings.NewReader(start), cancel, 0}, options)
		if _, blamed := errors.AsType[*transfer.DataError](err); !errors.Is(err, context.Canceled) || blamed {
			t.Errorf("%+v: %v", options, err)
		}
	}
	db.expect("SELECT COUNT(*) FROM t", "0")
}

// blankLines is a file that never ends, and cancels a context after its first megabyte.
type blankLines struct {
	*strings.Reader
	cancel func()
	bytes  int
}

func (b *blankLines) Read(p []byte) (int, error) {
	if b.Len() > 0 {
		return b.Reader.Read(p)
	}
	if b.bytes += len(p); b.bytes > 1<<20 {
		b.cancel()
	}
	return copy(p, bytes.Repeat([]byte{'\n'}, len(p))), nil
}

func TestFailedCallLeavesNoFile(t *testing.T) {
	t.Parallel()
	db, folder := newDatabase(t, mysqltest.MariaDB(t), createEvents, fillEvents), t.TempDir()
	own, cut := db.with("group_concat_max_len=4"), transfer.Source{Query: "SELECT GROUP_CONCAT(wall) AS s FROM t"}
	for _, path := range []string{folder + "/t.csv", folder + "/t/"} {
		result, err := transfer.Export(t.Context(), own.DB, cut, path, transfer.ExportOptions{Format: transfer.CSV, Partitions: 1, Retries: 3})
		if left, _ := filepath.Glob(folder + "/*"); !errors.Is(err, transfer.ErrCut) || result.Warnings != nil || left != nil {
			t.Errorf("%v, %+v, %q", err, result, left)
		}
	}
	db.must(transfer.Query(t.Context(), own.DB, "SELECT 1", io.Discard, transfer.QueryOptions{})) // the session's warning is not this statement's
}
