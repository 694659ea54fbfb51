package mssql_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/writetest"
)

func TestLiveUpsertsReturnedColumnsAndDefaults(t *testing.T) {
	db := openLive(t)
	db.SetMaxOpenConns(4)
	writetest.Run(t, writetest.Database{DB: db.DB, Counter: "bigint IDENTITY", UUID: "uniqueidentifier DEFAULT NEWID()", Twice: "AS (2 * n) PERSISTED", IsBabelfish: db.isBabelfish()})
}

func TestLiveUpsertStoresWhatALoadDoes(t *testing.T) {
	db := openLive(t)
	const columns = "(id int PRIMARY KEY, flag bit NOT NULL, tiny tinyint, big bigint, price decimal(30,4), cash money, ratio real, share float, " +
		"code char(3), word varchar(9), name nvarchar(9), story nvarchar(max), old text, bytes varbinary(4), photo varbinary(max), doc xml, " +
		"day date, clock time(3), at datetime, rough smalldatetime, exact datetime2(6), zoned datetimeoffset(2), token uniqueidentifier)"
	at := time.Date(2024, 12, 31, 23, 59, 59, 999_999_000, time.FixedZone("", 3600))
	full := map[string]any{
		"id": 1, "flag": true, "tiny": 255, "big": math.MinInt64, "price": "12345678901234567890.1234", "cash": 1.15, "ratio": float32(0.1), "share": 0.1,
		"code": "a", "word": "é'", "name": "中😀", "story": strings.Repeat("é", 5000), "old": "é", "bytes": []byte{0}, "photo": make([]byte, 9000), "doc": "<a/>",
		"day": at, "clock": at, "at": at, "rough": at, "exact": at, "zoned": at, "token": "01234567-89ab-cdef-0123-456789abcdef",
	}
	empty := map[string]any{}
	for key := range full {
		empty[key] = nil
	}
	empty["id"], empty["flag"] = 2, false
	loaded, upserted, rows := db.create("TABLE", columns), db.create("TABLE", columns), millrace.Slice([]map[string]any{full, empty})
	testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, loaded, rows)))
	for range 2 {
		testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, upserted, rows, millrace.Upsert("id"))))
		for column := range full {
			read := func(table string) string { return readAll(t, db, "SELECT "+column+" FROM "+table+" ORDER BY id") }
			testkit.Equal(t, read(upserted), read(loaded), column)
		}
	}
}

func TestLiveFailedInsertLeavesNothingBehind(t *testing.T) {
	db := openLive(t)
	table := db.create("TABLE", "(id int PRIMARY KEY, name nvarchar(9))")
	insert := func(on millrace.Execer, rows ...person) error {
		return testkit.ErrorOf(millrace.Insert(t.Context(), on, table, millrace.Slice(rows)))
	}
	tx := testkit.Must(db.Begin())
	defer func() { _ = tx.Rollback() }()
	testkit.Check(t, insert(tx, person{1, "a"}))
	wantNumber(t, insert(tx, person{7, "lost"}, person{1, "lost"}), 2627)
	testkit.Check(t, insert(tx, person{2, "b"}))
	testkit.Check(t, tx.Commit())
	wantNumber(t, insert(db, person{8, "lost"}, person{1, "lost"}), 2627)
	testkit.Check(t, insert(db, person{3, "c"}))

	late := make([]person, 40_000) // so that rows have been sent
	for i := range late {
		late[i] = person{int64(100 + i), "lost"}
	}
	late[len(late)-1].Name = "far too long"
	testkit.WantText(t, insert(db, late...), "row 40000")
	testkit.Check(t, insert(db, person{4, "d"}))
	testkit.Equal(t, readAll(t, db, "SELECT * FROM "+table+" ORDER BY id"), "1 a|2 b|3 c|4 d")
}

func TestLiveUpsertReturnsWhatIsStoredNow(t *testing.T) {
	db := openLive(t)
	table := db.create("TABLE", "(id int PRIMARY KEY, n int, twice AS (2 * n) PERSISTED)")
	rows := []struct{ ID, N, Twice int }{{1, 1, 0}, {1, 5, 0}, {2, 3, 0}}
	testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, table, millrace.Pointers(rows), millrace.Upsert("id"), millrace.Returning("twice"))))
	testkit.Equal(t, [3]int{rows[0].Twice, rows[1].Twice, rows[2].Twice}, [3]int{2, 10, 6})

	table = db.create("TABLE", "(id int IDENTITY PRIMARY KEY, n int)")
	db.exec("INSERT " + table + " (n) VALUES (9)")
	kept := []struct{ ID, N int }{{1, 0}}
	testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, table, millrace.Pointers(kept), millrace.Upsert("id"), millrace.Returning("n"))))
	testkit.Equal(t, kept[0].N, 9)
}
