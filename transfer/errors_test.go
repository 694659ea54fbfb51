package transfer_test

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/transfer"
)

// expectOption checks that an error names an option, in Go's words and in another's.
func expectOption(t *testing.T, err error, field string) {
	t.Helper()
	e, _ := errors.AsType[*transfer.OptionError](err)
	if e == nil || !slices.Contains(e.Options, field) || !strings.Contains(err.Error(), field) || strings.Contains(err.Error(), "--") {
		t.Errorf("%s: got %v", field, err)
	} else if message := transfer.Describe(err, func(field string) string { return "<" + field + ">" }); !strings.Contains(message, "<"+field+">") {
		t.Errorf("%s: described as %s", field, message)
	}
}

func second(_ transfer.Result, err error) error { return err }

func TestInvalidOptionsAreRefusedWithoutADatabase(t *testing.T) {
	ctx := t.Context()
	export := func(options transfer.ExportOptions) error {
		return second(transfer.Export(ctx, nil, events, "t.parquet", options))
	}
	load := func(read format.ReadOptions) error {
		return second(transfer.Load(ctx, nil, "t", "t.jsonl", transfer.LoadOptions{Read: read}))
	}
	for field, err := range map[string]error{
		"Table":       second(transfer.ExportTo(ctx, nil, transfer.Source{}, io.Discard, transfer.ExportOptions{})),
		"Query":       second(transfer.Copy(ctx, nil, transfer.Source{Table: "t", Query: "q"}, nil, "u", transfer.CopyOptions{})),
		"Format":      export(transfer.ExportOptions{Format: transfer.Parquet + transfer.Gzip}),
		"Partitions":  export(transfer.ExportOptions{Partitions: 1 << 30}),
		"Connections": export(transfer.ExportOptions{Connections: 2}),
		"Resume":      export(transfer.ExportOptions{Resume: true}),
		"Spreadsheet": export(transfer.ExportOptions{Write: format.WriteOptions{Spreadsheet: true}}),
		"Codec":       export(transfer.ExportOptions{Write: format.WriteOptions{Codec: format.LZ4}}),
		"Quote":       load(format.ReadOptions{Quote: format.NoQuote}),
		"AllText":     load(format.ReadOptions{AllText: true}),
		"Fields":      load(format.ReadOptions{Fields: []frame.Field{{Name: "id"}}}),
	} {
		if expectOption(t, err, field); !errors.Is(err, transfer.ErrInvalid) {
			t.Errorf("%s: %v is no ErrInvalid", field, err)
		}
	}
}

func TestFailuresAreTypedAndNameGoOptions(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	db := newDatabase(t, mysqltest.MariaDB(t), "CREATE TABLE t (day DATE)", "CREATE TABLE plain (day DATE) ENGINE=MyISAM", "CREATE VIEW v AS SELECT * FROM plain")
	path := writeFile(t, filepath.Join(t.TempDir(), "use option x.csv"), "day\n03/04/2025\n")

	_, err := transfer.Load(ctx, db.DB, "t", path, transfer.LoadOptions{})
	expectOption(t, err, "DateOrder")
	equal(t, err.Error(), path+`: line 2, column "day": "03/04/2025" is ambiguous: the day or the month could come first; use DateOrder dmy or DateOrder mdy`)
	file, _ := errors.AsType[*transfer.DataError](err)
	if place, _ := errors.AsType[*format.Error](err); file == nil || file.File != path || place == nil || place.Line != 2 {
		t.Errorf("got %#v", err)
	}

	dayFirst := transfer.LoadOptions{Read: format.ReadOptions{DateOrder: format.DayFirst}}
	expectOption(t, second(transfer.Load(ctx, db.DB, "missing", path, dayFirst)), "Create")
	for _, table := range []string{"plain", "v"} {
		_, err := transfer.Load(ctx, db.DB, table, path, dayFirst)
		if expectOption(t, err, "WithoutTransactions"); !errors.Is(err, millrace.ErrCannotRollBack) {
			t.Errorf("%s: %v", table, err)
		}
	}
	expectOption(t, second(transfer.ExportTo(ctx, db.DB, events, io.Discard, transfer.ExportOptions{Partitions: 2})), "PartitionOn")
}
