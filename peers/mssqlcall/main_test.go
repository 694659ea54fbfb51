package main

import (
	"net"
	"testing"
)

func TestEveryClientReachesTheChecksum(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- serve(l) }()
	*rounds, *callsPerTurn = 1, 20
	for _, rows := range rowCounts {
		if _, err := compare(clients, l.Addr().String(), 2, rows); err != nil {
			t.Error(err)
		}
	}
	l.Close()
	if err := <-served; err != nil {
		t.Error(err)
	}
}
