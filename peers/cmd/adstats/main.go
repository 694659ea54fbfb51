// Adstats times the daily job of examples/adstats on a live server, with
// millrace, with go-sql-driver and as the server's own GROUP BY.
//
//	go run ./cmd/adstats -dsn 'root@tcp(127.0.0.1:3306)/ads'
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	_ "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/examples/adstats/daily"
	"github.com/millrace/millrace/examples/workload"
	_ "github.com/millrace/millrace/mysql"
	"github.com/millrace/millrace/peers/internal/measure"
)

var jobs = []struct {
	name, driver string
	count        func(context.Context, *sql.DB, time.Time) (*daily.Stats, error)
}{
	{"millrace, Query", "millrace-mysql", daily.CountStructs},
	{"millrace, Frames and operators", "millrace-mysql", daily.CountWithOperators},
	{"millrace, Query on parts in parallel", "millrace-mysql", daily.CountInParallel},
	{"millrace, the usual Scan loop", "millrace-mysql", countUsual},
	{"go-sql-driver, usual (into uint32)", "mysql", countUsual},
	{"go-sql-driver, best (into any)", "mysql", countBest},
	{"five GROUP BY on the server", "millrace-mysql", daily.CountOnServer},
}

func main() {
	dsn := flag.String("dsn", "", "the database that adstats -create filled")
	flag.Parse()
	if err := run(context.Background(), *dsn); err != nil {
		fmt.Fprintln(os.Stderr, "adstats:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, dsn string) error {
	if dsn == "" {
		return errors.New("give a -dsn")
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer w.Flush()
	fmt.Fprintln(w, "job\thits\twall s\tclient CPU s\tallocations")
	var first *daily.Stats
	for _, job := range jobs {
		db, err := sql.Open(job.driver, dsn)
		if err != nil {
			return err
		}
		var stats *daily.Stats
		cost, err := measure.Run(func() (err error) {
			stats, err = job.count(ctx, db, time.Unix(workload.HitsDay, 0))
			return errors.Join(err, db.Close())
		})
		if err != nil {
			return fmt.Errorf("%s: %w", job.name, err)
		}
		if first == nil {
			first = stats
		}
		if !stats.Equal(first) {
			return fmt.Errorf("%s and %s count differently", job.name, jobs[0].name)
		}
		fmt.Fprintf(w, "%s\t%d\t%.1f\t%.2f\t%d\n", job.name, stats.Hits(), cost.Wall.Seconds(), cost.CPU.Seconds(), cost.Allocs)
	}
	return nil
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
