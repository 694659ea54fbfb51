package main_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/pgtest"
)

func postgres(t *testing.T, s *pgtest.Server, statements ...string) database {
	t.Helper()
	url := s.DSN(t)
	db := database{pgtest.Open(t, url), t, url}
	db.exec(statements...)
	return db
}

// withSamples returns a database whose table t has every type.
func withSamples(t *testing.T, s *pgtest.Server) database {
	db := postgres(t, s, pgtest.OwnTypes)
	pgtest.CreateSamples(t, db, "t", pgtest.Samples)
	pgtest.FillSamples(t, db, "t", pgtest.Samples)
	return db
}

func (db database) declarations(table string) string {
	return db.text("SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attnum > 0 AND attrelid = '" + table + "'::regclass ORDER BY attnum")
}

func TestEveryPostgresTypeIsCopiedAndSurvivesText(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		from, to := withSamples(t, s), postgres(t, pgtest.Newest(t), "CREATE TYPE other AS ENUM ()", pgtest.OwnTypes) // with other numbers
		succeed(t, "copy", from.url, to.url, "--table", "t", "--create")
		equal(t, to.declarations("t"), from.declarations("t"))
		pgtest.SameRows(t, to, "t", from, "t", pgtest.Samples)

		from.exec("CREATE TABLE back (LIKE t)")
		for _, out := range [][]string{{"t.csv"}, {"t.tsv"}, {"t.jsonl"}, {"t/", "--format", "csv", "--partitions", "3"}} {
			file := t.TempDir() + "/" + out[0]
			succeed(t, append([]string{"export", from.url, "--table", "t", "--out", file}, out[1:]...)...)
			succeed(t, "load", from.url, file, "--table", "back", "--dry-run")
			succeed(t, "load", from.url, file, "--table", "back")
			pgtest.SameRows(t, from, "back", from, "t", pgtest.Samples)
			from.exec("TRUNCATE back")
		}
		succeed(t, "copy", from.url, from.url, "--query", "SELECT * FROM t WHERE id NOT IN (SELECT id FROM back)", "--table", "back")
		pgtest.SameRows(t, from, "back", from, "t", pgtest.Samples)
	})
}

// Each value comes back as it was, or is refused by its column's name.
func TestPostgresValuesAreKeptOrRefusedElsewhere(t *testing.T) {
	t.Parallel()
	db, far := postgres(t, pgtest.Newest(t), pgtest.OwnTypes), mariaDB(t)
	refused := map[string][]string{}
	for i, sample := range pgtest.Samples {
		table, of := fmt.Sprint("t", i), []pgtest.Sample{sample}
		pgtest.CreateSamples(t, db, table, of)
		pgtest.FillSamples(t, db, table, of)
		db.exec("CREATE TABLE all_" + table + " AS TABLE " + table)
		for _, way := range []string{"arrow", "parquet", "mysql"} {
			file := filepath.Join(t.TempDir(), "t."+way)
			out, back := []string{"export", db.url, "--table", table, "--out", file}, []string{"load", db.url, file, "--table", "back"}
			if way == "mysql" {
				out, back = []string{"copy", db.url, far.url, "--table", table, "--create"}, []string{"copy", far.url, db.url, "--table", table, "--to-table", "back"}
			}
			db.exec("TRUNCATE " + table + "; INSERT INTO " + table + " TABLE all_" + table + "; DROP TABLE IF EXISTS back; CREATE TABLE back (LIKE " + table + ")")
			for o := runWithInput(t, "", out...); o.code != 0; o = runWithInput(t, "", out...) {
				var row int
				if _, err := fmt.Sscanf(o.stderr[max(strings.Index(o.stderr, "row "), 0):], "row %d", &row); o.code != 4 || err != nil || !mentions(o.stderr, `"c0"`) {
					t.Fatalf("%s to %s: exit code %d: %s", sample.Type, way, o.code, o.stderr)
				}
				gone := db.text(fmt.Sprintf("DELETE FROM %s WHERE id %% 10 = (SELECT id %% 10 FROM %[1]s OFFSET %d LIMIT 1) RETURNING id", table, row-1))
				refused[way] = append(refused[way], sample.Values[gone[0]-'0'])
			}
			if succeed(t, back...); way == "mysql" && (sample.Type == "float4" || sample.Type == "float8") {
				db.exec("UPDATE " + table + " SET c0 = 0 WHERE c0 = 0") // MySQL's zero has no sign
			}
			pgtest.SameRows(t, db, "back", db, table, of)
		}
	}
	onlyPostgres := regexp.MustCompile(`(?i)infinity|NaN|BC$|^\d{5,}-|^24:00$`)
	for way, values := range refused {
		if i := slices.IndexFunc(values, func(value string) bool { return !onlyPostgres.MatchString(value) }); i >= 0 {
			t.Errorf("%s refuses %q", way, values[i])
		}
	}
}

func TestAnEmptyArrayOfAnOwnTypeDoesNotBecomeAnObject(t *testing.T) {
	t.Parallel()
	db := postgres(t, pgtest.Newest(t), pgtest.OwnTypes, "CREATE TABLE t (j jsonb)")
	fail(t, 4, `column "j"...to_jsonb`, "copy", db.url, db.url, "--query", "SELECT '{}'::mood[] AS j", "--table", "t")
}

func TestComputedNumericStaysANumber(t *testing.T) {
	t.Parallel()
	db := postgres(t, pgtest.Newest(t), "CREATE TABLE t (n numeric)", "INSERT INTO t VALUES (1.50), (2)")
	file := filepath.Join(t.TempDir(), "t.parquet")
	succeed(t, "export", db.url, "--query", "SELECT n, n * 2 AS twice FROM t", "--out", file)
	far := mariaDB(t)
	succeed(t, "load", far.url, file, "--table", "t", "--create")
	far.expect("SELECT * FROM t", "1.50|3.00000000000000000000;2|4.00000000000000000000")
	fail(t, 4, `column "small"...numeric(`, "export", db.url, "--query", "SELECT n * 1e-30 AS small FROM t", "--out", file)
	equal(t, succeed(t, "query", db.url, "SELECT sum(n) FROM t", "--format", "jsonl").stdout, `{"sum":3.50}`+"\n")
}

func TestMySQLTypesGoToPostgresAndBack(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		columns := slices.Clone(mysqlColumns)
		for i, c := range columns {
			if c.values[0] == "''" && len(c.values) == len(awkwardText) {
				columns[i].values = append(slices.Delete(slices.Clone(awkwardText), 3, 4), `'a,b;\t"c"\r\nd\Z'`)
			}
		}
		db, far := newDatabase(t, s, append(tableOf("t", columns), "CREATE TABLE back LIKE t")...), postgres(t, pgtest.Newest(t).WithHostileDefaults())
		succeed(t, "copy", db.url, far.url, "--table", "t", "--create")
		succeed(t, "copy", far.url, db.url, "--table", "t", "--to-table", "back")
		equal(t, db.contents("back", columns), db.contents("t", columns))
		equal(t, strings.TrimSuffix(far.declarations("t"), "b"), "integer;smallint;smallint;smallint;smallint;integer;integer;bigint;integer;bigint;bigint;numeric(20,0);"+
			"integer;boolean;bit(14);bit(64);real;double precision;numeric(9,3);numeric(20,4);numeric(65,30);date;timestamp(0) without time zone;"+
			"timestamp without time zone;timestamp(3) with time zone;interval;interval;character varying(20);character varying(300);character varying(9);"+
			"text;text;bytea;bytea;bytea;character varying(1);character varying(3);bytea;json")
	})
}

func TestWhatPostgresCannotHoldIsRefusedByName(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("é", 32)
	db := mariaDB(t, "CREATE TABLE t (id INT, note TEXT, day DATE, "+long+" INT)", `INSERT INTO t VALUES (1, 'a', '2024-01-01', 1), (2, 'a\0b', '0000-00-00', 2)`)
	far := postgres(t, pgtest.Newest(t))
	for _, more := range []string{"--round-times", "--dry-run"} {
		copying := []string{"copy", db.url, far.url, "--table", "t", "--create", more}
		fail(t, 4, `row 2...column "note"...NUL`, append(copying, "--columns", "id,note")...)
		fail(t, 4, `row 2...column "day"...--zero-dates`, append(copying, "--columns", "id,day")...)
		fail(t, 1, long+"...cut it to 63", copying...)
		fail(t, 2, long+"...cut it to 63", append(copying, "--columns", "id", "--to-table", long)...)
	}
	far.expect("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'", "0")
	succeed(t, "copy", db.url, far.url, "--table", "t", "--create", "--columns", "id,day", "--zero-dates", "null")
	far.expect("SELECT id, day::text FROM t", "1|2024-01-01;2|<null>")
}

func TestFilesCreatePostgresTables(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		db := postgres(t, s, "CREATE SCHEMA sales")
		file := writeFile(t, "in.csv", "Id,Full Name,paid,total,day,at,tags\n1,\"O'Neil\\\",true,1.50,2024-02-03,2024-02-03T04:05:06+02:00,\"{a,b}\"\n2,,,,,,\n")
		succeed(t, "load", db.url, file, "--table", "sales.Orders", "--create", "--type", "tags=varchar(3)[]")
		equal(t, db.declarations(`sales."Orders"`), "bigint;text;boolean;numeric(38,10);date;timestamp with time zone;character varying(3)[]")
		const want = "Id,Full Name,paid,total,day,at,tags\n1,O'Neil\\,true,1.5000000000,2024-02-03,2024-02-03 02:05:06.000000+00:00,\"{a,b}\"\n2,,,,,,\n"
		equal(t, succeed(t, "export", db.url, "--table", "sales.Orders", "--out", "-").stdout, want)
		for _, name := range []string{"arrow", "parquet", "xlsx"} {
			file := filepath.Join(t.TempDir(), "t."+name)
			succeed(t, "export", db.url, "--table", "sales.Orders", "--out", file)
			db.exec(`TRUNCATE sales."Orders"`)
			succeed(t, "load", db.url, file, "--table", "sales.Orders")
			equal(t, succeed(t, "export", db.url, "--table", "sales.Orders", "--out", "-").stdout, want)
		}

		fail(t, 1, "exists", "load", db.url, file, "--table", "sales.Orders", "--create")
		fail(t, 1, "--create", "load", db.url, file, "--table", "missing")
		fail(t, 1, "nonesuch", "load", db.url, file, "--table", "bad", "--create", "--type", "tags=nonesuch")
		fail(t, 4, `line 2...column "tags"`, "load", db.url, file, "--table", "bad", "--create", "--type", "tags=inet")
		db.expect("SELECT to_regclass('bad') IS NULL", "true")
	})
}

func TestRowSecurityIsObeyedAndReported(t *testing.T) {
	t.Parallel()
	s := pgtest.Newest(t)
	db := postgres(t, s)
	user, url := s.NewUser(t, db.url)
	db.exec("CREATE TABLE t (id int); INSERT INTO t VALUES (-1); GRANT ALL ON t TO "+user, "ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON t USING (id > 0)")
	fail(t, 4, "row-level security", "load", url, writeFile(t, "t.csv", "id\n1\n-2\n"), "--table", "t")
	succeed(t, "load", url, writeFile(t, "t.csv", "id\n1\n2\n"), "--table", "t")
	o := succeed(t, "export", url, "--table", "t", "--out", "-")
	if equal(t, o.stdout, "id\n1\n2\n"); !mentions(o.stderr, "security") {
		t.Errorf("no word of the hidden rows: %s", o.stderr)
	}
}

func TestTextIsWrittenAsPostgresReadsIt(t *testing.T) {
	t.Parallel()
	db, far := postgres(t, pgtest.Newest(t), `CREATE TABLE t (v bytea, s text); INSERT INTO t VALUES ('\x00ff41', '\.'), ('', 'a')`, "CREATE TABLE back (LIKE t)"), mariaDB(t)
	equal(t, succeed(t, "query", db.url, "TABLE t").stdout, "v,s\n\\x00ff41,\\.\n\\x,a\n")
	equal(t, succeed(t, "query", db.url, "SELECT s FROM t").stdout, "s\n\"\\.\"\na\n")
	equal(t, succeed(t, "query", db.url, "SELECT v FROM t", "--format", "tsv", "--escape", "backslash").stdout, `v`+"\n"+`\\x00ff41`+"\n"+`\\x`+"\n")
	for _, flags := range [][]string{{"--format", "csv"}, {"--format", "tsv", "--escape", "backslash"}} {
		folder := t.TempDir() + "/t/"
		succeed(t, append([]string{"export", db.url, "--table", "t", "--out", folder}, flags...)...)
		succeed(t, "load", db.url, folder, "--table", "back")
		succeed(t, "load", far.url, folder, "--table", flags[1], "--create")
		succeed(t, "load", far.url, folder, "--table", flags[1])
		far.expect("SELECT HEX(v), s FROM "+flags[1], `00FF41|\.;|a;00FF41|\.;|a`)
	}
	db.expect("SELECT v::text FROM back", `\x00ff41;\x;\x00ff41;\x`)
	fail(t, 4, "line 2...--escape postgres", "load", db.url, writeFile(t, "t.tsv", "v\ts\n\\N\ta\\fb\n"), "--table", "t", "--escape", "backslash")
	succeed(t, "load", db.url, writeFile(t, "t.tsv", "v\ts\n\\N\ta\\fb\n"), "--table", "t", "--escape", "postgres")
	db.expect("SELECT s FROM t WHERE v IS NULL", "a\fb")
}

func TestListsAndArraysBecomeEachOther(t *testing.T) {
	t.Parallel()
	db := postgres(t, pgtest.Newest(t), "CREATE TABLE t (n int[], d date[])", pgtest.OwnTypes, "CREATE TABLE own AS SELECT '{}'::mood[] AS n")
	succeed(t, "load", db.url, writeFile(t, "t.jsonl", `{"n":[1,null,3],"d":[["2024-02-03"]]}`+"\n"+`{"n":[],"d":"{2024-02-04}"}`), "--table", "t")
	db.expect("TABLE t", "{1,NULL,3}|{{2024-02-03}};{}|{2024-02-04}")
	fail(t, 4, "line 1...object", "load", db.url, writeFile(t, "t.jsonl", `{"n":{}}`), "--table", "t")
	fail(t, 4, `line 2...column "d"`, "load", db.url, writeFile(t, "t.csv", "d\n{01/02/2024}\n"), "--table", "t", "--date-order", "dmy")
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		far := newDatabase(t, s, "CREATE TABLE t (n JSON)")
		succeed(t, "copy", db.url, far.url, "--table", "t", "--query", "SELECT n FROM t WHERE n = '{}'")
		succeed(t, "copy", db.url, far.url, "--table", "own", "--to-table", "t")
		fail(t, 1, "rolled back", "query", far.url, "BEGIN")
		far.expect("SELECT n FROM t", "[];[]")
	})
}

func TestPostgresFailuresAreExplained(t *testing.T) {
	t.Parallel()
	db := postgres(t, pgtest.Newest(t), "CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE t (id int REFERENCES parent)")
	fail(t, 4, "DETAIL: Key (id)=(7)...refers to", "load", db.url, writeFile(t, "t.csv", "id\n7\n"), "--table", "t")
	fail(t, 1, "HINT: ", "query", db.url, "SELECT idd FROM t")
	fail(t, 1, "statement_timeout=0", "query", db.url, "SET LOCAL statement_timeout = 1; SELECT pg_sleep(5)")
	fail(t, 1, "rolled back...COMMIT", "query", db.url, "BEGIN; INSERT INTO parent VALUES (1)")
	succeed(t, "query", db.url, "BEGIN; INSERT INTO parent VALUES (2); COMMIT")
	db.expect("TABLE parent", "2")
}
