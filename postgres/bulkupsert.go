package postgres

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace/millrace/internal/driverkit"
)

func (s *sink) onConflict(update *driverkit.Update) string {
	var key, assigned []string
	for _, i := range s.bulk.Roles.Key {
		key = append(key, s.quoted(i))
	}
	for _, i := range update.Assigned {
		assigned = append(assigned, s.quoted(i)+" = excluded."+s.quoted(i))
	}
	clause := " ON CONFLICT (" + strings.Join(key, ", ") + ") DO "
	if assigned == nil {
		return clause + "NOTHING"
	}
	clause += "UPDATE SET " + strings.Join(assigned, ", ") + " WHERE true"
	for _, i := range update.Compared {
		clause += " AND t." + s.quoted(i) + " = excluded." + s.quoted(i)
	}
	return clause
}

// mustLookFirst reports whether ON CONFLICT alone will not do. That judges a whole new row,
// with defaults for the columns that an update keeps, and tells nothing of a row that it leaves as it was.
func (s *sink) mustLookFirst(update *driverkit.Update, omitted []int) bool {
	if s.table.skipsRedundant || update.Assigned == nil && (s.bulk.Returning != nil || update.Compared != nil) {
		return true
	}
	return slices.ContainsFunc(s.table.columns, func(column target) bool {
		i := slices.IndexFunc(s.targets, func(t target) bool { return t.Name == column.Name })
		if column.isGenerated || i >= 0 && (!slices.Contains(omitted, i) || slices.Contains(update.Assigned, i)) {
			return false
		}
		return column.isRequired || column.mayHaveParts || s.table.readsNewRows || slices.Contains(s.table.checked, column.Name)
	})
}

// lookFirst returns a statement that inserts only if it finds no row to update, and yields one row either way.
func (s *sink) lookFirst(update *driverkit.Update, omitted []int, insert, conflict string) *pgproto3.Parse {
	parse, values := new(pgproto3.Parse), make([]string, len(s.targets))
	for i, t := range s.targets {
		if values[i] = "DEFAULT"; !slices.Contains(omitted, i) {
			parse.ParameterOIDs = append(parse.ParameterOIDs, t.OID)
			values[i] = "$" + strconv.Itoa(len(parse.ParameterOIDs))
		}
	}
	var match, assigned, unchanged []string
	for _, i := range slices.Concat(s.bulk.Roles.Key, update.Compared) {
		match = append(match, "t."+s.quoted(i)+" = "+values[i])
	}
	for _, i := range update.Assigned {
		if assigned = append(assigned, s.quoted(i)+" = "+values[i]); !slices.Contains(omitted, i) { // not every type has an equality
			unchanged = append(unchanged, "t."+s.quoted(i)+"::pg_catalog.text IS NOT DISTINCT FROM "+values[i]+"::pg_catalog.text")
		}
	}
	table, returning := s.table.name+" AS t", cmp.Or(s.returned.clause, " RETURNING 1")
	if s.table.hasChildren { // which its keys do not cover
		table = "ONLY " + table
	}
	var steps, results []string
	notYet := "true"
	add := func(name, statement string) {
		steps, results = append(steps, name+" AS ("+statement+")"), append(results, "TABLE "+name)
		notYet += " AND NOT EXISTS (TABLE " + name + ")"
	}
	if assigned != nil {
		add("millrace_updated", "UPDATE "+table+" SET "+strings.Join(assigned, ", ")+" WHERE "+strings.Join(match, " AND ")+returning)
	}
	if assigned == nil || s.table.skipsRedundant {
		add("millrace_unchanged", "SELECT"+strings.TrimPrefix(returning, " RETURNING")+" FROM "+table+
			" WHERE "+strings.Join(slices.Concat(match, unchanged), " AND ")+" AND "+notYet)
	}
	add("millrace_inserted", insert+" WHERE "+notYet+conflict+returning)
	parse.Query = "WITH " + strings.Join(steps, ", ") + " " + strings.Join(results, " UNION ALL ")
	return parse
}

// A run is the rows, after so many of the write, that must match the same counter, or -1.
type run struct {
	before   int64
	compared int
}

func (s *sink) noteRun(omitted []int, before int64) {
	st, compared := &s.stream, -1
	if update := s.bulk.Roles.UpdateFor(omitted); update != nil && update.Compared != nil {
		compared = update.Compared[0]
	}
	if st.runs == nil || st.runs[len(st.runs)-1].compared != compared {
		st.runs = append(st.runs, run{before, compared})
	}
}

var errPassedOver = errors.New("a trigger or a rule passed over the row; write it with INSERT")

// blamePassed refuses the first row of an upsert that was neither inserted nor updated.
func (s *sink) blamePassed() error {
	st, update := &s.stream, s.bulk.Roles.UpdateFor(nil)
	if st.passed == 0 || update.Assigned == nil && update.Compared == nil { // there was nothing to update
		return nil
	}
	refusal := &driverkit.RowError{Row: st.before + st.passed, Err: errPassedOver}
	next, _ := slices.BinarySearchFunc(st.runs, refusal.Row, func(r run, row int64) int { return cmp.Compare(r.before, row) })
	if compared := st.runs[next-1].compared; compared >= 0 {
		refusal.Column, refusal.Err = s.targets[compared].Name, driverkit.ErrOtherID
	}
	return refusal
}
