//go:build go1.27

package mssql_test

import (
	"database/sql"
	"testing"
	"uuid"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
)

func TestStandardUUIDKeepsItsOrder(t *testing.T) {
	want, raw := uuid.UUID(sampleID), [16]byte(sampleID)
	table := tdsmock.Columns("a uniqueidentifier", "b uniqueidentifier", "c uniqueidentifier")
	var (
		plain, output uuid.UUID
		pointer       *uuid.UUID
		nullable      sql.Null[uuid.UUID]
	)
	db := replying(t, table.Result(raw, raw, raw), tdsmock.DoneInProc(0, 0), tdsmock.Output(0, "@o nvarchar(max)", sampleID.String()), tdsmock.DoneProc(0))
	testkit.Check(t, db.QueryRow("p", sql.Named("o", sql.Out{Dest: &output})).Scan(&plain, &pointer, &nullable))
	testkit.Equal(t, [4]uuid.UUID{plain, *pointer, nullable.V, output}, [4]uuid.UUID{want, want, want, want})

	db = withTable(t, table)
	_, err := copyIn(t, db.DB, "t", []string{"a"}, []any{want})
	testkit.Check(t, err)
	testkit.Equal(t, loadedRows(db.lastLoad())[0], sampleID.String())
}
