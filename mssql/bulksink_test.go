package mssql_test

import (
	"bytes"
	"database/sql"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/mssql"
)

// loads spells out each load so far: its columns, and then its rows.
func (m *mock) loads() string {
	var all []string
	for _, msg := range m.messages() {
		if text := textOf(msg); text == "bulk" {
			all = append(all, strings.Join(loadedRows(msg), "|"))
		} else if strings.HasPrefix(text, "INSERT BULK") {
			all = append(all, text[strings.Index(text, "("):strings.Index(text, " WITH")])
		}
	}
	return strings.Join(all, " ")
}

func keyedTable() tdsmock.Table {
	table := tdsmock.Columns("id int", "version binary(8)", "name nvarchar(10)")
	table[0].Flags = tds.FlagIdentity
	table[1].Flags, table[1].UserType = 0, tds.UserTypeRowVersion
	return table
}

func TestBulkWriteLeavesIdentitiesAndRowVersionsToTheServer(t *testing.T) {
	type row struct {
		Version []byte
		ID      *int
		Name    string
	}
	rows := millrace.Slice([]row{{nil, new(0), "a"}, {nil, nil, "b"}, {[]byte("12345678"), new(7), "c"}, {nil, new(0), "d"}})
	const unkeyed, keyed = "([name] nvarchar(10)) ", "([id] int, [name] nvarchar(10)) "
	db := withTable(t, keyedTable())
	n, err := millrace.Insert(t.Context(), db, "t", rows)
	testkit.Check(t, err)
	testkit.Equal(t, n, 4)
	testkit.Equal(t, db.loads(), unkeyed+"a|b "+keyed+"7,c "+unkeyed+"d")
	testkit.Equal(t, strings.Count(strings.ToLower(db.history()), "begin")+strings.Count(db.history(), "commit"), 2)

	db = withTable(t, keyedTable())
	_, err = millrace.InsertFrames(t.Context(), db, "t", millrace.FramesOf(rows))
	testkit.Check(t, err)
	testkit.Equal(t, db.loads(), keyed+"0,a "+unkeyed+"b "+keyed+"7,c|0,d")

	_, err = millrace.Insert(t.Context(), db, "t", millrace.Slice([]struct{ ID int }{{0}}))
	testkit.WantText(t, err, "DEFAULT VALUES")
}

func TestBulkWriteOfSeveralLoadsIsAllOrNothing(t *testing.T) {
	db := withTable(t, keyedTable())
	rows := millrace.Slice([]person{{0, "a"}, {5, "b"}, {6, "far too long a name"}})
	_, err := millrace.Insert(t.Context(), db, "t", rows)
	testkit.WantText(t, err, `row 3, column "name"`)
	testkit.Equal(t, textOf(db.last()), "rollback")

	tx := begin(t, db.DB, nil)
	_, err = millrace.Insert(t.Context(), tx, "t", rows)
	testkit.WantText(t, err, "row 3")
	testkit.Check(t, tx.Commit())
	testkit.Equal(t, strings.Count(db.history(), "SAVE TRANSACTION millrace_write / INSERT BULK"), 1)
	testkit.Equal(t, strings.HasSuffix(db.history(), " / ROLLBACK TRANSACTION millrace_write / commit"), true)
}

func TestBulkWriteLeavesComputedColumnsToTheServer(t *testing.T) {
	table := tdsmock.Columns("n int", "twice int", "of_view int")
	table[1].Flags, table[2].Flags = tds.FlagComputed, tds.FlagComputed
	db := openMock(t, "", func(s *session, m message) {
		if strings.HasPrefix(textOf(m), "SELECT 'column'") {
			s.Reply(tdsmock.Columns("millrace_fact varchar(9)", "number int", "name nvarchar(128)").Result("column", 0, "of_view", "column", 2, "twice"), done)
		} else {
			s.Reply(table.Metadata(), done)
		}
	})
	testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", millrace.Slice([]struct{ N, Twice, OfView int }{{1, 2, 3}}))))
	testkit.Equal(t, db.loads(), "([n] int, [of_view] int) 1,3")
}

func TestBulkWriteHearsOfSkippedRowsUnderNoCount(t *testing.T) {
	for number, want := range map[int32]string{3604: "rollback", 0: "commit"} {
		db := openMock(t, "", func(s *session, m message) {
			if m.Type == tds.PacketBulk {
				s.Reply(tds.AppendMessage(nil, tds.TokenInfo, tds.Message{Number: number, Text: "Doppelter Schlüssel wurde ignoriert."}), done)
			} else {
				s.Reply(numbers.Metadata(), done)
			}
		})
		_, err := millrace.Insert(t.Context(), db, "t", millrace.Slice([]struct{ N int }{{1}, {1}}))
		testkit.Equal(t, err == nil, want == "commit")
		testkit.Equal(t, textOf(db.last()), want)
	}
}

func TestBulkWriteCutsTimes(t *testing.T) {
	const last = 999_999_999
	for _, c := range []struct {
		sqlType     string
		year, nanos int
		want        string
	}{
		{"date", 2024, last, "2024-12-31"},
		{"time(0)", 2024, last, "23:59:59"},
		{"datetime2(7)", 2024, last, "2024-12-31 23:59:59.9999999"},
		{"datetimeoffset(1)", 2024, last, "2024-12-31 23:59:59.9 +00:00"},
		{"smalldatetime", 1950, last, "1950-12-31 23:59:00"},
		{"datetime", 1950, last, "1950-12-31 23:59:59.997"},
		{"datetime", 2024, 2_999_999, "2024-12-31 23:59:59.000"},
		{"datetime", 2024, 3_000_000, "2024-12-31 23:59:59.003"},
		{"datetime", 2024, 6_000_000, "2024-12-31 23:59:59.003"},
		{"datetime", 2024, 6_666_667, "2024-12-31 23:59:59.007"},
	} {
		db := withTable(t, tdsmock.Columns("at "+c.sqlType))
		at := time.Date(c.year, 12, 31, 23, 59, 59, c.nanos, time.UTC)
		_, err := millrace.Insert(t.Context(), db, "t", millrace.Slice([]struct{ At time.Time }{{at}}))
		testkit.Check(t, err)
		testkit.Equal(t, loadedRows(db.lastLoad())[0], c.want)
	}
}

// withColumnSet is a server whose table t, and its synonym s, have sparse columns
// that an asterisk omits. One is in another code page.
func withColumnSet(t *testing.T, catalogueIsOpen bool) *mock {
	sparse := tdsmock.Columns("shoe_size int", "town varchar(4)")
	sparse[1].Collation = tdstype.Collation{0x04, 0x08, 0xD0, 0x00, 0x00}
	pairs := tdsmock.Columns("name nvarchar(128)", "other nvarchar(128)")
	return openMock(t, "", func(s *session, m message) {
		switch text := textOf(m); {
		case text == "bulk":
			s.Reply(counted(1, 0))
		case strings.HasPrefix(text, "SELECT TOP 0 * FROM"):
			s.Reply(tdsmock.Columns("id int", "rest xml").Metadata(), done)
		case strings.HasPrefix(text, "SELECT TOP 0 [shoe_size] FROM"):
			s.Reply(sparse[:1].Metadata(), done)
		case strings.HasPrefix(text, "SELECT TOP 0 [shoe_size], [town] FROM"):
			s.Reply(sparse.Metadata(), done)
		case strings.HasPrefix(text, "SELECT TOP 0"), !catalogueIsOpen:
			s.Reply(tdsmock.Error(207, "refused"), failed)
		case strings.HasSuffix(text, "FROM [other].[sys].[all_columns] WHERE object_id = OBJECT_ID(N'[other].[dbo].[t]')"):
			s.Reply(pairs.Result("id", nil, "rest", nil, "shoe_size", nil, "town", "Chinese_PRC_CI_AS"), done)
		case strings.HasSuffix(text, "FROM [sys].[synonyms] WHERE object_id = OBJECT_ID(N'[s]')"):
			s.Reply(pairs.Result("s", "[other].[dbo].[t]"), done)
		default:
			s.Reply(pairs.Metadata(), done)
		}
	})
}

func TestBulkWriteFindsColumnsThatAnAsteriskOmits(t *testing.T) {
	type row struct {
		ID, ShoeSize int
		Town         string
	}
	for _, table := range []string{"other.dbo.t", "s"} {
		db := withColumnSet(t, true)
		_, err := millrace.Insert(t.Context(), db, table, millrace.Slice([]row{{1, 42, "北京"}}))
		testkit.Check(t, err)
		testkit.Equal(t, db.loads(), "([id] int, [shoe_size] int, [town] varchar(4) COLLATE Chinese_PRC_CI_AS) 1,42,北京")
		_, err = millrace.Insert(t.Context(), db, table, people(1, unchanged))
		testkit.WantText(t, err, `there is no column "Name"`)
	}

	db := withColumnSet(t, false)
	_, err := copyIn(t, db.DB, "t", []string{"shoe_size", "id"}, []any{42, 1})
	testkit.Check(t, err)
	testkit.Equal(t, db.loads(), "([shoe_size] int, [id] int) 42,1")
	_, err = copyIn(t, db.DB, "t", []string{"nonesuch"}, []any{1})
	testkit.WantText(t, err, `there is no column "nonesuch"`)
}

func TestBulkWriteSaysWhenItsCommitIsInDoubt(t *testing.T) {
	connector, err := mssql.NewConnector(tdsmock.Start(t, func(s *session, m message) {
		switch textOf(m) {
		case "SELECT TOP 0 * FROM [t]; IF @@ERROR = 0 BEGIN TRANSACTION":
			s.Reply(numbers.Metadata(), tdsmock.Done(tds.DoneMore, 0), tdsmock.Env(tds.EnvChange{Type: tds.EnvBegin, Transaction: 7}), done)
		case "commit":
			s.Close()
		default:
			s.Reply(done)
		}
	}))
	testkit.Check(t, err)
	db := sql.OpenDB(connector)
	defer db.Close()
	_, err = millrace.Insert(t.Context(), db, "t", millrace.Slice([]struct{ N int }{{1}}))
	testkit.Equal(t, errors.Is(err, millrace.ErrCommitUnknown), true)
}

func TestBulkWriteFromItsOwnConnection(t *testing.T) {
	const count = 3000
	table := tdsmock.Columns("id int", "name nvarchar(1000)")
	db := openMock(t, "", func(s *session, m message) {
		switch textOf(m) {
		case "bulk":
			s.Reply(counted(uint64(len(loadedRows(m))), 0))
		case "SELECT everybody":
			s.Reply(table.Metadata(), bytes.Repeat(table.Rows(1, strings.Repeat("x", 1000)), count), done)
		default:
			s.Reply(table.Metadata(), done)
		}
	})
	copyAll := func(handle interface {
		millrace.Execer
		millrace.Querier
	}) {
		n, err := millrace.Insert(t.Context(), handle, "t", millrace.Query[person](t.Context(), handle, "SELECT everybody"))
		testkit.Check(t, err)
		testkit.Equal(t, n, count)
	}
	copyAll(db)
	tx := begin(t, db.DB, nil)
	copyAll(tx)

	_, err := millrace.Insert(t.Context(), tx, "t", people(count, func(p *person) (err error) {
		if p.Name = strings.Repeat("x", 1000); p.ID == count {
			_, err = tx.Exec("DELETE t")
			testkit.WantText(t, err, "in the middle of a bulk copy")
		}
		return nil
	}))
	testkit.Check(t, err)
	testkit.Check(t, tx.Commit())
	db.wantConnections(t, 1)
}
