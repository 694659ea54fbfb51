package mysql

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mysql/mysqlrow"
)

// insertBytes is the size at which a multi-row INSERT is long enough.
const insertBytes = 1 << 20

// sendInsert sends the first of the rows, and as many more as suit one INSERT.
func (s *sink) sendInsert(rows span, update *driverkit.Update) (sent span, err error) {
	c, cells := s.c, s.cells(true)
	columns, order := s.insertColumns()
	var lent []string
	if update != nil {
		lent = s.lacking
	}
	statement := "INSERT INTO " + s.table.name + " (" + strings.Join(append(columns, lent...), ", ") + ") VALUES"
	tail := s.onDuplicate(update) + s.returning()
	payload, separator := append(c.beginQuery(), statement...), byte(' ')
	for sent = (span{rows.from, rows.from}); sent.to < rows.to && c.stream.Size(payload) < insertBytes; sent.to++ {
		longer := s.appendValues(append(payload, separator, '('), cells, order, sent.to)
		for _, column := range lent {
			longer = append(s.appendLoan(longer, cells, sent.to, column), ',')
		}
		if longer[len(longer)-1] = ')'; c.stream.Size(longer)+len(tail) > c.maxPacket {
			break
		}
		payload, separator = longer, ','
	}
	if sent.from == sent.to {
		return span{}, &driverkit.RowError{Row: s.sent.before + int64(sent.from) + 1, Err: ErrPktTooLarge}
	}
	if err := c.sendQuery(append(payload, tail...), statement); err != nil {
		return span{}, err
	}
	return sent, nil
}

// insertColumns returns the columns of an INSERT, and for each its target or -1. The server works a DEFAULT
// out where it meets it, so those that may refer to other columns come last, all of them and in the table's order.
func (s *sink) insertColumns() (names []string, order []int) {
	hasDefaults := s.bulk.Roles.HasMarks(s.sent.Frame)
	for i, t := range s.targets {
		if !hasDefaults || !t.isDerived {
			names, order = append(names, quoteName(t.Name)), append(order, i)
		}
	}
	for _, column := range s.table.columns {
		if hasDefaults && column.isDerived {
			names = append(names, quoteName(column.Name))
			order = append(order, slices.IndexFunc(s.targets, func(t target) bool { return t.Name == column.Name }))
		}
	}
	return names, order
}

// appendValues appends a row's values, each with a comma.
func (s *sink) appendValues(dst []byte, cells []cell, order []int, row int) []byte {
	for _, i := range order {
		if i < 0 {
			dst = append(dst, "DEFAULT,"...)
			continue
		}
		switch isNull := s.sent.Column(i).IsNull(row); {
		case s.targets[i].autoIncrement && s.bulk.Roles.Omits(s.sent.Frame, i, row): // whose default is a zero, which a mode may keep
			dst = append(dst, "NULL"...)
		case isNull && s.bulk.Roles.Omits(s.sent.Frame, i, row):
			dst = append(dst, "DEFAULT"...)
		case isNull:
			dst = append(dst, "NULL"...)
		default:
			dst = cells[i](dst, row)
		}
		dst = append(dst, ',')
	}
	return dst
}

// appendLiteral appends bytes after their character set. Where the session's modes are not
// known, it writes nothing whose meaning they could change: no backslash, and no empty quotes.
func (s *sink) appendLiteral(dst, value []byte) []byte {
	if s.session.isKnown || len(value) > 0 && !slices.Contains(value, '\\') {
		return appendQuoted(dst, value, true)
	}
	return append(hex.AppendEncode(append(dst, " X'"...), value), '\'')
}

// appendLoan appends the value that a column has in the row to update. The server wants one for
// each column without a default, before it looks for that row.
func (s *sink) appendLoan(dst []byte, cells []cell, row int, column string) []byte {
	return append(s.appendLookup(append(dst, "(SELECT * FROM ("...), cells, row, column), ") AS millrace_loan)"...)
}

// appendLookup appends a query for a column of the table's row that has a row's key.
func (s *sink) appendLookup(dst []byte, cells []cell, row int, column string) []byte {
	dst = fmt.Appendf(dst, "SELECT %s FROM %s WHERE TRUE", column, s.table.name)
	for _, i := range s.bulk.Roles.Key {
		dst = cells[i](append(dst, " AND "+quoteName(s.targets[i].Name)+" = "...), row)
	}
	return append(dst, " LIMIT 1 FOR UPDATE"...)
}

// These overflow, and so fail the statement with their digits in its error, if one or two is added.
const (
	otherKeyGuard = "18446744073709551615"
	otherIDGuard  = "18446744073709551614"
)

// onDuplicate returns the clause of an upsert. The server runs it for a clash on any unique
// key, so its first assignment fails unless the row that was found has the upsert's own.
func (s *sink) onDuplicate(update *driverkit.Update) string {
	if update == nil {
		return ""
	}
	old := func(i int) string { return s.table.name + "." + quoteName(s.targets[i].Name) }
	alias, given := "", func(i int) string { return "VALUES(" + quoteName(s.targets[i].Name) + ")" }
	if s.session.hasRowAlias { // VALUES would draw a warning for each column
		alias, given = " AS millrace_new", func(i int) string { return "millrace_new." + quoteName(s.targets[i].Name) }
	}
	differ := func(columns []int) string {
		same := make([]string, len(columns))
		for n, i := range columns {
			same[n] = old(i) + " <=> " + given(i)
		}
		return "(NOT (" + strings.Join(same, " AND ") + "))"
	}
	guard := otherKeyGuard + " + " + differ(s.bulk.Roles.Key)
	if update.Compared != nil {
		guard += " AND " + otherIDGuard + " + 2 * " + differ(update.Compared)
	}
	// A key's own column has the same value either way, so the guard costs it nothing.
	first := s.bulk.Roles.Key[0]
	assigned := []string{old(first) + " = IF(" + guard + ", " + given(first) + ", NULL)"}
	for _, i := range update.Assigned {
		if i != first && !s.targets[i].isGenerated {
			assigned = append(assigned, old(i)+" = "+given(i))
		}
	}
	return alias + " ON DUPLICATE KEY UPDATE " + strings.Join(assigned, ", ")
}

// explainGuard turns the error of a guard into what it stands for.
func (s *sink) explainGuard(e *MySQLError) error {
	const outOfRange, duplicate = 1690, 1062
	switch {
	case e.Number != outOfRange || s.bulk.Key == nil:
	case strings.Contains(e.Message, otherIDGuard+" + "):
		return driverkit.ErrOtherID
	case strings.Contains(e.Message, otherKeyGuard+" + "):
		return &MySQLError{Number: duplicate, SQLState: [5]byte([]byte("23000")),
			Message: "Duplicate entry for a unique key other than the upsert's (" + strings.Join(s.bulk.Key, ", ") + ")"}
	}
	return e
}

// returnsByID reports whether the server can give back only an ID. It promises no order among
// the IDs of one statement, which a trigger may also choose, so each row takes a statement.
func (s *sink) returnsByID() bool { return s.bulk.Returning != nil && !s.session.hasReturning }

func (s *sink) checkReturning() error {
	if !s.returnsByID() {
		return nil
	}
	for _, at := range s.bulk.Roles.Returned {
		if t := s.table.columns[at]; !t.autoIncrement {
			return fmt.Errorf("mysql: this server can give back only an AUTO_INCREMENT column, which %q is not; make its value in Go, or read it with a query", t.Name)
		}
	}
	return nil
}

func (s *sink) returning() string {
	if s.bulk.Returning == nil || s.returnsByID() {
		return ""
	}
	var list []string
	for _, at := range s.bulk.Roles.Returned {
		t := s.table.columns[at]
		if list = append(list, quoteName(t.Name)); t.Kind.IsFloat() { // whose text may be rounded
			list[len(list)-1] = "CAST(" + quoteName(t.Name) + " AS DOUBLE)"
		}
	}
	return " RETURNING " + strings.Join(list, ", ")
}

// keepID keeps the ID that the server has reported for a row. It reports none for one that an upsert left as it was.
func (s *sink) keepID(row int, id uint64) error {
	t := s.table.columns[s.bulk.Roles.Returned[0]]
	spelled, kind := strconv.FormatInt(int64(id), 10), frame.Int64
	if t.Kind.IsUnsigned() {
		spelled, kind = strconv.FormatUint(id, 10), frame.Uint64
	}
	if omitted, _ := s.bulk.Roles.NextUpdateRun(s.sent.Frame, row, row+1); id == 0 && s.bulk.Roles.UpdateFor(omitted) != nil {
		found, err := s.c.ask(string(s.appendLookup(nil, s.cells(true), row, quoteName(t.Name))))
		if err != nil || found == nil { // a trigger has changed the key, and the row will be missed
			return err
		}
		spelled = found[0][0]
	}
	if s.returned.Width() == 0 {
		s.returned.SetFields([]frame.Field{{Type: frame.Type{Kind: kind}}})
	}
	return convert.AppendParsed(s.returned.Column(0), []byte(spelled))
}

// readReturned keeps the rows of the result under way, if it has any.
func (s *sink) readReturned() error {
	c := s.c
	if s.bulk.Returning == nil || !c.reply.inRows {
		return nil
	}
	if err := c.parse(c.reply.shape); err != nil {
		return err
	}
	c.decoder.use(c.reply.shape, mysqlrow.Options{Typed: true, Location: c.zone.location})
	if c.decoder.inexact = nil; s.returned.Width() == 0 {
		s.returned.SetFields(c.decoder.Fields())
	} else if !slices.Equal(s.returned.Fields(), c.decoder.Fields()) {
		return c.hangUp(malformed("the columns that an INSERT gives back have changed"))
	}
	for c.reply.inRows {
		if err := c.fill(&s.returned); err != nil {
			return cmp.Or(c.drain(), err)
		}
	}
	return nil
}
