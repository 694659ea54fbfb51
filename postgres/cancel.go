package postgres

import (
	"cmp"
	"context"
	"math"
	"time"
)

// These are variables for tests' sake.
var (
	// A cancelled call waits cancelWait for the server to stop. The request then goes on alone until cancelTimeout.
	cancelWait, cancelTimeout = 500 * time.Millisecond, 5 * time.Second
	// A reply that its reader has left is drained for abandonTime or abandonBytes, and then its statement is stopped.
	abandonTime = 250 * time.Millisecond
)

const (
	abandonBytes = 16 << 20
	// A request that comes before the server has begun the statement is ignored, so it is repeated.
	cancelAgain = 100 * time.Millisecond
	cancelPoll  = 2 * time.Millisecond
)

// interrupt has the server stop the call in progress, from another goroutine. The socket stays
// open meanwhile: the server's answer tells what became of a write, and a pooler passes
// a request on only for a client that is still there.
func (c *conn) interrupt() {
	giveUp, poll := time.NewTimer(cancelWait), time.NewTicker(cancelPoll)
	defer giveUp.Stop()
	defer poll.Stop()
	var request chan error
	var last time.Time
	for c.busy.Load() || request != nil {
		if request == nil && time.Since(last) >= cancelAgain {
			request = c.requestCancel()
		}
		select {
		case <-poll.C:
			continue
		case err := <-request:
			if request, last = nil, time.Now(); err == nil {
				continue
			}
		case <-giveUp.C:
		}
		c.unsettled.Store(true)
		c.raw.Close()
		return
	}
}

func (c *conn) requestCancel() (outcome chan error) {
	outcome = make(chan error, 1)
	c.pool.cancels.Start(func() {
		ctx, cancel := context.WithTimeout(context.Background(), cancelTimeout)
		defer cancel()
		outcome <- cmp.Or(c.login.CancelRequest(ctx), ctx.Err())
	})
	return outcome
}

// mayAbandon reports whether stopping the statement now would undo or skip no write of the caller's.
func (c *conn) mayAbandon() bool {
	return c.reply.statusBefore == idle && !c.reply.isScript && onlyReads(c.syntax(), c.reply.query)
}

// abandon drains the reply if that is quick, and otherwise stops the statement and drops the connection.
func (c *conn) abandon() {
	interrupted := make(chan struct{})
	timer := time.AfterFunc(abandonTime, func() {
		defer close(interrupted)
		c.interrupt()
	})
	for size := 0; c.reply.isDue; {
		kind, body, err := c.next()
		if err != nil || c.take(kind, body) != nil {
			break // nobody is left to hear of it
		}
		if size += len(body); size > abandonBytes && timer.Stop() {
			size = math.MinInt
			timer.Reset(0)
		}
	}
	if !timer.Stop() {
		c.busy.Store(false)
		<-interrupted
		c.close(nil)
	}
}
