package mssql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mssql/tds"
)

// insertOptions make a bulk load do what INSERT would.
var insertOptions = BulkOptions{CheckConstraints: true, FireTriggers: true, KeepNulls: true}

var errNothingToSend = errors.New("every value is left to the server, which a bulk load cannot do: use INSERT ... DEFAULT VALUES")

// A sink is the driver's part of the root package's bulk writes.
//
// A load keeps the identities of all its rows or of none. So each run of rows that
// ask for the next one is a load of its own, without that column.
type sink struct {
	load
	bulk      *driverkit.Bulk
	described []tds.Column
	computed  []string // as far as the catalogue has been asked

	identity       int // among the columns that are sent, or -1
	whole, unkeyed *layout
	run            frame.Frame

	statements *statements // in place of loads, or nil
	reserved   bool        // the connection, between the sink's calls
}

func (c *Conn) bulkSession() driverkit.Session {
	return driverkit.Session{
		Conn: c, InTx: c.tx != nil, RowsOpen: c.busy == errRowsOpen,
		NewSink: func(bulk *driverkit.Bulk) driverkit.Sink {
			return &sink{load: load{conn: c, table: bulk.Table, everyRow: true}, bulk: bulk}
		},
	}
}

func (s *sink) Prepare() error { return s.conn.ready(s.bulk.Context) }

func (s *sink) Columns(wanted []string) (_ []string, err error) {
	c, ctx := s.conn, s.bulk.Context
	if c.transaction == 0 && !c.implicit && !c.connector.isOurServer.Load() {
		err = s.describeAndBegin()
	}
	// A server that only speaks the protocol may know the query alone.
	if _, refused := errors.AsType[Error](err); s.described == nil && (err == nil || refused && c.ready(ctx) == nil) {
		s.described, err = c.describeSelection(ctx, s.table, "*", "")
	}
	if err == nil {
		s.described, err = c.addOmitted(ctx, s.table, wanted, s.described)
	}
	return namesOf(s.described), err
}

// unannounced stands for the descriptor of a transaction that the server has not told of, as Babelfish does not.
const unannounced = 1

// describeAndBegin saves the round trip of a BEGIN, which cannot share a batch with INSERT BULK.
func (s *sink) describeAndBegin() (err error) {
	c, ctx := s.conn, s.bulk.Context
	s.described, err = c.describeSelection(ctx, s.table, "*", "; IF @@ERROR = 0 BEGIN TRANSACTION")
	if _, refused := errors.AsType[Error](err); c.transaction == 0 && err == nil {
		c.transaction = unannounced
	} else if c.transaction == 0 && !refused && c.ready(context.Background()) == nil {
		s.tidy(ctx, "IF @@TRANCOUNT > 0 ROLLBACK")
	}
	s.ownTransaction = c.transaction != 0
	return err
}

// reserve keeps other statements out of the write's transaction until its next call, as an open load does.
func (s *sink) reserve() {
	if s.reserved = s.conn.busy == nil && !s.conn.broken; s.reserved {
		s.conn.busy = errBulkOpen
	}
}

func (s *sink) resume() {
	if s.reserved && s.conn.busy == errBulkOpen {
		s.conn.busy = nil
	}
	s.reserved = false
}

func (s *sink) Begin(source []frame.Field, positions []int) (plan driverkit.Plan, err error) {
	defer s.reserve()
	// A view's column has the flag too, and its trigger may want the value. So the catalogue decides.
	mayBeComputed := slices.ContainsFunc(positions, func(at int) bool { return s.described[at].Flags&tds.FlagComputed != 0 })
	cannotLoad := s.bulk.Key != nil || s.bulk.Returning != nil || s.conn.misreadsLoads
	if cannotLoad || mayBeComputed {
		if plan.Keys, err = s.inspect(); err != nil {
			return plan, err
		}
	}
	var sent []tds.Column
	for _, at := range positions {
		if !s.isServers(at) {
			sent = append(sent, s.described[at])
		}
	}
	if sent == nil {
		return plan, fmt.Errorf("mssql: %w", errNothingToSend)
	}
	if s.whole, err = s.conn.newLayout(s.bulk.Context, s.table, sent, insertOptions); err != nil {
		return plan, err
	}
	s.whole.encoder.Exact = s.bulk.Mode == convert.Exact
	if cannotLoad || s.bulk.Optional != nil {
		s.statements = s.newStatements()
	}
	s.identity = slices.IndexFunc(sent, isIdentity)
	fields := s.whole.fields()
	for i, at := range positions {
		if s.isServers(at) {
			plan.Columns = append(plan.Columns, driverkit.Column{Ignored: true})
		} else {
			plan.Columns, fields = append(plan.Columns, s.column(s.described[at], fields[0], source[i].Kind)), fields[1:]
		}
	}
	return plan, nil
}

// isServers reports whether only the server may fill a column.
func (s *sink) isServers(at int) bool {
	return s.described[at].UserType == tds.UserTypeRowVersion || s.isComputed(at)
}

func (s *sink) isComputed(at int) bool { return slices.Contains(s.computed, s.described[at].Name) }

func isIdentity(column tds.Column) bool { return column.Flags&tds.FlagIdentity != 0 }

func (s *sink) column(described tds.Column, field frame.Field, from frame.Kind) driverkit.Column {
	column := driverkit.Column{Field: field, IsCounter: isIdentity(described)}
	column.Location, column.NotNull = s.conn.config.Encoding.Timezone, field.NotNull && !isIdentity(described)
	if s.bulk.Mode != convert.Exact {
		agreeWithArguments(&column, from)
	}
	switch {
	case field.Kind == frame.String:
		column.Check = checkText
	case s.bulk.Mode == convert.Exact:
	case field.SQLType == "DATETIME":
		column.Check = cutting(10*millisecond, 0, 3*millisecond, 20*millisecond/3)
	case field.SQLType == "SMALLDATETIME":
		column.Check = cutting(60_000*millisecond, 0)
	}
	return column
}

// checkText finds bytes that would be garbled as text.
func checkText(column *frame.Column, from int) (int, error) {
	for row := from; row < column.Len(); row++ {
		if !utf8.Valid(column.Bytes(row)) {
			return row, errors.New("the text is not valid UTF-8")
		}
	}
	return 0, nil
}

const millisecond = 10_000 // ticks

// cutting moves each time back to the last that its type holds, as the encoder would
// round it. In every period those start at the given ticks. The second of a
// datetime's three is really later than it is shown, and the third earlier.
func cutting(period int64, starts ...int64) func(*frame.Column, int) (int, error) {
	return func(column *frame.Column, from int) (int, error) {
		values := frame.Values[int64](column)[from:]
		for i, ticks := range values {
			within := (ticks%period + period) % period
			later, _ := slices.BinarySearch(starts, within+1)
			values[i] += starts[later-1] - within
		}
		return 0, nil
	}
}

func (s *sink) Write(rows *frame.Frame, before int64) error {
	s.resume()
	defer s.reserve()
	if s.statements != nil {
		return s.writeStatements(rows, before)
	}
	for from, to := 0, 0; from < rows.Len(); from = to {
		layout, run := s.whole, rows
		var omitted []int
		omitted, to = s.bulk.Roles.NextRun(rows, from)
		numbered := omitted != nil
		if numbered {
			if rows.Width() == 1 {
				return &driverkit.RowError{Row: before + int64(from) + 1, Column: rows.Column(0).Name, Err: errNothingToSend}
			}
			if s.unkeyed == nil {
				s.unkeyed = s.whole.without(s.identity)
			}
			layout = s.unkeyed
		}
		if numbered || to-from < rows.Len() {
			run = s.copyRun(rows, from, to, numbered)
		}
		if err := s.write(s.bulk.Context, layout, run); err != nil {
			return err
		}
	}
	return nil
}

func (s *sink) copyRun(rows *frame.Frame, from, to int, withoutIdentity bool) *frame.Frame {
	fields, skipped := rows.Fields(), rows.Width()
	if withoutIdentity {
		fields, skipped = slices.Delete(fields, s.identity, s.identity+1), s.identity
	}
	s.run.SetFields(fields)
	for i := range fields {
		source := i
		if i >= skipped {
			source++
		}
		s.run.Column(i).AppendRange(rows.Column(source), from, to)
	}
	return &s.run
}

func (s *sink) Commit() error {
	s.resume()
	if s.statements != nil {
		if err := cmp.Or(s.bulk.Context.Err(), s.bulk.Deliver(&s.statements.returned, s.conn.style())); err != nil {
			_ = s.Abort()
			return err
		}
	}
	_, err := s.finish(s.bulk.Context)
	if err != nil && s.statements == nil && s.conn.misreadsLoads {
		return s.blameComputed(err)
	}
	return err
}

// blameComputed is for Babelfish, which flags no column as computed, and whose catalogue is too slow to ask before each load.
func (s *sink) blameComputed(err error) error {
	_, _ = s.inspect() // if it fails, the server's own error will do
	for _, column := range s.whole.columns {
		if slices.Contains(s.computed, column.Name) {
			return fmt.Errorf("%w; only the server fills column %q, so leave its field out, or tag it `db:\"-\"`", err, column.Name)
		}
	}
	return err
}

func (s *sink) Abort() error {
	s.resume()
	s.abort(s.bulk.Context)
	return nil
}
