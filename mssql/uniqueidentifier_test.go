package mssql_test

import (
	"fmt"
	"testing"

	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/internal/text"
	"github.com/millrace/millrace/mssql"
)

// A plainUUID is a UUID type that knows nothing of SQL Server's order.
type plainUUID [16]byte

func (u *plainUUID) Scan(src any) error {
	switch src := src.(type) {
	case []byte:
		*u = plainUUID(src)
	case string:
		*u, _ = text.ParseUUID([]byte(src))
	default:
		return fmt.Errorf("cannot scan a %T", src)
	}
	return nil
}

func TestAUniqueIdentifierIsTheSameInEveryType(t *testing.T) {
	raw := [16]byte(sampleID)
	reply := tdsmock.Columns("a uniqueidentifier", "b uniqueidentifier", "c uniqueidentifier", "d uniqueidentifier").Result(raw, raw, raw, raw)
	for _, options := range []string{"", "&guid+conversion=true"} {
		db := openMock(t, options, func(s *session, _ message) { s.Reply(reply, done) })
		var (
			plain   plainUUID
			own     mssql.UniqueIdentifier
			spelled string
			boxed   any
		)
		check(t, db.QueryRow("SELECT @p1", sampleID).Scan(&plain, &own, &spelled, &boxed))
		equal(t, [4]any{plain, own, spelled, boxed}, [4]any{plainUUID(raw), sampleID, sampleID.String(), sampleID.String()})
		equal(t, db.lastCall(t)[3], "@p1 uniqueidentifier "+sampleID.String())
	}
}
