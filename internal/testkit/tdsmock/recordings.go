package tdsmock

import (
	"testing"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/testkit/tdsrecord"
)

// A Recording is a server's reply to a statement or a call, and what it is stated to hold.
type Recording tdsrecord.Exchange

// Replay answers every request with the recording. It confirms an attention, which
// a client may send if it closes its rows before it has seen their end.
func (r *Recording) Replay(s *Session, m Message) {
	if m.Type == tds.PacketAttention {
		s.Reply(Done(tds.DoneAttention, 0))
		return
	}
	_, _ = s.Write(r.Reply) // a client that has gone shows in Next
}

// EachRecording is [tdsrecord.Each] for the replies that a statement can have.
func EachRecording(t *testing.T, archive string, test func(*testing.T, *Recording)) {
	tdsrecord.Each(t, archive, func(t *testing.T, e tdsrecord.Exchange) { test(t, (*Recording)(&e)) }, "login", "attention")
}
