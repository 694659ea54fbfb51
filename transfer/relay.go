package transfer

import (
	"context"

	"github.com/millrace/millrace/internal/driverkit"
)

// relaying returns the context in which to read rows that the drivers may pass on undecoded.
// The casts of [target.fill] are no obstacle: each is for a column whose two types differ.
func (c *copying) relaying(ctx context.Context) context.Context {
	if c.target.relay = nil; len(c.Columns) == 0 && c.ZeroDates == "" {
		c.target.relay = new(driverkit.Relay)
	}
	return driverkit.WithRelay(ctx, c.target.relay)
}
