package mssql_test

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/mssql"
)

// loadedRows spells out the rows of a bulk message.
func loadedRows(m message) (rows []string) {
	r := readerOf(m)
	meta, err := r.ReadMetadata()
	if err != nil {
		return []string{err.Error()}
	}
	f := frame.New(meta.Fields...)
	for token, err := r.Peek(); err == nil && token == tds.TokenRow; token, err = r.Peek() {
		_ = r.ReadRows(f) // Peek reports it
	}
	for row := range f.Len() {
		cells := make([]string, f.Width())
		for i := range cells {
			if cells[i] = string(f.Column(i).AppendText(nil, row)); f.Column(i).IsNull(row) {
				cells[i] = "NULL"
			}
		}
		rows = append(rows, strings.Join(cells, ","))
	}
	return rows
}

// lastLoad returns the message before the one that ended a load's own transaction.
func (m *mock) lastLoad() message { return m.messages()[len(m.messages())-2] }

// withTable is a server whose every table has the given columns.
func withTable(t *testing.T, table tdsmock.Table) *mock {
	return openMock(t, "", func(s *session, m message) {
		switch text := textOf(m); {
		case text == "withdrawn":
			s.Reply(failed)
		case text == "bulk":
			s.Reply(counted(uint64(len(loadedRows(m))), 0))
		case strings.Contains(text, "sp_tablecollations_100"):
			s.Reply(tdsmock.Columns("colid int", "name nvarchar(128)", "tds binary(5)", "collation nvarchar(128)").
				Result(1, table[0].Name, nil, "Chinese_PRC_CI_AS"), done)
		default:
			s.Reply(table.Metadata(), done)
		}
	})
}

func TestCopyInConvertsToTheColumnsType(t *testing.T) {
	for _, c := range []struct {
		sqlType string
		arg     any
		want    string
	}{
		{"decimal(9,2)", 1.15, "1.15"},
		{"decimal(9,2)", 1.005, "1.01"},
		{"decimal(9,2)", int32(7), "7.00"},
		{"money", digits("-922337203685477.5808"), "-922337203685477.5808"},
		{"datetime", newYearEve, "2025-01-01 00:00:00.000"},
		{"datetime", time.Date(2024, 1, 1, 0, 0, 0, 123e6, time.UTC), "2024-01-01 00:00:00.123"},
		{"datetime", time.Date(2024, 1, 1, 0, 0, 0, 1500e3, time.UTC), "2024-01-01 00:00:00.000"},
		{"datetime2(3)", halfPast, "2020-01-01 00:30:00.000"},
		{"datetime2(3)", "2020-01-01 00:30:00.12345+02:00", "2020-01-01 00:30:00.123"},
		{"datetimeoffset(0)", halfPast, "2020-01-01 00:30:00 +02:00"},
		{"date", halfPast, "2020-01-01"},
		{"date", "2020-01-02", "2020-01-02"},
		{"time(2)", "01:02:03.456", "01:02:03.46"},
		{"time(6)", mssql.NullTime{Time: sampleTime, Valid: true}, "23:59:58.123456"},
		{"date", mssql.NullDate{}, "NULL"},
		{"uniqueidentifier", sampleID, sampleID.String()},
		{"uniqueidentifier", sampleID.String(), sampleID.String()},
		{"nvarchar(5)", 42, "42"},
		{"nvarchar(5)", new("é"), "é"},
		{"ntext", "é", "é"},
		{"xml", "<a/>", "<a/>"},
		{"decimal(9,2)", decomposable{"2.5"}, "2.50"},
		{"bigint", 2.0, "2"},
	} {
		db := withTable(t, tdsmock.Columns("v "+c.sqlType))
		if _, err := copyIn(t, db.DB, "t", []string{"v"}, []any{c.arg}); err != nil {
			t.Errorf("%v into %s: %v", c.arg, c.sqlType, err)
		} else if got := loadedRows(db.lastLoad()); len(got) != 1 || got[0] != c.want {
			t.Errorf("%v into %s: got %q; want %s", c.arg, c.sqlType, got, c.want)
		}
	}
}

func TestBulkTextIsInTheColumnsCodePage(t *testing.T) {
	table := tdsmock.Columns("v varchar(4)")
	table[0].Collation = tdstype.Collation{0x04, 0x08, 0xD0, 0x00, 0x00}
	db := withTable(t, table)
	_, err := copyIn(t, db.DB, "#it's", []string{"v"}, []any{"中文"})
	testkit.Check(t, err)
	testkit.Equal(t, db.history(), "SELECT TOP 0 * FROM [#it's] / EXEC [tempdb].[sys].[sp_tablecollations_100] N'[#it''s]' / begin / "+
		"INSERT BULK [#it's] ([v] varchar(4) COLLATE Chinese_PRC_CI_AS) WITH (KEEP_NULLS) / bulk / commit")
	if !bytes.Contains(db.lastLoad().Payload, []byte{0xD1, 4, 0, 0xD6, 0xD0, 0xCE, 0xC4, 0xFD}) {
		t.Errorf("sent % X", db.lastLoad().Payload)
	}
}

func TestBulkTextIsNotSentUnderACollationThatHasNoName(t *testing.T) {
	table := tdsmock.Columns("named int", "document varchar(max)", "chinese varchar(4)")
	table[1].Collation, table[2].Collation = tdstype.UTF8, tdstype.Collation{0x04, 0x08, 0xD0, 0x00, 0x00}
	db := withTable(t, table)
	_, err := copyIn(t, db.DB, "t", []string{"document"}, []any{`"中文"`})
	testkit.Check(t, err)
	testkit.Equal(t, textOf(db.messages()[3]), "INSERT BULK [t] ([document] nvarchar(max)) WITH (KEEP_NULLS)")
	testkit.Equal(t, strings.Join(loadedRows(db.lastLoad()), "|"), `"中文"`)

	_, err = copyIn(t, db.DB, "t", []string{"chinese"}, []any{"中文"})
	testkit.WantText(t, err, `does not name the collation of column "chinese"`)
}

func TestBulkLoadWhoseCommitEndsNothingIsAnError(t *testing.T) {
	db, err := sql.Open("millrace-mssql", tdsmock.Start(t, func(s *session, m message) {
		switch textOf(m) {
		case "begin":
			s.Reply(tdsmock.Env(tds.EnvChange{Type: tds.EnvBegin, Transaction: 1}), done)
		case "SELECT TOP 0 * FROM [t]":
			s.Reply(numbers.Metadata(), done)
		default:
			s.Reply(done)
		}
	}))
	testkit.Check(t, err)
	defer db.Close()
	_, err = copyIn(t, db, "t", []string{"n"}, []any{1})
	testkit.WantText(t, err, "nothing was committed")
}

func TestBulkEmptyStringIsNotNull(t *testing.T) {
	db := withTable(t, tdsmock.Columns("v nvarchar(max)"))
	n, err := copyIn(t, db.DB, "t", []string{"v"}, []any{""}, []any{nil}, []any{"x"})
	testkit.Check(t, err)
	testkit.Equal(t, n, 3)
	testkit.Equal(t, strings.Join(loadedRows(db.lastLoad()), "|"), "|NULL|x")
}

func TestCreateBulk(t *testing.T) {
	db := withTable(t, tdsmock.Columns("a]b int", "other int", "c tinyint"))
	conn, err := db.Conn(t.Context())
	testkit.Check(t, err)
	defer conn.Close()
	testkit.Check(t, conn.Raw(func(raw any) error {
		bulk := raw.(*mssql.Conn).CreateBulk("s.t; drop table u", []string{"c", "a]b"})
		bulk.Options = mssql.BulkOptions{CheckConstraints: true, FireTriggers: true, RowsPerBatch: 9, Order: []string{"c desc"}, Tablock: true}
		testkit.Check(t, bulk.AddRow([]any{1, 2}))
		testkit.WantText(t, bulk.AddRow([]any{3}), "the row has 1 values")
		testkit.WantText(t, bulk.AddRow([]any{3, 1.5}), `row 2, column "a]b"`)
		testkit.WantText(t, bulk.AddRow([]any{256, 1}), `row 2, column "c"`)
		testkit.WantText(t, raw.(*mssql.Conn).Ping(t.Context()), "in the middle of a bulk copy")
		testkit.Check(t, bulk.AddRow([]any{5, 6}))
		n, err := bulk.Done()
		testkit.Equal(t, n, 2)
		testkit.WantText(t, bulk.AddRow([]any{7, 8}), "has ended")
		return err
	}))
	testkit.Equal(t, textOf(db.messages()[2]), "INSERT BULK [s].[t; drop table u] ([c] tinyint, [a]]b] int) "+
		"WITH (CHECK_CONSTRAINTS,FIRE_TRIGGERS,ROWS_PER_BATCH = 9,ORDER([c] DESC),TABLOCK)")
	testkit.Equal(t, strings.Join(loadedRows(db.lastLoad()), "|"), "1,2|5,6")
}

func TestUnfinishedCopyInIsNeverCommitted(t *testing.T) {
	db := withTable(t, numbers)
	_, err := copyIn(t, db.DB, "t", []string{"n"}, []any{1}, []any{"x"})
	testkit.WantText(t, err, "row 2")
	_, err = copyIn(t, db.DB, "t", []string{"n"}, []any{int64(1) << 31})
	testkit.WantText(t, err, "out of range")
	testkit.Equal(t, textOf(db.lastLoad())+" "+textOf(db.last()), "withdrawn rollback")
	db.wantConnections(t, 1)

	tx := begin(t, db.DB, nil)
	stmt, err := tx.Prepare(mssql.CopyIn("t", mssql.BulkOptions{}, "n"))
	testkit.Check(t, err)
	_, err = stmt.Exec(1)
	testkit.Check(t, err)
	testkit.WantText(t, tx.Commit(), "in the middle of a bulk copy")
	db.wantConnections(t, 2)
	testkit.Equal(t, strings.Contains(db.history(), "commit"), false)
}

func TestCopyInOnThePoolFailsRatherThanLoseRows(t *testing.T) {
	stmt, err := withTable(t, numbers).Prepare(mssql.CopyIn("t", mssql.BulkOptions{}, "n"))
	testkit.Check(t, err)
	defer stmt.Close()
	_, err = stmt.Exec(1)
	testkit.Check(t, err)
	_, err = stmt.Exec()
	testkit.WantText(t, err, "prepare CopyIn on a Tx or a Conn")
}

const insertPeople = "SELECT TOP 0 * FROM [t]; IF @@ERROR = 0 BEGIN TRANSACTION / " +
	"INSERT BULK [t] ([id] int, [name] nvarchar(10)) WITH (CHECK_CONSTRAINTS,FIRE_TRIGGERS,KEEP_NULLS) / "

func TestBulkWriteHasATransactionOfItsOwn(t *testing.T) {
	db := withTable(t, tdsmock.Columns("name nvarchar(10)", "id int"))
	n, err := millrace.Insert(t.Context(), db, "t", people(30_000, unchanged))
	testkit.Check(t, err)
	testkit.Equal(t, n, 30_000)
	testkit.Equal(t, db.history(), insertPeople+"bulk / commit")
	testkit.Equal(t, loadedRows(db.messages()[2])[29_999], "30000,somebody")
}

func TestBulkWriteNamesTheRowAndColumnThatFail(t *testing.T) {
	for _, c := range []struct {
		column string
		spoil  func(*person)
	}{
		{"id", func(p *person) { p.ID = 1 << 40 }},
		{"name", func(p *person) { p.Name = "far too long a name" }},
		{"name", func(p *person) { p.Name = "\xFF" }},
	} {
		db := withTable(t, tdsmock.Columns("name nvarchar(10)", "id int"))
		_, err := millrace.Insert(t.Context(), db, "t", people(30_000, func(p *person) error {
			if p.ID >= 20_001 {
				c.spoil(p)
			}
			return nil
		}))
		if e, ok := errors.AsType[*millrace.RowError](err); !ok || e.Row != 20_001 || e.Column != c.column {
			t.Errorf("got %v; want row 20001, column %s", err, c.column)
		}
		testkit.Equal(t, db.history(), insertPeople+"withdrawn / rollback")
		db.wantConnections(t, 1)
	}
}

func TestBulkWriteRefusals(t *testing.T) {
	type row struct{ N *int }
	required := tdsmock.Columns("n int")
	required[0].Flags = 0
	_, err := millrace.Insert(t.Context(), withTable(t, required), "t", millrace.Slice([]row{{new(1)}, {nil}}))
	testkit.WantText(t, err, "row 2")
	testkit.WantText(t, err, "NOT NULL")

	_, err = millrace.Insert(t.Context(), withTable(t, numbers), "t", people(1, unchanged))
	testkit.WantText(t, err, `"ID"`)

	skipping := openMock(t, "", func(s *session, m message) { s.Reply(numbers.Metadata(), counted(1, 0)) })
	_, err = millrace.Insert(t.Context(), skipping, "t", millrace.Slice([]row{{}, {}}))
	testkit.WantText(t, err, "kept 1 of 2 rows")
	testkit.Equal(t, textOf(skipping.last()), "rollback")
}

func TestBulkWriteIsNotRetriedOnceItsSourceIsRead(t *testing.T) {
	db := openMock(t, "", func(s *session, m message) {
		if s.Reply(tdsmock.Columns("name nvarchar(10)", "id int").Metadata(), done); m.Type == tds.PacketBatch {
			s.Close()
		}
	})
	_, err := millrace.Insert(t.Context(), db, "t", people(10, unchanged))
	if err == nil || errors.Is(err, driver.ErrBadConn) {
		t.Errorf("got %v", err)
	}
	testkit.Equal(t, db.dials.Load(), 1)
}
