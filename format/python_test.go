package format_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

// The script checks our files, and has pyarrow and DuckDB write the same rows again.
func TestPyarrowAndDuckDBExchangeFiles(t *testing.T) {
	if testenv.Race {
		t.Skip("it is slow, and has one goroutine")
	}
	python, dir := testenv.Variable(t, "MILLRACE_PYTHON"), t.TempDir()
	tables := map[string]*frame.Frame{"kinds": build(t, 5000, extremes...), "hits": workload("hits", 150_000), "lineitem": workload("lineitem", 100_000)}
	save := func(name string, file []byte) {
		if err := os.WriteFile(filepath.Join(dir, name), file, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for table, f := range tables {
		for _, name := range []string{"arrow", "parquet", "csv", "jsonl"} {
			save(table+"."+name, write(t, name, f, format.WriteOptions{}))
		}
		save(table+".zstd.parquet", write(t, "parquet", f, format.WriteOptions{Codec: "zstd"}))
	}
	out, err := exec.Command(python, "testdata/exchange.py", dir).CombinedOutput()
	if t.Logf("%s", out); err != nil {
		t.Fatal(err)
	}
	for _, theirs := range [][2]string{
		{"kinds", "pyarrow.parquet"}, {"kinds", "pyarrow.arrow"}, {"lineitem", "pyarrow.parquet"},
		{"lineitem", "snappy.duckdb.parquet"}, {"hits", "zstd.duckdb.parquet"}, {"lineitem", "duckdb.csv"}, {"lineitem", "duckdb.jsonl"},
	} {
		t.Run(theirs[0]+"."+theirs[1], func(t *testing.T) {
			file, err := os.ReadFile(filepath.Join(dir, theirs[0]+"."+theirs[1]))
			if err != nil {
				t.Fatal(err)
			}
			want := tables[theirs[0]]
			got, err := read(filepath.Ext(theirs[1])[1:], bytes.NewReader(file), format.ReadOptions{Fields: want.Fields()})
			wantSame(t, got, err, want)
		})
	}
}
