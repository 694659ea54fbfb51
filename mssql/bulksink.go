package mssql

import (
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

	identity       int // among the columns that are sent, or -1
	whole, unkeyed *layout
	run            frame.Frame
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
	s.described, err = s.conn.describe(s.bulk.Context, s.table, wanted)
	return namesOf(s.described), err
}

func (s *sink) Begin(source []frame.Field, positions []int) (plan driverkit.Plan, err error) {
	var sent []tds.Column
	for _, at := range positions {
		if s.described[at].UserType != tds.UserTypeRowVersion {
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
	s.identity = slices.IndexFunc(sent, isIdentity)
	fields := s.whole.fields()
	for i, at := range positions {
		if column := s.described[at]; column.UserType == tds.UserTypeRowVersion {
			plan.Columns = append(plan.Columns, driverkit.Column{Ignored: true})
		} else {
			plan.Columns, fields = append(plan.Columns, s.column(column, fields[0], source[i].Kind)), fields[1:]
		}
	}
	return plan, nil
}

func isIdentity(column tds.Column) bool { return column.Flags&tds.FlagIdentity != 0 }

func (s *sink) column(described tds.Column, field frame.Field, from frame.Kind) driverkit.Column {
	column := driverkit.Column{Field: field}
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
	for from, to := 0, 0; from < rows.Len(); from = to {
		layout, run := s.whole, rows
		var numbered bool
		if to, numbered = s.nextRun(rows, from); numbered {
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

// nextRun returns where the rows that are like row from end, and whether the server is to number them.
func (s *sink) nextRun(rows *frame.Frame, from int) (to int, numbered bool) {
	if s.identity < 0 {
		return rows.Len(), false
	}
	ids := rows.Column(s.identity)
	var digits [40]byte
	asks := func(row int) bool { // a struct's zero does, as on MySQL, but a frame's is data
		return ids.IsNull(row) || s.bulk.Mode != convert.Exact && string(ids.AppendText(digits[:0], row)) == "0"
	}
	for to, numbered = from+1, asks(from); to < rows.Len() && asks(to) == numbered; to++ {
	}
	return to, numbered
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
	_, err := s.finish(s.bulk.Context)
	return err
}

func (s *sink) Abort() error {
	s.abort(s.bulk.Context)
	return nil
}
