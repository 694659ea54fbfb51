package driverkit

import (
	"context"
	"sync"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
)

type slotKey struct{}

// A Slot is the context of a typed query. A driver that finds one offers its
// rows there; the reader then attaches a frame, which each rows.Next fills.
//
// database/sql may close the rows from another goroutine at any time, hence the lock.
type Slot struct {
	context.Context
	tables []string // written inside the reader's own calls of Next

	mu        sync.Mutex
	rows      any // the offered rows, until they close
	style     convert.Style
	frame     *frame.Frame
	scanned   bool // a wrapper read the rows before a frame was attached
	abandoned bool
}

// Value implements [context.Context].
func (s *Slot) Value(key any) any {
	if key == (slotKey{}) {
		return s
	}
	return s.Context.Value(key)
}

// SlotOf returns the slot of a typed query, or nil for any other.
func SlotOf(ctx context.Context) *Slot {
	s, _ := ctx.Value(slotKey{}).(*Slot)
	return s
}

// Offer records a driver's rows, unless other rows are open under this slot.
func (s *Slot) Offer(rows any, style convert.Style) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rows != nil || s.frame != nil {
		return false
	}
	s.rows, s.style, s.scanned = rows, style, false
	return true
}

// Attach has the offered rows fill f, and returns their driver's style. It
// reports false if there are none, and the reader must use rows.Scan.
func (s *Slot) Attach(f *frame.Frame) (convert.Style, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rows == nil || s.scanned {
		return convert.Style{}, false
	}
	s.frame = f
	style := s.style
	if style.UnknownZone != nil && s.Context.Value(wallClocksKey{}) != nil {
		style.UnknownZone = nil
	}
	return style, true
}

type wallClocksKey struct{}

// WithWallClocks marks the queries of a reader that finds out for itself what zone an
// Instant column is in, and so takes it even where the driver cannot say.
func WithWallClocks(ctx context.Context) context.Context {
	return context.WithValue(ctx, wallClocksKey{}, true)
}

// Frame returns the attached frame to the offered rows. After it has returned
// nil, none can be attached.
func (s *Slot) Frame() *frame.Frame {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scanned = s.frame == nil
	return s.frame
}

// Tables returns the aliases that a [TableNamer] gave for the attached frame's columns, and nil for another driver.
func (s *Slot) Tables() []string { return s.tables }

// Abandon says that the reader has left its loop early, and wants no more of the reply.
func (s *Slot) Abandon() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.abandoned = true
}

// Withdraw says that the offered rows are closing, and reports whether the reader abandoned them.
func (s *Slot) Withdraw() (abandoned bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rows = nil
	return s.abandoned
}
