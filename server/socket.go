package server

import (
	"errors"
	"net"
	"os"
	"time"
)

// A phase says which time limit applies to reading.
type phase uint8

const (
	loggingIn phase = iota // one deadline, set on connecting, covers reads and writes
	awaiting               // the first bytes of a request
	begun                  // the rest of it, with no deadline set yet
	finishing              // the rest of it
	loading                // each read of a bulk load
)

// A socket is a connection under the server's time limits.
type socket struct {
	net.Conn // TLS, once that has started
	limits   *Limits
	phase    phase

	idleBy, writeBy time.Time // the deadlines in force, or zero
	writeErr        error     // nothing may follow a write that was cut short

	// What listen has read, for Read to give out.
	early    []byte
	earlyErr error
}

func (s *socket) Read(p []byte) (int, error) {
	was := s.phase
	if was == awaiting {
		s.phase = begun
	}
	switch {
	case len(s.early) > 0:
		n := copy(p, s.early)
		s.early = s.early[n:]
		return n, nil
	case s.earlyErr != nil:
		return 0, s.earlyErr
	case was == awaiting:
		if renew(&s.idleBy, s.limits.IdleTimeout) {
			_ = s.SetReadDeadline(s.idleBy)
		}
	case was == begun:
		s.phase = finishing
		fallthrough
	case was == loading:
		s.setReadDeadline(time.Now().Add(s.limits.ReadTimeout))
	}
	return s.Conn.Read(p)
}

func (s *socket) setReadDeadline(t time.Time) {
	s.idleBy = time.Time{}
	_ = s.SetReadDeadline(t)
}

func (s *socket) Write(p []byte) (n int, _ error) {
	const piece = 1 << 20
	for n < len(p) && s.writeErr == nil {
		if s.phase != loggingIn && renew(&s.writeBy, s.limits.WriteTimeout) {
			_ = s.SetWriteDeadline(s.writeBy)
		}
		var sent int
		sent, s.writeErr = s.Conn.Write(p[n:min(n+piece, len(p))])
		n += sent
	}
	return n, s.writeErr
}

// renew moves a deadline that is nearer than timeout, and reports whether it did.
// It allows a sixteenth more, so that a busy connection seldom has to move it.
func renew(deadline *time.Time, timeout time.Duration) bool {
	if !deadline.IsZero() && time.Until(*deadline) >= timeout {
		return false
	}
	*deadline = time.Now().Add(timeout).Add(timeout / 16)
	return true
}

// listen reads while a handler runs, until its deadline is moved into the past, and
// reports whether the client has given up. A TDS client sends only to say so; a MySQL
// client may be sending its next commands.
func (s *socket) listen(protocol Protocol) (gaveUp bool) {
	const most = 4 << 10
	var buf [256]byte
	for len(s.early) < most && s.earlyErr == nil {
		if protocol == TDS && len(s.early) > 0 {
			return true
		}
		n, err := s.Conn.Read(buf[:])
		if s.early = append(s.early, buf[:n]...); errors.Is(err, os.ErrDeadlineExceeded) {
			return false
		}
		s.earlyErr = err
	}
	return s.earlyErr != nil
}

// linger lets a client that is still sending read why it is refused. Closing with
// its bytes unread would reset the connection, and could lose that message.
func (s *socket) linger() {
	if half, ok := s.Conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
	s.setReadDeadline(time.Now().Add(min(time.Second, s.limits.ReadTimeout)))
	for buf := make([]byte, 16<<10); ; {
		if _, err := s.Conn.Read(buf); err != nil {
			return
		}
	}
}
