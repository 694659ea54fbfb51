package format_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

func pythonFolder(t *testing.T) string {
	if testenv.Race {
		t.Skip("it is slow, and has one goroutine")
	}
	testenv.Variable(t, "MILLRACE_PYTHON")
	return t.TempDir()
}

func save(t *testing.T, folder, name string, file []byte) {
	t.Helper()
	testkit.Check(t, os.WriteFile(filepath.Join(folder, name), file, 0o600))
}

// The script checks our files, and has pyarrow and DuckDB write the same rows again.
func TestPyarrowAndDuckDBExchangeFiles(t *testing.T) {
	dir := pythonFolder(t)
	tables := map[string]*frame.Frame{"kinds": build(t, 5000, extremes...), "hits": workload("hits", 70_000), "lineitem": workload("lineitem", 30_000)}
	for table, f := range tables {
		for _, name := range []string{"arrow", "parquet", "csv", "jsonl"} {
			save(t, dir, table+"."+name, write(t, name, f, format.WriteOptions{}))
		}
		save(t, dir, table+".zstd.parquet", write(t, "parquet", f, format.WriteOptions{Codec: "zstd"}))
	}
	testenv.RunPython(t, "testdata/exchange.py", dir)
	for _, theirs := range [][2]string{
		{"kinds", "pyarrow.parquet"}, {"kinds", "pyarrow.arrow"}, {"kinds", "rewritten.parquet"}, {"lineitem", "pyarrow.parquet"},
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
