package point

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
)

const selectAccount = "SELECT id, name, balance FROM accounts WHERE "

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

func queryRow(db *sql.DB, query string) (lookup, error) {
	return func(id int) (account, error) { return scan(db.QueryRow(query, id, id%regions)) }, nil
}

func prepared(db *sql.DB, query string) (lookup, error) {
	stmt, err := db.Prepare(query)
	return func(id int) (account, error) { return scan(stmt.QueryRow(id, id%regions)) }, err
}

func typed(db *sql.DB, query string) (lookup, error) {
	return func(id int) (account, error) {
		return millrace.One[account](context.Background(), db, query, id, id%regions)
	}, nil
}

// A way is a client's way to look an account up.
type way struct {
	client
	start func(db *sql.DB, query string) (lookup, error)
}

func ourWays(driver databases.Driver) []way {
	return []way{{client{"millrace, QueryRow", driver}, queryRow}, {client{"millrace, prepared", driver}, prepared}, {client{"millrace, One", driver}, typed}}
}

var (
	mysqlWays = append(ourWays(databases.OurMySQL),
		way{client{"go-sql-driver, QueryRow", databases.GoSQLDriver}, queryRow},
		way{client{"go-sql-driver, prepared", databases.GoSQLDriver}, prepared},
		way{client{"go-sql-driver, interpolateParams", databases.GoSQLDriver.With("interpolateParams=true")}, queryRow})
	postgresWays = append(ourWays(databases.OurPostgres),
		way{client{"stdlib, QueryRow", databases.PgxStdlib}, queryRow},
		way{client{"stdlib, prepared", databases.PgxStdlib}, prepared})
)

// check makes a turn's query number i, and checks its answer.
func (find lookup) check(i int) error {
	a, err := find(idOfQuery(i))
	if err != nil {
		return err
	}
	return a.check(idOfQuery(i))
}

func idOfQuery(i int) int { return 1 + i*7919%tableRows }

func (a account) check(id int) error {
	if a.ID != int64(id) || a.Balance != float64(id)/4 || a.Name == "" {
		return fmt.Errorf("account %d came as %+v", id, a)
	}
	return nil
}

func queryContest(r *harness.Run, name, dsn, query string, ways []way) harness.Contest {
	return harness.Contest{
		Name: name, Unit: "query", WarmUps: 1,
		Columns: []harness.Column{harness.Rate, harness.Wall.Compared(), harness.CPU.Compared(), harness.Allocs},
		Start: func() (contenders []harness.Contender, _ error) {
			for _, l := range ways {
				db, err := l.driver.Open(r, dsn, *callers)
				if err != nil {
					return nil, err
				}
				find, err := l.start(db, query)
				if err != nil {
					return nil, err
				}
				contenders = append(contenders, l.taking(func() (harness.Sample, error) { return harness.Calls(*queries, *callers, find.check) }))
			}
			return contenders, nil
		},
	}
}
