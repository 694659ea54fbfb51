package driverkit

import (
	"context"
	"time"
)

// ForRollback returns ctx or, if that has ended, a moment more. After that
// the driver hangs up, and the server rolls back by itself.
func ForRollback(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx.Err() == nil {
		return ctx, func() {}
	}
	return context.WithTimeout(context.Background(), time.Second)
}
