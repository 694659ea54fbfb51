package server

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
)

// flushSize is how much of a reply gathers before it is sent.
const flushSize = 128 << 10

// A Reply takes a handler's answer: any number of result sets and counts, in order.
// An answer with neither is a plain success.
//
// Writing blocks while the client is slow to read, so a result needs no more memory
// than a frame and a buffer. Once a method has failed, the request has failed, even
// if the handler returns nil: a client never takes part of a result for the whole.
//
// A Reply is not safe for concurrent use.
type Reply struct {
	wire    wire
	ctx     context.Context
	req     *Request
	err     error
	written bool // there is a result or a count
	status  int32
	outputs []output // by parameter; empty until one is set

	fields []frame.Field // of the open result set
	open   bool
	rows   uint64
	// encoding is left set by a panic that may have cut a packet short.
	encoding bool

	// takeFrame is the body of Frames' loop, made once so that no call allocates it.
	takeFrame func(*frame.Frame, error) bool
}

type output struct {
	frame.Column
	set bool
}

func (o *output) isLarge() bool {
	return o.set && o.Kind.IsBytes() && len(o.Bytes(0)) > keptMemory
}

// A wire is one protocol's side of a Reply.
type wire interface {
	beginRows(fields []frame.Field) error
	writeRows(ctx context.Context, f *frame.Frame) error
	endRows(count uint64)
	count(affected, lastID uint64) error
	// holdOutput converts the value of an output parameter, into dst.
	holdOutput(dst *frame.Column, param int, value any) error
	notice(text string)
	flush() error
}

func (w *Reply) reset(to wire, req *Request) {
	*w = Reply{wire: to, req: req, outputs: w.outputs[:0], fields: w.fields[:0], takeFrame: w.takeFrame}
	if w.takeFrame == nil {
		w.takeFrame = func(f *frame.Frame, err error) bool {
			return w.fail(err) == nil && w.fail(w.write(f)) == nil
		}
	}
}

// Frame sends f as a whole result set. Frames are only read, so connections may share one.
func (w *Reply) Frame(f *frame.Frame) error {
	if w.ready() == nil {
		w.takeFrame(f, nil)
		w.endRows()
	}
	return w.err
}

// Frames sends a stream as one result set. The first frame gives the columns, and
// may be empty. Frames stops at the stream's error, or when the request is
// cancelled, and returns why.
func (w *Reply) Frames(stream frame.Stream) error {
	if w.ready() == nil {
		stream(w.takeFrame)
		w.endRows()
	}
	return w.err
}

func (w *Reply) write(f *frame.Frame) error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	if !w.open {
		w.fields = appendFields(w.fields[:0], f)
	}
	if err := checkFrame(f, w.fields); err != nil {
		return err
	}
	var err error
	w.encoding = true
	if !w.open {
		err = w.wire.beginRows(w.fields)
		w.open, w.written, w.rows = err == nil, true, 0
	}
	if err == nil {
		err = w.wire.writeRows(w.ctx, f)
		w.rows += uint64(f.Len())
	}
	w.encoding = false
	return err
}

func (w *Reply) endRows() {
	if !w.open {
		_ = w.fail(errors.New("server: a stream had no frame; a result without rows needs an empty one, for its columns"))
	}
	if w.open = false; w.err == nil {
		w.wire.endRows(w.rows)
	}
}

func appendFields(fields []frame.Field, f *frame.Frame) []frame.Field {
	for i := range f.Width() {
		fields = append(fields, f.Column(i).Field)
	}
	return fields
}

// checkFrame makes sure that f's values mean what fields have told the client.
func checkFrame(f *frame.Frame, fields []frame.Field) error {
	if f.Width() == 0 {
		return errors.New("server: a frame has no columns")
	}
	if f.Width() != len(fields) {
		return fmt.Errorf("server: a frame has %d columns, in a result that has %d", f.Width(), len(fields))
	}
	rows := f.Len()
	for i := range fields {
		c, want := f.Column(i), &fields[i]
		switch {
		case c.Kind != want.Kind || c.Scale != want.Scale:
			return fmt.Errorf("server: column %q changes from %s (scale %d) to %s (scale %d) within a result",
				want.Name, want.Kind, want.Scale, c.Kind, c.Scale)
		case c.Len() != rows:
			return fmt.Errorf("server: column %q has %d rows, in a frame that has %d", want.Name, c.Len(), rows)
		case c.NextExtended(0) >= 0:
			return fmt.Errorf("server: column %q: %s %s", want.Name, c.AppendText(nil, c.NextExtended(0)), convert.OnlyPostgreSQL)
		case want.NotNull && c.HasNulls():
			return fmt.Errorf("server: column %q holds a NULL, but its field says NotNull", want.Name)
		}
	}
	return nil
}

// Count reports a statement that changed so many rows.
func (w *Reply) Count(affected int64) error { return w.Inserted(affected, 0) }

// Inserted is Count with the ID that MySQL clients read as LastInsertId. TDS has
// no place for the ID.
func (w *Reply) Inserted(affected, lastID int64) error {
	if w.ready() != nil {
		return w.err
	}
	w.written = true
	return w.fail(w.wire.count(uint64(affected), uint64(lastID)))
}

// Output sets the parameter at the given index of [Request.Params] to a Go value,
// which the client gets if the request succeeds.
//
// In TDS the client must have marked the parameter as output, and the value must
// fit the type that it declared; one that is never set keeps the value it came
// with. In MySQL the values that were set follow a prepared CALL as a result set.
func (w *Reply) Output(param int, value any) error {
	params := w.req.Params
	if param < 0 || param >= params.Width() {
		return w.fail(fmt.Errorf("there is no parameter %d to set: the request has %d", param+1, params.Width()))
	}
	if len(w.outputs) == 0 {
		w.outputs = slices.Grow(w.outputs, params.Width())[:params.Width()]
		for i := range w.outputs {
			w.outputs[i].set = false
		}
	}
	out := &w.outputs[param]
	out.set = false
	if err := w.wire.holdOutput(&out.Column, param, value); err != nil {
		return w.fail(fmt.Errorf("output %s: %w", paramName(params, param), err))
	}
	out.set = true
	return w.err
}

// Return sets the return status of a TDS call, which is otherwise 0. MySQL has none.
func (w *Reply) Return(status int32) { w.status = status }

// Notice sends a remark that is not an error, like T-SQL's PRINT. MySQL has room
// for one, beside the count of a statement that returns no rows.
func (w *Reply) Notice(text string) { w.wire.notice(text) }

// Flush sends what has been written so far. Call it before a long pause, in a
// stream too; otherwise a reply goes out as its buffer fills, and at its end.
func (w *Reply) Flush() error {
	if w.err != nil {
		return w.err
	}
	return w.fail(w.wire.flush())
}

// SetTransaction tells the client that the request has opened a transaction, or
// rolled back or committed the open one. It is for what the server cannot see: a
// deadlock's victim, or a BEGIN inside a procedure or a longer batch. A transaction
// that ends in a request that fails is reported as rolled back.
func (w *Reply) SetTransaction(open bool) {
	if s := w.req.Session; open {
		s.depth = max(s.depth, 1)
	} else {
		s.depth = 0
	}
}

// SetAutocommit tells a MySQL client of a change that the server cannot see, such as one
// inside a procedure. While the handler has it off, transactions are the handler's to begin.
func (w *Reply) SetAutocommit(on bool) {
	value := "0"
	if on {
		value = "1"
	}
	w.req.Session.keep(autocommit, value, "1", true)
}

func (w *Reply) ready() error {
	if w.open {
		return w.fail(errors.New("server: a result was begun inside the stream of another"))
	}
	return w.err
}

// fail keeps the first error, and returns it.
func (w *Reply) fail(err error) error {
	if w.err == nil {
		w.err = err
	}
	return w.err
}

// unheard is the wire of a request that the server makes, whose reply goes nowhere.
type unheard struct{}

func (unheard) beginRows([]frame.Field) error                 { return nil }
func (unheard) writeRows(context.Context, *frame.Frame) error { return nil }
func (unheard) endRows(uint64)                                {}
func (unheard) count(_, _ uint64) error                       { return nil }
func (unheard) holdOutput(*frame.Column, int, any) error      { return nil }
func (unheard) notice(string)                                 {}
func (unheard) flush() error                                  { return nil }
