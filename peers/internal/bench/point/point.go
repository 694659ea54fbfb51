// Package point measures the small costs of a driver: a one-row query with arguments
// on live MariaDB and PostgreSQL, fifty in a pipeline, the time to connect, and the memory of an idle connection. For
// SQL Server, package server answers from another process.
package point

import (
	"flag"
	"fmt"
	"time"

	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
)

var (
	flags       = flag.NewFlagSet("point", flag.ExitOnError)
	dsn         = databases.DSNFlag(flags)
	postgresDSN = databases.PostgresFlag(flags)
	queries     = flags.Int("queries", 4000, "queries in a turn")
	callers     = flags.Int("callers", 1, "goroutines that share a turn's queries")
)

// Benchmark is the subcommand.
var Benchmark = harness.Benchmark{About: "one-row queries, pipelines, connecting, and idle connections", Flags: flags, Rounds: 9, Run: run, Child: child}

const (
	tableRows      = 10_000
	regions        = 7
	createAccounts = "CREATE TABLE accounts (id BIGINT PRIMARY KEY, region INT NOT NULL, name VARCHAR(60) NOT NULL, balance DOUBLE PRECISION NOT NULL)"
)

func child(job []string) error {
	if job[0] == "delay" {
		return serveDelayed(job[1], job[2])
	}
	return serveTDS()
}

func run(r *harness.Run) error {
	live, err := databases.MariaDB(r, *dsn)
	if err != nil {
		return err
	}
	fill := fmt.Sprintf("INSERT INTO accounts SELECT seq, seq %% %d, CONCAT('Account number ', seq), seq / 4 FROM seq_1_to_%d", regions, tableRows)
	if _, err := live.Table("accounts", createAccounts, live.Executing(fill)); err != nil {
		return err
	}
	postgres, err := databases.PostgreSQL(r, *postgresDSN)
	if err != nil {
		return err
	}
	fill = fmt.Sprintf("INSERT INTO accounts SELECT seq, seq %% %d, 'Account number ' || seq, seq / 4.0 FROM generate_series(1, %d) AS seq", regions, tableRows)
	if _, err := postgres.Table("accounts", createAccounts, postgres.Executing(fill)); err != nil {
		return err
	}
	address, err := r.Start("tds")
	if err != nil {
		return err
	}
	contests := []harness.Contest{
		queryContest(r, "mysql/query", live.DSN, selectAccount+"id = ? AND region = ?", mysqlWays),
		queryContest(r, "postgres/query", postgres.DSN, selectAccount+"id = $1 AND region = $2", postgresWays),
	}
	for _, b := range []batches{{"mysql", live.DSN, selectAccount + "id = ? AND region = ?", mysqlBatchWays}, {"postgres", postgres.DSN, selectAccount + "id = $1 AND region = $2", postgresBatchWays}} {
		contests = append(contests, b.contest(r, 0), b.contest(r, time.Millisecond))
	}
	for _, s := range []endpoint{
		{"mysql", live.DSN, []client{{"millrace", databases.OurMySQL}, {"go-sql-driver", databases.GoSQLDriver}}},
		{"postgres", postgres.DSN, []client{{"millrace", databases.OurPostgres}, {"stdlib", databases.PgxStdlib}}},
		// Its default packets keep go-mssqldb's connections smallest.
		{"tds", databases.TDSAt(address), []client{{"millrace", databases.OurMSSQL}, {"go-mssqldb", databases.GoMSSQLDB.AtDefaults()}}},
	} {
		contests = append(contests, s.contests(r)...)
	}
	return r.HoldAll(contests...)
}
