package main

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"github.com/millrace/millrace/examples/adstats/daily"
	_ "github.com/millrace/millrace/mysql"
	"github.com/millrace/millrace/partition"
)

// dsnVariable names the database. Each worker reads it from its own environment,
// so that the password is no part of the pipeline, which runners store and show.
const dsnVariable = "ADSTATS_DSN"

func openDatabase() (*sql.DB, error) {
	dsn := os.Getenv(dsnVariable)
	if dsn == "" {
		return nil, fmt.Errorf("set %s to the database's DSN", dsnVariable)
	}
	return sql.Open("millrace-mysql", dsn)
}

func init() {
	register.DoFn3x1[context.Context, partition.Part, func(string, int64), error](&countPart{})
	register.Emitter2[string, int64]()
	register.Function2x1(formatLine)
}

// countHits returns a line of dimension, ID and hits for each ID that has hits.
func countHits(s beam.Scope, parts []partition.Part, day time.Time) beam.PCollection {
	spread := beam.Reshuffle(s, beam.CreateList(s, parts)) // or one worker would read them all
	counts := beam.ParDo(s, &countPart{Day: day.Unix()}, spread)
	return beam.ParDo(s, formatLine, stats.SumPerKey(s, counts))
}

// countPart counts a part before it emits anything. Beam then carries a few
// thousand totals and not every hit, and a part that fails can be run again.
type countPart struct {
	Day int64

	db *sql.DB
}

func (c *countPart) Setup() (err error) {
	c.db, err = openDatabase()
	return err
}

func (c *countPart) ProcessElement(ctx context.Context, part partition.Part, emit func(string, int64)) error {
	counts, err := daily.CountQuery(ctx, c.db, part.Query, time.Unix(c.Day, 0))
	if err != nil {
		return err
	}
	for i, dimension := range daily.Dimensions {
		for id, hits := range counts[i].All() {
			emit(fmt.Sprintf("%s,%d", dimension, id), int64(hits))
		}
	}
	return nil
}

func (c *countPart) Teardown() error {
	if c.db == nil {
		return nil
	}
	return c.db.Close()
}

func formatLine(key string, hits int64) string { return fmt.Sprintf("%s,%d", key, hits) }
