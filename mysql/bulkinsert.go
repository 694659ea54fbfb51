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
func (s *sink) sendInsert(rows span, u upsert) (sent span, err error) {
	c, cells := s.c, s.cells(true)
	columns, order := s.insertColumns(u.lent)
	statement := "INSERT INTO " + s.table.name + " (" + strings.Join(columns, ", ") + ") VALUES"
	tail := s.onDuplicate(u) + s.returning()
	payload, separator := append(c.beginQuery(), statement...), byte(' ')
	for sent = (span{rows.from, rows.from}); sent.to < rows.to && c.stream.Size(payload) < insertBytes; sent.to++ {
		longer := s.appendValues(append(payload, separator, '('), cells, order, &u, sent.to)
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

// An origin says where a column of an INSERT gets its values: its place among the targets, and among the lent columns, or -1.
type origin struct{ target, loan int }

// insertColumns returns the columns of an INSERT. The server works a DEFAULT out where it
// meets it, so those that may refer to other columns come last, all of them and in the table's order.
func (s *sink) insertColumns(lent []target) (names []string, order []origin) {
	hasDefaults := lent != nil || s.bulk.Roles.HasMarks(s.sent.Frame)
	add := func(t target, i int) {
		names, order = append(names, quoteName(t.Name)), append(order, origin{i, indexOf(lent, t.Name)})
	}
	for i, t := range s.targets {
		if !hasDefaults || !t.isDerived {
			add(t, i)
		}
	}
	for _, t := range lent {
		if !t.isDerived && indexOf(s.targets, t.Name) < 0 {
			add(t, -1)
		}
	}
	for _, t := range s.table.columns {
		if hasDefaults && t.isDerived {
			add(t, indexOf(s.targets, t.Name))
		}
	}
	return names, order
}

func indexOf(columns []target, name string) int {
	return slices.IndexFunc(columns, func(t target) bool { return t.Name == name })
}

// appendValues appends a row's values, each with a comma.
func (s *sink) appendValues(dst []byte, cells []cell, order []origin, u *upsert, row int) []byte {
	for _, from := range order {
		i := from.target
		if from.loan >= 0 {
			dst = append(s.appendLoan(dst, cells, u, row, from.loan), ',')
			continue
		} else if i < 0 {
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

// These overflow, and so fail the statement with their digits in its error, if one or two is added.
const (
	otherKeyGuard = "18446744073709551615"
	otherIDGuard  = "18446744073709551614"
)

// onDuplicate returns the clause of an upsert. The server runs it for a clash on any unique
// key, so its first assignment fails unless the row that was found has the upsert's own.
func (s *sink) onDuplicate(u upsert) string {
	update := u.update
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
	if s.returnsByID() { // else the server reports no ID for a row that stays as it was
		guard += " AND LAST_INSERT_ID(" + s.table.name + "." + quoteName(s.table.columns[s.bulk.Roles.Returned[0]].Name) + ") | 1"
	}
	// A key's own column has the same value either way, so the guard costs it nothing.
	first := s.bulk.Roles.Key[0]
	assigned := []string{old(first) + " = IF(" + guard + ", " + given(first) + ", NULL)"}
	for _, i := range update.Assigned {
		if i != first && !slices.Contains(u.rederived, i) {
			assigned = append(assigned, old(i)+" = "+given(i))
		}
	}
	for _, i := range u.rederived {
		assigned = append(assigned, old(i)+" = DEFAULT")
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

// keepID keeps the ID that the server has reported for a row.
func (s *sink) keepID(id uint64) error {
	if id == 0 && s.bulk.Key != nil { // an update's trigger makes it forget to
		last, err := s.c.askRow("SELECT LAST_INSERT_ID() LIMIT 1")
		if err != nil {
			return err
		}
		if id, err = strconv.ParseUint(last[0], 10, 64); err != nil {
			return malformed("LAST_INSERT_ID() is no number")
		}
	}
	t := s.table.columns[s.bulk.Roles.Returned[0]]
	spelled, kind := strconv.FormatInt(int64(id), 10), frame.Int64
	if t.Kind.IsUnsigned() {
		spelled, kind = strconv.FormatUint(id, 10), frame.Uint64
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
