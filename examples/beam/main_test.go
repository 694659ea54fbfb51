package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/millrace/millrace/examples/adstats/daily"
	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

func TestPipelineCountsAsTheServerDoes(t *testing.T) {
	dsn := mysqltest.MariaDB(t).DSN(t)
	t.Setenv(dsnVariable, dsn)
	db, day := mysqltest.Open(t, dsn), time.Unix(workload.HitsDay, 0)
	for _, statement := range []string{workload.CreateHits, workload.FillHits(2000)} {
		if _, err := db.Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
	counts, err := daily.CountOnServer(t.Context(), db, day)
	if err != nil || counts.Hits() != 2000 {
		t.Fatalf("the server's count: %v", err)
	}
	var want []string
	for i, dimension := range daily.Dimensions {
		for id, hits := range counts[i].All() {
			want = append(want, fmt.Sprintf("%s,%d,%d", dimension, id, hits))
		}
	}

	beam.Init()
	output := filepath.Join(t.TempDir(), "counts.csv")
	if err := run(t.Context(), day, 4, output); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(output)
	if err != nil {
		t.Fatal(err)
	}
	got := strings.Fields(string(text))
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Fatalf("the pipeline wrote %d lines, and they are not the server's %d", len(got), len(want))
	}
}
