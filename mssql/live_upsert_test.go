package mssql_test

import (
	"testing"

	"github.com/millrace/millrace/internal/testkit/writetest"
)

func TestLiveUpsertsReturnedColumnsAndDefaults(t *testing.T) {
	db := openLive(t)
	db.SetMaxOpenConns(4)
	writetest.Run(t, writetest.Database{DB: db.DB, Counter: "bigint IDENTITY", UUID: "uniqueidentifier DEFAULT NEWID()", NoRangeLocks: db.isBabelfish()})
}
