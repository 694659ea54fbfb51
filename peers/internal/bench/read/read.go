// Package read measures what reading a row costs a client, for each shape of row.
// Another process replays each reply from memory over loopback, unless the run is
// live. The contenders must all reach the same checksum.
package read

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
	"github.com/millrace/millrace/peers/internal/replay"
)

var (
	flags       = flag.NewFlagSet("read", flag.ExitOnError)
	turn        = flags.Duration("turn", 200*time.Millisecond, "a turn repeats the query for at least this long")
	scale       = flags.Float64("scale", 1, "multiply each shape's rows by this")
	packetSize  = flags.Int("packet", 0, "the size of TDS packet that our driver asks for, in place of its default")
	live        = flags.Bool("live", false, "read from MariaDB and PostgreSQL, and not from a replay; -dsn implies it")
	liveDSN     = databases.DSNFlag(flags)
	postgresDSN = databases.PostgresFlag(flags)
	chartFile   = flags.String("chart", "", "also draw the main figures in this SVG `file`")
)

// Benchmark is the subcommand.
var Benchmark = harness.Benchmark{About: "reading long replies with Query, Frames and Scan", Flags: flags, Rounds: 7, Run: run, Child: serve}

func allShapes() []shape { return slices.Concat(mysqlShapes(), tdsShapes(), postgresShapes()) }

func run(r *harness.Run) (err error) {
	var db databases.Live
	columns := []harness.Column{harness.CPU.Compared(), harness.Wall, harness.Allocs}
	if *live = *live || *liveDSN != ""; *live {
		if db, err = databases.MariaDB(r, *liveDSN); err != nil {
			return err
		}
		columns = append(columns,
			harness.Column{Title: "wake-ups/million rows", Of: func(s harness.Sample) float64 { return 1e6 * float64(s.WakeUps) / float64(s.Units) }},
			harness.Column{Title: "reads/million rows", Of: func(s harness.Sample) float64 { return 1e6 * float64(s.Reads) / float64(s.Units) }})
	}
	var drawn chart
	var random standings
	for _, s := range allShapes() {
		if *live && (s.create == "" || strings.Contains(s.name, randomInfix)) {
			continue
		}
		results, err := r.Hold(harness.Contest{
			Name: s.name, Unit: "row", Columns: columns,
			Start: func() ([]harness.Contender, error) { return s.start(r, db) },
		})
		if err != nil {
			return err
		}
		drawn.add(s.name, results)
		random.add(s.name, results)
	}
	if err := random.report(os.Stdout); err != nil {
		return err
	}
	if *chartFile == "" {
		return nil
	}
	return drawn.write(*chartFile)
}

func (s shape) start(r *harness.Run, db databases.Live) (contenders []harness.Contender, err error) {
	t, check := target{run: r, dsn: db.DSN, query: s.query}, &checker{rows: s.rowCount()}
	if s.isPostgres {
		if db, err = databases.PostgreSQL(r, *postgresDSN); err != nil {
			return nil, err
		}
		t.dsn = db.DSN
	}
	if *live || s.isPostgres {
		stored := s.frames
		if s.stored != nil {
			stored = s.stored
		}
		check.rows, err = db.Table(s.table, s.create, db.Inserting(s.table, stored(s.rowCount())))
	} else {
		t.address, err = r.Start(s.name)
		t.dsn = s.protocol.dsn(t.address)
	}
	if s.isPostgres && !*live && err == nil {
		t.dsn, err = db.Proxied(r, s.name)
	}
	for _, c := range s.clients {
		var read reader
		contenders = append(contenders, harness.Contender{
			Name: c.name, Side: c.side,
			Open: func() (err error) {
				read, err = c.open(t)
				for i := 0; i < replay.WarmUps && err == nil; i++ {
					_, err = check.read(read)
				}
				return err
			},
			Turn: func() (harness.Sample, error) { return check.turn(read) },
		})
	}
	return contenders, err
}

// A checker holds every read to the first one's tally.
type checker struct {
	rows  int
	sum   uint64
	known bool
}

func (c *checker) read(read reader) (tally, error) {
	t, err := read()
	switch {
	case err != nil:
		return t, err
	case t.rows != c.rows:
		return t, fmt.Errorf("read %d rows of %d", t.rows, c.rows)
	case t.noValues:
	case !c.known:
		c.sum, c.known = t.sum, true
	case t.sum != c.sum:
		return t, fmt.Errorf("reached the checksum %x, and the first contender %x", t.sum, c.sum)
	}
	return t, nil
}

func (c *checker) turn(read reader) (harness.Sample, error) {
	var elsewhere time.Duration
	s, err := harness.Measure(func() (rows int, err error) {
		err = harness.Repeat(*turn, func() error {
			t, err := c.read(read)
			rows, elsewhere = rows+t.rows, elsewhere+t.elsewhere
			return err
		})
		return rows, err
	})
	if elsewhere > 0 {
		s = harness.Sample{Units: s.Units, CPU: elsewhere, Wall: s.Wall, Outside: true}
	}
	return s, err
}
