package frame

import "errors"

var errNoFrame = errors.New("frame: the input had no frame to give its fields; a stream without rows must yield one empty frame")

// A Table is rows held in memory. It never changes, so any number of goroutines
// may scan it at once.
type Table struct {
	frames []*Frame // one that is empty, or only ones that are not
	rows   int
}

// Collect copies a stream into a table.
func Collect(in Stream) (*Table, error) {
	t := new(Table)
	for f, err := range in {
		if err != nil {
			return nil, err
		}
		if t.rows == 0 {
			t.frames = t.frames[:0]
		} else if f.Len() == 0 {
			continue
		}
		kept := f.Clone()
		for i := range kept.columns {
			kept.columns[i].Validity() // which from now on writes nothing
		}
		t.frames, t.rows = append(t.frames, kept), t.rows+kept.Len()
	}
	if len(t.frames) == 0 {
		return nil, errNoFrame
	}
	return t, nil
}

// Len returns the number of rows.
func (t *Table) Len() int { return t.rows }

// Scan yields the table's own frames, without copying. They must not be changed.
func (t *Table) Scan() Stream {
	return func(yield func(*Frame, error) bool) {
		for _, f := range t.frames {
			if !yield(f, nil) {
				return
			}
		}
	}
}
