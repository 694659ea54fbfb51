package millrace_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
)

// A tracer stands for a wrapper around another driver, whose server refuses what it is sent.
type tracer struct{ statement string }

func (t *tracer) ExecContext(_ context.Context, statement string, _ ...any) (sql.Result, error) {
	t.statement = statement
	return nil, errors.New("syntax error")
}

func TestABulkWriteNamesItsTableAndNothingMore(t *testing.T) {
	for table, want := range map[string]string{
		"shop.order_lines": "shop.order_lines", `"Bestellübersicht"`: "Bestellübersicht", "[a; DELETE FROM b -- '?]": "a__DELETE_FROM_b______",
	} {
		var db tracer
		_, err := millrace.Insert(t.Context(), &db, table, millrace.Slice([]struct{ N int }{{1}}))
		testkit.WantText(t, err, "did not reach one of millrace's drivers")
		testkit.Equal(t, db.statement, "MILLRACE BULK INSERT INTO "+want)
	}
}

func TestFramesOfPointersAndMaps(t *testing.T) {
	type row struct {
		N    int `db:"n,omitzero"`
		Name string
	}
	const count = 1100
	pointers := func(yield func(*row, error) bool) {
		for r := new(row); r.N < count; r.N++ {
			if r.Name = fmt.Sprint(r.N); !yield(r, nil) {
				return
			}
		}
	}
	maps := millrace.StructsOf[map[string]any](millrace.FramesOf(pointers))
	n := 0
	for got, err := range millrace.StructsOf[row](millrace.FramesOf(maps)) {
		testkit.Check(t, err)
		testkit.Equal(t, got, row{n, fmt.Sprint(n)})
		n++
	}
	testkit.Equal(t, n, count)

	_, err := millrace.InsertFrames(t.Context(), new(tracer), "t", millrace.FramesOf(pointers), millrace.Returning("n"))
	testkit.WantText(t, err, "not of InsertFrames")
}
