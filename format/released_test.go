package format_test

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
)

// released is what the first release wrote into testdata/released. Those files are never made again.
func released(t *testing.T) *frame.Frame {
	return build(t, 8, append(slices.Clone(extremes[:28]),
		sample{"stamp", frame.Type{Kind: frame.DateTime, Scale: 6, SQLType: "TIMESTAMP"}, []string{"2024-06-01 21:00:00.000001"}},
		sample{"guid", frame.Type{Kind: frame.UUID, SQLType: "UNIQUEIDENTIFIER"}, []string{"00112233-4455-6677-8899-AABBCCDDEEFF"}},
		sample{"bits", frame.Type{Kind: frame.Uint64, Precision: 14, SQLType: "BIT"}, []string{"12594"}},
	)...)
}

func TestFilesOfTheFirstReleaseKeepTheirMeaning(t *testing.T) {
	want := released(t)
	for name, options := range map[string]format.ReadOptions{
		"parquet": {}, "arrow": {}, "arrows": {}, "csv": {Fields: want.Fields()}, "jsonl": {Fields: want.Fields()},
	} {
		t.Run(name, func(t *testing.T) {
			file, err := os.ReadFile("testdata/released/all." + name)
			if err != nil {
				t.Fatal(err)
			}
			got, err := read(name, bytes.NewReader(file), options)
			wantSame(t, got, err, want)
		})
	}
}

func TestAFileKeepsTheClockOfAnInstantAndClaimsNoMore(t *testing.T) {
	clock := sample{"stamp", frame.Type{Kind: frame.DateTime, SQLType: "TIMESTAMP"}, []string{"2024-06-01 21:00:00"}}
	instant := clock
	instant.t.Instant = true
	for _, name := range []string{"parquet", "arrow"} {
		got, err := read(name, bytes.NewReader(write(t, name, build(t, 2, instant), format.WriteOptions{})), format.ReadOptions{})
		wantSame(t, got, err, build(t, 2, clock))
	}
}
