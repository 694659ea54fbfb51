package mssql_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/golang-sql/civil"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/mssql"
)

func TestUniqueIdentifierKeepsWireOrderOutOfItsText(t *testing.T) {
	wire, err := sampleID.Value()
	testkit.Check(t, err)
	testkit.Equal(t, spell(wire), "0x33221100554477668899AABBCCDDEEFF")
	for _, src := range []any{wire, "00112233-4455-6677-8899-aabbccddeeff"} {
		var id mssql.NullUniqueIdentifier
		testkit.Check(t, id.Scan(src))
		testkit.Equal(t, id.String(), "00112233-4455-6677-8899-AABBCCDDEEFF")
	}
	for _, src := range []any{nil, 5, []byte{1}, "0011", "zz112233-4455-6677-8899-aabbccddeeff"} {
		if err := new(mssql.UniqueIdentifier).Scan(src); err == nil {
			t.Errorf("%v was taken for an identifier", src)
		}
	}
}

func TestNullableTypesAsJSON(t *testing.T) {
	type all struct {
		ID       mssql.UniqueIdentifier
		NullID   mssql.NullUniqueIdentifier
		Date     mssql.NullDate
		DateTime mssql.NullDateTime
		Time     mssql.NullTime
	}
	full := all{
		sampleID, mssql.NullUniqueIdentifier{UUID: sampleID, Valid: true}, mssql.NullDate{Date: sampleDate, Valid: true},
		mssql.NullDateTime{DateTime: civil.DateTime{Date: sampleDate}, Valid: true}, mssql.NullTime{Time: sampleTime, Valid: true},
	}
	for _, want := range []all{full, {}} {
		text, err := json.Marshal(want)
		testkit.Check(t, err)
		got := full
		testkit.Check(t, json.Unmarshal(text, &got))
		testkit.Equal(t, got, want)
	}
	testkit.Equal(t, fmt.Sprint(mssql.NullDate{}, full.Date), "NULL 2024-02-29")
}

func TestQuoter(t *testing.T) {
	var q mssql.TSQLQuoter
	testkit.Equal(t, q.ID("a]b")+q.Value(mssql.VarChar("it's")), "[a]]b]'it''s'")
}
