// Adstats is an ad network's daily job: it counts a day's hits per site, zone,
// pool, media and campaign.
//
//	adstats -dsn 'root@tcp(127.0.0.1:3306)/ads' -create 55928930
//	adstats -dsn 'root@tcp(127.0.0.1:3306)/ads' -verify
//
// The ways to count are in package daily.
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/examples/adstats/daily"
	"github.com/millrace/millrace/examples/workload"
	_ "github.com/millrace/millrace/mysql"
)

var methods = map[string]func(context.Context, *sql.DB, time.Time) (*daily.Stats, error){
	"structs":   daily.CountStructs,
	"operators": daily.CountWithOperators,
	"parallel":  daily.CountInParallel,
	"server":    daily.CountOnServer,
}

type options struct {
	dsn, method string
	day         time.Time
	create      int
	verify      bool
}

func main() {
	var o options
	flag.StringVar(&o.dsn, "dsn", "", "the MySQL or MariaDB database, as a DSN or a mysql:// URL")
	flag.StringVar(&o.method, "method", "structs", "how to count: structs, operators, parallel or server")
	flag.TextVar(&o.day, "day", time.Unix(workload.HitsDay, 0).UTC(), "when the day starts")
	flag.IntVar(&o.create, "create", 0, "create the table hits with this many `rows`, and do not count")
	flag.BoolVar(&o.verify, "verify", false, "compare the counts with the server's own GROUP BY")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "adstats:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, out io.Writer) error {
	count, known := methods[o.method]
	if o.dsn == "" || !known {
		return errors.New("give a -dsn and a known -method; see -help")
	}
	db, err := sql.Open("millrace-mysql", o.dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	if o.create > 0 {
		return create(ctx, db, o.create)
	}
	began := time.Now()
	stats, err := count(ctx, db, o.day)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%d hits in %v\n", stats.Hits(), time.Since(began).Round(time.Millisecond))
	report(out, stats)
	if !o.verify {
		return nil
	}
	servers, err := daily.CountOnServer(ctx, db, o.day)
	if err != nil {
		return err
	}
	if !stats.Equal(servers) {
		return errors.New("the counts differ from the server's; did the table change meanwhile?")
	}
	fmt.Fprintln(out, "every count equals the server's")
	return nil
}

func create(ctx context.Context, db *sql.DB, rows int) error {
	if _, err := db.ExecContext(ctx, workload.CreateHits); err != nil {
		return err
	}
	_, err := millrace.InsertFrames(ctx, db, "hits", workload.Hits(rows))
	return err
}

func report(out io.Writer, stats *daily.Stats) {
	for i, name := range daily.Dimensions {
		var distinct, most uint64
		var top uint32
		for id, hits := range stats[i].All() {
			if distinct++; hits > most {
				top, most = id, hits
			}
		}
		fmt.Fprintf(out, "%-10s %6d distinct; most hits: %d, with %d\n", name, distinct, top, most)
	}
}
