package tdsmock

import (
	"testing"

	"github.com/millrace/millrace/internal/testkit/tdsrecord"
)

// A Recording is a server's reply to a statement or a call, and what it is stated to hold.
type Recording tdsrecord.Exchange

// Replay answers every message with the recording.
func (r *Recording) Replay(s *Session, _ Message) {
	_, _ = s.Write(r.Reply) // a client that has gone shows in Next
}

// EachRecording is [tdsrecord.Each] for the replies that a statement can have.
func EachRecording(t *testing.T, archive string, test func(*testing.T, *Recording)) {
	tdsrecord.Each(t, archive, func(t *testing.T, e tdsrecord.Exchange) { test(t, (*Recording)(&e)) }, "login", "attention")
}
