package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"time"
)

// A socket is a driver's connection, known to its soak until the driver closes it.
type socket struct {
	*net.TCPConn
	soak *soak
}

func (c *socket) Close() error {
	c.soak.mu.Lock()
	delete(c.soak.sockets, c)
	c.soak.mu.Unlock()
	return c.TCPConn.Close()
}

func (s *soak) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	s.connections.Add(1)
	c := &socket{conn.(*net.TCPConn), s}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sockets[c] = true
	return c, nil
}

// killOne breaks a connection, in one direction or both, behind its driver's back.
func (s *soak) killOne() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.sockets { // a map's order is random enough
		kills := []func() error{c.TCPConn.Close, c.CloseRead, c.CloseWrite}
		if kills[rand.IntN(len(kills))]() == nil {
			s.killed.Add(1)
		}
		return
	}
}

// awaitSockets waits for database/sql's own goroutines to finish closing connections.
func (s *soak) awaitSockets() error {
	for deadline := time.Now().Add(overdue); ; time.Sleep(10 * time.Millisecond) {
		s.mu.Lock()
		open := len(s.sockets)
		s.mu.Unlock()
		if open == 0 {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%d sockets are open after the pool was closed", open)
		}
	}
}
