// Crud load-tests the service of examples/crud on our drivers and on the
// incumbents: against a live MariaDB, and against the stand-in for SQL Server.
//
//	cd peers && go run ./cmd/crud
//
// The load, each service and each database are separate processes on loopback.
// Services share a database, must give the same replies, and take turns. CPU and
// memory are the service's alone. It needs mariadbd, unless -on names only tds.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/millrace/millrace/examples/crud/standin"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/peers/internal/measure"
	"github.com/millrace/millrace/peers/internal/replay"
)

var (
	databases = flag.String("on", "mariadb,tds", "the databases to test on")
	length    = flag.Duration("turn", 2*time.Second, "the length of a turn")
	rounds    = flag.Int("rounds", 5, "the turns that each service takes")
	users     = flag.Int("users", 8, "the HTTP connections, and so the database's")
	profiles  = flag.String("profiles", "", "a folder for each service's CPU profile")
)

// A contender is the service on one driver. The first of each list is ours.
type contender struct{ name, driver, options string }

var (
	onMariaDB = []contender{
		{"millrace", "millrace-mysql", ""},
		{"go-sql-driver", "mysql", "?parseTime=true"},
		{"go-sql-driver, interpolateParams", "mysql", "?parseTime=true&interpolateParams=true"},
	}
	onTDS = []contender{{"millrace", "millrace-mssql", ""}, {"go-mssqldb", "sqlserver", ""}}
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	switch job := replay.Job(); {
	case job == "standin":
		return replay.Serve(standin.New().ServeTDS)
	case job != "":
		return serve(job)
	case *rounds < 1 || *users < 1 || *length <= 0:
		return errors.New("-rounds, -users and -turn must be positive")
	}
	for name := range strings.SplitSeq(*databases, ",") {
		test := map[string]func() error{"mariadb": testMariaDB, "tds": testTDS}[name]
		if test == nil {
			return fmt.Errorf("-on takes mariadb and tds, not %q", name)
		}
		if err := test(); err != nil {
			return err
		}
	}
	return nil
}

func testMariaDB() error {
	kinds := mysqltest.Installed()
	if len(kinds) == 0 || !kinds[0].MariaDB {
		return errors.New("mariadbd is not installed")
	}
	live, err := mysqltest.Launch(kinds[0])
	if err != nil {
		return err
	}
	defer live.Close()
	dsn, err := createDatabase(live.RootDSN)
	if err != nil {
		return err
	}
	return compare("MariaDB", dsn, onMariaDB)
}

func testTDS() error {
	address, stop, err := replay.Start("standin")
	if err != nil {
		return err
	}
	defer stop()
	return compare("the TDS stand-in", standin.DSN(address), onTDS)
}

func compare(database, dsn string, contenders []contender) error {
	addresses := make([]string, len(contenders))
	for i, c := range contenders {
		address, stop, err := replay.Start(c.driver + " " + dsn + c.options)
		if err != nil {
			return err
		}
		defer stop()
		addresses[i] = address
	}
	if err := errors.Join(seed(addresses[0]), checkSameReplies(addresses)); err != nil {
		return err
	}
	results := make([][]figures, len(contenders))
	for round := range 1 + *rounds {
		for i, c := range contenders {
			f, err := turn(addresses[i], round)
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			if round > 0 { // the first warms up
				results[i] = append(results[i], f)
			}
		}
	}
	return report(database, contenders, results)
}

func report(database string, contenders []contender, results [][]figures) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "\n%s, %d users\trequests/s\t\tours/theirs\tp99 ms\tCPU µs/request\tbytes/request\tallocations\tpeak RSS MiB\n", database, *users)
	var ours float64
	for i, c := range contenders {
		var median, spread figures
		for figure := range median {
			var samples []float64
			for _, f := range results[i] {
				samples = append(samples, f[figure])
			}
			median[figure], spread[figure] = measure.Median(samples)
		}
		if i == 0 {
			ours = median[rate]
		}
		fmt.Fprintf(w, "%s\t%.0f\t±%.0f%%\t%.2fx\t%.2f\t%.1f\t%.0f\t%.1f\t%.1f\n", c.name, median[rate], 100*spread[rate], ours/median[rate],
			median[p99], median[cpu], median[allocated], median[allocations], median[resident])
	}
	return w.Flush()
}
