package mssql_test

import (
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/mssql"
)

// The bytes are written out, so that no encoder of ours can mirror a decoder's fault.
func TestKnownBytesReachTheCallerAsTheirText(t *testing.T) {
	for _, c := range []struct{ sqlType, wire, want string }{
		{"decimal(9,2)", "05 00 31010000", "-3.05"},
		{"decimal(9,2)", "05 00 32000000", "-0.50"},
		{"money", "08 FFFFFF7F FFFFFFFF", "922337203685477.5807"},
		{"varchar(2)", "0200 E980", "é€"},
		{"uniqueidentifier", "10 33221100 5544 7766 8899AABBCCDDEEFF", "00112233-4455-6677-8899-AABBCCDDEEFF"},
	} {
		wire, err := hex.DecodeString(strings.ReplaceAll(c.wire, " ", ""))
		testkit.Check(t, err)
		db := replying(t, tdsmock.Columns("v "+c.sqlType).Metadata(), []byte{byte(tds.TokenRow)}, wire, done)
		typed, err := millrace.One[string](t.Context(), db, "a b")
		testkit.Check(t, err)
		testkit.Equal(t, typed, c.want)
		if c.sqlType == "uniqueidentifier" { // Scan gives its bytes, as go-mssqldb does
			testkit.Equal(t, one[mssql.UniqueIdentifier](t, db, "a b").String(), c.want)
		} else {
			testkit.Equal(t, one[string](t, db, "a b"), c.want)
		}
	}
}

func TestTableRowsArriveWithTheNullFirstOrLast(t *testing.T) {
	type row struct{ Text *string }
	db := replying(t, done)
	for at := range 2 {
		rows := make([]row, 2)
		rows[at].Text = new("abc")
		_, err := db.Exec("p", mssql.TVP{TypeName: "t", Value: rows})
		testkit.Check(t, err)
		call, err := callOf(db.last())
		testkit.Check(t, err)
		column := call.Params[0].Table.Column(0)
		testkit.Equal(t, column.SQLType+" "+spell(column.Value(at))+" "+spell(column.Value(1-at)), "NVARCHAR abc <nil>")
	}
}

func TestArgumentsNeverEnterTheStatement(t *testing.T) {
	const query, hostile = "SELECT @p1", "'; DROP TABLE t --"
	db := replying(t, done)
	_, err := db.Exec(query, hostile)
	testkit.Check(t, err)
	call, err := callOf(db.last())
	testkit.Check(t, err)
	got := []any{call.Values.Column(0).Value(0), call.Values.Column(1).Value(0), call.Values.Column(2).Value(0)}
	if !slices.Equal(got, []any{query, "@p1 nvarchar(4000)", hostile}) {
		t.Errorf("sent %q", got)
	}
}

// FuzzTypeText checks that what the exported types take as text, they give back.
func FuzzTypeText(f *testing.F) {
	for _, seed := range []string{"00112233-4455-6677-8899-aabbccddeeff", "2024-02-29", "23:59:59.1234567", "2024-02-29T23:59:59.5", "null"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var id, again mssql.UniqueIdentifier
		if id.Scan(text) == nil {
			testkit.Check(t, again.UnmarshalJSON([]byte(`"`+id.String()+`"`)))
			testkit.Equal(t, again, id)
		}
		_ = new(mssql.NullUniqueIdentifier).UnmarshalJSON([]byte(text))
		readsItsOwnText[mssql.NullDate](t, text)
		readsItsOwnText[mssql.NullTime](t, text)
		readsItsOwnText[mssql.NullDateTime](t, text)
	})
}

func readsItsOwnText[T comparable, P interface {
	*T
	MarshalText() ([]byte, error)
	UnmarshalText([]byte) error
}](t *testing.T, text string) {
	var first, second T
	if P(&first).UnmarshalText([]byte(text)) != nil {
		return
	}
	written, err := P(&first).MarshalText()
	testkit.Check(t, err)
	testkit.Check(t, P(&second).UnmarshalText(written))
	testkit.Equal(t, second, first)
}
