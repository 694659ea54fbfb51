package transfer_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/transfer"
)

// A tree is files by their paths. The content of a Parquet file is the query that gives its rows.
type tree map[string]string

func (db database) plant(files tree) (root string) {
	db.t.Helper()
	root = db.t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			db.t.Fatal(err)
		}
		if strings.HasPrefix(content, "SELECT") {
			var file bytes.Buffer
			db.must(transfer.ExportTo(db.t.Context(), db.DB, transfer.Source{Query: content}, &file, transfer.ExportOptions{Format: transfer.Parquet}))
			content = file.String()
		}
		writeFile(db.t, path, content)
	}
	return root
}

// dump returns the columns of table t, and its rows in the order of the first, as JSON Lines spells them.
func (db database) dump() string {
	db.t.Helper()
	var rows strings.Builder
	db.must(transfer.Query(db.t.Context(), db.DB, "SELECT * FROM t ORDER BY 1", &rows, transfer.QueryOptions{Format: transfer.JSONLines}))
	return strings.NewReplacer("{", "", "}\n", ";", `"`, "'").Replace(rows.String())
}

func TestSeveralFilesAreUnitedOrRefused(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, mysqltest.MariaDB(t))
	const null = "__HIVE_DEFAULT_PARTITION__"
	for name, c := range map[string]struct {
		files        tree
		paths, table string // by default the folder, and a new table
		read         format.ReadOptions
		want         string
		warns, fails string
	}{
		"order and case":    {files: tree{"a.csv": "id,s\n1,x\n", "b.csv": "S;ID\ny;2\n"}, want: "'id':1,'s':'x';'id':2,'s':'y';"},
		"formats":           {files: tree{"a.csv": "id\n1\n", "b.jsonl": `{"id":2}`, "c.parquet": "SELECT 3 AS id"}, paths: "*", want: "'id':1;'id':2;'id':3;"},
		"number, then code": {files: tree{"a.csv": "id,v\n1,1.50\n2,2\n", "b.csv": "id,v\n3,007\n"}, want: "'id':1,'v':'1.50';'id':2,'v':'2';'id':3,'v':'007';"},
		"no values":         {files: tree{"a.csv": "id,v\n1,\n", "b.csv": "id,v\n2,5\n"}, want: "'id':1,'v':null;'id':2,'v':5;"},
		"day, then time":    {files: tree{"a.csv": "v\n2024-01-01\n", "b.csv": "v\n2024-01-02 03:04:05\n"}, want: "2024-01-01...00:00:00...03:04:05"},
		"wider numbers":     {files: tree{"a.parquet": "SELECT -1 AS v", "b.parquet": "SELECT 18446744073709551615 AS v", "c.parquet": "SELECT 0.25 AS v"}, want: "-1.00...0.25...18446744073709551615.00"},
		"floats":            {files: tree{"a.parquet": "SELECT 1 AS v", "b.parquet": "SELECT 2.5e0 AS v", "c.parquet": "SELECT 3.1 AS v"}, want: "'v':1...'v':2.5;'v':3.1;"},
		"no float":          {files: tree{"a.parquet": "SELECT 0.12345678901234567891 AS v", "b.parquet": "SELECT 2.5e0 AS v"}, fails: "a.parquet: row 1...no float holds"},
		"declared types":    {files: tree{"a.parquet": "SELECT 1 AS v", "b.parquet": "SELECT '01' AS v"}, fails: "b.parquet...a.parquet...no type holds both"},
		"the table's type":  {files: tree{"a.parquet": "SELECT 1 AS v", "b.parquet": "SELECT '02' AS V"}, table: "v TEXT", want: "'v':'02';'v':'1';"},
		"typeless NULLs":    {files: tree{"a.parquet": "SELECT 1 AS id, NULL + 1 AS v", "b.parquet": "SELECT 2 AS id, 'x' AS v"}, want: "'id':1,'v':null;'id':2,'v':'x';"},
		"added column":      {files: tree{"a.parquet": "SELECT 1 AS id", "b.parquet": "SELECT 2 AS id, 5 AS v"}, want: "'id':1,'v':null;'id':2,'v':5;", warns: `"v" is NULL for the 1 of 2`},
		"unrelated":         {files: tree{"a.csv": "id,old\n1,x\n", "b.csv": "id,new\n2,y\n"}, fails: "no one file has all"},
		"renamed": {
			files: tree{"a.csv": "id,old\n1,x\n", "b.csv": "id,new\n2,y\n"}, read: format.ReadOptions{Rename: map[string]string{"old": "new"}},
			want: "'id':1,'new':'x';'id':2,'new':'y';",
		},
		"twins": {
			files: tree{"a.jsonl": `{"id":1,"V":2}`, "b.jsonl": `{"id":2,"v":3,"V":4}`, "c.jsonl": `{"id":3,"V":5,"v":6}`},
			want:  "'id':1,'V_2':2,'v':null;'id':2,'V_2':4,'v':3;'id':3,'V_2':5,'v':6;", warns: `a.jsonl: column "V" is read as "V_2"`,
		},
		"documents": {files: tree{"a.jsonl": `{"v":[1]}`, "b.jsonl": `{"v":"42"}`}, fails: "no type holds both...nested"},
		"nested": {
			files: tree{"a.jsonl": `{"id":1,"v":[1]}`, "b.jsonl": `{"id":2,"v":"42"}`, "c.jsonl": `{"id":3,"v":42}`}, read: format.ReadOptions{JSON: format.NestedJSON},
			want: `'id':1,'v':'[1]';'id':2,'v':'\'42\'';'id':3,'v':'42';`,
		},
		"no rows":            {files: tree{"a.json": "[]", "b.json": `[{"id":1}]`}, want: "'id':1;", warns: "a.json: the file is empty"},
		"keys, no header":    {files: tree{"k=1/a.csv": "2,x\n"}, table: "id INT, k INT, s TEXT", read: format.ReadOptions{NoHeader: true}, want: "'id':2,'k':1,'s':'x';"},
		"keys, named fields": {files: tree{"k=1/a.csv": "2,x\n"}, read: format.ReadOptions{NoHeader: true, Columns: []string{"id", "s", "k"}}, want: "'id':2,'s':'x','k':1;"},
		"misspelled":         {files: tree{"a.csv": "id\n1\n", "b.csv": "id\n2\n"}, read: format.ReadOptions{Columns: []string{"id", "nome"}}, fails: `a.csv...no column "nome"`},
		"default":            {files: tree{"a.csv": "id\n1\n", "b.csv": "id,v\n2,3\n"}, table: "id INT, v INT DEFAULT 7", fails: "a.csv...default"},
		"repairs":            {files: tree{"a.csv": "v,v\n1,2\n", "b.csv": "v,v\n3,4\n", "c.csv": "v,v\n5,6\n"}, want: "'v':5,'v_2':6;", warns: "a.csv: column 2...2 more files"},
		"last is bad":        {files: tree{"a.csv": "id\n1\n", "b.csv": "id\n2\nx\n"}, table: "id INT", fails: "b.csv: line 3"},
		"first is bad":       {files: tree{"a.csv": "id,s\n1,\"\n\"\n1,\n", "b.csv": "id,s\n2,\n"}, table: "id INT PRIMARY KEY, s TEXT", fails: "a.csv: line 4"},
		"named twice":        {files: tree{"a.csv": "id\n1\n"}, paths: "*.csv a.csv", fails: "named twice"},
		"no match":           {files: tree{"a.csv": "id\n1\n"}, paths: "*.csv *.tsv", fails: "*.tsv matches nothing"},
		"any depth":          {files: tree{"a.csv": "id\n1\n", "x/y/b.csv": "id\n2\n", "x/.c.csv": "id\n3\n", "x/_tmp/d.csv": "id\n4\n"}, paths: "**/*.csv", want: "'id':1;'id':2;"},
		"brackets":           {files: tree{"[1]/a[2].csv": "id\n1\n", "[1]/b.csv": "id\n2\n", "1/b.csv": "id\n3\n"}, paths: "[1]/*.csv", want: "'id':1;'id':2;"},
		"stray file":         {files: tree{"a.parquet": "SELECT 1 AS id", "notes.txt": "x"}, fails: "notes.txt...pattern"},
		"stray format":       {files: tree{"a.parquet": "SELECT 1 AS id", "b.csv": "id\n2\n"}, fails: "different formats"},
		"Delta Lake":         {files: tree{"a.parquet": "SELECT 1 AS id", "_delta_log/0.json": "{}"}, fails: "Delta Lake"},
		"running job":        {files: tree{"a.parquet": "SELECT 1 AS id", "_temporary/0/b.parquet": "PAR1"}, fails: "not finished"},
		"empty Parquet":      {files: tree{"a.parquet": "SELECT 1 AS id", "b.parquet": ""}, fails: "b.parquet"},
		"markers": {
			files: tree{"p-0.csv": "", "p-1.csv": "id\n1\n", "_SUCCESS": "", "._SUCCESS.crc": "x", ".p-1.csv.crc": "x", "_metadata": "x", "_old.csv": "id\n2\n"},
			want:  "'id':1;", warns: "_old.csv is left out...p-0.csv: the file is empty",
		},
		"keys": {
			files: tree{"y=2024/m=01/_s=a%2Fb+50%/p.parquet": "SELECT 1 AS id", "y=-5/m=12/_s=/p.parquet": "SELECT 2 AS id", "y=" + null + "/m=3/_s=%5F" + null[1:] + "/p.parquet": "SELECT 3 AS id"},
			want:  "'id':1,'y':2024,'m':'01','_s':'a/b+50%';'id':2,'y':-5,'m':'12','_s':'';'id':3,'y':null,'m':'3','_s':'" + null + "';",
		},
		"versions":       {files: tree{"v=1.1/p.csv": "id\n1\n", "v=1.10/p.csv": "id\n2\n"}, want: "'id':1,'v':'1.1';'id':2,'v':'1.10';"},
		"keys of a glob": {files: tree{"m=01/p.csv": "id\n1\n"}, paths: "*/*.csv", table: "id INT, m INT", want: "'id':1,'m':1;"},
		"file by itself": {files: tree{"m=1/p.csv": "id\n1\n"}, paths: "m=1/p.csv", want: "'id':1;", warns: "m=... in the path is not loaded"},
		"key above":      {files: tree{"env=prod/m=1/p.csv": "id\n1\n"}, table: "id INT, m INT", want: "'id':1,'m':1;", warns: "env=prod"},
		"key unknown":    {files: tree{"m=1/p.csv": "id\n1\n", "m=2/p.csv": "id\n2\n"}, table: "id INT", fails: `no column "m"`},
		"key misfit":     {files: tree{"m=1/p.csv": "id\n1\n", "m=x/p.csv": "id\n2\n"}, table: "id INT, m INT", fails: "m=x...in the path"},
		"key lacking":    {files: tree{"m=1/p.csv": "id\n1\n", "p.csv": "id\n2\n"}, fails: "not in exactly one folder named m="},
		"key in file":    {files: tree{"m=01/p.parquet": "SELECT 1 AS id, 1 AS m"}, want: "'id':1,'m':1;"},
		"key NULL":       {files: tree{"m=NULL/p.parquet": "SELECT 1 AS id"}, fails: "ambiguous...use Null NULL"},
		"key NULL said":  {files: tree{"m=NULL/p.parquet": "SELECT 1 AS id", "m=2/p.parquet": "SELECT 2 AS id"}, read: format.ReadOptions{Null: "NULL"}, want: "'id':1,'m':null;'id':2,'m':2;"},
		"keys chosen": {
			files: tree{"y=1/m=2/p.csv": "id,x\n3,4\n"}, read: format.ReadOptions{Columns: []string{"id", "m"}, Rename: map[string]string{"m": "month"}},
			want: "'id':3,'month':2;",
		},
	} {
		t.Run(name, func(t *testing.T) {
			db := database{db.DB, t, db.dsn}
			if db.exec("DROP TABLE IF EXISTS t"); c.table != "" {
				db.exec("CREATE TABLE t (" + c.table + ")")
			}
			root, paths := db.plant(c.files), strings.Split(c.paths, " ")
			for i := range paths {
				paths[i] = filepath.Join(root, paths[i])
			}
			result, err := transfer.LoadFiles(t.Context(), db.DB, "t", paths, transfer.LoadOptions{Create: c.table == "", Read: c.read})
			if c.fails == "" {
				db.must(result, err)
				if mention(t, fmt.Sprint(result.Warnings), c.warns); strings.HasPrefix(c.want, "'id'") {
					equal(t, db.dump(), c.want)
				} else {
					mention(t, db.dump(), c.want)
				}
			} else if mention(t, fmt.Sprint(err), c.fails); c.table == "" {
				db.expect("SHOW TABLES", "")
			} else {
				equal(t, db.dump(), "")
			}
		})
	}
}

// mention expects, in order, the pieces of want that "..." separates.
func mention(t *testing.T, text, want string) {
	t.Helper()
	rest := text
	for piece := range strings.SplitSeq(want, "...") {
		var found bool
		if _, rest, found = strings.Cut(rest, piece); !found {
			t.Errorf("%s\nlacks %s", text, want)
			return
		}
	}
}

func TestOtherToolsFoldersLoad(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	testenv.RunPython(t, "testdata/folders.py", root)
	db := newDatabase(t, mysqltest.MariaDB(t))
	for _, tool := range []string{"duckdb", "pyarrow", "polars"} {
		db.must(transfer.Load(t.Context(), db.DB, tool, filepath.Join(root, tool), transfer.LoadOptions{Create: true}))
		db.expect("SELECT CONCAT_WS('|', id, QUOTE(name), n + 0, day + INTERVAL 1 DAY, HOUR(at)) FROM "+tool+" ORDER BY id",
			"1|'a/b'|1|2024-03-01|12;2|NULL|2024-03-01|12;3|''|-2|1970-01-01|12;4|'é +%2F=y'|1|12;5|'01'|1|2024-03-01|12")
	}
}

func TestOtherToolsReadOurFolderAsOneTable(t *testing.T) {
	t.Parallel()
	// By itself, only the first part would have a dictionary.
	db := newDatabase(t, mysqltest.MariaDB(t), "CREATE TABLE t (id INT PRIMARY KEY) SELECT seq AS id, IF(seq <= 1000, 'same', MD5(seq)) AS s FROM seq_1_to_2000")
	folder := t.TempDir()
	db.must(transfer.Export(t.Context(), db.DB, transfer.Source{Table: "t"}, folder, transfer.ExportOptions{Format: transfer.Parquet, Partitions: 2}))
	equal(t, testenv.RunPython(t, "testdata/distinct.py", folder), "1001 1001 1001 1001\n")
}

func TestOwnFolderKeepsItsTypesUnderEveryOption(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, mysqltest.MariaDB(t),
		"CREATE TABLE source (id INT PRIMARY KEY, `2024` VARCHAR(9), n DECIMAL(6,2), b VARBINARY(4), day DATE, at TIMESTAMP(3) NULL, f FLOAT, s TEXT)",
		`INSERT INTO source VALUES (1, '3.1', 1, X'00FF', '2024-01-02', '2024-01-02 03:04:05.678', 0.1, 'a\t"b\n\\N'), (2, '3.10', NULL, '', NULL, NULL, NULL, NULL), (9, '7', -0.5, NULL, NULL, NULL, 1e20, '')`,
		"CREATE TABLE t SELECT * FROM source")
	const types = "SELECT COLUMN_TYPE FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 't' AND COLUMN_NAME <> 's' ORDER BY ORDINAL_POSITION"
	wantRows, wantTypes := db.dump(), db.text(types)
	for _, o := range []transfer.ExportOptions{
		{Format: transfer.CSV}, {Format: transfer.JSONLines + transfer.Gzip},
		{Format: transfer.CSV, Write: format.WriteOptions{NoHeader: true, Delimiter: ';', Null: "-"}},
		{Format: transfer.TSV, Write: format.WriteOptions{Quote: format.NoQuote, Escape: format.Backslash}},
		{Format: transfer.JSON, Write: format.WriteOptions{JSON: format.NestedJSON}},
	} {
		folder := t.TempDir()
		o.Partitions = 3
		db.must(transfer.Export(t.Context(), db.DB, transfer.Source{Table: "source"}, folder, o))
		for create, statement := range map[bool]string{true: "DROP TABLE t", false: "DELETE FROM t"} {
			db.exec(statement)
			db.must(transfer.Load(t.Context(), db.DB, "t", folder, transfer.LoadOptions{Create: create}))
			equal(t, db.dump(), wantRows)
			db.expect(types, wantTypes)
		}
		db.exec("DROP TABLE t")
		db.must(transfer.Load(t.Context(), db.DB, "t", filepath.Join(folder, "*"), transfer.LoadOptions{Create: true}))
		equal(t, db.dump(), wantRows)
		read := format.ReadOptions{Columns: []string{"id", "2024"}, Rename: map[string]string{"2024": "version"}}
		db.must(transfer.Load(t.Context(), db.DB, "some", folder, transfer.LoadOptions{Create: true, Read: read}))
		db.expect("SELECT version FROM `some` ORDER BY id", "3.1;3.10;7")
		db.exec("DROP TABLE `some`")
		if _, err := transfer.Load(t.Context(), db.DB, "t", folder, transfer.LoadOptions{Format: transfer.Arrow}); !errors.Is(err, transfer.ErrInvalid) {
			t.Errorf("another format gave %v", err)
		}
	}
}

func TestOwnFolderMayHaveValuesThatLookLikeRows(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, mysqltest.MariaDB(t), "CREATE TABLE source (id INT PRIMARY KEY, s TEXT)", `INSERT INTO source VALUES (1, 'a\n2\tb'), (3, 'a\n4|b')`)
	for i, o := range []transfer.ExportOptions{{Format: transfer.TSV}, {Format: transfer.CSV, Write: format.WriteOptions{Delimiter: '|'}}} {
		folder, table := t.TempDir(), fmt.Sprint("t", i)
		db.must(transfer.Export(t.Context(), db.DB, transfer.Source{Table: "source"}, folder, o))
		db.must(transfer.Load(t.Context(), db.DB, table, folder, transfer.LoadOptions{Create: true}))
		db.expect("SELECT s FROM "+table+" ORDER BY id", "a\n2\tb;a\n4|b")
	}
}

func TestLoadTellsHowManyOfItsBytesAreRead(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, mysqltest.MariaDB(t))
	var heard []string
	options := transfer.LoadOptions{Create: true, OnProgress: func(p transfer.Progress) {
		heard = append(heard, fmt.Sprintf("%d:%d/%d", p.Rows, p.Bytes, p.TotalBytes))
	}}
	result := db.must(transfer.Load(t.Context(), db.DB, "t", db.plant(tree{"a.csv": "id\n1\n", "b.csv": "id\n2\n3\n"}), options))
	equal(t, fmt.Sprint(result.Files, heard), "2 [0:0/12 1:5/12 3:12/12]")
}
