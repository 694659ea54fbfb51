package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/peers/internal/measure"
)

const (
	regions    = 7
	pointQuery = "SELECT id, name, balance FROM accounts WHERE id = ? AND region = ?"
)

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

// The first two clients are the ones that ratios are taken to.
var clients = []struct {
	name, driver, options string
	start                 func(*sql.DB) (lookup, error)
}{
	{"go-sql-driver, QueryRow", "mysql", "", queryRow},
	{"go-sql-driver, prepared", "mysql", "", prepared},
	{"go-sql-driver, interpolateParams", "mysql", "interpolateParams=true", queryRow},
	{"millrace, QueryRow", "millrace-mysql", "", queryRow},
	{"millrace, prepared", "millrace-mysql", "", prepared},
	{"millrace, One", "millrace-mysql", "", typed},
}

// turn runs a turn's queries, and checks every answer.
func (find lookup) turn() error {
	var group sync.WaitGroup
	errs := make([]error, *callers)
	for caller := range *callers {
		group.Go(func() {
			for i := caller; i < *queries && errs[caller] == nil; i += *callers {
				id := 1 + i*7919%tableRows
				a, err := find(id)
				if err == nil && (a.ID != int64(id) || a.Balance != float64(id)/4 || a.Name == "") {
					err = fmt.Errorf("account %d came as %+v", id, a)
				}
				errs[caller] = err
			}
		})
	}
	group.Wait()
	return errors.Join(errs...)
}

func reportQueries(w io.Writer, dsn string) error {
	lookups := make([]lookup, len(clients))
	for i, c := range clients {
		db, err := sql.Open(c.driver, mysqltest.WithParams(dsn, c.options))
		if err != nil {
			return err
		}
		defer db.Close()
		db.SetMaxIdleConns(*callers)
		if lookups[i], err = c.start(db); err != nil {
			return err
		}
	}
	costs := make([][]measure.Cost, len(clients))
	for round := range 1 + *rounds {
		for i, find := range lookups {
			cost, err := measure.Run(find.turn)
			if err != nil {
				return fmt.Errorf("%s: %w", clients[i].name, err)
			}
			if round > 0 { // the first connects
				costs[i] = append(costs[i], cost)
			}
		}
	}
	fmt.Fprintln(w, "one-row query\tqueries/s\tx QueryRow\tx prepared\tclient CPU\tallocations")
	for i, c := range clients {
		n := float64(*queries)
		speedup := func(base int) float64 {
			return median(func(round int) float64 { return costs[base][round].Wall.Seconds() / costs[i][round].Wall.Seconds() })
		}
		fmt.Fprintf(w, "%s\t%.0f\t%.2f\t%.2f\t%.1f µs\t%.0f\n", c.name,
			median(func(round int) float64 { return n / costs[i][round].Wall.Seconds() }), speedup(0), speedup(1),
			median(func(round int) float64 { return costs[i][round].CPU.Seconds() * 1e6 / n }),
			median(func(round int) float64 { return float64(costs[i][round].Allocs) / n }))
	}
	return nil
}

// median is that of a figure over the rounds.
func median(figure func(round int) float64) float64 {
	samples := make([]float64, *rounds)
	for round := range samples {
		samples[round] = figure(round)
	}
	m, _ := measure.Median(samples)
	return m
}
