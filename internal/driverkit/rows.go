package driverkit

import (
	"context"
	"database/sql/driver"
	"fmt"
	"io"
	"sync"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
)

// A Source is a driver's decoder for the current result set.
type Source interface {
	// Fields is called once per result set, before the first Fill. With typed
	// unset the frames are for rows.Scan, and the driver may keep values as the
	// server's own bytes.
	Fields(typed bool) []frame.Field

	// Fill appends to an empty frame the rows that have arrived, waiting only
	// for the first. It returns io.EOF at the end of the result set. Rows that it
	// appends are delivered before the error, and Fill is not called again.
	Fill(f *frame.Frame) error
}

// A Converter is a Source that fills destinations which database/sql cannot, where Go shows it those.
type Converter interface {
	// Convert stores a value of the column at an index, and reports whether dest was for it to fill.
	Convert(dest any, index int, c *frame.Column, row int) (converted bool, err error)
}

// A TableNamer is a Source whose protocol says which table a column is from.
type TableNamer interface {
	// Tables returns the alias of each column's table, or "" for a column that
	// has none or was renamed. The slice is never changed.
	Tables() []string
}

// Rows is embedded in a driver's rows, to which it gives Next and, on Go 1.27,
// NextRow and ScanColumn.
type Rows struct {
	source Source
	slot   *Slot
	boxer  convert.Boxer

	frame    *frame.Frame
	own      *scanFrame // the frame, unless it is the reader's
	views    []view
	typed    bool  // the frame is the reader's, and Next moves by whole frames
	started  bool  // the frame has this result set's fields
	row, n   int   // the current row, of how many
	err      error // what follows the frame's rows
	reported bool
}

// Open starts a reply.
func (r *Rows) Open(ctx context.Context, source Source, style convert.Style) {
	*r = Rows{source: source, boxer: r.boxer}
	r.boxer.Style = style
	if slot := SlotOf(ctx); slot != nil && slot.Offer(r, style) {
		r.slot = slot
	}
}

// Restart forgets the current result set, as the driver moves to the next. It
// returns an error of Fill's that the caller has not yet seen.
func (r *Rows) Restart() (unseen error) {
	if r.err != io.EOF && !r.reported {
		unseen = r.err
	}
	r.started, r.row, r.n, r.err, r.reported = false, 0, 0, nil, false
	return unseen
}

// Release is Restart for a driver's Close. It reports whether a typed reader
// left its loop early, so that the reply need only be drained within a budget.
func (r *Rows) Release() (abandoned bool, unseen error) {
	unseen = r.Restart()
	if r.slot != nil {
		abandoned = r.slot.Withdraw()
	}
	if r.own != nil {
		r.own.release()
	}
	r.slot, r.frame, r.own, r.views, r.err = nil, nil, nil, nil, io.EOF
	return abandoned, unseen
}

// advance moves to the next row, or for a typed reader to the next frame.
func (r *Rows) advance() error {
	if r.row+1 < r.n {
		r.row++
		return nil
	}
	r.row, r.n = 0, 0
	if r.err == nil && !r.started {
		r.start()
	}
	for r.err == nil {
		r.frame.Truncate(0)
		r.err = r.source.Fill(r.frame)
		if n := r.frame.Len(); n > 0 {
			if !r.typed {
				r.n, r.views = n, r.own.see()
			}
			return nil
		}
	}
	r.reported = true
	return r.err
}

func (r *Rows) start() {
	if r.frame == nil && r.slot != nil {
		r.frame = r.slot.Frame()
		r.typed = r.frame != nil
	}
	if r.frame == nil {
		r.own = scanFrames.Get().(*scanFrame)
		r.frame = &r.own.Frame
	}
	r.frame.SetFields(r.source.Fields(r.typed))
	if namer, ok := r.source.(TableNamer); ok && r.typed {
		r.slot.tables = namer.Tables()
	}
	r.started = true
}

// Next implements [driver.Rows].
func (r *Rows) Next(dest []driver.Value) error {
	if err := r.advance(); err != nil || r.typed {
		return err
	}
	r.boxer.Reset()
	for i := range min(len(dest), r.frame.Width()) {
		var err error
		if dest[i], err = r.boxer.Value(r.frame.Column(i), r.row); err != nil {
			return fmt.Errorf("column %q: %w", r.frame.Column(i).Name, err)
		}
	}
	return nil
}

// maxPooled keeps a frame that held a huge value out of the pool.
const maxPooled = 2 << 20

var frames = sync.Pool{New: func() any { return new(frame.Frame) }}

// GetFrame returns a pooled frame, without fields.
func GetFrame() *frame.Frame { return frames.Get().(*frame.Frame) }

// PutFrame gives back a frame that nothing refers to any more.
func PutFrame(f *frame.Frame) {
	if f.Footprint() <= maxPooled {
		f.SetFields(nil)
		frames.Put(f)
	}
}
