package postgres_test

import (
	"database/sql"
	"fmt"
	"log/slog"
	"math/big"
	"net/netip"
	"reflect"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/pgtest"
)

// A ticket's String is not what should be stored.
type ticket [2]byte

func (ticket) String() string                 { return "a ticket" }
func (k ticket) MarshalText() ([]byte, error) { return k[:], nil }

func (k *ticket) UnmarshalText(text []byte) error {
	copy(k[:], text)
	return nil
}

// findsItsText checks that a value which Insert has stored is found as an argument, and reads back.
func findsItsText[T any](t *testing.T, db *sql.DB, declared string, v T) {
	t.Helper()
	pgtest.Run(t, db, "DROP TABLE IF EXISTS one; CREATE TABLE one (v "+declared+")")
	_, err := millrace.Insert(t.Context(), db, "one", millrace.Slice([]struct{ V T }{{v}}))
	testkit.Check(t, err)
	got, err := millrace.One[T](t.Context(), db, fmt.Sprintf("SELECT v FROM one WHERE v IS NOT DISTINCT FROM $1::%s", declared), v)
	if err != nil || !reflect.DeepEqual(got, v) {
		t.Errorf("%T in %s: got %v, %v; want %v", v, declared, got, err, v)
	}
}

func TestTextMarshalersAgreeWithArguments(t *testing.T) {
	db := pgtest.Newest(t).Open(t)
	pgtest.Run(t, db, "CREATE TYPE code AS ENUM ('ab')")
	huge, _ := new(big.Int).SetString("123456789012345678901234567890", 10)
	findsItsText(t, db, "numeric", huge)
	findsItsText(t, db, "text", *huge)
	findsItsText(t, db, "bigint", big.NewInt(-7))
	findsItsText(t, db, "numeric", (*big.Int)(nil))
	findsItsText(t, db, "inet", netip.MustParseAddr("::1"))
	findsItsText(t, db, "text", netip.MustParseAddr("::1"))
	findsItsText(t, db, "text", netip.Addr{})
	findsItsText(t, db, "int", slog.LevelWarn)
	for _, declared := range []string{"text", "varchar", "bytea", "code"} {
		findsItsText(t, db, declared, ticket{'a', 'b'})
		findsItsText(t, db, declared, sql.Null[ticket]{V: ticket{'a', 'b'}, Valid: true})
	}

	element, address := "", netip.MustParseAddr("fe80::1%<")
	pgtest.Run(t, db, "CREATE TABLE page (v xml)")
	testkit.Check(t, db.QueryRow("SELECT $1::xml::text", address).Scan(&element))
	_, err := millrace.Insert(t.Context(), db, "page", millrace.Slice([]struct{ V netip.Addr }{{address}}))
	if element != "<Addr>fe80::1%&lt;</Addr>" || !testkit.Says(err, "xml.Marshal") {
		t.Errorf("as XML, an argument is %s, and Insert gives %v", element, err)
	}
}

func TestJoinsAndEncodedFields(t *testing.T) {
	type customer struct {
		ID    int
		Tags  []string       `db:"tags,json"`
		Attrs map[string]any `db:"attrs,json"`
		Level slog.Level     `db:"level,text"`
		Doc   slog.Level     `db:"doc,json"`
	}
	type order struct {
		ID       int
		Customer *customer `db:"c"`
	}
	db := pgtest.Newest(t).Open(t)
	pgtest.Run(t, db, "CREATE TABLE c (id int, tags jsonb, attrs json, level text, doc jsonb)")
	ann := customer{2, []string{"é\t\"\\"}, map[string]any{"k": 1.5}, slog.LevelWarn, slog.LevelError}
	testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "c", millrace.Slice([]customer{ann}))))
	const from = " FROM generate_series(1, 2) o (id) LEFT JOIN c ON c.id = o.id ORDER BY 1"
	got, err := millrace.All[order](t.Context(), db, `SELECT o.*, c.id "c.id", tags "c.tags", attrs "c.attrs", level "c.level", doc "c.doc"`+from)
	if err != nil || !reflect.DeepEqual(got, []order{{1, nil}, {2, &ann}}) {
		t.Errorf("got %+v, %v", got, err)
	}
	testkit.WantText(t, testkit.ErrorOf(millrace.All[order](t.Context(), db, "SELECT o.*, c.*"+from)), `c.id AS "c.id"`)
}
