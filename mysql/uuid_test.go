//go:build go1.27

package mysql_test

import (
	"database/sql"
	"testing"
	"uuid"

	"github.com/millrace/millrace/internal/testkit"
)

func TestStandardUUIDIsSentAsText(t *testing.T) {
	server := &script{messages: loggedIn(prepared(), packets(1, okPayload))}
	id := uuid.UUID{0: 0x12, 15: 0x34}
	exec(t, server.open(t, ""), "DO ?", id)
	testkit.Equal(t, server.wrote(id.String()), true, "its text was sent")
}

func TestInsertAnArgumentAndAReadAgreeOnAStandardUUID(t *testing.T) {
	id := uuid.MustParse("00112233-4455-1677-8899-aabbccddeeff")
	checkAgreements(t,
		agrees("CHAR(36) COLLATE utf8mb4_bin", id), agrees("UUID", id), agrees("CHAR(36)", sql.Null[uuid.UUID]{V: id, Valid: true}),
		refused("BINARY(16)", id, "use a [16]byte"),
	)
}
