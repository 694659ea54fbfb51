package orm

import (
	"database/sql"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/XSAM/otelsql"
	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"gorm.io/gorm"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/mysql"
)

func TestThePageShowsTheRecipesThatAreTested(t *testing.T) {
	page, err := os.ReadFile("../../docs/migrating.md")
	testkit.Check(t, err)
	code, err := os.ReadFile("recipes_test.go")
	testkit.Check(t, err)
	var shown []string
	for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		shown = append(shown, block[1])
	}
	_, recipes, _ := strings.Cut(string(code), "\n)\n\n")
	if got := strings.Join(shown, "\n"); got != recipes {
		t.Errorf("the page's Go code is not that of recipes_test.go:\n%s", got)
	}
}

func TestSqlx(t *testing.T) {
	type person struct {
		ID     int64
		Name   string
		Email  sql.NullString
		Joined time.Time `db:"joined_at"`
	}
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		db, err := sqlx.Connect("mysql", s.DSN(t, "parseTime=true"))
		testkit.Check(t, err)
		defer db.Close()
		db.MustExec("CREATE TABLE people (id BIGINT PRIMARY KEY, name TEXT, email TEXT, joined_at DATETIME(6))")
		joined := time.Date(2024, 2, 29, 1, 2, 3, 4000, time.UTC)
		people := []person{{1, "Ann", sql.NullString{String: "ann@example.com", Valid: true}, joined}, {2, "Zoë", sql.NullString{}, joined}, {3, "", sql.NullString{}, joined}}
		tx := db.MustBegin()
		_, err = tx.NamedExec("INSERT INTO people (id, name, email, joined_at) VALUES (:id, :name, :email, :joined_at)", people)
		testkit.Check(t, err)
		testkit.Check(t, tx.Commit())

		query, args, err := sqlx.In("SELECT * FROM people WHERE id IN (?) ORDER BY id", []int{1, 2})
		testkit.Check(t, err)
		var selected []person
		testkit.Check(t, db.Select(&selected, db.Rebind(query), args...))
		equal(t, "Select", selected, people[:2])

		stmt, err := db.PrepareNamed("SELECT * FROM people WHERE name = :name")
		testkit.Check(t, err)
		defer stmt.Close()
		var one person
		testkit.Check(t, stmt.Get(&one, people[2]))
		equal(t, "Get", one, people[2])
		testkit.WantIs(t, stmt.Get(&one, person{Name: "nobody"}), sql.ErrNoRows)

		row := map[string]any{}
		testkit.Check(t, db.QueryRowx("SELECT * FROM people WHERE id = ?", 2).MapScan(row))
		equal(t, "MapScan", row, map[string]any{"id": int64(2), "name": []byte("Zoë"), "email": nil, "joined_at": joined})
	})
}

func TestSqlxOnSQLServer(t *testing.T) {
	db, err := sqlx.Connect("sqlserver", startTagServer(t))
	testkit.Check(t, err)
	defer db.Close()
	_, err = db.NamedExec("INSERT INTO tags (name) VALUES (:name)", Tag{Name: "new"})
	testkit.Check(t, err)
	var tag Tag
	testkit.Check(t, db.Get(&tag, db.Rebind("SELECT id FROM tags WHERE name = ?"), "new"))
	equal(t, "the key", tag.ID, 1)
}

func TestGoose(t *testing.T) {
	migrations := fstest.MapFS{
		"1_notes.sql": {Data: []byte("-- +goose Up\nCREATE TABLE notes (body TEXT);\n-- +goose Down\nDROP TABLE notes;\n")},
		"2_fill.sql": {Data: []byte("-- +goose Up\n-- +goose StatementBegin\nINSERT INTO notes VALUES ('a?');\nINSERT INTO notes VALUES ('b');\n-- +goose StatementEnd\n" +
			"-- +goose Down\nDELETE FROM notes;\n")},
		"3_broken.sql": {Data: []byte("-- +goose Up\n-- +goose StatementBegin\nINSERT INTO notes VALUES ('c');\nINSERT INTO nowhere VALUES (1);\n-- +goose StatementEnd\n")},
	}
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		ctx, db := t.Context(), s.Open(t, "parseTime=true", "multiStatements=true")
		provider, err := goose.NewProvider(goose.DialectMySQL, db, migrations)
		testkit.Check(t, err)
		testkit.WantIs(t, testkit.ErrorOf(provider.Up(ctx)), &mysql.MySQLError{Number: 1146})
		notes, err := millrace.All[string](ctx, db, "SELECT body FROM notes ORDER BY body")
		testkit.Check(t, err)
		equal(t, "the notes", notes, []string{"a?", "b"})

		status, err := provider.Status(ctx)
		testkit.Check(t, err)
		for i, want := range []goose.State{goose.StateApplied, goose.StateApplied, goose.StatePending} {
			equal(t, status[i].Source.Path, status[i].State, want)
			equal(t, "has no time", status[i].AppliedAt.IsZero(), want == goose.StatePending)
		}
		_, err = provider.DownTo(ctx, 0)
		testkit.Check(t, err)
		_, err = db.Exec("SELECT * FROM notes")
		testkit.WantIs(t, err, &mysql.MySQLError{Number: 1146})
	})
}

func traced(t *testing.T, dsn string) (*sql.DB, *tracetest.SpanRecorder) {
	spans := tracetest.NewSpanRecorder()
	db, err := otelsql.Open("mysql", dsn, otelsql.WithTracerProvider(trace.NewTracerProvider(trace.WithSpanProcessor(spans))), otelsql.WithSpanOptions(otelsql.SpanOptions{RowsNext: true}))
	testkit.Check(t, err)
	t.Cleanup(func() { db.Close() })
	return db, spans
}

func TestOtelsql(t *testing.T) {
	db, spans := traced(t, mysqltest.MariaDB(t).DSN(t))
	tx, err := db.Begin()
	testkit.Check(t, err)
	var scanned int
	testkit.Check(t, tx.QueryRow("SELECT ? + 1", 1).Scan(&scanned))
	typed, err := millrace.One[int](t.Context(), tx, "SELECT ? + 1", 2)
	testkit.Check(t, err)
	equal(t, "the sums", []int{scanned, typed}, []int{2, 3})
	_, err = tx.Exec("DO nothing")
	testkit.WantIs(t, err, &mysql.MySQLError{Number: 1054})
	testkit.Check(t, tx.Commit())

	var names []string
	for _, span := range spans.Ended() {
		names = append(names, span.Name())
		equal(t, span.Name()+" failed", span.Status().Code == codes.Error, span.Name() == "sql.conn.exec")
	}
	equal(t, "the spans", names, []string{"sql.connector.connect", "sql.conn.begin_tx", "sql.conn.query", "sql.rows", "sql.conn.query", "sql.rows", "sql.conn.exec", "sql.tx.commit"})
}

const manyRows = 20_000

// readMany requires what only the fast path can do: rows without an allocation for each.
func readMany(t *testing.T, db millrace.Querier) {
	type row struct {
		ID   uint32
		Took time.Duration
	}
	var sum uint64
	allocations := testing.AllocsPerRun(1, func() {
		sum = 0
		for r, err := range millrace.Query[row](t.Context(), db, "SELECT seq AS id, TIME'00:00:02' AS took FROM seq_1_to_20000 WHERE seq > ?", 0) {
			testkit.Check(t, err)
			sum += uint64(r.ID) * uint64(r.Took/time.Second)
		}
	})
	equal(t, "the sum", sum, manyRows*(manyRows+1))
	if allocations > manyRows/20 && !testenv.Race {
		t.Errorf("%d rows took %.0f allocations", manyRows, allocations)
	}
}

func TestQueryStaysOnTheFastPath(t *testing.T) {
	dsn := mysqltest.MariaDB(t).DSN(t)
	t.Run("sqlx", func(t *testing.T) {
		db, err := sqlx.Connect("millrace-mysql", dsn)
		testkit.Check(t, err)
		defer db.Close()
		readMany(t, db)
		tx := db.MustBegin()
		readMany(t, tx)
		testkit.Check(t, tx.Commit())
	})
	t.Run("gorm", func(t *testing.T) {
		db, err := openGormMySQL(dsn)
		testkit.Check(t, err)
		readMany(t, quiet(t, db).Statement.ConnPool)
		readMany(t, db.Session(&gorm.Session{PrepareStmt: true}).Statement.ConnPool)
	})
	t.Run("sqlx over otelsql", func(t *testing.T) {
		db, spans := traced(t, dsn)
		readMany(t, sqlx.NewDb(db, "mysql"))
		i := slices.IndexFunc(spans.Ended(), func(s trace.ReadOnlySpan) bool { return s.Name() == "sql.rows" })
		// otelsql notes each Next, which moves by a whole frame.
		if calls := len(spans.Ended()[i].Events()) + spans.Ended()[i].DroppedEvents(); calls == 0 || calls > manyRows/50 {
			t.Errorf("%d rows took %d calls of Next", manyRows, calls)
		}
	})
}
