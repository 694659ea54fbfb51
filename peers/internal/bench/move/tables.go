package move

import (
	"context"
	"database/sql"
	"slices"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/peers/internal/databases"
)

const loadTable = "bench_load"

type table struct {
	name, create string
	rows         int
	fill         func(rows int) string
	frames       func(rows int) frame.Stream
	insert       func(*sql.DB, frame.Stream) error // as structs
}

type hit struct {
	ID                                                uint64
	Time, SiteID, ZoneID, PoolID, MediaID, CampaignID uint32
}

func tables() []table {
	return []table{
		{"hits", workload.CreateHits, *hits, workload.FillHits, workload.Hits, insertAs[hit]},
		{"lineitem", workload.CreateLineitem, *lineitems, workload.FillLineitem, workload.Lineitem, insertAs[databases.Lineitem]},
	}
}

func tableNamed(name string) table {
	all := tables()
	return all[slices.IndexFunc(all, func(t table) bool { return t.name == name })]
}

func insertAs[T any](db *sql.DB, frames frame.Stream) error {
	_, err := millrace.Insert(context.Background(), db, loadTable, millrace.StructsOf[T](frames))
	return err
}
