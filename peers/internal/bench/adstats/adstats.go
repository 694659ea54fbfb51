// Package adstats times the daily job of examples/adstats on a live server, with
// millrace, with go-sql-driver and as the server's own GROUP BY.
package adstats

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"time"

	"github.com/millrace/millrace/examples/adstats/daily"
	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
)

var (
	flags = flag.NewFlagSet("adstats", flag.ExitOnError)
	dsn   = databases.DSNFlag(flags)
	hits  = flags.Int("hits", 5_000_000, "the rows of a new table hits")
)

// Benchmark is the subcommand.
var Benchmark = harness.Benchmark{About: "counting a day's hits on MariaDB", Flags: flags, Rounds: 1, Run: run}

var jobs = []struct {
	name   string
	driver databases.Driver
	count  func(context.Context, *sql.DB, time.Time) (*daily.Stats, error)
}{
	{"millrace, Query", databases.OurMySQL, daily.CountStructs},
	{"millrace, Frames and operators", databases.OurMySQL, daily.CountWithOperators},
	{"millrace, Query on parts in parallel", databases.OurMySQL, daily.CountInParallel},
	{"millrace, the usual Scan loop", databases.OurMySQL, countUsual},
	{"go-sql-driver, usual (into uint32)", databases.GoSQLDriver, countUsual},
	{"go-sql-driver, best (into any)", databases.GoSQLDriver, countBest},
	{"five GROUP BY on the server", databases.OurMySQL, daily.CountOnServer},
}

func run(r *harness.Run) error {
	return r.HoldAll(harness.Contest{
		Name: "a day's hits", Start: func() ([]harness.Contender, error) { return start(r) },
		Columns: []harness.Column{
			{Title: "hits", Of: func(s harness.Sample) float64 { return float64(s.Units) }},
			{Title: "wall s", Of: func(s harness.Sample) float64 { return s.Wall.Seconds() }, Ratios: true},
			{Title: "client CPU s", Of: func(s harness.Sample) float64 { return s.CPU.Seconds() }, Ratios: true},
			{Title: "allocations", Of: func(s harness.Sample) float64 { return float64(s.Allocs) }},
		},
	})
}

func start(r *harness.Run) (contenders []harness.Contender, _ error) {
	live, err := databases.MariaDB(r, *dsn)
	if err != nil {
		return nil, err
	}
	var first *daily.Stats
	for _, job := range jobs {
		db, err := job.driver.Open(r, live.DSN, 2)
		if err != nil {
			return nil, err
		}
		contenders = append(contenders, harness.Contender{Name: job.name, Side: job.driver.Side, Turn: func() (harness.Sample, error) {
			var stats *daily.Stats
			s, err := harness.Measure(func() (_ int, err error) {
				stats, err = job.count(context.Background(), db, time.Unix(workload.HitsDay, 0))
				return 0, err
			})
			if err != nil {
				return s, err
			}
			if first == nil {
				first = stats
			}
			if s.Units = int(stats.Hits()); !stats.Equal(first) {
				err = errors.New("its counts differ from the first contender's")
			}
			return s, err
		}})
	}
	_, err = live.Table("hits", workload.CreateHits, live.Executing(workload.FillHits(*hits)))
	return contenders, err
}

func countUsual(ctx context.Context, db *sql.DB, start time.Time) (*daily.Stats, error) {
	rows, err := db.QueryContext(ctx, daily.Query, daily.Args(start)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var h daily.Hit
	stats := new(daily.Stats)
	for rows.Next() {
		if err := rows.Scan(&h.SiteID, &h.ZoneID, &h.PoolID, &h.MediaID, &h.CampaignID); err != nil {
			return nil, err
		}
		stats.Add(h)
	}
	return stats, rows.Err()
}

// countBest spares database/sql its conversions, which go through strings.
func countBest(ctx context.Context, db *sql.DB, start time.Time) (*daily.Stats, error) {
	rows, err := db.QueryContext(ctx, daily.Query, daily.Args(start)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var ids [5]any
	stats := new(daily.Stats)
	for rows.Next() {
		if err := rows.Scan(&ids[0], &ids[1], &ids[2], &ids[3], &ids[4]); err != nil {
			return nil, err
		}
		for i, id := range ids {
			stats[i].Add(uint32(id.(int64)), 1)
		}
	}
	return stats, rows.Err()
}
