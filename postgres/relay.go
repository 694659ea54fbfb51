package postgres

import (
	"cmp"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/postgres/pgrow"
)

// makeOffer offers the current set to the query's relay, if it has one.
func (s *source) makeOffer() {
	if s.offer = nil; s.c == nil {
		return
	}
	if relay := driverkit.RelayOf(s.c.ctx); relay != nil {
		s.offer = &driverkit.Offer{Columns: s.shape.columns}
		relay.Offer = s.offer
	}
}

// weighOffer accepts a relay's rows if each column has its target's very type, so that no cast or check could have work to do.
func (s *sink) weighOffer(source []frame.Field) {
	relay := driverkit.RelayOf(s.bulk.Context)
	if relay == nil || relay.Offer == nil || s.way != binaryCopy {
		return
	}
	columns, _ := relay.Offer.Columns.([]pgrow.Column)
	relay.Offer.Accepted = len(source) == len(s.targets) &&
		slices.EqualFunc(columns, s.targets, func(c pgrow.Column, t target) bool { return c.PassesTo(t.Column) }) &&
		!slices.ContainsFunc(s.counters, func(i int) bool { return !source[i].NotNull }) // a NULL would ask for the next ID
}

func (s *sink) sendPacked(rows *frame.Frame, before int64) error {
	st := &s.stream
	if err := s.turnTo(binaryCopy, nil, before); err != nil {
		return err
	}
	_, data := rows.Column(0).Buffers()
	if st.pending, st.sent = append(st.pending, data...), st.sent+int64(rows.Len()); s.isFull() {
		if err := s.flushStream(); err != nil || st.refused.Load() {
			return cmp.Or(s.closeStream(false), err)
		}
	}
	return nil
}
