package driverkit

import (
	"sync"
	"time"
)

// slowSource is well within the shortest time after which a server ends an idle session, a second.
const slowSource = 400 * time.Millisecond

// A Waiter is a [Sink] whose server may hang up on a slow source. Asking it to wait
// costs round trips, which a quick write is spared.
type Waiter interface {
	// KeepWaiting is called once, at some time after Prepare and between the other methods.
	KeepWaiting()
}

// A vigil calls KeepWaiting while the source runs. The write holds its lock at all other times.
type vigil struct {
	sync.Mutex
	timer *time.Timer
	over  bool
}

// watch starts the vigil of a sink that needs one.
func (b *Bulk) watch() {
	waiter, ok := b.sink.(Waiter)
	if !ok {
		return
	}
	b.vigil.timer = time.AfterFunc(slowSource, func() {
		b.vigil.Lock()
		defer b.vigil.Unlock()
		switch {
		case b.vigil.over || b.ended:
		case b.inOneStep:
			waiter.KeepWaiting()
		case b.step(b.Context, mayWait, func() error { waiter.KeepWaiting(); return nil }) == errRowsOpen:
			b.vigil.timer.Reset(slowSource)
		}
	})
}

func (v *vigil) end() {
	if v.over = true; v.timer != nil {
		v.timer.Stop()
	}
	v.Unlock()
}
