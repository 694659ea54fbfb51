package point

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
)

const pointQuery = "SELECT id, name, balance FROM accounts WHERE id = ? AND region = ?"

type account struct {
	ID      int64
	Name    string
	Balance float64
}

// A lookup reads one account.
type lookup func(id int) (account, error)

func scan(row *sql.Row) (a account, err error) {
	err = row.Scan(&a.ID, &a.Name, &a.Balance)
	return a, err
}

func queryRow(db *sql.DB) (lookup, error) {
	return func(id int) (account, error) { return scan(db.QueryRow(pointQuery, id, id%regions)) }, nil
}

func prepared(db *sql.DB) (lookup, error) {
	stmt, err := db.Prepare(pointQuery)
	return func(id int) (account, error) { return scan(stmt.QueryRow(id, id%regions)) }, err
}

func typed(db *sql.DB) (lookup, error) {
	return func(id int) (account, error) {
		return millrace.One[account](context.Background(), db, pointQuery, id, id%regions)
	}, nil
}

var lookups = []struct {
	client
	start func(*sql.DB) (lookup, error)
}{
	{client{"millrace, QueryRow", databases.OurMySQL}, queryRow},
	{client{"millrace, prepared", databases.OurMySQL}, prepared},
	{client{"millrace, One", databases.OurMySQL}, typed},
	{client{"go-sql-driver, QueryRow", databases.GoSQLDriver}, queryRow},
	{client{"go-sql-driver, prepared", databases.GoSQLDriver}, prepared},
	{client{"go-sql-driver, interpolateParams", databases.GoSQLDriver.With("interpolateParams=true")}, queryRow},
}

// check makes a turn's query number i, and checks its answer.
func (find lookup) check(i int) error {
	id := 1 + i*7919%tableRows
	a, err := find(id)
	if err == nil && (a.ID != int64(id) || a.Balance != float64(id)/4 || a.Name == "") {
		err = fmt.Errorf("account %d came as %+v", id, a)
	}
	return err
}

func queryContest(r *harness.Run, dsn string) harness.Contest {
	return harness.Contest{
		Name: "mysql/query", Unit: "query", WarmUps: 1,
		Columns: []harness.Column{harness.Rate, harness.Wall.Compared(), harness.CPU.Compared(), harness.Allocs},
		Start: func() (contenders []harness.Contender, _ error) {
			for _, l := range lookups {
				db, err := l.driver.Open(r, dsn, *callers)
				if err != nil {
					return nil, err
				}
				find, err := l.start(db)
				if err != nil {
					return nil, err
				}
				contenders = append(contenders, l.taking(func() (harness.Sample, error) { return harness.Calls(*queries, *callers, find.check) }))
			}
			return contenders, nil
		},
	}
}
