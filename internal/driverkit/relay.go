package driverkit

import (
	"context"

	"github.com/millrace/millrace/frame"
)

// A Relay joins a typed query to the bulk write of its rows, so that these need not be decoded
// and encoded again. The query's driver makes an offer. If the sink accepts it, the later frames
// are packed: they have the one column [Packed], with each row as it was on the wire.
//
// Whoever gives a relay to both sides must pass on all columns in their order, and change no value.
// The two sides take turns, as the ends of a stream do.
type Relay struct{ Offer *Offer }

// An Offer is the rows of one result.
type Offer struct {
	Columns  any // as the driver describes them, which only its own sink understands
	Accepted bool
}

// Packed is the field of a packed frame.
var Packed = frame.Field{Type: frame.Type{Kind: frame.Bytes, SQLType: "PACKED ROW"}}

// IsPacked reports whether a frame is packed.
func IsPacked(f *frame.Frame) bool { return f.Width() == 1 && f.Column(0).SQLType == Packed.SQLType }

type relayKey struct{}

// WithRelay returns the context for either side of a relay, which may be nil.
func WithRelay(ctx context.Context, r *Relay) context.Context {
	return context.WithValue(ctx, relayKey{}, r)
}

// RelayOf returns the relay of a query or a bulk write, or nil.
func RelayOf(ctx context.Context) *Relay {
	r, _ := ctx.Value(relayKey{}).(*Relay)
	return r
}
