package faults

import (
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// A tape is all that passed over one connection.
type tape struct {
	sent, received []byte
	// needs says, for each byte received, how many had been sent by then.
	needs []int
}

type recorder struct {
	net.Conn
	mu *sync.Mutex
	*tape
}

func (r recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	r.sent = append(r.sent, p...)
	r.mu.Unlock()
	return r.Conn.Write(p)
}

func (r recorder) Read(p []byte) (int, error) {
	n, err := r.Conn.Read(p)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.received = append(r.received, p[:n]...)
	for range n {
		r.needs = append(r.needs, len(r.sent))
	}
	return n, err
}

// A fault is what happens to one direction of a connection at one byte.
type fault struct {
	kind    faultKind
	sending bool
	at      int
}

type faultKind string

const (
	cut   faultKind = "cut"
	stall faultKind = "stall"
	split faultKind = "split"
)

// A player is a connection that answers from a tape, with one fault.
type player struct {
	tape    *tape
	fault   fault
	stalled func() // called when the driver starts to wait in vain
	closed  chan struct{}

	mu              sync.Mutex
	changed         *sync.Cond
	sent, received  int
	readBy, writeBy time.Time
	timers          []*time.Timer
}

func newPlayer(t *tape, f fault, stalled func()) *player {
	p := &player{tape: t, fault: f, stalled: stalled, closed: make(chan struct{})}
	p.changed = sync.NewCond(&p.mu)
	return p
}

// broken reports whether a cut has happened, so that no more will arrive.
func (p *player) broken() bool {
	if p.fault.sending {
		return p.fault.kind == cut && p.sent >= p.fault.at
	}
	return p.fault.kind == cut && p.received >= p.fault.at
}

// due returns how many more bytes the server would have sent by now.
func (p *player) due() int {
	end := p.received
	for end < len(p.tape.received) && p.tape.needs[end] <= p.sent {
		end++
	}
	if f := p.fault; !f.sending && (p.received < f.at || f.kind != split) {
		end = min(end, f.at)
	}
	return end - p.received
}

func (p *player) ended(deadline time.Time) error {
	select {
	case <-p.closed:
		return net.ErrClosed
	default:
	}
	if !deadline.IsZero() && !time.Now().Before(deadline) {
		return os.ErrDeadlineExceeded
	}
	return nil
}

func (p *player) Read(buf []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for ; ; p.changed.Wait() {
		if err := p.ended(p.readBy); err != nil {
			return 0, err
		}
		if n := copy(buf, p.tape.received[p.received:][:p.due()]); n > 0 {
			p.received += n
			return n, nil
		}
		if p.broken() {
			return 0, io.EOF
		}
		if p.fault.kind == stall {
			p.stalled()
		}
	}
}

func (p *player) Write(buf []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.ended(p.writeBy); err != nil {
		return 0, err
	}
	n := len(buf)
	if p.fault.sending {
		n = min(n, p.fault.at-p.sent)
	}
	p.sent += n
	p.changed.Broadcast()
	for n < len(buf) {
		if p.fault.kind == cut {
			return n, io.ErrClosedPipe
		}
		p.stalled()
		p.changed.Wait()
		if err := p.ended(p.writeBy); err != nil {
			return n, err
		}
	}
	return n, nil
}

func (p *player) update(change func()) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
	return nil
}

func (p *player) Close() error {
	return p.update(func() {
		if p.ended(time.Time{}) == nil {
			close(p.closed)
		}
		for _, timer := range p.timers {
			timer.Stop()
		}
	})
}

func (p *player) setDeadline(deadline *time.Time, t time.Time) error {
	return p.update(func() {
		if *deadline = t; !t.IsZero() && p.ended(time.Time{}) == nil {
			p.timers = append(p.timers, time.AfterFunc(time.Until(t), func() { _ = p.update(func() {}) }))
		}
	})
}

func (p *player) SetReadDeadline(t time.Time) error  { return p.setDeadline(&p.readBy, t) }
func (p *player) SetWriteDeadline(t time.Time) error { return p.setDeadline(&p.writeBy, t) }
func (p *player) LocalAddr() net.Addr                { return &net.TCPAddr{} }
func (p *player) RemoteAddr() net.Addr               { return &net.TCPAddr{} }

func (p *player) SetDeadline(t time.Time) error {
	_ = p.SetReadDeadline(t)
	return p.SetWriteDeadline(t)
}
