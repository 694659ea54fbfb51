package mssql_test

import (
	"log/slog"
	"math/big"
	"net/netip"
	"reflect"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
)

func TestLiveJoinsAndEncodedFields(t *testing.T) {
	type customer struct {
		Credit *big.Int
		Peer   netip.AddrPort
		Tags   []string   `db:"tags,json"`
		Level  slog.Level `db:"level,text"`
	}
	type order struct {
		ID       int
		Customer *customer `db:"c"`
	}
	db := openLive(t)
	table := db.create("TABLE", "(credit decimal(30), peer varchar(40), tags nvarchar(max), level nvarchar(9))")
	huge, _ := new(big.Int).SetString("123456789012345678901234567890", 10)
	ann := customer{huge, netip.MustParseAddrPort("10.0.0.1:80"), []string{"é\t\"\\"}, slog.LevelWarn}
	testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, table, millrace.Slice([]customer{ann}))))
	from := " FROM (VALUES (1), (2)) o (id) LEFT JOIN " + table + " c ON o.id = 2 AND c.credit = CAST(@p1 AS decimal(30)) AND c.peer = @p2 AND @p3 IS NULL ORDER BY 1"
	args := []any{ann.Credit, ann.Peer, (*big.Int)(nil)}
	got, err := millrace.All[order](t.Context(), db, `SELECT o.*, c.credit AS "c.credit", c.peer AS "c.peer", c.tags AS "c.tags", c.level AS [c.level]`+from, args...)
	if err != nil || !reflect.DeepEqual(got, []order{{1, nil}, {2, &ann}}) {
		t.Errorf("got %+v, %v", got, err)
	}
	testkit.WantText(t, testkit.ErrorOf(millrace.All[order](t.Context(), db, "SELECT o.*, c.*"+from, args...)), `AS "c.credit"`)
}
