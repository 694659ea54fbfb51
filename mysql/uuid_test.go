//go:build go1.27

package mysql_test

import (
	"testing"
	"uuid"
)

func TestStandardUUIDIsSentAsText(t *testing.T) {
	server := &script{messages: loggedIn(prepared(), packets(1, okPayload))}
	id := uuid.UUID{0: 0x12, 15: 0x34}
	exec(t, server.open(t, ""), "DO ?", id)
	equal(t, "its text was sent", server.wrote(id.String()), true)
}
