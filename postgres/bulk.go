package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/postgres/pgrow"
	"github.com/millrace/millrace/internal/sqltext"
)

const savepoint = "millrace_write"

// A sink is the driver's part of a bulk write. From Columns to its end it is one call on the connection.
type sink struct {
	c    *conn
	bulk *driverkit.Bulk

	calling bool
	joins   bool // the caller's transaction
	began   bool
	table   *table

	targets  []target // one for each column of the frames
	counters []int    // those of them that the server numbers
	way      way      // for rows that all leave the same columns out
	stream   stream
	returned returned
}

func (c *conn) bulkSession() driverkit.Session {
	return driverkit.Session{
		Conn: c, InTx: c.ctx == nil && c.status != idle, RowsOpen: c.rows != nil,
		NewSink: func(bulk *driverkit.Bulk) driverkit.Sink { return &sink{c: c, bulk: bulk} },
	}
}

// Prepare asks nothing, as only a locked table is sure to keep its types.
func (s *sink) Prepare() error {
	for _, name := range s.bulk.Table {
		if err := sqltext.CheckPostgreSQLName(name); err != nil {
			return fmt.Errorf("postgres: %w", err)
		}
	}
	return s.c.call(s.bulk.Context, func() error { return nil })
}

func (s *sink) Columns([]string) (names []string, err error) {
	c := s.c
	if err := c.start(s.bulk.Context); err != nil {
		return nil, err
	}
	s.calling, s.joins, c.transaction.begin, c.tally = true, c.status != idle, "", tally{}
	if s.joins {
		c.addStatement("SAVEPOINT " + savepoint)
	} else {
		c.addStatement("BEGIN")
	}
	s.table, err = c.lockTable(s.bulk.Table, s.bulk.Key != nil)
	if s.began = c.reply.completed > 0; err != nil {
		return nil, err
	}
	if s.table.isForeign && !s.bulk.WithoutTransactions {
		return nil, fmt.Errorf("postgres: %s is a foreign table whose wrapper may not roll back, so %w", s.table.name, driverkit.ErrCannotRollBack)
	}
	for _, column := range s.table.columns {
		names = append(names, column.Name)
	}
	return names, nil
}

func (s *sink) Begin(source []frame.Field, positions []int) (driverkit.Plan, error) {
	// Batches have the table's own types, which the encoders go by.
	plan := driverkit.Plan{BatchBytes: 16 << 10, Keys: s.table.keys}
	if s.way = binaryCopy; !s.table.takesCopy || s.bulk.Key != nil || s.bulk.Returning != nil {
		s.way = inserts
	}
	if err := s.c.findParts(s.table.columns, positions); err != nil {
		return plan, err
	}
	for i, position := range positions {
		t := s.table.columns[position]
		if s.bulk.GoTypes != nil {
			t.goTypes = func() []reflect.Type { return s.bulk.GoTypes(i) }
		}
		if plan.Columns = append(plan.Columns, t.column(source[i].Type, s.bulk.Mode)); t.isGenerated {
			continue
		}
		if t.isCounter {
			s.counters = append(s.counters, len(s.targets))
		}
		if s.targets = append(s.targets, t); !t.HasBinary() && !t.isEnum && s.way == binaryCopy {
			s.way = textCopy
		}
	}
	if len(s.targets) == 0 {
		return plan, fmt.Errorf("postgres: the server computes every given column of %s, which leaves nothing to store; add another", s.table.name)
	}
	if s.weighOffer(source); s.way == binaryCopy && s.counters == nil && s.bulk.Optional == nil { // else some rows may go as text
		plan.TakesAsIs = func(f *frame.Frame) bool {
			for i := range plan.Columns {
				if !pgrow.EncodesAlike(plan.Columns[i].Type, f.Column(i).Type) {
					return false
				}
			}
			return true
		}
	}
	return plan, nil
}

func (s *sink) Write(rows *frame.Frame, before int64) error {
	if driverkit.IsPacked(rows) {
		return s.sendPacked(rows, before)
	}
	for i := range s.targets {
		if err := s.targets[i].checkGoTypes(); err != nil {
			return err
		}
	}
	for from, to := 0, 0; from < rows.Len(); from = to {
		var omitted []int
		omitted, to = s.bulk.Roles.NextRun(rows, from)
		way := s.way
		if to-from < rows.Len() || len(omitted) == len(s.targets) { // a COPY for each run would cost two round trips
			way = inserts
		}
		if err := s.send(way, omitted, rows, from, to, before); err != nil {
			return err
		}
	}
	return nil
}

func (s *sink) Commit() error {
	c, err := s.c, s.closeStream(true)
	if err == nil {
		err = s.bulk.Deliver(&s.returned.rows, convert.Style{WideFloats: true, ServerText: true})
	}
	switch {
	case err != nil || !s.began:
	case s.joins:
		err = c.exec("RELEASE SAVEPOINT " + savepoint)
	default:
		if err = c.sendScript("COMMIT", reply{query: "COMMIT"}); err == nil {
			err = c.drain()
		}
	}
	return s.end(err)
}

var errAborted = errors.New("the write was given up")

func (s *sink) Abort() error {
	err := s.closeStream(false)
	if err = s.end(cmp.Or(err, errAborted)); codeOf(err) == "" && err != s.bulk.Context.Err() {
		return nil
	}
	return err
}

// end leaves the session as the write found it, or else closed, which has the server roll back.
func (s *sink) end(err error) error {
	c := s.c
	if !s.calling || c.ctx == nil {
		return err
	}
	if err != nil && s.began && !c.reply.isDue && c.status != idle {
		undo := "ROLLBACK"
		if s.joins {
			undo = "ROLLBACK TO " + savepoint + "; RELEASE SAVEPOINT " + savepoint
		}
		if c.exec(undo) != nil {
			c.close(c.ctx.Err())
		}
	}
	if c.ctx.Err() != nil && err == errAborted {
		err = c.ctx.Err()
	}
	return c.conclude(err)
}
