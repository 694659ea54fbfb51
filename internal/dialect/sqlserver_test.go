package dialect_test

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/server"
)

// A rule answers the statements that have all of its words, which are between spaces, with an error or rows.
type rule struct {
	words  string
	answer any
}

func rows[T any](values ...T) frame.Stream { return millrace.FramesOf(millrace.Slice(values)) }

type name struct{ Name string }

var noSynonym = rule{"sys.synonyms", rows[name]()}

// scripted opens a server that speaks TDS and answers by the first rule that fits.
// heard returns the statements that no rule fitted, with their isolation levels.
func scripted(t *testing.T, rules ...rule) (db *sql.DB, heard func() []string) {
	var mu sync.Mutex
	var others []string
	handler := func(_ context.Context, req *server.Request, w *server.Reply) error {
		mu.Lock()
		defer mu.Unlock()
		for _, r := range rules {
			if !slices.ContainsFunc(strings.Fields(r.words), func(word string) bool { return !strings.Contains(req.Text, word) }) {
				if err, ok := r.answer.(error); ok {
					return err
				}
				return w.Frames(r.answer.(frame.Stream))
			}
		}
		if !strings.HasPrefix(req.Text, "SET") {
			others = append(others, fmt.Sprint(req.Isolation, ": ", req.Text))
		}
		return nil
	}
	l := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	srv := &server.Server{Handler: server.HandlerFunc(handler), Password: func(string) (string, bool) { return "secret", true }}
	go func() { _ = srv.ServeTDS(l) }()
	db = testkit.Must(sql.Open("millrace-mssql", "sqlserver://app:secret@"+l.Addr().String()))
	t.Cleanup(func() { _, _ = db.Close(), srv.Close() })
	return db, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(others)
	}
}

func TestSQLServerColumnsAreFoundOrMissed(t *testing.T) {
	want := []dialect.Column{{Name: "id"}, {Name: "since", IsGenerated: true, IsHidden: true}}
	refusal := func(number int32) error { return &server.Error{Number: int(number), Message: "refused"} }
	synonym := func(base string) rule { return rule{"sys.synonyms", rows(name{base})} }
	nothing := rule{"sys.columns", rows[dialect.Column]()}
	for about, c := range map[string]struct {
		table   string
		rules   []rule
		failure string
	}{
		"a quote":          {"it's", []rule{noSynonym, {"sys.columns N'[it''s]'", rows(want...)}, nothing}, ""},
		"a synonym":        {"s", []rule{synonym("[a.b].[dbo].[t]"), {"[a.b].sys.columns N'[a.b].[dbo].[t]'", rows(want...)}, nothing}, ""},
		"one elsewhere":    {"d.dbo.s", []rule{synonym("[t]"), {"[d].sys.columns N'[d]..[t]'", rows(want...)}, nothing}, ""},
		"a temporary one":  {"##t", []rule{noSynonym, {"[tempdb].sys.columns N'[tempdb]..[##t]'", rows(want...)}, nothing}, ""},
		"before 2016":      {"t", []rule{noSynonym, {"generated_always_type", refusal(207)}, {"is_hidden = 1 NOT", rows(want...)}, nothing}, ""},
		"a linked server":  {"s", []rule{synonym("[far].[d].[dbo].[t]"), nothing}, "linked server"},
		"no definition":    {"s", []rule{synonym("[t]"), nothing}, "hidden ones could be missed"},
		"no table":         {"t", []rule{noSynonym, nothing, {"", refusal(208)}}, "refused (208)"},
		"no permission":    {"t", []rule{noSynonym, {"sys.columns", refusal(229)}}, "refused (229)"},
		"another mismatch": {"t", []rule{noSynonym, {"sys.columns", refusal(207)}}, "refused (207)"},
	} {
		db, _ := scripted(t, c.rules...)
		columns, err := table(t, db, c.table).Columns(t.Context(), db)
		if c.failure == "" && !reflect.DeepEqual(columns, want) || c.failure != "" && (err == nil || !strings.Contains(err.Error(), c.failure)) {
			t.Errorf("%s: %+v, %v", about, columns, err)
		}
	}
}

func TestSQLServerKeysAreFoundOrMissed(t *testing.T) {
	db, _ := scripted(t, rule{"sys.synonyms N'[s]'", rows(name{"[dbo].[t]"})}, noSynonym,
		rule{"sys.indexes N'[dbo].[t]'", rows(dialect.IndexColumn{Name: "id", Position: 1, IsPrimary: true})},
		rule{"", &server.Error{Number: 1222, Message: "Lock request time out period exceeded."}})
	if key, err := table(t, db, "s").PrimaryKey(t.Context(), db); err != nil || len(key) != 1 || key[0].Name != "id" {
		t.Errorf("the synonym has the key %v, %v", key, err)
	}
	if _, err := table(t, db, "u").PrimaryKey(t.Context(), db); err == nil {
		t.Error("a failure was taken for no key")
	}
}

func TestSQLServerTakesTheMildestMeansToOneMoment(t *testing.T) {
	type versions struct{ PerTransaction, PerStatement int32 }
	const query = "SELECT * FROM other.dbo.t"
	locked := []string{"Serializable: BEGIN", "Serializable: SELECT TOP 1 1 FROM [other].[dbo].[t] WITH (TABLOCK)", "Serializable: " + query, "COMMIT"}
	for _, c := range []struct {
		kept       versions
		statements int
		query      string
		want       []string
	}{
		{versions{1, 1}, 2, query, []string{"Snapshot: BEGIN", "Snapshot: " + query, "COMMIT"}},
		{versions{1, 0}, 1, query, []string{"Snapshot: BEGIN", "Snapshot: " + query, "COMMIT"}},
		{versions{0, 1}, 1, query, []string{"Read Committed: " + query}},
		{versions{0, 1}, 2, query, locked},
		{versions{0, 0}, 1, query, locked},
		{versions{0, 0}, 1, "EXEC report", []string{"EXEC report"}},
	} {
		db, heard := scripted(t, noSynonym, rule{"sys.databases (N'other')", rows(c.kept)})
		ctx, d := t.Context(), testkit.Must(dialect.Of(t.Context(), db))
		conn := testkit.Must(db.Conn(ctx))
		s := testkit.Must(d.Snapshot(ctx, conn, c.query, c.statements))
		if err := s.Begin(ctx, conn); err != nil {
			t.Fatal(err)
		}
		err := dialect.Execute(ctx, conn, append([]string{c.query}, s.End...)...)
		if got := heard(); err != nil || !slices.EqualFunc(got, c.want, strings.HasSuffix) || s.Locks != slices.Equal(c.want, locked) || s.Unshared == "" {
			t.Errorf("%+v: the server heard %q, %v", c, got, err)
		}
		conn.Close()
	}
}

func TestNewSQLServerColumnHoldsEveryCharacterOfItsSource(t *testing.T) {
	db, _ := scripted(t)
	for _, c := range []struct {
		sqlType   string
		length    int
		collation string
		want      string
	}{
		{"JSON", 0, "", "nvarchar(max)"},
		{"VARCHAR", 10, "Latin1_General_100_CI_AS_SC_UTF8", "nvarchar(10) COLLATE Latin1_General_100_CI_AS_SC"},
		{"CHAR", 8000, "", "nvarchar(max)"},
		{"TEXT", 0, "", "nvarchar(max)"},
		{"VARCHAR", 10, "Polish_CI_AS", "varchar(10) COLLATE Polish_CI_AS"},
		{"CHAR", 2, "Polish_CI_AS", "char(2) COLLATE Polish_CI_AS"},
		{"VARCHAR", 10, "x); DROP TABLE t --", "nvarchar(10)"},
		{"NCHAR", 3, "Polish_CI_AS", "nchar(3) COLLATE Polish_CI_AS"},
		{"XML", 0, "", "xml"},
	} {
		got := testkit.Must(table(t, db, "t").Design(t.Context(), db, dialect.Shape{
			Fields:  []frame.Field{{Name: "c", Type: frame.Type{Kind: frame.String, SQLType: c.sqlType, Length: c.length}}},
			Origin:  testkit.Must(dialect.Of(t.Context(), db)),
			Columns: []dialect.Column{{Name: "c", Collation: c.collation}},
		})).Statement
		if got != "CREATE TABLE [t] (\n  [c] "+c.want+" NULL\n)" {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func liveSQLServer(t *testing.T) *sql.DB {
	dsn := os.Getenv("MILLRACE_MSSQL_DSN")
	if dsn == "" {
		t.Skip("MILLRACE_MSSQL_DSN names no SQL Server")
	}
	db := testkit.Must(sql.Open("millrace-mssql", dsn))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestLiveSQLServerTableIsCreatedAgainAsItWas(t *testing.T) {
	ctx, db := t.Context(), liveSQLServer(t)
	prefix := fmt.Sprint("dialect_", os.Getpid())
	source, created := table(t, db, prefix+"_a"), table(t, db, prefix+"_b")
	exec(t, db, "CREATE TABLE "+source.String()+` (id int PRIMARY KEY, a numeric(9,2), b money, c datetime, d datetime2(3), e time(0), f datetimeoffset(5),
		g varchar(9), h nvarchar(max), i binary(4), j uniqueidentifier, k tinyint NOT NULL, l real, m char(2), twice AS (2 * id))`)
	defer exec(t, db, "DROP TABLE "+source.String())
	columns, key := testkit.Must(source.Columns(ctx, db)), testkit.Must(source.PrimaryKey(ctx, db))
	if len(columns) != 15 || columns[0].IsGenerated || !columns[14].IsGenerated || len(key) != 1 || key[0].Name != "id" {
		t.Fatalf("the columns are %+v, and the key is %v", columns, key)
	}
	fields := testkit.Must(source.Fields(ctx, db, columns))
	create(t, db, created, dialect.Shape{Fields: fields, Origin: testkit.Must(dialect.Of(ctx, db)), Columns: columns, Key: key})
	defer exec(t, db, "DROP TABLE "+created.String())
	if got := testkit.Must(created.Fields(ctx, db, nil)); !reflect.DeepEqual(got, fields) {
		t.Errorf("got %+v\nwant %+v", got, fields)
	}
}

var oneColumn = dialect.Shape{Fields: []frame.Field{{Name: "n", Type: frame.Type{Kind: frame.Int32}}}}

func TestSQLServerTableIsClaimedInItsOwnDatabase(t *testing.T) {
	type outcome struct{ Outcome int32 }
	db, heard := scripted(t, rule{"[other].sys.sp_getapplock", rows(outcome{0})}, rule{"sp_getapplock", rows(outcome{-1})},
		rule{"sys.extended_properties", rows[outcome]()})
	create(t, db, table(t, db, "other.dbo.t"), oneColumn)
	want := []string{"CREATE TABLE", "[other].sys.sp_addextendedproperty", "[other].sys.sp_dropextendedproperty", "[other].sys.sp_releaseapplock"}
	if got := heard(); !slices.EqualFunc(got, want, strings.Contains) {
		t.Errorf("the server heard %q", got)
	}
}

func TestLiveSQLServerTableIsReplacedOnlyWhileUnfinished(t *testing.T) {
	ctx, db := t.Context(), liveSQLServer(t)
	target := table(t, db, fmt.Sprint("Unfinished_", os.Getpid()))
	conn := testkit.Must(db.Conn(ctx))
	defer conn.Close()
	design, warnings := testkit.Must(target.Design(ctx, conn, oneColumn)), 0
	warn := func(string) { warnings++ }
	testkit.Must(design.Create(ctx, conn, warn)).Release()
	defer exec(t, db, "DROP TABLE "+target.String())
	second := testkit.Must(design.Create(ctx, conn, warn))
	testkit.Check(t, second.Keep(ctx))
	second.Release()
	if _, err := design.Create(ctx, conn, warn); err == nil || warnings != 1 {
		t.Errorf("it was replaced %d times, and the last attempt gave %v", warnings, err)
	}
}
