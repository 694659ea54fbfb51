package transfer

import (
	"cmp"
	"context"
	"database/sql"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/partition"
)

const usualConnections = 4

// inParallel calls do with each number below n, and returns the first error.
func inParallel(ctx context.Context, n, connections int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(connections, usualConnections))
	for i := range n {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, i)
		})
	}
	return group.Wait()
}

// A moment is how to read several sources as they were at one time.
type moment struct {
	db          *database
	sources     []*source
	connections int
	preferSpeed bool
}

// each calls do with each number below n, in order, and with a connection that shows the moment.
// A failure that leaves the connection as it was is do's own affair.
func (m moment) each(ctx context.Context, n int, do func(ctx context.Context, i int, reader *sql.Conn) (failed bool)) error {
	var selects []string
	for _, s := range m.sources {
		if selects = append(selects, s.query); len(m.sources) > 1 {
			selects[len(selects)-1] = s.table.Rows(s.Where).SelectOnes()
		}
	}
	// The query only names what is read. With a single part it would get no transaction.
	plan, query := new(partition.Plan), strings.Join(selects, " UNION ALL ")
	for i := range max(n, 2) {
		plan.Parts = append(plan.Parts, partition.Part{Index: i, Query: query})
	}
	options := partition.Options{Connections: min(cmp.Or(m.connections, usualConnections), n), PreferSpeed: m.preferSpeed, Warn: func(message string) {
		m.db.report.add(Warning{strings.ReplaceAll(message, "parts", "tables"), "PreferSpeed"})
	}}
	return plan.Read(dialect.WithUnicode(ctx), m.db.pool, options, func(ctx context.Context, reader *sql.Conn, part partition.Part) error {
		if part.Index < n && do(ctx, part.Index, reader) && dialect.Execute(ctx, reader, "SELECT 1") != nil {
			return errMomentLost
		}
		return nil
	})
}

// checkRoom refuses a pool whose readers would take the connections that its other side waits for.
func checkRoom(from, to *sql.DB, connections int) error {
	if limit := from.Stats().MaxOpenConnections; from == to && limit > 0 && limit <= 2*cmp.Or(connections, usualConnections) {
		return invalidf("a pool that is both the source and the target needs more than twice as many connections as %s", option("Connections"))
	}
	return nil
}

// settleZone has all tables read in UTC, unless the sessions' own zone shows every instant.
func (s *session) settleZone() { s.db.inUTC = s.db.inUTC || !s.clock.fixed }

// forTable returns the database with a reporter of a table's own.
func (db *database) forTable(report *reporter) *database {
	own := *db
	own.report = report
	return &own
}
