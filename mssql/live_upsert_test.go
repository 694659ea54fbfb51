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
	writetest.Run(t, writetest.Database{DB: db.DB, Counter: "bigint IDENTITY", UUID: "uniqueidentifier DEFAULT NEWID()", NoRangeLocks: db.isBabelfish()})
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
