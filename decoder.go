package millrace

import (
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/slots"
)

// StructsOf yields the rows of frames as [Query] does those of a query.
func StructsOf[T any](frames frame.Stream, options ...Option) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		s, err := settle(structReads, options)
		if err == nil {
			err = decodeStream(frames, s.leniency, yieldEach(yield))
		}
		if err != nil {
			var zero T
			yield(zero, err)
		}
	}
}

func decodeStream[T any](frames frame.Stream, lenient leniency, visit func([]T) bool) error {
	d, err := getDecoder[T](convert.Style{}, lenient, true)
	if err != nil {
		return err
	}
	defer d.release()
	for f, err := range frames {
		if err != nil {
			return err
		}
		if more, err := d.decode(f, visit); !more {
			return err
		}
	}
	return nil
}

// A decoder turns the frames of one result set into rows. Decoders are pooled, and
// one that meets the same columns again need not match them to fields again.
type decoder[T any] struct {
	layout  *layout
	lenient leniency
	// byRow says that the caller gets copies of the rows, one at a time. Then the
	// batch stays as it was filled, and a Scanner must run just before its row's turn.
	byRow bool

	namer driverkit.TableNamer // if the frames come from a query

	binding
	names    []string // of the columns that are bound
	tables   []string // of the same, if they had a say
	scanners []scannerColumn
	slabs    convert.Slabs
	boxer    convert.Boxer

	frame  *frame.Frame
	batch  []T   // zero beyond its length
	before int64 // rows in earlier frames
}

func getDecoder[T any](style convert.Style, lenient leniency, byRow bool) (*decoder[T], error) {
	l, err := layoutOf[T]()
	if err != nil {
		return nil, err
	}
	d, _ := l.decoders.Get().(*decoder[T])
	if d == nil || d.lenient != lenient {
		d = &decoder[T]{layout: l, lenient: lenient}
	}
	d.byRow = byRow
	// A Scanner gets what rows.Scan would give it, except where that loses something.
	d.boxer = convert.Boxer{Style: convert.Style{
		TextAsBytes: style.TextAsBytes, WideFloats: style.WideFloats, ServerText: style.ServerText,
		OddDatesAsText: true, UnknownZone: style.UnknownZone,
	}}
	return d, nil
}

// release pools the decoder, holding on to none of its rows' values.
func (d *decoder[T]) release() {
	const maxPooledBatch = 64 << 10
	if uintptr(cap(d.batch))*d.layout.typ.Size() > maxPooledBatch {
		d.setBatch(nil)
	}
	clear(d.batch)
	for _, j := range d.joins {
		j.release()
	}
	d.namer = nil
	d.slabs.Reset(nil)
	d.frame, d.batch, d.before, d.boxer = nil, d.batch[:0], 0, convert.Boxer{}
	d.layout.decoders.Put(d)
}

// load takes the next frame, and at the first matches columns to fields.
func (d *decoder[T]) load(f *frame.Frame) error {
	if d.frame == nil {
		if err := d.bind(f); err != nil {
			return err
		}
		if err := d.checkZones(f); err != nil {
			return err
		}
		d.slabs.Reset(f)
	} else if f.Width() != len(d.members) {
		return errors.New("millrace: the frames of one stream have different columns")
	}
	d.frame = f
	d.before += int64(len(d.batch))
	if n := f.Len(); n > cap(d.batch) {
		d.setBatch(make([]T, n, max(n, 2*cap(d.batch))))
	} else if n < len(d.batch) {
		clear(d.batch[n:])
	}
	d.batch = d.batch[:f.Len()]
	return nil
}

func (d *decoder[T]) setBatch(batch []T) {
	d.batch = batch
	for i := range d.scanners {
		d.scanners[i].fields = nil
	}
}

func (d *decoder[T]) bind(f *frame.Frame) error {
	var tables []string
	if d.layout.nests && d.namer != nil {
		tables = d.namer.Tables()
	}
	same := len(d.names) == f.Width() && slices.Equal(d.tables, tables)
	for i := 0; same && i < len(d.names); i++ {
		same = d.names[i] == f.Column(i).Name
	}
	if same {
		return nil
	}
	names := make([]string, f.Width())
	for i := range names {
		names[i] = f.Column(i).Name
	}
	b, err := d.layout.bind(names, tables, d.lenient)
	if err != nil {
		return err
	}
	var scanners []scannerColumn
	for i, m := range b.members {
		switch {
		case m == nil:
		case m.scanner:
			scanners = append(scanners, newScannerColumn(i, m, d.layout.typ))
		case m.holder == nil:
			return fmt.Errorf("millrace: column %q cannot go into %s; use a supported type, implement sql.Scanner, or tag it `db:\"%[1]s,json\"`", names[i], m.label)
		}
	}
	d.binding, d.names, d.tables, d.scanners = b, names, tables, scanners
	return nil
}

// checkZones lets only text fields take the instants of a session whose zone is unknown.
func (d *decoder[T]) checkZones(f *frame.Frame) error {
	for i := 0; d.boxer.UnknownZone != nil && i < f.Width(); i++ {
		if m := d.members[i]; f.Column(i).Instant && m != nil && (m.scanner || !m.holder.field().Kind.IsBytes()) {
			return fmt.Errorf("millrace: column %q into %s: %w", f.Column(i).Name, m.label, d.boxer.UnknownZone)
		}
	}
	return nil
}

// fill converts all columns but the Scanners', and returns the rows before the first misfit.
func (d *decoder[T]) fill() (good []T, err error) {
	good, rows := d.batch, slots.RowsOf(d.batch)
	if d.layout.isMap {
		makeMaps(rows, len(d.batch), len(d.members))
	}
	for i, m := range d.members {
		if m == nil || m.scanner || m.join != nil {
			continue
		}
		if n, cause := m.holder.fill(rows, d.frame.Column(i), &d.slabs); cause != nil && n < len(good) {
			good, err = good[:n], d.misfit(n, i, cause)
		}
	}
	for _, j := range d.joins {
		j.allocate(rows, len(d.batch), func(column, row int) bool { return d.frame.Column(column).IsNull(row) })
		for _, i := range j.held {
			n, cause := d.members[i].holder.fill(slots.RowsIn(j.structs), j.present(d.frame.Column(i)), &d.slabs)
			if cause != nil && int(j.rows[n]) < len(good) {
				good, err = good[:j.rows[n]], d.misfit(int(j.rows[n]), i, cause)
			}
		}
	}
	return good, err
}

func (d *decoder[T]) misfit(row, column int, cause error) error {
	c := d.frame.Column(column)
	return &RowError{Row: d.before + int64(row) + 1, Column: c.Name, Err: fmt.Errorf("%s into %s: %w", c.Type, d.members[column].label, cause)}
}

// decode passes on a frame's rows, up to the first misfit, and reports whether
// the caller wants more.
func (d *decoder[T]) decode(f *frame.Frame, visit func([]T) bool) (bool, error) {
	if err := d.load(f); err != nil {
		return false, err
	}
	if !d.byRow || d.scanners != nil {
		clear(d.batch)
	}
	good, err := d.fill()
	d.loadScanners()
	visited := 0
	for i := 0; i < len(good) && d.scanners != nil; i++ {
		if scanErr := d.scan(i); scanErr != nil {
			good, err = good[:i], scanErr
		} else if d.byRow {
			if visited++; !visit(good[i:visited]) {
				return false, nil
			}
		}
	}
	if visited < len(good) && !visit(slices.Clip(good)) {
		return false, nil
	}
	return err == nil, err
}

func (d *decoder[T]) loadScanners() {
	for i := range d.scanners {
		s := &d.scanners[i]
		s.load(slots.RowsOf(d.batch), d.frame.Column(s.index), &d.slabs)
		for row := len(s.fields); s.inPlace && !s.filled && row < len(d.batch); row++ {
			field := d.members[s.index].path.In(reflect.ValueOf(&d.batch[row]).Elem())
			s.fields = append(s.fields, field.Addr().Interface().(sql.Scanner))
		}
	}
}

// scan calls the Scanners of one row.
func (d *decoder[T]) scan(row int) error {
	d.boxer.Reset()
	for i := range d.scanners {
		var err error
		switch s := &d.scanners[i]; {
		case s.filled:
		case s.inPlace:
			err = s.scan(&d.boxer, d.frame.Column(s.index), row)
		default:
			if field, ok := d.members[s.index].in(reflect.ValueOf(&d.batch[row]).Elem(), row); ok {
				err = scanInto(field, &d.boxer, d.frame.Column(s.index), row)
			}
		}
		if err != nil {
			return d.misfit(row, d.scanners[i].index, err)
		}
	}
	return nil
}
