package mssql_test

import (
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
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
		testkit.Check(t, db.QueryRow("SELECT @p1", sampleID).Scan(&plain, &own, &spelled, &boxed))
		testkit.Equal(t, [4]any{plain, own, spelled, boxed}, [4]any{plainUUID(raw), sampleID, sampleID.String(), sampleID.String()})
		testkit.Equal(t, db.lastCall(t)[3], "@p1 uniqueidentifier "+sampleID.String())
	}
}

func inserted[T any](t *testing.T, sqlType string, v T) (string, error) {
	db := withTable(t, tdsmock.Columns("v "+sqlType))
	if _, err := millrace.Insert(t.Context(), db.DB, "t", millrace.Slice([]struct{ V T }{{v}})); err != nil {
		return "", err
	}
	return loadedRows(db.lastLoad())[0], nil
}

func TestInsertStoresAnIdentifierAsAnArgumentWould(t *testing.T) {
	stored := func(want string) func(string, error) {
		return func(got string, err error) {
			t.Helper()
			testkit.Check(t, err)
			testkit.Equal(t, got, want)
		}
	}
	raw, same := [16]byte(sampleID), stored(sampleID.String())
	same(inserted(t, "uniqueidentifier", raw))
	same(inserted(t, "uniqueidentifier", sampleID))
	same(inserted(t, "uniqueidentifier", &sampleID))
	same(inserted(t, "uniqueidentifier", mssql.NullUniqueIdentifier{UUID: sampleID, Valid: true}))
	same(inserted(t, "uniqueidentifier", any(raw)))
	same(inserted(t, "uniqueidentifier", sampleID.String()))
	stored("00112233-4455-6677-8899-aabbccddeeff")(inserted(t, "nvarchar(36)", raw))

	_, err := inserted(t, "binary(16)", raw)
	testkit.WantText(t, err, "use a []byte")
	_, err = inserted(t, "uniqueidentifier", raw[:])
	testkit.WantText(t, err, "use a [16]byte")
	_, err = inserted(t, "nvarchar(36)", time.Second)
	testkit.WantText(t, err, "a count of nanoseconds")
}

func TestSixteenBytesAreAnOutput(t *testing.T) {
	var id [16]byte
	db := replying(t, tdsmock.Output(0, "@o nvarchar(max)", sampleID.String()), tdsmock.DoneProc(0))
	_, err := db.Exec("p", sql.Named("o", sql.Out{Dest: &id}))
	testkit.Check(t, err)
	testkit.Equal(t, id, [16]byte(sampleID))
}
