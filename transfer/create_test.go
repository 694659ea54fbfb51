package transfer_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/transfer"
)

func (db database) load(table, content string, options transfer.LoadOptions) (transfer.Result, error) {
	return transfer.LoadFrom(db.t.Context(), db.DB, table, strings.NewReader(content), options)
}

func (db database) copy(from, to string, options transfer.CopyOptions) (transfer.Result, error) {
	source := transfer.Source{Table: from}
	if strings.HasPrefix(from, "SELECT") {
		source = transfer.Source{Query: from}
	}
	return transfer.Copy(db.t.Context(), db.DB, source, db.DB, to, options)
}

var (
	loadAnew = transfer.LoadOptions{Create: true}
	copyAnew = transfer.CopyOptions{Create: true}
)

// eachServer runs a test in a fresh database on every kind of server.
func eachServer(t *testing.T, test func(t *testing.T, s *mysqltest.Server, db database)) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) { test(t, s, newDatabase(t, s)) })
}

// asRoot returns a pool of the database that may set any variable.
func (db database) asRoot(s *mysqltest.Server, params ...string) database {
	name := db.text("SELECT DATABASE()")
	db.dsn = strings.Replace(s.RootDSN, ")/", ")/"+name, 1)
	return db.with(append(params, inUTC)...)
}

// list joins a pattern's forms for the numbers up to n.
func list(n int, pattern string) string {
	forms := make([]string, n)
	for i := range forms {
		forms[i] = strings.ReplaceAll(pattern, "#", fmt.Sprint(i))
	}
	return strings.Join(forms, ",")
}

func TestNewTableHasRoomForTomorrowsFile(t *testing.T) {
	eachServer(t, func(t *testing.T, _ *mysqltest.Server, db database) {
		const header = ",n,n,s,at\n"
		db.must(db.load("t", header+"0,1,1.5,a,2024-01-01T12:00:00Z\n", loadAnew))
		db.must(db.load("t", header+"1,9000000000000,12345.255,"+strings.Repeat("é", 10_000)+",1901-01-01T09:00:00.25+09:00\n2,,,,2100-01-01T00:00:00Z\n", transfer.LoadOptions{}))
		db.expect("SELECT CONCAT_WS('|', column_1, n, n_2 + 0e0, CHAR_LENGTH(s), at) FROM t ORDER BY at",
			"1|9000000000000|12345.255|10000|1901-01-01 00:00:00.250000;0|1|1.5|1|2024-01-01 12:00:00.000000;2|2100-01-01 00:00:00.000000")
	})
}

func TestNewTableKeepsTheDigitsOfANestedNumber(t *testing.T) {
	eachServer(t, func(t *testing.T, _ *mysqltest.Server, db database) {
		const wide = `{"v":[0.12345678901234567891]}` + "\n"
		options := transfer.LoadOptions{Create: true, Format: transfer.JSONLines, Read: format.ReadOptions{InferRows: 1}}
		db.must(db.load("t", wide, options))
		db.expect("SELECT v FROM t", "[0.12345678901234567891]")
		usual := `{"v":[0.30000000000000004, 9007199254740993, "0.12345678901234567891"]}` + "\n"
		mention(t, fmt.Sprint(second(db.load("u", strings.Repeat(usual, 5000)+wide, options))), "line 5001...InferRows")
	})
}

func TestRepeatedKeyOfADocumentIsKeptOrRefused(t *testing.T) {
	eachServer(t, func(t *testing.T, s *mysqltest.Server, db database) {
		db.exec("CREATE TABLE t (v JSON)")
		const distinct = `{"v":{"a":{"a":"a:"},"b":[{"a":1},{"a":2}],"A":"}"}}` + "\n"
		db.must(db.load("t", distinct, transfer.LoadOptions{Format: transfer.JSONLines}))
		for _, document := range []string{`{"a":1,"a":2}`, `[{"x":{"a":1,"b":{},"\u0061":2}}]`} {
			for _, dry := range []bool{true, false} {
				_, err := db.load("t", distinct+`{"v":`+document+"}", transfer.LoadOptions{Format: transfer.JSONLines, DryRun: dry})
				if !s.MariaDB {
					mention(t, fmt.Sprint(err), `line 2, column "v"...twice`)
				} else if err != nil {
					t.Error(err)
				}
			}
		}
	})
}

func TestNewTableHoldsHundredsOfTextColumns(t *testing.T) {
	eachServer(t, func(t *testing.T, s *mysqltest.Server, db database) {
		db.must(db.load("few", list(190, "c#")+"\n"+list(190, "word")+"\n", loadAnew))
		db = db.asRoot(s)
		db.must(db.load("t", list(500, "c#")+"\n"+list(500, "word")+"\n", loadAnew))
		db.must(db.copy("t", "again", copyAnew))
		db.expect("SELECT c499 FROM again", "word")
		_, err := db.load("u", list(1100, "c#")+"\n"+list(1100, "word")+"\n", loadAnew)
		mention(t, fmt.Sprint(err), "at most 1017...Columns")
	})
}

func TestCopiedTableKeepsEveryRowAndByte(t *testing.T) {
	eachServer(t, func(t *testing.T, _ *mysqltest.Server, db database) {
		for i, c := range []struct{ columns, rows, shown string }{
			{"v VARCHAR(9) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin PRIMARY KEY", "('a'), ('A')", "v"},
			{"v VARCHAR(3000) CHARACTER SET latin1 PRIMARY KEY", "(REPEAT('é', 3000))", "HEX(v)"},
			{"v VARCHAR(30000) CHARACTER SET latin1, w VARCHAR(30000) CHARACTER SET latin1", "(REPEAT('é', 3000), 'x')", "HEX(v)"},
			{"v VARCHAR(9) CHARACTER SET gbk", "(X'A140'), (X'B0A1')", "HEX(v)"},
			{"v VARCHAR(9) CHARACTER SET cp932", "(X'ED40'), (X'FA5C')", "HEX(v)"},
			{"v TEXT CHARACTER SET latin1, PRIMARY KEY (v(10))", "(X'81'), ('a')", "HEX(v)"},
			{"v DATE NOT NULL", "('0000-00-00'), ('2024-00-00'), ('2024-01-02')", "v"},
		} {
			source, created, equalTable := fmt.Sprint("s", i), fmt.Sprint("c", i), fmt.Sprint("e", i)
			db.exec("CREATE TABLE "+source+" ("+c.columns+")", "INSERT INTO "+source+" VALUES "+c.rows, "CREATE TABLE "+equalTable+" LIKE "+source)
			strict := db.with(inUTC, "sql_mode='TRADITIONAL'")
			db.must(strict.copy(source, created, copyAnew))
			db.must(strict.copy(source, equalTable, transfer.CopyOptions{}))
			contents := func(table string) string { return db.text("SELECT " + c.shown + " FROM " + table + " ORDER BY HEX(v)") }
			equal(t, contents(created), contents(source))
			equal(t, contents(equalTable), contents(source))
		}
	})
}

func TestTextThatUnicodeLacksIsNeverChangedUnseen(t *testing.T) {
	eachServer(t, func(t *testing.T, _ *mysqltest.Server, db database) {
		db.exec("CREATE TABLE t (v VARCHAR(9) CHARACTER SET gbk)", "INSERT INTO t VALUES ('?'), (X'B0A1')", "CREATE TABLE wide (v TEXT CHARACTER SET utf8mb4)")
		db.must(db.copy("t", "wide", transfer.CopyOptions{}))
		db.exec("INSERT INTO t VALUES (X'A140')")
		_, exported := transfer.ExportTo(t.Context(), db.DB, transfer.Source{Table: "t"}, new(strings.Builder), transfer.ExportOptions{})
		for _, err := range []error{exported, second(db.copy("t", "wide", transfer.CopyOptions{})), second(db.copy("SELECT v FROM t", "new", copyAnew))} {
			if mention(t, fmt.Sprint(err), `column "v"...A140`); !errors.Is(err, transfer.ErrCut) {
				t.Error(err)
			}
		}
		db.expect("SELECT v FROM wide ORDER BY v", "?;啊")
	})
}

func TestServersHabitsDoNotReachANewTable(t *testing.T) {
	eachServer(t, func(t *testing.T, s *mysqltest.Server, db database) {
		db.exec("CREATE TABLE t (k INT NOT NULL, a TIMESTAMP NOT NULL DEFAULT '2020-01-01', b TIMESTAMP NOT NULL DEFAULT '2020-01-01')", "INSERT INTO t (k) VALUES (1)")
		habit := "explicit_defaults_for_timestamp=0"
		if s.IsOld() { // where that is the default, and setting it takes SUPER
			habit = ""
		}
		db.must(db.with(inUTC, habit).copy("t", "stamps", copyAnew))
		db.exec("UPDATE stamps SET k = 2")
		db.expect("SELECT CONCAT(a, b) FROM stamps", "2020-01-01 00:00:002020-01-01 00:00:00")

		db.must(db.copy("SELECT k, COUNT(*) AS n FROM t GROUP BY k WITH ROLLUP", "totals", copyAnew))
		db.expect("SELECT CONCAT_WS('|', k, n) FROM totals ORDER BY k", "1;1|1")
		if s.MariaDB {
			db.exec("CREATE TABLE years (y YEAR(2))", "INSERT INTO years VALUES (1970), (2000)")
			db.must(db.copy("years", "numbers", copyAnew))
			db.expect("SELECT y FROM numbers", "70;0")
			db.exec("ALTER TABLE t ADD SYSTEM VERSIONING")
			mention(t, fmt.Sprint(db.must(db.copy("t", "current", copyAnew)).Warnings), "history stays behind")
			return
		}
		if s.IsOld() {
			return
		}
		generating := db.asRoot(s, "sql_generate_invisible_primary_key=ON")
		generating.exec("CREATE TABLE keyless (n INT)", "INSERT INTO keyless VALUES (7)")
		db.must(generating.copy("keyless", "copied", copyAnew))
		db.must(generating.load("loaded", "my_row_id,n\n1,7\n", loadAnew))
		db.expect("SELECT CONCAT(my_row_id, n) FROM copied UNION ALL SELECT CONCAT(my_row_id, n) FROM loaded", "17;17")
	})
}

func TestRowMayReferToALaterRow(t *testing.T) {
	eachServer(t, func(t *testing.T, _ *mysqltest.Server, db database) {
		for _, table := range []string{"t", "u"} {
			db.exec("CREATE TABLE " + table + " (id INT PRIMARY KEY, boss INT, FOREIGN KEY (boss) REFERENCES " + table + " (id))")
		}
		db.exec("INSERT INTO t VALUES (2, NULL), (1, 2)")
		db.must(db.copy("t", "u", transfer.CopyOptions{}))
		mention(t, fmt.Sprint(second(db.load("u", "id,boss\n3,4\n4,9\n", transfer.LoadOptions{}))), `"9", refers to no row`)
		db.expect("SELECT CONCAT_WS('>', id, boss) FROM u ORDER BY id", "1>2;2")
		db.expect("SELECT @@foreign_key_checks", "1")
	})
}

func TestCopyOntoItselfIsRefusedUnderAnySpelling(t *testing.T) {
	eachServer(t, func(t *testing.T, _ *mysqltest.Server, db database) {
		db.exec("CREATE TABLE t (n INT)", "INSERT INTO t VALUES (1)")
		other := mysqltest.Open(t, strings.Replace(db.dsn, "127.0.0.1", "localhost", 1))
		_, err := transfer.Copy(t.Context(), db.DB, transfer.Source{Table: "t"}, other, db.text("SELECT DATABASE()")+".`t`", transfer.CopyOptions{})
		mention(t, fmt.Sprint(err), "into itself")
		db.expect("SELECT n FROM t", "1")
	})
}

func TestColumnsAreChosenRenamedAndTyped(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, mysqltest.MariaDB(t), "CREATE TABLE t (id INT PRIMARY KEY, zip INT, day DATE NOT NULL, secret INT)", "INSERT INTO t VALUES (1, 501, '0000-00-00', 9)")
	chosen, rename, types := []string{"id", "zip", "day"}, map[string]string{"zip": "code"}, map[string]string{"code": "char(5)"}
	db.must(db.copy("t", "copied", transfer.CopyOptions{Create: true, Columns: chosen, Rename: rename, Types: types, ZeroDates: format.ZeroDatesNull}))
	db.must(db.load("loaded", "id,zip,day,secret\n1,501,,9\n", transfer.LoadOptions{Create: true, Read: format.ReadOptions{Columns: chosen, Rename: rename}, Types: types}))
	for _, table := range []string{"copied", "loaded"} {
		var rows strings.Builder
		db.must(transfer.ExportTo(t.Context(), db.DB, transfer.Source{Table: table}, &rows, transfer.ExportOptions{Format: transfer.JSONLines}))
		equal(t, rows.String(), `{"id":1,"code":"501","day":null}`+"\n")
	}
	for _, given := range []string{"INT); DROP TABLE t; --", "INT DEFAULT 1", "NUMBER", "VARCHAR"} {
		if _, err := db.load("u", "a\n1\n", transfer.LoadOptions{Create: true, Types: map[string]string{"a": given}}); !errors.Is(err, transfer.ErrInvalid) {
			t.Errorf("%s: %v", given, err)
		}
	}
}

func TestDryRunRefusesWhatARealOneWould(t *testing.T) {
	eachServer(t, func(t *testing.T, _ *mysqltest.Server, db database) {
		db.exec("CREATE TABLE t (id MEDIUMINT NOT NULL, s VARCHAR(3) CHARACTER SET latin1, e ENUM('a','b'), f DOUBLE, at TIMESTAMP NULL, j JSON)")
		const good = "id,s,e,f,at\n1,été,a,1.5,2024-01-01 00:00:00\n"
		for _, bad := range []string{"9000000,,,,", ",a,,,", "2,long,,,", "2,日,,,", "2,,c,,", "2,,,NaN,", "2,,,,1960-01-01 00:00:00"} {
			for _, dry := range []bool{true, false} {
				mention(t, fmt.Sprint(second(db.load("t", good+bad+"\n", transfer.LoadOptions{DryRun: dry}))), "line 3")
			}
		}
		equal(t, db.must(db.load("t", good, transfer.LoadOptions{DryRun: true})).Rows, 1)
		db.expect("SELECT id FROM t", "")
		for table, given := range map[string]string{"nowhere.u": "TEXT", strings.Repeat("u", 65): "TEXT", "u": "TEXT COLLATE utf8mb4_none"} {
			_, err := db.load(table, good, transfer.LoadOptions{Create: true, DryRun: true, Types: map[string]string{"s": given}})
			mention(t, fmt.Sprint(err), "creating")
		}
		planned := db.must(db.load("u", good, transfer.LoadOptions{Create: true, DryRun: true})).Statement
		db.expect("SHOW TABLES", "t")
		equal(t, db.must(db.load("u", good, loadAnew)).Statement, planned)
		mention(t, fmt.Sprint(second(db.load("u", good, transfer.LoadOptions{Create: true, DryRun: true}))), "exists already")
	})
}

func TestTableThatACrashLeftDoesNotBlockTheRerun(t *testing.T) {
	eachServer(t, func(t *testing.T, _ *mysqltest.Server, db database) {
		const leftover = "CREATE TABLE %s (old INT) COMMENT 'millrace has not finished filling this table'"
		db.exec(fmt.Sprintf(leftover, "t"), fmt.Sprintf(leftover, "filled"), "INSERT INTO filled VALUES (1)", "CREATE TABLE own (n INT)")
		mention(t, fmt.Sprint(db.must(db.load("t", "n\n1\n", loadAnew)).Warnings), "created anew")
		db.exec("DELETE FROM t")
		for _, table := range []string{"t", "filled", "own"} {
			mention(t, fmt.Sprint(second(db.load(table, "n\n2\n", loadAnew))), "already exists")
		}
		db.expect("SELECT old FROM filled", "1")
	})
}

func TestJSONColumnsNestOnEveryServer(t *testing.T) {
	eachServer(t, func(t *testing.T, _ *mysqltest.Server, db database) {
		const file, documents = `{"v":"42"}` + "\n" + `{"v":42}` + "\n" + `{"v":[1]}` + "\n", `"42";42;[1]`
		db.exec("CREATE TABLE t (v JSON)")
		mention(t, fmt.Sprint(second(db.load("t", file, transfer.LoadOptions{Format: transfer.JSONLines}))), "nested")
		db.must(db.load("t", file, transfer.LoadOptions{Format: transfer.JSONLines, Read: format.ReadOptions{JSON: format.NestedJSON}}))
		db.expect("SELECT v FROM t", documents)
		db.must(db.copy("t", "copied", copyAnew))
		nested := format.WriteOptions{JSON: format.NestedJSON}
		for _, source := range []transfer.Source{{Table: "t"}, {Table: "copied"}, {Query: "SELECT v FROM t"}} {
			var rows strings.Builder
			db.must(transfer.ExportTo(t.Context(), db.DB, source, &rows, transfer.ExportOptions{Format: transfer.JSONLines, Write: nested}))
			equal(t, rows.String(), file)
		}
		for query, want := range map[string]string{"SELECT * FROM t": file, "SELECT JSON_UNQUOTE(v) AS v FROM t LIMIT 1": `{"v":"42"}` + "\n"} {
			var rows strings.Builder
			db.must(transfer.Query(t.Context(), db.DB, query, &rows, transfer.QueryOptions{Format: transfer.JSONLines, Write: nested}))
			equal(t, rows.String(), want)
		}
	})
}

func TestNumberInJSONIsKeptOrRefused(t *testing.T) {
	eachServer(t, func(t *testing.T, _ *mysqltest.Server, db database) {
		db.exec("CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, v JSON)")
		floats, random := []float64{99.95161632266823, 1e23, 1e-30, math.MaxFloat64, 5e-324}, rand.New(rand.NewPCG(1, 2))
		for range 3000 {
			floats = append(floats, random.NormFloat64()*100, math.Float64frombits(random.Uint64N(math.Float64bits(math.MaxFloat64))))
		}
		document, _ := json.Marshal(floats)
		db.must(db.load("t", fmt.Sprintf("v\n%q\n", document), transfer.LoadOptions{}))
		var stored []float64
		equal(t, json.Unmarshal([]byte(db.text("SELECT v FROM t")), &stored), nil)
		for i := range floats {
			equal(t, stored[i], floats[i])
		}
		keepsText := db.text("SELECT DATA_TYPE FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() AND COLUMN_NAME = 'v'") != "json"
		for number, isRounded := range map[string]bool{
			"12345678901234567890.123": true, "18446744073709551616": true, "-9223372036854775809": true, "1e-400": true,
			"18446744073709551615": false, "0.10000000000000001": false, "1.50000000000000000000": false, `""0.12345678901234567891""`: false,
		} {
			for _, dry := range []bool{true, false} {
				if _, err := db.load("t", "v\n\"["+number+"]\"\n", transfer.LoadOptions{DryRun: dry}); (err != nil) != (isRounded && !keepsText) {
					t.Errorf("%s: %v", number, err)
				}
			}
		}
	})
}

func TestFloatOfFixedPlacesIsKeptOrRefused(t *testing.T) {
	eachServer(t, func(t *testing.T, _ *mysqltest.Server, db database) {
		db.exec("CREATE TABLE t (f FLOAT(10,2), d DOUBLE(10,2))", "CREATE TABLE back LIKE t")
		db.must(db.load("t", "f,d\n-0.1,-0.1\n1.07,1.07\n99999999.99,99999999.99\n-99999999.99,0\n", transfer.LoadOptions{}))
		db.must(db.copy("t", "back", transfer.CopyOptions{}))
		db.expect("SELECT COUNT(*) FROM t JOIN back USING (f, d)", "4")
		for _, row := range []string{"1.234,", ",1.234", ",NaN"} {
			mention(t, fmt.Sprint(second(db.load("t", "f,d\n"+row+"\n", transfer.LoadOptions{}))), "line 2...does not fit")
		}
	})
}

func TestExportedZeroDatesLoadBackInAnyMode(t *testing.T) {
	eachServer(t, func(t *testing.T, _ *mysqltest.Server, db database) {
		const file = "day,at\n0000-00-00,0000-00-00 00:00:00+00:00\n2024-00-00,\n"
		db.exec("CREATE TABLE t (day DATE, at TIMESTAMP NULL)")
		strict := db.with(inUTC, "sql_mode='TRADITIONAL'")
		db.must(strict.load("t", file, transfer.LoadOptions{}))
		var rows strings.Builder
		db.must(transfer.ExportTo(t.Context(), strict.DB, transfer.Source{Table: "t"}, &rows, transfer.ExportOptions{}))
		equal(t, rows.String(), file)
		mention(t, fmt.Sprint(second(strict.load("t", "day\n2024-02-30\n", transfer.LoadOptions{}))), "line 2...ALLOW_INVALID_DATES")
	})
}
