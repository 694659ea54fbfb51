package main_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/pgtest"
)

// A kind makes databases on one server. Statements are written for PostgreSQL, and respelled for MySQL.
type kind struct {
	name string
	open func(t *testing.T, statements ...string) database
}

var forMySQL = strings.NewReplacer("int GENERATED ALWAYS AS IDENTITY", "int unsigned AUTO_INCREMENT", "int /*id*/", "int unsigned",
	"timestamptz DEFAULT now()", "timestamp(6) NULL DEFAULT now(6)", "now()", "now(6)")

func (db database) isPostgres() bool { return strings.HasPrefix(db.url, "postgres") }

func (db database) run(statements ...string) {
	db.t.Helper()
	for _, statement := range statements {
		if !db.isPostgres() {
			statement = forMySQL.Replace(statement)
		}
		db.exec(statement)
	}
}

func (db database) tables() string {
	if db.isPostgres() {
		return db.text("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY tablename COLLATE \"C\"")
	}
	return db.text("SHOW TABLES")
}

func kinds(t *testing.T) []kind {
	ofMySQL := func(name string, s *mysqltest.Server) kind {
		return kind{name, func(t *testing.T, statements ...string) database {
			db := newDatabase(t, s)
			db.run(statements...)
			return db
		}}
	}
	all := []kind{ofMySQL("mariadb", mysqltest.MariaDB(t)), {"pgbouncer", func(t *testing.T, statements ...string) database {
		return postgres(t, pgtest.Pooler(t).WithHostileDefaults(), statements...)
	}}, {"postgres-owner", func(t *testing.T, statements ...string) database { // who is no superuser
		s := pgtest.Newest(t)
		admin := postgres(t, s)
		user, url := s.NewUser(t, admin.url)
		admin.exec("GRANT ALL ON SCHEMA public TO "+user, "GRANT pg_read_all_stats TO "+user)
		db := database{pgtest.Open(t, url), t, url}
		db.exec(statements...)
		return db
	}}}
	if servers := mysqltest.Shared(t); len(servers) > 1 {
		s := servers[len(servers)-1]
		all = append(all, ofMySQL(map[bool]string{false: "mysql", true: s.Name}[s.IsOld()], s))
	}
	return all
}

// eachPair has each kind copy to itself, and with across, to the next.
func eachPair(t *testing.T, across bool, test func(t *testing.T, from, to kind)) {
	t.Parallel()
	all := kinds(t)
	for i, from := range all {
		t.Run(from.name, func(t *testing.T) { test(t, from, from) })
		if to := all[(i+1)%len(all)]; across {
			t.Run(from.name+"-"+to.name, func(t *testing.T) { test(t, from, to) })
		}
	}
}

// shop has foreign keys in a cycle, one to its own table, one that cascades, and a counter that is ahead of its rows.
var shop = []string{
	"CREATE TABLE store (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name varchar(20) NOT NULL DEFAULT 'it''s', boss int /*id*/, CONSTRAINT named UNIQUE (name))",
	"CREATE TABLE staff (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, store int /*id*/ NOT NULL, mentor int /*id*/, pay numeric(6,2) DEFAULT 1.5, " +
		"CONSTRAINT works_at FOREIGN KEY (store) REFERENCES store (id), CONSTRAINT taught_by FOREIGN KEY (mentor) REFERENCES staff (id))",
	"ALTER TABLE store ADD CONSTRAINT led_by FOREIGN KEY (boss) REFERENCES staff (id)",
	"CREATE TABLE sale (id int PRIMARY KEY, staff int /*id*/, at timestamptz DEFAULT now(), CONSTRAINT sold_by FOREIGN KEY (staff) REFERENCES staff (id) ON DELETE CASCADE)",
	"CREATE INDEX by_time ON sale (at)",
	"CREATE VIEW busy AS SELECT staff FROM sale",
	"INSERT INTO store (name) VALUES ('a'), ('b'), ('c'), ('d'), ('e')", "DELETE FROM store WHERE id > 3",
	"INSERT INTO staff (store) VALUES (1), (2), (3)", "UPDATE staff SET mentor = 2 WHERE id = 1", "UPDATE store SET boss = id WHERE id < 3",
	"INSERT INTO sale (id, staff) VALUES (1, 1), (2, 2), (3, 3)",
}

func (db database) refuses(statement string) {
	db.t.Helper()
	if _, err := db.Exec(statement); err == nil {
		db.t.Errorf("%s was not refused", statement)
	}
}

func (db database) isShop() {
	db.t.Helper()
	equal(db.t, strings.TrimPrefix(db.tables(), "busy;"), "sale;staff;store")
	db.exec("INSERT INTO store (boss) VALUES (NULL)")
	db.expect("SELECT id, name FROM store WHERE id > 3", "6|it's")
	for _, statement := range []string{
		"UPDATE store SET boss = 9", "UPDATE staff SET store = 9", "UPDATE staff SET mentor = 9", "UPDATE sale SET staff = 9", "UPDATE store SET name = 'a'", "UPDATE staff SET store = NULL",
	} {
		db.refuses(statement)
	}
	db.exec("DELETE FROM staff WHERE id = 3", "INSERT INTO sale (id) VALUES (9)")
	db.expect("SELECT id FROM sale WHERE at IS NOT NULL ORDER BY id", "1;2;9")
}

func TestWholeDatabaseArrivesWithItsSchema(t *testing.T) {
	eachPair(t, true, func(t *testing.T, fromKind, toKind kind) {
		if toKind.name == "mysql57" && fromKind.name != toKind.name {
			t.Skip("there no default can be the time in UTC")
		}
		from, to, folder := fromKind.open(t, shop...), toKind.open(t), t.TempDir()+"/shop/"
		if o := succeed(t, "copy", from.url, to.url, "--all", "--create", "--dry-run"); !mentions(o.stdout, "CREATE TABLE...by_time...FOREIGN KEY") || to.tables() != "" {
			t.Errorf("the dry run printed %s", o.stdout)
		}
		if o := succeed(t, "copy", from.url, to.url, "--all", "--create", "--verify"); !mentions(o.stderr, "not carried: view busy") || strings.Count(o.stderr, "not carried") > 1 {
			t.Error(o.stderr)
		}
		fail(t, 1, "exists already", "copy", from.url, to.url, "--all", "--create")
		to.isShop()

		to = toKind.open(t)
		succeed(t, "export", from.url, "--all", "--out", folder, "--format", map[bool]string{true: "parquet", false: "csv"}[from.isPostgres()])
		succeed(t, "load", to.url, folder, "--all", "--create")
		succeed(t, "load", to.url, folder, "--all", "--mode", "replace")
		succeed(t, "verify", from.url, to.url, "--all")
		to.isShop()

		to = toKind.open(t, shop[:5]...)
		succeed(t, "copy", from.url, to.url, "--table", "sale", "--table", "store", "--table", "staff", "--verify")
		to.isShop()
	})
}

func TestWithinOneKindTheTableIsTheSame(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		from, to := newDatabase(t, s, "CREATE TABLE p (id INT PRIMARY KEY, a INT, KEY (a)) COMMENT 'it''s' PARTITION BY HASH (id) PARTITIONS 2",
			`CREATE TABLE t (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, e ENUM('a','b,(c') DEFAULT 'a' COMMENT 'x\\y', s VARCHAR(9) CHARACTER SET latin1, up BIGINT UNSIGNED, j JSON,
				n INT AS (LENGTH(s)) STORED, at TIMESTAMP(3) NOT NULL DEFAULT NOW(3) ON UPDATE NOW(3), z DATE DEFAULT '0000-00-00', body TEXT,
				UNIQUE (s), KEY long_one (body(9), e), FULLTEXT (body), CHECK (n < 9), FOREIGN KEY (up) REFERENCES t (id) ON DELETE SET NULL ON UPDATE RESTRICT) AUTO_INCREMENT = 70`,
			"CREATE TABLE m (a INT, KEY (a)) ENGINE=MyISAM", "INSERT INTO m VALUES (1)", "INSERT INTO t (s) VALUES ('é')"), newDatabase(t, s)
		succeed(t, "copy", from.url, to.url, "--all", "--create", "--verify")
		for _, table := range []string{"p", "t", "m"} {
			equal(t, to.text("SHOW CREATE TABLE "+table), from.text("SHOW CREATE TABLE "+table))
		}
		succeed(t, "copy", from.url, from.url, "--table", "t", "--to-table", "beside", "--create")
	})
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		from, to := postgres(t, s, pgtest.OwnTypes, `
			CREATE SCHEMA "Odd.one"; CREATE SEQUENCE shared;
			CREATE TABLE "Odd.one".t (id serial PRIMARY KEY, n int GENERATED ALWAYS AS IDENTITY (START 9 INCREMENT -2 MAXVALUE 9), s text COLLATE "C" DEFAULT E'a\\b' CHECK (s <> ''),
				m mood[], p price, v visit, l int GENERATED ALWAYS AS (length(s)) STORED, r int4range, k bigint DEFAULT nextval('shared'), day date DEFAULT '2024-02-03',
				EXCLUDE USING gist (r WITH &&), UNIQUE (s, k) DEFERRABLE) WITH (fillfactor = 70);
			CREATE INDEX ON "Odd.one".t (lower(s) DESC) INCLUDE (k) WHERE k > 0; COMMENT ON COLUMN "Odd.one".t.s IS 'it''s';
			CREATE TABLE parts (id int PRIMARY KEY, t int REFERENCES "Odd.one".t DEFERRABLE INITIALLY DEFERRED) PARTITION BY RANGE (id);
			CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (5); CREATE TABLE rest PARTITION OF parts DEFAULT;
			CREATE UNLOGGED TABLE elder (a int NOT NULL); CREATE TABLE heir (b int) INHERITS (elder);
			INSERT INTO "Odd.one".t (m) VALUES ('{sad}'); INSERT INTO parts VALUES (1, 1), (7, 1); INSERT INTO elder VALUES (1); INSERT INTO heir VALUES (2, 3)`), postgres(t, s)
		if o := succeed(t, "copy", from.url, to.url, "--all", "--create", "--verify"); mentions(o.stderr, "not carried") {
			t.Error(o.stderr)
		}
		const own = " WHERE c.relnamespace::regnamespace::text !~ '^(pg_|inf)' ORDER BY 1, 2"
		for _, query := range []string{
			"SELECT relname, attname, format_type(atttypid, atttypmod), attnotnull, attidentity, attgenerated, attcollation, col_description(c.oid, attnum), " +
				"(SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = c.oid AND adnum = attnum) FROM pg_attribute JOIN pg_class c ON c.oid = attrelid AND attnum > 0" + own,
			"SELECT relname, relkind, relpersistence, reloptions, pg_get_indexdef(c.oid), pg_get_expr(relpartbound, c.oid), " +
				"(SELECT inhparent::regclass::text FROM pg_inherits WHERE inhrelid = c.oid) FROM pg_class c" + own,
			"SELECT relname, pg_get_constraintdef(k.oid), CASE WHEN contype <> 'n' THEN conname END FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid" + own,
			"SELECT sequencename, data_type, start_value, increment_by, max_value, last_value FROM pg_sequences ORDER BY 1",
		} {
			equal(t, to.text(query), from.text(query))
		}
		for _, args := range [][]string{{"--all"}, {"--table", "elder", "--table", "heir", "--table", "parts", "--table", "low"}} {
			succeed(t, append([]string{"copy", from.url, to.url, "--mode", "replace"}, args...)...)
			to.expect("SELECT (SELECT count(*) FROM elder), (SELECT count(*) FROM parts)", "2|2")
		}
		fail(t, 1, "inherit", "copy", from.url, to.url, "--table", "elder", "--mode", "replace")
		succeed(t, "copy", from.url, from.url, "--table", `"Odd.one".t`, "--to-table", `"Odd.one".beside`, "--create")

		far := mariaDB(t)
		succeed(t, "copy", from.url, far.url, "--all", "--create", "--verify")
		equal(t, far.tables(), "Odd.one_beside;Odd.one_t;elder;heir;parts")
	})
}

func TestTextKeysAndNarrowReferrersReachMySQL(t *testing.T) {
	t.Parallel()
	from, to := postgres(t, pgtest.Newest(t), "CREATE TABLE a (code text PRIMARY KEY, n bigint UNIQUE, note text DEFAULT 'x', ok bool DEFAULT true); CREATE INDEX ON a (note)",
		"CREATE TABLE b (code text REFERENCES a, n int REFERENCES a (n))", "INSERT INTO a VALUES ('a', 1), ('A', 2), ('a ', 3); INSERT INTO b VALUES ('A', 2)"), mariaDB(t)
	if o := succeed(t, "copy", from.url, to.url, "--all", "--create", "--verify"); mentions(o.stderr, "warning") {
		t.Error(o.stderr)
	}
	to.refuses("UPDATE b SET code = 'z'")
	to.refuses("UPDATE b SET n = 9")
}

func TestDefaultsKeepTheirValuesOrAreListed(t *testing.T) {
	t.Parallel()
	pg := pgtest.Newest(t)
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		from, to := postgres(t, pg, `CREATE TABLE t (id int, a text DEFAULT 'C:\new it''s', b varchar(9) DEFAULT '\\', c int DEFAULT -3, d timestamp DEFAULT current_date,
			e numeric(9,2) DEFAULT 1.55::numeric(3,1), f float8 DEFAULT 'NaN', g text DEFAULT '')`), newDatabase(t, s)
		lost, want := `column "e"...column "f"`, `C:\new it's|\\|-3|0|<null>|<null>|`
		if s.IsOld() { // which has no expressions for defaults
			lost, want = lost+`...column "a"...column "d"...column "g"`, `<null>|\\|-3|<null>|<null>|<null>|<null>`
		}
		if o := succeed(t, "copy", from.url, to.url, "--table", "t", "--create"); !mentions(o.stderr, lost) {
			t.Error(o.stderr)
		}
		to.exec("INSERT INTO t (id) VALUES (1)")
		to.expect("SELECT a, b, c, HOUR(d), e, f, g FROM t", want)

		from = newDatabase(t, s, "CREATE TABLE u (id INT, s VARCHAR(5) DEFAULT '😀?', f FLOAT DEFAULT 1.2345678, b BIT(1) NOT NULL DEFAULT 1) CHARACTER SET utf8mb4", "INSERT INTO u (id) VALUES (1)")
		for _, to := range []database{to, mariaDB(t), postgres(t, pg)} {
			o := succeed(t, "copy", from.url, to.url, "--table", "u", "--create")
			if to.exec("DELETE FROM u", "INSERT INTO u (id) VALUES (1)"); mentions(o.stderr, "six digits") {
				to.exec("UPDATE u SET f = 1.2345678")
			}
			succeed(t, "verify", from.url, to.url, "--table", "u")
		}
	})
}

func TestAPartitionHasItsTablesTies(t *testing.T) {
	t.Parallel()
	const tables = `CREATE TABLE whole (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF whole FOR VALUES FROM (0) TO (9);
		CREATE TABLE to_whole (id int REFERENCES whole ON DELETE CASCADE); CREATE TABLE to_low (id int REFERENCES low ON DELETE CASCADE);
		INSERT INTO whole VALUES (1), (2); INSERT INTO to_whole VALUES (1); INSERT INTO to_low VALUES (2)`
	from, to := postgres(t, pgtest.Newest(t), tables), postgres(t, pgtest.Newest(t), tables)
	for _, table := range []string{"whole", "low"} {
		succeed(t, "copy", from.url, to.url, "--table", table, "--mode", "replace")
		fail(t, 4, "to_whole", "copy", from.url, to.url, "--query", "SELECT 2 AS id", "--table", table, "--mode", "upsert", "--delete")
		fail(t, 4, "to_low", "copy", from.url, to.url, "--query", "SELECT 1 AS id", "--table", table, "--mode", "upsert", "--delete")
		to.expect("SELECT * FROM to_whole, to_low", "1|2")
	}
	fail(t, 2, "into itself", "copy", to.url, to.url, "--table", "low", "--to-table", "whole", "--mode", "replace")
	fail(t, 2, "into itself", "copy", to.url, to.url, "--table", "whole", "--to-table", "low")
	fail(t, 2, "two names", "copy", from.url, to.url, "--table", "low", "--rename", "id=n", "--where", "id > 1", "--mode", "upsert", "--delete")
}

func TestReplaceNeitherCascadesNorOrphans(t *testing.T) {
	eachPair(t, false, func(t *testing.T, k, _ kind) {
		from, to := k.open(t, shop...), k.open(t, shop...)
		from.exec("UPDATE staff SET pay = 2")
		succeed(t, "copy", from.url, to.url, "--table", "staff", "--mode", "replace", "--verify")
		to.expect("SELECT count(*) FROM busy", "3")

		from.exec("DELETE FROM staff WHERE id = 3", "UPDATE staff SET pay = 3")
		for _, mode := range [][]string{{"replace"}, {"upsert", "--delete"}} {
			fail(t, 4, "sold_by...nothing was stored", append([]string{"copy", from.url, to.url, "--table", "staff", "--mode"}, mode...)...)
			to.expect("SELECT count(*), max(pay) FROM staff JOIN sale ON staff.id = sale.staff", "3|2.00")
		}
		fail(t, 4, "works_at", "load", to.url, writeFile(t, "t.csv", "id,store\n1,1\n2,9\n3,1\n"), "--table", "staff", "--mode", "replace")
		fail(t, 4, "line 3", "load", to.url, writeFile(t, "t.csv", "id,store\n1,1\nx,1\n"), "--table", "staff", "--mode", "replace")
		to.isShop()

		// The children leave one row of their parent for another.
		from.exec("INSERT INTO staff (store) VALUES (3)", "UPDATE store SET boss = 4", "UPDATE staff SET mentor = 4", "DELETE FROM staff WHERE id = 2")
		for _, mode := range [][]string{{"replace"}, {"upsert", "--delete"}} {
			to := k.open(t, shop...)
			succeed(t, append([]string{"copy", from.url, to.url, "--all", "--verify", "--mode"}, mode...)...)
		}
	})
}

func TestUpsertTouchesOnlyWhatDiffers(t *testing.T) {
	eachPair(t, false, func(t *testing.T, k, _ kind) {
		db := k.open(t, "CREATE TABLE t (id int PRIMARY KEY, mail varchar(9) UNIQUE, v varchar(9), other int DEFAULT 7)", "CREATE TABLE strict (id int PRIMARY KEY, v int, needed int NOT NULL)", "INSERT INTO strict VALUES (1, 1, 1)",
			"INSERT INTO t VALUES (1, 'a', 'x', 1), (2, 'b', 'y', 2), (3, 'c', 'z', 3)",
			"CREATE TABLE loose (k varchar(9), v int)", "INSERT INTO loose VALUES ('a', 1), ('twice', 1), ('twice', 2)")
		upsert := func(table, content string, more ...string) []string {
			return append([]string{"load", db.url, writeFile(t, "t.csv", content), "--table", table, "--mode", "upsert"}, more...)
		}
		for _, changed := range []string{"3 new", "0 new"} {
			if o := succeed(t, upsert("t", "id,mail,v\n1,a,X\n2,d,y\n3,c,z\n0,b,\"y \"\n")...); !mentions(o.stderr, changed) {
				t.Error(o.stderr)
			}
		}
		fail(t, 4, `"5"...twice`, upsert("t", "id,v\n5,a\n6,b\n5,c\n")...)
		fail(t, 4, "NULL", upsert("t", "id,mail\n8,\n", "--key", "mail")...)
		fail(t, 4, "nothing was stored", upsert("t", "id,mail\n1,e\n9,c\n")...)
		fail(t, 1, `lack column "id"`, upsert("t", "mail\na\n")...)
		db.expect("SELECT * FROM t ORDER BY id", "0|b|y |7;1|a|X|1;2|d|y|2;3|c|z|3")
		succeed(t, upsert("t", "id,v\n2,in\n7,out\n", "--delete", "--where", "id BETWEEN 1 AND 2")...)
		db.expect("SELECT id, v FROM t ORDER BY id", "0|y ;2|in;3|z")

		succeed(t, upsert("strict", "id,v\n1,2\n")...)
		fail(t, 1, "--key", upsert("loose", "k,v\na,2\n")...)
		fail(t, 4, "several rows", upsert("loose", "k,v\ntwice,3\n", "--key", "k")...)
		for range 2 {
			succeed(t, upsert("loose", "k,v\na,2\nb,3\n", "--key", "k")...)
			succeed(t, upsert("fresh", "k,v\n1,2\n2,3\n3,9\n", "--key", "k", "--create", "--where", "v < 9")...)
		}
		db.expect("SELECT * FROM loose ORDER BY k, v", "a|2;b|3;twice|1;twice|2")
		db.expect("SELECT * FROM fresh ORDER BY k", "1|2;2|3")
	})
}

func readReport(t *testing.T, path string) (report struct {
	OK       bool
	ExitCode int
	Rows     int
	Warnings []string
	Tables   []struct {
		Table, Status string
		Changed       int
	}
}) {
	testkit.Check(t, json.Unmarshal([]byte(readFile(t, path)), &report))
	return report
}

func TestReportGoesIntoAPipe(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("the path is Linux's")
	}
	output, err := process(t, "query", mariaDB(t).url, "DO 1", "--report", "/proc/self/fd/1").Output()
	if err != nil || !mentions(string(output), `"ok": true`) {
		t.Errorf("%v: %s", err, output)
	}
}

func TestIncrementalMissesNoLateCommit(t *testing.T) {
	t.Parallel()
	// MySQL's transactions are listed for the whole server, so the source has one to itself.
	sources := map[string]database{"mariadb": newDatabase(t, mysqltest.StartMariaDB(t)), "postgres": postgres(t, pgtest.Newest(t))}
	for name, from := range sources {
		from.run("CREATE TABLE t (id int PRIMARY KEY, v int, at timestamptz DEFAULT now())", "INSERT INTO t VALUES (1, 0, '2020-01-01'), (2, 0, '2020-01-02'), (3, 0, '2020-01-03')")
		to, path := postgres(t, pgtest.Newest(t)), filepath.Join(t.TempDir(), "report.json")
		sync := func(wantRead, wantChanged int) {
			t.Helper()
			succeed(t, "copy", from.url, to.url, "--table", "t", "--incremental", "at", "--create", "--delete", "--verify", "--report", path)
			r := readReport(t, path)
			equal(t, fmt.Sprint(name, r.Rows, r.Tables[0].Changed, r.Warnings), fmt.Sprint(name, wantRead, wantChanged, []string{}))
		}
		sync(3, 0)
		state := to.text("SELECT xmin, * FROM millrace_state")
		sync(1, 0)
		equal(t, to.text("SELECT xmin, * FROM millrace_state"), state)

		late := testkit.Must(from.Begin())
		testkit.Must(late.Exec("INSERT INTO t (id) VALUES (4)"))
		from.run("INSERT INTO t (id) VALUES (5)", "INSERT INTO t VALUES (6, 0, NULL), (7, 0, '2020-01-03'), (8, 0, '2037-01-01')", "DELETE FROM t WHERE id = 1")
		sync(5, 4)
		sync(5, 0)
		testkit.Check(t, late.Commit())
		sync(6, 1)
		from.run("UPDATE t SET v = 1, at = now() WHERE id = 2", "UPDATE t SET v = 1 WHERE id = 6")
		sync(4, 2)
		to.exec("TRUNCATE t")
		sync(7, 7)
		equal(t, to.tables(), "millrace_state;t")
	}
}

func TestIncrementalComparesAllWhereTransactionsAreHidden(t *testing.T) {
	t.Parallel()
	s := pgtest.Newest(t)
	from, to := postgres(t, s, "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 0), (2, 0); GRANT SELECT ON t TO public"), mariaDB(t)
	_, url := s.NewUser(t, from.url)
	for range 2 {
		if o := succeed(t, "copy", url, to.url, "--table", "t", "--incremental", "id", "--create", "--verify"); !mentions(o.stderr, "whole table...pg_read_all_stats") {
			t.Error(o.stderr)
		}
		from.exec("UPDATE t SET v = 1")
	}
}

func TestFailedRunSaysWhatIsDoneAndResumes(t *testing.T) {
	eachPair(t, false, func(t *testing.T, k, _ kind) {
		from := k.open(t, "CREATE TABLE a (n int)", "CREATE TABLE b (n int)", "CREATE TABLE skipped (n int)", "INSERT INTO a VALUES (1), (-1)", "INSERT INTO b VALUES (70000), (-1)")
		to, path := k.open(t, "CREATE TABLE a (n int)", "CREATE TABLE b (n smallint)"), filepath.Join(t.TempDir(), "report.json")
		all := []string{"copy", from.url, to.url, "--all", "--exclude", "sk*", "--where", "n > 0", "--report", path}
		fail(t, 4, `b: row 1, column "n"...done: a; not done: b...--resume`, all...)
		r := readReport(t, path)
		equal(t, fmt.Sprint(r.OK, r.ExitCode, r.Tables), "false 4 [{a done 0} {b failed 0}]")
		to.exec("DROP TABLE b", "CREATE TABLE b (n int)")
		fail(t, 1, "a: an unfinished run...--resume", all...)
		succeed(t, append(all, "--resume")...)
		to.expect("SELECT n FROM a UNION ALL SELECT n FROM b", "1;70000")
		equal(t, to.tables(), "a;b")

		fail(t, 2, "no table other", "copy", from.url, to.url, "--all", "--exclude", "other")
		o := fail(t, 5, "differ", "verify", from.url, to.url, "--all")
		if !mentions(o.stdout, "a: n=-1: only in the source...skipped: the target has no such table") {
			t.Error(o.stdout)
		}
		other := strings.Replace(from.url, "127.0.0.1", "localhost", 1)
		fail(t, 2, "into itself", "copy", from.url, other, "--all", "--mode", "replace")
	})
}

func TestRowsThatBreakANewForeignKeyAreReported(t *testing.T) {
	eachPair(t, false, func(t *testing.T, k, _ kind) {
		from, to := k.open(t, shop...), k.open(t)
		copying := []string{"copy", from.url, to.url, "--all", "--create", "--where", "id <> 2"}
		fail(t, 4, "taught_by...--resume", copying...)
		to.exec("UPDATE staff SET mentor = NULL")
		succeed(t, append(copying, "--resume")...)
		equal(t, to.tables(), "sale;staff;store")
		to.refuses("UPDATE staff SET mentor = 2")
	})
}

func TestAnAuditTriggersRowsAreNotDoubled(t *testing.T) {
	eachPair(t, false, func(t *testing.T, k, _ kind) {
		open := func() database {
			db := k.open(t, "CREATE TABLE t (id int PRIMARY KEY)", "CREATE TABLE audit (id int)")
			if db.isPostgres() {
				db.exec("CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (NEW.id); RETURN NEW; END'",
					"CREATE TRIGGER noted AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION note()")
			} else {
				db.exec("CREATE TRIGGER noted AFTER INSERT ON t FOR EACH ROW INSERT INTO audit VALUES (NEW.id)")
			}
			return db
		}
		from, to := open(), open()
		from.exec("INSERT INTO t VALUES (1), (2)")
		fail(t, 1, "noted...audit...--exclude", "copy", from.url, to.url, "--all")
		if o := succeed(t, "copy", from.url, to.url, "--all", "--mode", "replace"); !mentions(o.stderr, "triggers fire...noted") {
			t.Error(o.stderr)
		}
		succeed(t, "verify", from.url, to.url, "--all")
	})
}

func TestTablesShowOneMoment(t *testing.T) {
	eachPair(t, false, func(t *testing.T, k, _ kind) {
		var statements []string
		for i := range 6 {
			statements = append(statements, fmt.Sprintf("CREATE TABLE t%d (n int)", i), fmt.Sprintf("INSERT INTO t%d VALUES (0)", i))
		}
		from, to, stop, stopped := k.open(t, statements...), k.open(t), make(chan struct{}), make(chan struct{})
		go func() {
			defer close(stopped)
			for n := 0; ; n++ {
				select {
				case <-stop:
					return
				default: // each table is never behind the next, nor more than one ahead of the last
					_, _ = from.Exec(fmt.Sprintf("UPDATE t%d SET n = n + 1", n%6))
				}
			}
		}()
		succeed(t, "copy", from.url, to.url, "--all", "--create", "--verify")
		close(stop)
		<-stopped
		to.expect("SELECT count(*) FROM t0, t1, t2, t3, t4, t5 WHERE t0.n >= t1.n AND t1.n >= t2.n AND t2.n >= t3.n AND t3.n >= t4.n AND t4.n >= t5.n AND t0.n <= t5.n + 1", "1")
	})
}

func TestFailedExportOfTablesResumes(t *testing.T) {
	t.Parallel()
	db, folder := mariaDB(t, "CREATE TABLE `_a/b` (d DATE)", "CREATE TABLE z (d DATE)", "INSERT INTO z VALUES ('0000-00-00')"), t.TempDir()+"/all"
	exporting := []string{"export", db.url, "--all", "--out", folder, "--format", "parquet"}
	fail(t, 4, "z: ...1 of 2 tables...--resume", exporting...)
	fail(t, 4, "has failed", "load", db.url, folder+".partial", "--all")
	db.exec("UPDATE z SET d = '2024-02-03'")
	succeed(t, append(exporting, "--resume")...)
	equal(t, listing(folder), "%5Fa%2Fb _tables.json z")
	to := mariaDB(t)
	succeed(t, "load", to.url, folder, "--table", "z", "--create")
	to.expect("SELECT d FROM z", "2024-02-03")

	list := filepath.Join(folder, "_tables.json")
	tampered := writeFile(t, "list", strings.Replace(readFile(t, list), "ENGINE=InnoDB", "; DROP TABLE z", 1))
	testkit.Check(t, os.Rename(tampered, list))
	fail(t, 4, "no part of a table's definition", "load", to.url, folder, "--all", "--create", "--mode", "append")
}
