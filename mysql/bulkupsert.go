package mysql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// The server builds and checks a whole new row before it looks for the one to update. So
// a column that the update keeps may have to borrow its stored value, to pass those checks.
// That costs a query, and locks the gaps of missing keys, so it is done only where needed.

const (
	// loanRows bounds a query for loans, which compares each row that it finds with each key.
	loanRows = 128
	// A value up to this long is lent by way of the client, which is far quicker than a subquery.
	loanBytes  = 1024
	bySubquery = "-"
)

// An upsert is what the rows of one statement have in common.
type upsert struct {
	update    *driverkit.Update // nil if they are only inserted
	rederived []int             // the targets whose defaults must come from the updated row, in the table's order
	lent      []target
	stored    map[int][]string // by row, if the table has its key: the lent values in hexadecimal
}

// planUpsert returns as many of the rows as can share a statement.
func (s *sink) planUpsert(rows span) (u upsert, _ span, err error) {
	roles := s.bulk.Roles
	var omitted []int
	omitted, rows.to = roles.NextUpdateRun(s.sent.Frame, rows.from, rows.to)
	if u.update = roles.UpdateFor(omitted); u.update == nil {
		return u, rows, nil
	}
	kept := s.kept(omitted)
	if len(kept) == 0 {
		return u, rows, nil
	}
	for _, t := range s.table.columns {
		i := indexOf(s.targets, t.Name)
		if !slices.Contains(u.update.Assigned, i) || !slices.ContainsFunc(t.mentions, s.table.hasColumn) {
			continue
		}
		omits := roles.Omits(s.sent.Frame, i, rows.from)
		for row := rows.from + 1; row < rows.to; row++ {
			if roles.Omits(s.sent.Frame, i, row) != omits {
				rows.to = row
			}
		}
		if omits {
			u.rederived = append(u.rederived, i)
		}
	}
	for _, t := range kept {
		if t.required || s.lendsAll || !s.table.transactional { // where there is no second try
			u.lent = append(u.lent, t)
		}
	}
	if u.lent != nil {
		rows.to = min(rows.to, rows.from+loanRows)
		u.stored, err = s.borrow(rows, u.lent)
	}
	return u, rows, err
}

func (t *table) hasColumn(name string) bool {
	return slices.ContainsFunc(t.columns, func(column target) bool { return strings.EqualFold(column.Name, name) })
}

// kept returns the columns for which an update has no value, but for a counter.
func (s *sink) kept(omitted []int) []target {
	kept := slices.Clip(s.absent)
	for _, i := range omitted {
		if !s.targets[i].autoIncrement {
			kept = append(kept, s.targets[i])
		}
	}
	return kept
}

// mayLackLoans reports whether the server may have refused rows for a default that an update would not store.
func (s *sink) mayLackLoans(rows span) bool {
	if s.bulk.Key == nil || s.lendsAll || !s.failed || !s.table.transactional {
		return false
	}
	omitted, _ := s.bulk.Roles.NextUpdateRun(s.sent.Frame, rows.from, rows.from+1)
	return s.bulk.Roles.UpdateFor(omitted) != nil && slices.ContainsFunc(s.kept(omitted), func(t target) bool { return !t.required })
}

// sendWithLoans repeats the rows of a failed statement. The rest of the write borrows too.
func (s *sink) sendWithLoans(rows span, complaint *MySQLError) (err error) {
	const columnDenied = 1143
	for s.lendsAll = true; err == nil && rows.from < rows.to; {
		if s.pending, err = s.send(rows); errorNumber(err) == erTableDenied || errorNumber(err) == columnDenied {
			return fmt.Errorf("mysql: %w; and the stored values of the columns without a field could not be tried: %w", s.explainGuard(complaint), err)
		}
		rows.from = s.pending.to
		err = cmp.Or(err, s.await())
	}
	return err
}

// borrow locks the table's rows that have these rows' keys, and returns their values.
func (s *sink) borrow(rows span, lent []target) (map[int][]string, error) {
	cells, matches := s.cells(true), make([]string, 0, rows.to-rows.from)
	for row := rows.from; row < rows.to; row++ {
		matches = append(matches, string(s.appendMatch(nil, cells, row)))
	}
	list := []string{"HEX(CONCAT(" + strings.Join(matches, ", ") + "))"}
	for _, t := range lent {
		list = append(list, s.spellLoan(t))
	}
	found, err := s.c.ask("SELECT " + strings.Join(list, ", ") + " FROM " + s.table.name + " WHERE " + strings.Join(matches, " OR ") + " LIMIT " + unlimitedRows + " FOR UPDATE")
	if err != nil {
		return nil, s.noteRollback(err)
	}
	stored := make(map[int][]string, len(found))
	for _, values := range found {
		if len(values) != len(list) || len(values[0]) != 2*len(matches) || slices.ContainsFunc(values, isNoLoan) {
			return nil, malformed("the rows that an upsert would update make no sense")
		}
		for n := range matches {
			if values[0][2*n+1] == '1' {
				stored[rows.from+n] = values[1:]
			}
		}
	}
	return stored, nil
}

func isNoLoan(value string) bool {
	return value != mysqlwire.NullText && value != bySubquery && strings.Trim(value, "0123456789ABCDEF") != ""
}

// spellLoan returns an expression for the bytes that a column would read as its value.
func (s *sink) spellLoan(t target) string {
	value := quoteName(t.Name)
	switch {
	case t.Kind.IsFloat(): // whose own text may be rounded
		value += " + 0e0"
	case t.Instant && s.c.zone.location != time.UTC, t.Kind == frame.String && t.charset == "", t.SQLType == "ENUM", t.SQLType == "SET":
		return "IF(" + value + " IS NULL, NULL, '" + bySubquery + "')"
	}
	return fmt.Sprintf("IF(LENGTH(%s) > %d, '%s', HEX(CAST(%[1]s AS BINARY)))", value, loanBytes, bySubquery)
}

// appendMatch appends the condition for the table's row that has a row's key.
func (s *sink) appendMatch(dst []byte, cells []cell, row int) []byte {
	before := "("
	for _, i := range s.bulk.Roles.Key {
		dst, before = cells[i](append(dst, before+quoteName(s.targets[i].Name)+" <=> "...), row), " AND "
	}
	return append(dst, ')')
}

// appendLoan appends the value that a lent column has in the row to update, or else what a new row gets.
func (s *sink) appendLoan(dst []byte, cells []cell, u *upsert, row, loan int) []byte {
	switch t, stored := u.lent[loan], u.stored[row]; {
	case stored == nil && !t.required:
		return append(dst, "DEFAULT"...)
	case stored == nil, stored[loan] == mysqlwire.NullText:
		return append(dst, "NULL"...)
	case stored[loan] == bySubquery:
		dst = fmt.Appendf(dst, "(SELECT * FROM (SELECT %s FROM %s WHERE ", quoteName(t.Name), s.table.name)
		return append(s.appendMatch(dst, cells, row), " LIMIT 1 FOR UPDATE) AS millrace_loan)"...)
	default:
		return append(dst, "_binary X'"+stored[loan]+"'"...)
	}
}
