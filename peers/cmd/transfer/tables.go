package main

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/peers/internal/replay"
)

const loadTable = "transfer_load"

type table struct {
	name, create string
	rows         int
	fill         func(rows int) string
	frames       func(rows int) frame.Stream
	insert       func(*sql.DB, frame.Stream) error // as structs
	csvTarget    float64
}

type hit struct {
	ID                                                uint64
	Time, SiteID, ZoneID, PoolID, MediaID, CampaignID uint32
}

type lineitem struct {
	LOrderkey                                  int64
	LPartkey, LSuppkey, LLinenumber            int32
	LQuantity, LExtendedprice, LDiscount, LTax float64
	LReturnflag, LLinestatus                   string
	LShipdate, LCommitdate, LReceiptdate       time.Time
	LShipinstruct, LShipmode, LComment         string
}

func tables() []table {
	return []table{
		{"hits", workload.CreateHits, *hits, workload.FillHits, workload.Hits, insertAs[hit], 4},
		{"lineitem", workload.CreateLineitem, *lineitems, workload.FillLineitem, workload.Lineitem, insertAs[lineitem], 2.5},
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

// fill makes the table if it is missing, and otherwise notes its size.
func (b *bench) fill(t *table) error {
	if rows, err := b.count(t.name); err == nil {
		t.rows = rows
		return nil
	}
	if _, err := b.db.Exec(t.create); err != nil {
		return err
	}
	_, err := b.db.Exec(t.fill(t.rows))
	return err
}

func (b *bench) count(table string) (int, error) {
	return millrace.One[int](context.Background(), b.db, "SELECT COUNT(*) FROM "+table)
}

// serveReplay serves a job of the form "table rows".
func serveReplay(l net.Listener, job string) error {
	var name string
	var rows int
	if _, err := fmt.Sscan(job, &name, &rows); err != nil {
		return err
	}
	return replay.ServeTDS(l, tableNamed(name).frames(rows))
}
