package netio

import "context"

// A Watcher interrupts a connection when the context of its current call ends.
// It runs no goroutine until then, and does nothing for a context that cannot end.
type Watcher struct {
	interrupt func()
	finished  chan struct{}
	stop      func() bool
}

// NewWatcher returns a watcher that calls interrupt, on a goroutine of its own.
func NewWatcher(interrupt func()) *Watcher {
	w := &Watcher{finished: make(chan struct{}, 1)}
	w.interrupt = func() {
		interrupt()
		w.finished <- struct{}{}
	}
	return w
}

// Watch starts to watch ctx. Stop must come before the next Watch.
func (w *Watcher) Watch(ctx context.Context) {
	if ctx.Done() != nil {
		w.stop = context.AfterFunc(ctx, w.interrupt)
	}
}

// Stop ends the watch, if there is one, and reports whether the context ended
// first. If so it waits for interrupt to return, so that no interruption can
// reach a later call.
func (w *Watcher) Stop() (interrupted bool) {
	stop := w.stop
	w.stop = nil
	if stop == nil || stop() {
		return false
	}
	<-w.finished
	return true
}
