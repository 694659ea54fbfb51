package move

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
)

// Sync is the subcommand that copies, exports and verifies lineitems between live MariaDB and PostgreSQL.
// It leaves a table sync_ROWS on both, and one of a tenth. They have no key, so no contender builds an index.
var Sync = harness.Benchmark{About: "copies between servers, beside apitap and DuckDB", Flags: syncFlags(), Rounds: 3, Run: runSync, Child: drainBoth}

var postgresURL *string

//go:embed sync.py
var syncScript string

func syncFlags() *flag.FlagSet {
	own := flag.NewFlagSet("sync", flag.ExitOnError)
	for _, name := range []string{"dsn", "millrace"} {
		own.Var(flags.Lookup(name).Value, name, flags.Lookup(name).Usage)
	}
	postgresURL = databases.PostgresFlag(own)
	own.StringVar(python, "python", *python, "a Python that has apitap, duckdb and duckdb-extension-{mysql,postgres}-scanner")
	own.IntVar(lineitems, "lineitems", *lineitems, "the rows of the source")
	return own
}

type syncBench struct {
	bench
	postgres     databases.Live
	whole, tenth source
}

// A source is a table that both servers have.
type source struct {
	name, digest string
	rows         int
}

// A peer is a tool of sync.py's. Without threads it chooses their number.
type peer struct {
	name, tool, imports string
	threads             int
}

var (
	apitap = peer{name: "apitap", tool: "apitap", imports: "apitap"}
	duckDB = peer{name: "DuckDB", tool: "duckdb", imports: "duckdb, duckdb_extension_mysql_scanner, duckdb_extension_postgres_scanner"}
)

// alone is for where a single thread may cost the peer less CPU.
func (p peer) alone() peer {
	p.name, p.threads = p.name+", one thread", 1
	return p
}

func runSync(r *harness.Run) (err error) {
	b := syncBench{bench: bench{Run: r}}
	if err := b.open(); err != nil {
		return err
	}
	if b.postgres, err = databases.PostgreSQL(r, *postgresURL); err != nil {
		return err
	}
	if b.whole, err = b.source(*lineitems); err != nil {
		return err
	}
	if b.tenth, err = b.source(max(*lineitems/10, 1)); err != nil {
		return err
	}
	pg, file := b.postgres.DSN, b.path("out.parquet")
	my := url.URL{Scheme: "mysql", User: url.UserPassword(b.config.User, b.config.Passwd), Host: b.config.Addr, Path: b.config.DBName, RawQuery: "ssl-mode=disabled"}
	copying := func(ours, theirs string) []program {
		return b.writers("", func(table string) []string {
			return []string{"copy", ours, pg, "--table", table, "--to-table", loadTable, "--create"}
		}, []peer{apitap, apitap.alone(), duckDB}, theirs, b.whole.name, pg, loadTable)
	}
	exporting := func(ours, theirs string, peers ...peer) []program {
		return b.writers(file, func(table string) []string {
			return []string{"export", ours, "--table", table, "--out", file}
		}, peers, theirs, b.whole.name, file)
	}
	err = r.HoldAll(
		contestOf("mysql/postgres", copying(b.live.DSN, my.String())...),
		contestOf("postgres/postgres", copying(pg, pg)...),
		contestOf("mysql/parquet", exporting(b.live.DSN, my.String(), duckDB)...),
		contestOf("postgres/parquet", exporting(pg, pg, duckDB, duckDB.alone())...),
		contestOf("verify", append(b.ours(func(table string) []string { return []string{"verify", b.live.DSN, pg, "--table", table} }),
			program{name: "draining both at once", side: harness.Reference, rows: b.whole.rows, job: []string{"drain", b.whole.name, b.live.DSN, pg}})...))
	return cmp.Or(err, b.dropTarget())
}

func contestOf(name string, programs ...program) harness.Contest {
	return harness.Contest{
		Name: name, Unit: "row", Columns: []harness.Column{harness.CPU.Compared(), harness.Wall.Compared(), harness.PeakMiB},
		Start: func() (contenders []harness.Contender, _ error) {
			for _, p := range programs {
				contenders = append(contenders, p.contender())
			}
			return contenders, nil
		},
	}
}

// source has other processes make the rows, as this one's peak would count in its children's.
func (b *syncBench) source(rows int) (s source, err error) {
	s = source{name: "sync_" + strconv.Itoa(rows)}
	keyless := strings.NewReplacer(" lineitem", " "+s.name, ",\n  PRIMARY KEY (l_orderkey, l_linenumber)", "")
	if s.rows, err = b.live.Table(s.name, keyless.Replace(workload.CreateLineitem), b.live.Executing(keyless.Replace(workload.FillLineitem(rows)))); err != nil {
		return s, err
	}
	_, err = b.postgres.Table(s.name, keyless.Replace(databases.CreatePostgresLineitem), func() error {
		return cmp.Or(b.millrace("copy", b.live.DSN, b.postgres.DSN, "--table", s.name), b.postgres.Executing("VACUUM ANALYZE "+s.name)())
	})
	if err == nil {
		s.digest, err = b.digest(s.name)
	}
	return s, err
}

func (b *syncBench) millrace(args ...string) error {
	_, err := program{args: append([]string{*command}, args...)}.turn()
	return err
}

// digest is the server's summary of a table's values in any order, its indexes and whether it is logged.
func (b *syncBench) digest(table string) (string, error) {
	return millrace.One[string](context.Background(), b.postgres.DB, fmt.Sprintf(`SELECT concat_ws(' ', count(*), sum(hash_record_extended(t, 0)),
		(SELECT (relhasindex, relpersistence) FROM pg_class WHERE oid = '%s'::regclass)) FROM %[1]s t`, table))
}

func (b *syncBench) dropTarget() error {
	return b.postgres.Executing("DROP TABLE IF EXISTS " + loadTable)()
}

func (b *syncBench) ours(args func(table string) []string) []program {
	return []program{
		{name: "millrace", rows: b.whole.rows, args: append([]string{*command}, args(b.whole.name)...)},
		{name: "millrace, a tenth of the rows", rows: b.tenth.rows, args: append([]string{*command}, args(b.tenth.name)...)},
	}
}

// writers returns the programs that write a file, or without one the target table. places are for sync.py.
func (b *syncBench) writers(file string, ours func(table string) []string, peers []peer, places ...string) []program {
	all := b.ours(ours)
	for _, p := range peers {
		all = append(all, b.script(p.name, p.imports, b.whole.rows, append([]string{"-c", syncScript, p.tool, strconv.Itoa(p.threads)}, places...)...))
	}
	for i, p := range all {
		want, checked := b.whole, false
		if p.rows != want.rows {
			want = b.tenth
		}
		all[i].before = func() error { return errors.Join(os.RemoveAll(file), b.dropTarget()) }
		all[i].after = func(s *harness.Sample, stderr string) (err error) {
			if p.after != nil {
				err = p.after(s, stderr)
			}
			if err == nil && !checked { // once, as that takes as long as a turn
				checked, err = true, b.check(file, want)
			}
			return err
		}
	}
	return all
}

// check holds the target table to its source. A file is loaded into it first.
func (b *syncBench) check(file string, want source) error {
	if file != "" {
		create := b.postgres.Executing("CREATE TABLE " + loadTable + " (LIKE " + want.name + ")")
		if err := cmp.Or(create(), b.millrace("load", b.postgres.DSN, file, "--table", loadTable)); err != nil {
			return err
		}
	}
	got, err := b.digest(loadTable)
	if err == nil && got != want.digest {
		err = fmt.Errorf("its table sums to %s, and the source to %s", got, want.digest)
	}
	return err
}

// drainBoth reads a table from both servers at once, and decodes nothing.
func drainBoth(job []string) error {
	const binary = 1
	ctx, name, drained := context.Background(), job[1], make(chan error, 1)
	go func() { drained <- drain(table{name: name}, job[2]) }()
	conn, err := pgconn.Connect(ctx, job[3])
	if err == nil {
		_, err = conn.ExecParams(ctx, "SELECT * FROM "+name, nil, nil, nil, []int16{binary}).Close()
	}
	return errors.Join(err, <-drained)
}
