// Package store keeps a table as a storage engine does: in pages of packed
// tuples, a key and a value for each row. A scan turns each page into a frame,
// and boxes nothing.
package store

import (
	"errors"
	"fmt"
	"sync"

	"github.com/millrace/millrace/frame"
)

// pageSize is the size at which a page is full. It stays in cache while each column passes over it.
const pageSize = 24 << 10

// A Table never changes once it is loaded, so scans may run at once.
type Table struct {
	layouts [2]layout // of keys and of values
	pages   []page
	frames  sync.Pool
}

// A page has the keys of some rows, and their values.
type page [2]tuples

type tuples struct {
	data   []byte
	starts []uint16
}

// Load packs rows into a table, in the order given. The first so many columns make the key.
func Load(rows frame.Stream, keyColumns int) (*Table, error) {
	t := new(Table)
	for f, err := range rows {
		if err == nil && t.pages == nil {
			err = t.describe(f.Fields(), keyColumns)
		}
		for row := 0; err == nil && row < f.Len(); row++ {
			err = t.insert(f, row)
		}
		if err != nil {
			return nil, err
		}
	}
	if t.pages == nil {
		return nil, errors.New("store: the stream has no frame")
	}
	for i := range t.pages {
		for part := range t.pages[i] {
			tuples := &t.pages[i][part]
			tuples.data = append(tuples.data, make([]byte, padding)...)
		}
	}
	return t, nil
}

func (t *Table) describe(fields []frame.Field, keyColumns int) error {
	if keyColumns < 1 || keyColumns > len(fields) {
		return fmt.Errorf("store: a key of %d columns does not suit a table of %d", keyColumns, len(fields))
	}
	t.pages, t.frames.New = make([]page, 1), func() any { return frame.New(fields...) }
	keys, keyErr := newLayout(fields, 0, keyColumns)
	values, valueErr := newLayout(fields, keyColumns, len(fields))
	t.layouts = [2]layout{keys, values}
	return errors.Join(keyErr, valueErr)
}

func (t *Table) insert(f *frame.Frame, row int) (err error) {
	if last := &t.pages[len(t.pages)-1]; len(last[0].data)+len(last[1].data) >= pageSize {
		t.pages = append(t.pages, page{})
	}
	for part := range t.layouts {
		tuples := &t.pages[len(t.pages)-1][part]
		tuples.starts = append(tuples.starts, uint16(len(tuples.data)))
		if tuples.data, err = t.layouts[part].pack(tuples.data, f, row); err != nil {
			return err
		}
	}
	return nil
}

// Scan yields the rows, a page at a time.
func (t *Table) Scan() frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		f := t.frames.Get().(*frame.Frame)
		defer t.frames.Put(f)
		for i := range t.pages {
			f.Truncate(0)
			for part := range t.layouts {
				t.layouts[part].unpack(f, &t.pages[i][part])
			}
			if !yield(f, nil) {
				return
			}
		}
	}
}
