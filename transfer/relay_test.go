package transfer_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/pgtest"
	"github.com/millrace/millrace/transfer"
)

func TestRelayedRowsAreThoseOfThePlainPath(t *testing.T) {
	t.Parallel()
	passing := strings.Fields("bool int2 int4 int8 oid float4 float8 date time timestamp timestamptz uuid bytea text varchar char json")
	samples := slices.DeleteFunc(slices.Clone(pgtest.Samples), func(s pgtest.Sample) bool {
		name, _, _ := strings.Cut(s.Type, "(")
		return strings.HasSuffix(s.Type, "]") || !slices.Contains(passing, name) && s.Type != "numeric(15,2)"
	})
	names := []string{"id"}
	for i := range samples {
		names = append(names, pgtest.Column(i))
	}
	from, to := pgtest.Newest(t).Open(t), pgtest.Newest(t).Open(t)
	pgtest.CreateSamples(t, from, "t", samples)
	pgtest.FillSamples(t, from, "t", samples)
	// Enough rows to pass those that a write reads ahead, which are decoded.
	pgtest.Run(t, from, "INSERT INTO t SELECT id + 100 * i, "+strings.Join(names[1:], ", ")+" FROM t, generate_series(1, 299) i ORDER BY 1")
	pgtest.Run(t, from, "ALTER TABLE t ALTER id ADD GENERATED ALWAYS AS IDENTITY")
	copyTo := func(table string, options transfer.CopyOptions) error {
		result, err := transfer.Copy(t.Context(), from, transfer.Source{Table: "t"}, to, table, options)
		if err == nil {
			equal(t, result.Rows, 9000)
		}
		return err
	}
	digest := func(table string) string {
		return pgtest.Text(t, to, "SELECT md5(string_agg(record_send(r), '' ORDER BY id)) FROM "+table+" r")
	}
	testkit.Check(t, copyTo("plain", transfer.CopyOptions{Create: true, Columns: names}))
	for _, mode := range []transfer.Mode{"", transfer.Replace, transfer.Upsert} {
		testkit.Check(t, copyTo("relayed", transfer.CopyOptions{Create: true, Mode: mode, Rename: map[string]string{"c0": "other"}, Verify: true}))
		equal(t, digest("relayed"), digest("plain"))
	}

	pgtest.Run(t, to, "TRUNCATE plain; ALTER TABLE plain ADD CHECK (id <> 29900)")
	refused, ok := errors.AsType[*millrace.RowError](copyTo("plain", transfer.CopyOptions{}))
	if !ok {
		t.Fatal("the refused row is not named")
	}
	equal(t, refused.Row, 8971)
	equal(t, pgtest.Text(t, to, "SELECT count(*) FROM plain"), "(0)")
}
