// Pointquery measures the small costs of a driver: a one-row query with arguments on
// a live MariaDB, the time to connect, and the memory of an idle connection.
//
//	go run ./cmd/pointquery                                   starts a MariaDB of its own
//	go run ./cmd/pointquery -dsn 'root@tcp(127.0.0.1:3306)/'  makes a database there, and drops it
//
// The drivers take turns. For SQL Server, package server answers from another process.
package main

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"os"
	"text/tabwriter"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/microsoft/go-mssqldb"

	"github.com/millrace/millrace/internal/testkit/mysqltest"
	_ "github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/mysql"
	"github.com/millrace/millrace/peers/internal/replay"
)

var (
	serverDSN = flag.String("dsn", "", "a MariaDB on which to make a database; by default one is started")
	rounds    = flag.Int("rounds", 9, "turns that each client takes")
	queries   = flag.Int("queries", 4000, "queries in a turn")
	callers   = flag.Int("callers", 1, "goroutines that share a turn's queries")
)

const tableRows = 10_000

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "pointquery:", err)
		os.Exit(1)
	}
}

func run() error {
	if replay.Job() != "" {
		return replay.Serve(serveTDS)
	}
	if *rounds < 1 || *callers < 1 || *queries < *callers {
		return errors.New("there must be a round, a caller, and a query for each caller")
	}
	if *serverDSN == "" {
		kinds := mysqltest.Installed()
		if len(kinds) == 0 || !kinds[0].MariaDB {
			return errors.New("MariaDB is not installed: install it, or give -dsn")
		}
		s, err := mysqltest.Launch(kinds[0])
		if err != nil {
			return err
		}
		defer s.Close()
		*serverDSN = s.RootDSN
	}
	dsn, drop, err := createDatabase(*serverDSN)
	if err != nil {
		return err
	}
	defer drop()
	address, stop, err := replay.Start("tds")
	if err != nil {
		return err
	}
	defer stop()

	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer w.Flush()
	if err := reportQueries(w, dsn); err != nil {
		return err
	}
	tdsDSN := "sqlserver://" + tdsUser + ":" + tdsUser + "@" + address + "?encrypt=disable"
	return reportConnections(w, [][2]endpoint{
		{{"go-sql-driver", "mysql", dsn}, {"millrace, MySQL", "millrace-mysql", dsn}},
		{{"go-mssqldb", "sqlserver", tdsDSN}, {"millrace, SQL Server", "millrace-mssql", tdsDSN}},
	})
}

func createDatabase(serverDSN string) (dsn string, drop func(), err error) {
	cfg, err := mysql.ParseDSN(serverDSN)
	if err != nil {
		return "", nil, err
	}
	db, err := sql.Open("millrace-mysql", serverDSN)
	if err != nil {
		return "", nil, err
	}
	cfg.DBName = fmt.Sprint("pointquery_", os.Getpid())
	if _, err := db.Exec("CREATE DATABASE " + cfg.DBName); err != nil {
		return "", nil, errors.Join(err, db.Close())
	}
	drop = func() {
		if _, err := db.Exec("DROP DATABASE " + cfg.DBName); err != nil {
			fmt.Fprintln(os.Stderr, "pointquery:", err)
		}
		db.Close()
	}
	_, err = db.Exec(fmt.Sprintf(`CREATE TABLE %[1]s.accounts (id BIGINT PRIMARY KEY, region INT NOT NULL, name VARCHAR(60) NOT NULL, balance DOUBLE NOT NULL)
		SELECT seq AS id, seq %% %[2]d AS region, CONCAT('Account number ', seq) AS name, seq / 4 AS balance FROM %[1]s.seq_1_to_%[3]d`, cfg.DBName, regions, tableRows))
	if err != nil {
		drop()
		return "", nil, err
	}
	return cfg.FormatDSN(), drop, nil
}
