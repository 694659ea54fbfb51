// Package insert measures what writing structs costs a client. MariaDB stores them. For
// PostgreSQL another process counts and drops each COPY's rows, unless the run is live.
package insert

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"net"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
	"github.com/millrace/millrace/peers/internal/replay"
)

var (
	flags    = flag.NewFlagSet("insert", flag.ExitOnError)
	dsn      = databases.PostgresFlag(flags)
	mysqlDSN = databases.DSNFlag(flags)
	count    = flags.Int("rows", 200_000, "rows in a turn; five times as many of hits, and half as many in MariaDB's large write")
	live     = flags.Bool("live", false, "let PostgreSQL store the rows")
)

// Benchmark is the subcommand.
var Benchmark = harness.Benchmark{
	About: "bulk writes to PostgreSQL and MariaDB with Insert", Flags: flags, Rounds: 7, Run: run,
	Child: func(job []string) error {
		return harness.Serve(func(l net.Listener) error { return replay.SwallowCopies(l, job[1]) })
	},
}

const target = "bench_insert"

type hit struct{ SiteID, ZoneID, PoolID, MediaID, CampaignID int32 }

func run(r *harness.Run) error {
	db, err := databases.PostgreSQL(r, *dsn)
	through := db.DSN
	if err == nil && !*live {
		through, err = db.Proxied(r, "swallow")
	}
	if err != nil {
		return err
	}
	lineitemColumns, _, _ := strings.Cut(strings.TrimPrefix(workload.CreateLineitem, "CREATE TABLE lineitem ("), ",\n  PRIMARY KEY")
	return r.HoldAll(
		contest(r, db, through, "postgres/hits", "siteID int, zoneID int, poolID int, mediaID int, campaignID int",
			frame.Project(workload.Hits(5**count), "siteID", "zoneID", "poolID", "mediaID", "campaignID"),
			func(h *hit, to []any) []any { return append(to, h.SiteID, h.ZoneID, h.PoolID, h.MediaID, h.CampaignID) }),
		contest(r, db, through, "postgres/lineitem", lineitemColumns, workload.Lineitem(*count), func(l *databases.Lineitem, to []any) []any {
			return append(to, l.LOrderkey, l.LPartkey, l.LSuppkey, l.LLinenumber, l.LQuantity, l.LExtendedprice, l.LDiscount, l.LTax,
				l.LReturnflag, l.LLinestatus, l.LShipdate, l.LCommitdate, l.LReceiptdate, l.LShipinstruct, l.LShipmode, l.LComment)
		}),
		mysqlContest(r, 3), mysqlContest(r, 100), mysqlContest(r, max(*count/2, 1)))
}

// contest has both write one slice of structs to a table without indexes. pgx gets one reused slice of values.
func contest[T any](r *harness.Run, db databases.Live, dsn, name, columns string, source frame.Stream, values func(*T, []any) []any) harness.Contest {
	ctx := context.Background()
	return harness.Contest{
		Name: name, Unit: "row", WarmUps: 1, Columns: []harness.Column{harness.CPU.Compared(), harness.Wall.Compared(), harness.Allocs},
		Start: func() ([]harness.Contender, error) {
			var rows []T
			for row, err := range millrace.StructsOf[T](source) {
				if rows = append(rows, row); err != nil {
					return nil, err
				}
			}
			var names []string
			for column := range strings.SplitSeq(strings.ReplaceAll(columns, ",2)", ")"), ",") {
				names = append(names, strings.ToLower(strings.Fields(column)[0]))
			}
			ours, err := databases.OurPostgres.Open(r, dsn, 1)
			if err != nil {
				return nil, err
			}
			theirs, err := pgx.Connect(ctx, dsn)
			if err != nil {
				return nil, err
			}
			r.Cleanup(func() { theirs.Close(ctx) })
			check := checker{db: db, create: "DROP TABLE IF EXISTS " + target + "; CREATE TABLE " + target + " (" + columns + ")", rows: len(rows)}
			var reused []any
			return []harness.Contender{
				{Name: "millrace Insert", Side: harness.Ours, Turn: check.turn(func() (int64, error) {
					return millrace.Insert(ctx, ours, target, millrace.Slice(rows))
				})},
				{Name: "pgx CopyFrom", Side: harness.Peer, Turn: check.turn(func() (int64, error) {
					return theirs.CopyFrom(ctx, pgx.Identifier{target}, names, pgx.CopyFromSlice(len(rows), func(i int) ([]any, error) {
						reused = values(&rows[i], reused[:0])
						return reused, nil
					}))
				})},
			}, nil
		},
	}
}

// A checker holds every turn to the same count of rows, and a live one to the same stored text.
type checker struct {
	db     databases.Live
	create string
	rows   int
	sum    string
}

func (c *checker) turn(write func() (int64, error)) func() (harness.Sample, error) {
	return func() (harness.Sample, error) {
		if _, err := c.db.Exec(c.create); err != nil {
			return harness.Sample{}, err
		}
		sample, err := harness.Measure(func() (int, error) {
			n, err := write()
			return int(n), err
		})
		var sum string
		if err == nil {
			sum, err = millrace.One[string](context.Background(), c.db, "SELECT COALESCE(SUM(hashtext(t::text)), 0) FROM "+target+" t")
		}
		if c.sum = cmp.Or(c.sum, sum); err == nil && (sample.Units != c.rows || sum != c.sum) {
			err = fmt.Errorf("wrote %d rows of %d, with the checksum %s in place of %s", sample.Units, c.rows, sum, c.sum)
		}
		return sample, err
	}
}
