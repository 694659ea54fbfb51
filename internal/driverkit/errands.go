package driverkit

import "sync"

// Errands are goroutines to wait for. Unlike a WaitGroup's, they may start during the wait.
type Errands struct{ running sync.Map }

// Start runs an errand on a goroutine of its own.
func (e *Errands) Start(errand func()) {
	done := make(chan struct{})
	e.running.Store(done, nil)
	go func() {
		defer close(done)
		defer e.running.Delete(done)
		errand()
	}()
}

// Wait returns when the errands that had started are done.
func (e *Errands) Wait() {
	for done := range e.running.Range {
		<-done.(chan struct{})
	}
}
