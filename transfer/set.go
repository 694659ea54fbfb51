package transfer

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
)

// A set is some tables of a database, found.
type set struct {
	tables  []listed
	sources []*source
	others  []string // what the database holds beside tables
}

// findSet gives each source a reporter of its own. More, if set, is called with each.
func findSet(ctx context.Context, db *database, tables Tables, connections int, more func(ctx context.Context, s *session, from *source) error) (found set, err error) {
	err = db.borrow(ctx, func(s *session) (err error) {
		s.settleZone()
		found.tables, found.others, err = tables.choose(ctx, s)
		return err
	})
	if err != nil {
		return found, err
	}
	found.sources = make([]*source, len(found.tables))
	return found, inParallel(ctx, len(found.tables), connections, func(ctx context.Context, i int) error {
		table := found.tables[i]
		err := db.forTable(db.report.forTable(table.String(), len(found.tables))).borrow(ctx, func(s *session) (err error) {
			if found.sources[i], err = s.find(ctx, table.source(tables.Where)); err == nil && tables.Where != "" {
				err = found.sources[i].table.Rows(tables.Where).Try(ctx, s)
			}
			if err == nil && more != nil {
				err = more(ctx, s, found.sources[i])
			}
			return err
		})
		if err != nil && len(found.tables) > 1 {
			return fmt.Errorf("%s: %w", table, err)
		}
		return err
	})
}

// findSchema reads a table's. To be created on another kind of server, it must be measured.
func (from *source) findSchema(ctx context.Context, s *session, measured bool) (err error) {
	if from.schema, err = from.table.Schema(ctx, s.Conn, from.columns); from.schema == nil || err != nil {
		return err
	}
	if from.schema.IsInherited = from.schema.IsInherited && !from.only; measured {
		return from.schema.Measure(ctx, s, from.table)
	}
	return nil
}

func warnOfOthers(report *reporter, others []string) {
	if others != nil {
		report.warn("not carried: " + strings.Join(others, "; "))
	}
}

func newDatabases(ctx context.Context, fromDB, toDB *sql.DB, report *reporter, inUTC bool) (from, to *database, err error) {
	if from, err = newDatabase(ctx, fromDB, report, inUTC); err == nil {
		to, err = newDatabase(ctx, toDB, report, inUTC)
	}
	return from, to, err
}
