package transfer

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/sqltext"
)

// A cursor is an incremental copy's place in one table.
type cursor struct {
	job    string
	field  frame.Field
	note   cursorNote
	latest string // the greatest value that was committed before the open transactions were listed
	since  string // the condition on the rows that are read, or empty for all
}

// A cursorNote says that the target has every change whose cursor is below From. It will have all below Next
// once it has been copied to while no transaction was open that began by NextAt.
type cursorNote struct {
	Of     string `json:"of"` // the columns and the zone
	From   string `json:"from,omitempty"`
	Next   string `json:"next,omitempty"`
	NextAt int64  `json:"nextAt,omitempty"`
}

// findCursor reads where the last copy ended, and where this one will. With several tables, one may lack the column.
func (c *copying) findCursor(ctx context.Context, notes *notes, isAlone bool) error {
	from, t := c.source, c.target
	return from.db.borrow(ctx, func(s *session) error {
		fields, err := from.table.Fields(ctx, s, from.columns)
		if err != nil {
			return err
		}
		at, err := sqltext.Match([]string{c.Incremental}, namesOf(fields))
		if err != nil && isAlone {
			return invalidf("%s: %v", option("Incremental"), err)
		} else if err != nil {
			from.db.report.warn(fmt.Sprintf("there is no column %q, so the whole table is compared", c.Incremental))
			return nil
		}
		field := fields[at[0]]
		k := &cursor{field: field, job: fingerprint(ofCursor, c.move.Table, c.source.place, from.Table, from.Where)}
		of := fingerprint(field.Name, field.Kind, c.names, t.key, from.clock.String())
		if json.Unmarshal([]byte(notes.stored[k.job].Content), &k.note) != nil || k.note.Of != of || t.create || c.isTargetEmpty {
			k.note = cursorNote{Of: of}
		}
		if k.since = dialect.Since(from.db.dialect, field, k.note.From); k.since != "" {
			k.latest, err = from.table.Rows(both(from.Where, k.since)).Latest(ctx, s, field)
		}
		if k.latest == "" && err == nil { // also if the source has gone back, as after a restore
			k.note, k.since = cursorNote{Of: of, Next: k.note.Next, NextAt: k.note.NextAt}, ""
			k.latest, err = from.table.Rows(from.Where).Latest(ctx, s, field)
		}
		if c.move.cursor = k; err != nil {
			return optionf("%s: %v", option("Incremental"), err)
		}
		return nil
	})
}

func both(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return "(" + a + "\n) AND " + b
}

// holdBack settles the cursors. It comes after their latest values were read, and before the rows are: a
// transaction with an earlier stamp is then either still open, or has committed in time for the snapshot.
func holdBack(ctx context.Context, db *database, copies []*copying) error {
	var h dialect.Watch
	err := db.borrow(ctx, func(s *session) (err error) {
		h, err = dialect.WatchOf(ctx, db.dialect, s.Conn)
		return err
	})
	if err != nil {
		return fmt.Errorf("asking for the open transactions: %w", err)
	} else if h.Hidden != "" {
		db.report.warn("the whole table is compared, since an open transaction could not be seen, as " + h.Hidden)
	}
	for _, c := range copies {
		k := c.move.cursor
		if k == nil {
			continue
		}
		switch k.latest = h.Floor(k.field, k.latest); {
		case h.Hidden != "":
			k.since = ""
		case h.Oldest == nil:
			k.note = cursorNote{Of: k.note.Of, From: k.latest}
		case k.note.Next == "":
			k.note.Next, k.note.NextAt = k.latest, h.Now
		case *h.Oldest > k.note.NextAt:
			k.note = cursorNote{k.note.Of, k.note.Next, k.latest, h.Now}
		}
		if k.since != "" {
			c.query, c.source.expected = c.selecting(both(c.source.Where, k.since)), 0
			if c.Delete {
				c.move.keys = c.readKeys
			}
		}
	}
	return nil
}

func (c *copying) readKeys(ctx context.Context, reader *sql.Conn, use func(dialect.Shape, frame.Stream) error) error {
	var names []string
	for _, column := range c.target.key {
		at := slices.IndexFunc(c.names, func(pair [2]string) bool {
			to := c.target.columnFor(pair[1])
			return to != nil && to.Name == column
		})
		names = append(names, c.names[at][0]) // staging the rows has shown that it is there
	}
	return c.source.readOn(ctx, reader, c.source.table.Rows(c.source.Where).Select(names), func(frames frame.Stream) error {
		return withShape(relabeled(blamingSource(frames), func(i int, field *frame.Field) { field.Name = c.target.key[i] }), c.shape, use)
	})
}
