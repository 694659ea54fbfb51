package point

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
)

const batchSize = 50

// A batchLookup reads the accounts with some IDs.
type batchLookup func(ids []int, found []account) error

type batchWay struct {
	name  string
	side  harness.Side
	start func(r *harness.Run, dsn, query string) (batchLookup, error)
}

func pipelined(driver databases.Driver) batchWay {
	return batchWay{"millrace Pipeline", driver.Side, func(r *harness.Run, dsn, query string) (batchLookup, error) {
		db, err := driver.Open(r, dsn, 1)
		return func(ids []int, found []account) error {
			var p millrace.Pipeline
			for i, id := range ids {
				millrace.QueueOne(&p, &found[i], query, id, id%regions)
			}
			return p.Run(context.Background(), db)
		}, err
	}}
}

func inTurn(name string, driver databases.Driver) batchWay {
	return batchWay{name + ", prepared, in turn", driver.Side, func(r *harness.Run, dsn, query string) (batchLookup, error) {
		db, err := driver.Open(r, dsn, 1)
		var conn *sql.Conn // which spares it the pool
		var stmt *sql.Stmt
		if err == nil {
			conn, err = db.Conn(context.Background())
		}
		if err == nil {
			r.Cleanup(func() { conn.Close() })
			stmt, err = conn.PrepareContext(context.Background(), query)
		}
		return func(ids []int, found []account) (err error) {
			for i := 0; i < len(ids) && err == nil; i++ {
				found[i], err = scan(stmt.QueryRow(ids[i], ids[i]%regions))
			}
			return err
		}, err
	}}
}

func pgxBatch(r *harness.Run, dsn, query string) (batchLookup, error) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, dsn)
	if err != nil {
		return nil, err
	}
	r.Cleanup(func() { conn.Close(ctx) })
	return func(ids []int, found []account) error {
		var batch pgx.Batch
		for _, id := range ids {
			batch.Queue(query, id, id%regions)
		}
		results := conn.SendBatch(ctx, &batch)
		for i := range found {
			if results.QueryRow().Scan(&found[i].ID, &found[i].Name, &found[i].Balance) != nil {
				break
			}
		}
		return results.Close()
	}, nil
}

var (
	mysqlBatchWays    = []batchWay{pipelined(databases.OurMySQL), inTurn("go-sql-driver", databases.GoSQLDriver)}
	postgresBatchWays = []batchWay{pipelined(databases.OurPostgres), inTurn("stdlib", databases.PgxStdlib), {"pgx Batch", harness.Peer, pgxBatch}}
)

// batches are the ways to run fifty queries on one server.
type batches struct {
	protocol, dsn, query string
	ways                 []batchWay
}

var hostAndPort = regexp.MustCompile(`[\w.-]+:\d+([)/?]|$)`)

// contest has a proxy add a delay to each round trip, if there is one.
func (b batches) contest(r *harness.Run, delay time.Duration) harness.Contest {
	name, count := b.protocol+"/pipeline", max(*queries/batchSize, 1)
	if delay > 0 {
		name, count = fmt.Sprint(name, "+", delay), max(count/16, 1)
	}
	return harness.Contest{
		Name: name, Unit: "query", WarmUps: 1,
		Columns: []harness.Column{harness.Wall.Compared(), harness.CPU.Compared(), harness.Allocs},
		Start: func() (contenders []harness.Contender, _ error) {
			dsn := b.dsn
			if delay > 0 {
				at := hostAndPort.FindStringSubmatchIndex(dsn)
				if at == nil {
					return nil, fmt.Errorf("the DSN for %s must name a host and a port", b.protocol)
				}
				proxy, err := r.Start("delay", dsn[at[0]:at[2]], delay.String())
				if err != nil {
					return nil, err
				}
				dsn = dsn[:at[0]] + proxy + dsn[at[2]:]
			}
			for _, w := range b.ways {
				find, err := w.start(r, dsn, b.query)
				if err != nil {
					return nil, err
				}
				contenders = append(contenders, harness.Contender{Name: w.name, Side: w.side, Turn: func() (harness.Sample, error) {
					return harness.Measure(func() (int, error) { return count * batchSize, find.check(count) })
				}})
			}
			return contenders, nil
		},
	}
}

func (find batchLookup) check(batches int) error {
	ids, found := make([]int, batchSize), make([]account, batchSize)
	for batch := range batches {
		for i := range ids {
			ids[i] = idOfQuery(batch*batchSize + i)
		}
		if err := find(ids, found); err != nil {
			return err
		}
		for i, id := range ids {
			if err := found[i].check(id); err != nil {
				return err
			}
		}
	}
	return nil
}
