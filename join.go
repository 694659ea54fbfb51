package millrace

import (
	"reflect"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/slots"
)

// A join is a pointer to a struct of columns, which is nil where they are all NULL.
// The structs of a batch share one array, and are filled as rows are.
type join struct {
	pointer *member
	parent  *join // nil if the pointer lies in the row
	isRow   bool  // the pointer is the row itself, and never nil
	slice   reflect.Type

	columns []int // at any depth
	held    []int // those of them that its own members' holders fill

	structs reflect.Value
	rows    []int32      // of each struct
	at      []int32      // each row's struct, or absent
	spare   frame.Column // a column's values in those rows
}

const absent = -1

func newJoin(pointer *member, parent *join) *join {
	return &join{pointer: pointer, parent: parent, slice: reflect.SliceOf(pointer.record)}
}

// take notes a column of one of its members. The join may be nil.
func (j *join) take(column int, m *member) {
	if j != nil && !m.scanner {
		j.held = append(j.held, column)
	}
	for ; j != nil; j = j.parent {
		j.columns = append(j.columns, column)
	}
}

// allocate gives a struct to each of n rows that has a value for it, and nil to the others.
func (j *join) allocate(batch slots.Rows, n int, isNull func(column, row int) bool) {
	j.rows, j.at = j.rows[:0], j.at[:0]
	for row := range n {
		if j.isRow || slices.ContainsFunc(j.columns, func(column int) bool { return !isNull(column, row) }) {
			j.at, j.rows = append(j.at, int32(len(j.rows))), append(j.rows, int32(row))
		} else {
			j.at = append(j.at, absent)
		}
	}
	j.structs = reflect.MakeSlice(j.slice, len(j.rows), len(j.rows))
	switch {
	case j.parent != nil: // whose structs are new, so that their pointers are nil
		owners := slots.RowsIn(j.parent.structs)
		for i, row := range j.rows {
			owners.SetPointer(j.pointer.path, int(j.parent.at[row]), j.structs, i)
		}
	default:
		for row, i := range j.at {
			batch.SetPointer(j.pointer.path, row, j.structs, int(i))
		}
	}
}

// present returns a column's values in the rows that have a struct.
func (j *join) present(c *frame.Column) *frame.Column {
	if len(j.rows) == c.Len() {
		return c
	}
	j.spare.SetField(c.Field)
	j.spare.AppendRows(c, j.rows)
	return &j.spare
}

// release lets go of the rows' values.
func (j *join) release() { j.structs, j.spare = reflect.Value{}, frame.Column{} }

// in returns the member's field in row i of its batch, unless that lies behind a nil pointer.
func (m *member) in(row reflect.Value, i int) (_ reflect.Value, ok bool) {
	if j := m.join; j != nil {
		if j.at[i] == absent {
			return row, false
		}
		row = j.structs.Index(int(j.at[i]))
	}
	return m.path.In(row), true
}
