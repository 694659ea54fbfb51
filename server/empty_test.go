package server_test

import (
	"context"
	"slices"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/servertest"
	"github.com/millrace/millrace/server"
)

func TestEveryColumnOfAnEmptyResultIsDescribed(t *testing.T) {
	empty := frame.New(
		frame.Field{Name: "id", Type: frame.Type{Kind: frame.Int64}},
		frame.Field{Name: "day", Type: frame.Type{Kind: frame.Date}},
		frame.Field{Name: "key", Type: frame.Type{Kind: frame.Bytes, Length: 4}},
	)
	eachClient(t, func(t *testing.T, c servertest.Client) {
		e := servertest.Start(t, handling(func(_ context.Context, _ *server.Request, w *server.Reply) error { return w.Frame(empty) }))
		rows, err := c.Open(t, e, "").Query("no rows")
		testkit.Check(t, err)
		defer rows.Close()
		columns, err := rows.ColumnTypes()
		testkit.Check(t, err)
		var got []string
		for _, column := range columns {
			got = append(got, column.Name()+" "+column.DatabaseTypeName())
		}
		if !slices.Equal(got, []string{"id BIGINT", "day DATE", "key VARBINARY"}) || rows.Next() || rows.Err() != nil {
			t.Errorf("got %q and %v", got, rows.Err())
		}
	})
}
