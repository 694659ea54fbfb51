// Package store keeps a table as a storage engine does: in pages of packed
// tuples, a key and a value for each row. A scan turns each page into a frame,
// and boxes nothing.
package store

import (
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/millrace/millrace/frame"
)

// A page stays in cache while each column passes over it. A row must fit in one.
const pageSize = 32 << 10

// A Table never changes once it is loaded, so scans may run at once.
type Table struct {
	layouts [2]layout // of keys and of values
	pages   []page
	frames  sync.Pool
}

// A page has the key and the value of each of some rows.
type page struct {
	data   *block
	used   int
	starts [2][]uint16 // of keys and of values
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
	return t, nil
}

func (t *Table) describe(fields []frame.Field, keyColumns int) error {
	if keyColumns < 1 || keyColumns > len(fields) {
		return fmt.Errorf("store: a key of %d columns does not suit a table of %d", keyColumns, len(fields))
	}
	t.pages, t.frames.New = []page{{data: new(block)}}, func() any { return frame.New(fields...) }
	keys, keyErr := newLayout(fields, 0, keyColumns)
	values, valueErr := newLayout(fields, keyColumns, len(fields))
	t.layouts = [2]layout{keys, values}
	return errors.Join(keyErr, valueErr)
}

func (t *Table) insert(f *frame.Frame, row int) error {
	key, keyErr := t.layouts[0].pack(nil, f, row)
	value, valueErr := t.layouts[1].pack(nil, f, row)
	if err := errors.Join(keyErr, valueErr); err != nil {
		return err
	}
	size := len(key) + len(value)
	if size > pageSize {
		return fmt.Errorf("store: a row of %d bytes does not fit in a page of %d", size, pageSize)
	}
	if t.pages[len(t.pages)-1].used+size > pageSize {
		t.pages = append(t.pages, page{data: new(block)})
	}
	p := &t.pages[len(t.pages)-1]
	for part, tuple := range [][]byte{key, value} {
		p.starts[part] = append(p.starts[part], uint16(p.used))
		p.used += copy(p.data[p.used:], tuple)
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
			t.pages[i].data.prefetch()
			for part := range t.layouts {
				t.layouts[part].unpack(f, t.pages[i].data, t.pages[i].starts[part])
			}
			if !yield(f, nil) {
				return
			}
		}
	}
}

// prefetch reads a block from end to end, which memory does much faster than a column's strides.
func (b *block) prefetch() {
	var sum byte
	for i := 0; i < pageSize; i += 64 {
		sum += b[i]
	}
	runtime.KeepAlive(sum)
}
