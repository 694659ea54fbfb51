package msconnect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/mssql/msdsn"
)

const (
	firstPause   = time.Second
	longestPause = 10 * time.Second

	// cannotOpenDatabase comes from one that is starting, and also from a misspelt name.
	cannotOpenDatabase = 4060
)

// unavailable lists the refusals that pass by themselves, as SqlClient does: a
// database that is at a limit, moving, busy, paused or warming up.
var unavailable = []int32{10928, 10929, 40020, 40143, 40166, 40197, 40501, 40540, 40613, 42108, 42109}

// persist connects, and tries again after a refusal that may pass, for as long
// as another try would start within the login's timeout and the context's deadline.
func (c *connector) persist(ctx context.Context) (*Session, error) {
	limit := time.Now().Add(cmp.Or(max(c.cfg.ConnTimeout, 0), defaultLoginTimeout))
	if deadline, ok := ctx.Deadline(); ok && deadline.Before(limit) {
		limit = deadline
	}
	for retries, backoff := 0, firstPause; ; retries, backoff = retries+1, min(2*backoff, longestPause) {
		session, err := c.connect(ctx)
		pause := cmp.Or(c.cfg.ConnectRetryInterval, backoff)
		if !c.mayRetry(err, retries) || time.Until(limit) <= pause {
			return session, err
		}
		c.logf(ctx, msdsn.LogRetries, "logging in again in %v after: %v", pause, err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, fmt.Errorf("%w while waiting to log in again after: %w", ctx.Err(), err)
		}
	}
}

func (c *connector) mayRetry(err error, retries int) bool {
	refusal, refused := errors.AsType[*LoginError](err)
	most := c.cfg.ConnectRetries
	if !refused || most != 0 && retries >= most {
		return false
	}
	for _, e := range refusal.Errors {
		if slices.Contains(unavailable, e.Number) || e.Number == cannotOpenDatabase && retries < max(most, 1) {
			return true
		}
	}
	return false
}
