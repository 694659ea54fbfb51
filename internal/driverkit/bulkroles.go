package driverkit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/sqltext"
)

// An Optional is a column of the source that a row may leave to the server. Its value is
// then NULL, and its mark is true: a Bool column that follows all of the source's own.
type Optional struct {
	Column int
	// Keeps says that an updated row keeps its value, and does not get the default.
	Keeps bool
}

// A UniqueKey is columns that the table keeps unique in all of its rows.
type UniqueKey struct {
	Columns   []string
	IsPrimary bool
}

// Roles say what each column of a sink's frames does in a row, so that every
// database gets statements of the same meaning.
type Roles struct {
	// Key has the columns that find the row to update, or is nil.
	Key []int
	// Returned has the positions in the table of the columns to give back, or is nil.
	Returned []int

	columns            []role
	optional, decisive []int // the columns that a row may omit, and those of them that an update then passes over
	zeroAsks           bool  // for the next ID. A struct's zero does, and a frame's is data
	returnedAs         []string
}

type role struct {
	mark                     int // its column, or 0
	isCounter, isText, keeps bool
}

var errNullKey = errors.New("the value is NULL, and a key with a NULL finds no row to update; give each row a key")

// ErrOtherID is the cause of a RowError for an update that would change a number which the server counts.
var ErrOtherID = errors.New("the table's row of this key has another ID, which an upsert does not change; leave the ID zero or NULL")

// newRoles takes the table's columns, and the positions among them of the source's.
func newRoles(b *Bulk, plan Plan, source []frame.Field, present []string, positions []int) (*Roles, error) {
	r := &Roles{zeroAsks: b.Mode != convert.Exact}
	sourcesOf := func(option string, names []string) ([]int, error) {
		if names == nil {
			return nil, nil
		}
		found, err := sqltext.Match(names, present)
		for i := range found {
			if found[i] = slices.Index(positions, found[i]); found[i] < 0 {
				err = fmt.Errorf("the rows have no field for column %q; add one", names[i])
			}
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", option, err)
		}
		return found, nil
	}
	key, err := sourcesOf("Upsert", b.Key)
	if err != nil {
		return nil, err
	}
	returned, err := sourcesOf("Returning", b.Returning)
	if err != nil {
		return nil, err
	}
	for _, i := range returned {
		r.Returned, r.returnedAs = append(r.Returned, positions[i]), append(r.returnedAs, source[i].Name)
	}

	width, keyNames := 0, []string(nil)
	for _, column := range plan.Columns {
		if !column.Ignored {
			width++
		}
	}
	for i, column := range plan.Columns {
		at, name, isKey := len(r.columns), present[positions[i]], slices.Contains(key, i)
		if column.Ignored && isKey {
			return nil, fmt.Errorf("only the server fills column %q, so no row can be found by it; give Upsert another key", name)
		} else if column.Ignored {
			continue
		}
		if isKey {
			r.Key, keyNames = append(r.Key, at), append(keyNames, name)
		}
		isPrimary := slices.ContainsFunc(plan.Keys, func(k UniqueKey) bool { return k.IsPrimary && slices.Contains(k.Columns, name) })
		c := role{isCounter: column.IsCounter, isText: column.Kind == frame.String, keeps: isKey || isPrimary || column.IsCounter}
		if n := slices.IndexFunc(b.Optional, func(o Optional) bool { return o.Column == i }); n >= 0 {
			c.mark, c.keeps = width+n, c.keeps || b.Optional[n].Keeps
		}
		if r.columns = append(r.columns, c); c.mark > 0 || c.isCounter {
			if r.optional = append(r.optional, at); c.keeps {
				r.decisive = append(r.decisive, at)
			}
		}
	}
	if key == nil {
		return r, nil
	}
	return r, checkUnique(keyNames, plan.Keys)
}

func checkUnique(names []string, keys []UniqueKey) error {
	var others []string
	for _, key := range keys {
		if len(key.Columns) == len(names) && !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(key.Columns, name) }) {
			return nil
		}
		others = append(others, "("+strings.Join(key.Columns, ", ")+")")
	}
	remedy := "create one, or let this user see it"
	if others != nil {
		remedy = "create one, or name one of " + strings.Join(others, ", ")
	}
	return fmt.Errorf("an upsert needs a primary key or a unique index of just the columns (%s), over all rows; %s", strings.Join(names, ", "), remedy)
}

// Omits reports whether a row leaves a column to the server.
func (r *Roles) Omits(rows *frame.Frame, column, row int) bool {
	switch c, values := r.columns[column], rows.Column(column); {
	case !c.isCounter:
		return c.mark > 0 && frame.Values[bool](rows.Column(c.mark))[row]
	case values.IsNull(row):
		return true
	case !r.zeroAsks:
		return false
	case values.Kind.IsInteger():
		id, fits := convert.Int64(values, row)
		return fits && id == 0
	default:
		var digits [40]byte
		return values.Kind.IsNumber() && string(values.AppendText(digits[:0], row)) == "0"
	}
}

// HasMarks reports whether some of the rows ask for a default.
func (r *Roles) HasMarks(rows *frame.Frame) bool {
	return slices.ContainsFunc(r.columns, func(c role) bool {
		return c.mark > 0 && !c.isCounter && slices.Contains(frame.Values[bool](rows.Column(c.mark)), true)
	})
}

// NextRun returns the columns that a row omits, and the end of the rows that omit the same.
func (r *Roles) NextRun(rows *frame.Frame, from int) (omitted []int, to int) {
	return r.run(r.optional, rows, from, rows.Len())
}

// NextUpdateRun is NextRun for a statement that can ask for a default in any one row.
// It goes only by the columns that bear on the [Update].
func (r *Roles) NextUpdateRun(rows *frame.Frame, from, limit int) (omitted []int, to int) {
	return r.run(r.decisive, rows, from, limit)
}

func (r *Roles) run(columns []int, rows *frame.Frame, from, limit int) (omitted []int, to int) {
	for _, i := range columns {
		if r.Omits(rows, i, from) {
			omitted = append(omitted, i)
		}
	}
	if columns == nil {
		return nil, limit
	}
	for to = from + 1; to < limit; to++ {
		for _, i := range columns {
			if r.Omits(rows, i, to) != slices.Contains(omitted, i) {
				return omitted, to
			}
		}
	}
	return omitted, to
}

// An Update is what an upsert does to the row that has its key.
type Update struct {
	// Assigned get the new row's value, or its default. There are none only if every column is a counter, or is kept.
	Assigned []int
	// Compared are counters, which must have the new row's value already.
	Compared []int
}

// UpdateFor returns nil where rows that omit these columns are only inserted: in a
// plain write, and if the server is to make up a part of their key.
func (r *Roles) UpdateFor(omitted []int) *Update {
	if r.Key == nil || slices.ContainsFunc(r.Key, func(i int) bool { return slices.Contains(omitted, i) }) {
		return nil
	}
	var u Update
	for i, c := range r.columns {
		switch isKey := slices.Contains(r.Key, i); {
		case c.keeps && slices.Contains(omitted, i):
		case isKey && !c.isText: // text that is equal as a key may be spelled otherwise
		case c.isCounter:
			u.Compared = append(u.Compared, i)
		default:
			u.Assigned = append(u.Assigned, i)
		}
	}
	for _, i := range r.Key { // only an update gives its row back
		if u.Assigned == nil && !r.columns[i].isCounter {
			u.Assigned = []int{i}
		}
	}
	return &u
}

// Deliver hands over the returned columns of all rows. A sink calls it just before
// it commits, so that a value which does not fit its field undoes the write.
func (b *Bulk) Deliver(returned *frame.Frame, style convert.Style) error {
	if b.Returning == nil || b.caster == nil || b.caster.written == 0 {
		return nil
	}
	if int64(returned.Len()) != b.caster.written || returned.Width() != len(b.Returning) {
		return fmt.Errorf("millrace: the server gave back %d rows for %d, so their values cannot be told apart; write them without Returning", returned.Len(), b.caster.written)
	}
	for i, name := range b.Roles.returnedAs {
		returned.Column(i).Name = name
	}
	return b.Receive(returned, style)
}
