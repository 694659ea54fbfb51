// Package crud load-tests the service of examples/crud on our drivers and on the
// incumbents: against a live MariaDB, and against the stand-in for SQL Server.
//
// The load, each service and each database are separate processes on loopback.
// Services share a database, and must give the same replies. CPU and memory are
// the service's alone.
package crud

import (
	"context"
	"errors"
	"flag"
	"time"

	"github.com/millrace/millrace/examples/crud/blog"
	"github.com/millrace/millrace/examples/crud/standin"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
)

var (
	flags    = flag.NewFlagSet("crud", flag.ExitOnError)
	length   = flags.Duration("turn", 2*time.Second, "the length of a turn")
	users    = flags.Int("users", 8, "the HTTP connections, and so the database's")
	articles = flags.Int("articles", 3000, "the rows of the table")
)

// Benchmark is the subcommand.
var Benchmark = harness.Benchmark{About: "a web service under load, on each driver", Flags: flags, Rounds: 5, Run: run, Child: child}

// A service is the example on one driver.
type service struct {
	name   string
	driver databases.Driver
}

func run(r *harness.Run) error {
	theirs := databases.GoSQLDriver.With("parseTime=true")
	return r.HoldAll(
		contest(r, "mariadb", startMariaDB, service{"millrace", databases.OurMySQL}, service{"go-sql-driver", theirs},
			service{"go-sql-driver, interpolateParams", theirs.With("interpolateParams=true")}),
		contest(r, "tds", startStandIn, service{"millrace", databases.OurMSSQL}, service{"go-mssqldb", databases.GoMSSQLDB}),
	)
}

func startMariaDB(r *harness.Run) (dsn string, _ error) {
	live, err := databases.MariaDB(r, "")
	if err != nil {
		return "", err
	}
	store := blog.Store{DB: live.DB, Dialect: blog.MariaDB}
	return live.DSN, store.CreateSchema(context.Background())
}

func startStandIn(r *harness.Run) (dsn string, _ error) {
	address, err := r.Start(standInJob)
	return standin.DSN(address), err
}

func contest(r *harness.Run, name string, startDatabase func(*harness.Run) (string, error), services ...service) harness.Contest {
	start := func() (contenders []harness.Contender, _ error) {
		dsn, err := startDatabase(r)
		if err != nil {
			return nil, err
		}
		var addresses []string
		for _, s := range services {
			address, err := r.Start(name+" "+s.name, s.driver.Name, s.driver.DSN(dsn))
			if err != nil {
				return nil, err
			}
			round := 0
			addresses = append(addresses, address)
			contenders = append(contenders, harness.Contender{Name: s.name, Side: s.driver.Side, Turn: func() (harness.Sample, error) {
				round++
				return turn(address, round)
			}})
		}
		return contenders, errors.Join(seed(addresses[0]), checkSameReplies(addresses))
	}
	return harness.Contest{
		Name: name, Unit: "request", WarmUps: 1, Start: start,
		Columns: []harness.Column{harness.Rate, harness.Wall.Compared(), harness.P99, harness.CPU, harness.Bytes, harness.Allocs, harness.PeakMiB},
	}
}
