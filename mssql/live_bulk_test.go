package mssql_test

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"slices"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/mssql"
)

// copyIn copies rows outside any transaction.
func copyIn(t *testing.T, db *sql.DB, table string, columns []string, rows ...[]any) (int64, error) {
	t.Helper()
	conn, err := db.Conn(t.Context())
	testkit.Check(t, err)
	defer conn.Close()
	stmt, err := conn.PrepareContext(t.Context(), mssql.CopyIn(table, mssql.BulkOptions{KeepNulls: true}, columns...))
	testkit.Check(t, err)
	defer stmt.Close()
	for _, row := range rows {
		if _, err := stmt.Exec(row...); err != nil {
			return 0, err
		}
	}
	result, err := stmt.Exec()
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

type person struct {
	ID   int64
	Name string
}

// people counts from 1 to n, and lets change alter each person.
func people(n int, change func(*person) error) iter.Seq2[person, error] {
	return func(yield func(person, error) bool) {
		for i := range n {
			p := person{int64(i + 1), "somebody"}
			if err := change(&p); !yield(p, err) {
				return
			}
		}
	}
}

func unchanged(*person) error { return nil }

func TestLiveBulkEmptyNullAndText(t *testing.T) {
	db := openLive(t)
	table := db.create("TABLE", "(id int, s nvarchar(max))")
	n, err := copyIn(t, db.DB, table, []string{"id", "s"}, []any{1, ""}, []any{2, nil}, []any{3, "x"})
	testkit.Check(t, err)
	testkit.Equal(t, n, 3)
	testkit.Equal(t, readAll(t, db, "SELECT * FROM "+table+" ORDER BY id"), "1 |2 <nil>|3 x")
}

func TestLiveBulkWriteIsAllOrNothing(t *testing.T) {
	const total = 5000
	db := openLive(t)
	table := db.create("TABLE", "(id int NOT NULL PRIMARY KEY, name nvarchar(10))")
	errSource := errors.New("the source failed")
	for _, at := range []int64{2, total - 1} {
		for want, spoil := range map[string]func(*person, context.CancelFunc) error{
			`column "name"`:   func(p *person, _ context.CancelFunc) error { p.Name = "far too long a name"; return nil },
			`column "id"`:     func(p *person, _ context.CancelFunc) error { p.ID = 1 << 40; return nil },
			"(2627)":          func(p *person, _ context.CancelFunc) error { p.ID = 1; return nil },
			errSource.Error(): func(*person, context.CancelFunc) error { return errSource },
			"canceled":        func(_ *person, cancel context.CancelFunc) error { cancel(); return nil },
		} {
			session := one[int](t, db, "SELECT @@SPID")
			ctx, cancel := context.WithCancel(t.Context())
			_, err := millrace.Insert(ctx, db, table, people(total, func(p *person) error {
				if p.ID == at {
					return spoil(p, cancel)
				}
				return nil
			}))
			cancel()
			testkit.WantText(t, err, want)
			if row, ok := errors.AsType[*millrace.RowError](err); ok {
				testkit.Equal(t, row.Row, at)
			}
			testkit.Equal(t, one[int](t, db, "SELECT COUNT(*) FROM "+table), 0)
			if !db.isBabelfish() { // whose session a failed load spoils, so that the pool drops it
				testkit.Equal(t, one[int](t, db, "SELECT @@SPID"), session)
			}
		}
	}
	n, err := millrace.Insert(t.Context(), db, table, people(total, unchanged))
	testkit.Check(t, err)
	testkit.Equal(t, n, total)
	testkit.Equal(t, readAll(t, db, "SELECT COUNT(*), MAX(id) FROM "+table), "5000 5000")
}

func TestLiveFailedBulkWriteLeavesTheTransactionAsItWas(t *testing.T) {
	db := openLive(t)
	table := db.create("TABLE", "(id int, name nvarchar(10))")
	for _, at := range []int64{2, 7999} {
		tx := begin(t, openLive(t).DB, nil)
		_, err := millrace.Insert(t.Context(), tx, table, people(3, unchanged))
		testkit.Check(t, err)
		_, err = millrace.Insert(t.Context(), tx, table, people(8000, func(p *person) error {
			if p.ID == at {
				p.Name = "far too long a name"
			}
			return nil
		}))
		testkit.WantText(t, err, "too long")
		testkit.Check(t, tx.Commit())
		testkit.Equal(t, one[int](t, db, "SELECT COUNT(*) FROM "+table+"; DELETE "+table), 3)
	}
}

func TestLiveUnfinishedCopyInStoresNothing(t *testing.T) {
	db := openLive(t)
	table := db.create("TABLE", "(id int, name nvarchar(10))")
	rows := append(slices.Repeat([][]any{{1, "somebody"}}, 8000), []any{"no number", ""})
	_, err := copyIn(t, openLive(t).DB, table, []string{"id", "name"}, rows...)
	testkit.WantText(t, err, `row 8001, column "id"`)
	testkit.Equal(t, one[int](t, db, "SELECT COUNT(*) FROM "+table), 0)
}

func TestLiveBulkQuotesNamesAndKeepsIdentities(t *testing.T) {
	db := openLive(t)
	table := db.create("TABLE", "([select] int IDENTITY, [a b] nvarchar(10), other int DEFAULT 5)")
	type row struct {
		Key  int     `db:"select"`
		Text *string `db:"a b"`
	}
	_, err := millrace.Insert(t.Context(), db, "dbo."+table, millrace.Slice([]row{{Key: 40}}))
	testkit.Check(t, err)
	testkit.Equal(t, readAll(t, db, "SELECT [select], [a b] FROM "+table), "40 <nil>")
	if !db.isBabelfish() { // where KEEP_NULLS also covers the columns that are left out
		testkit.Equal(t, one[int](t, db, "SELECT other FROM "+table), 5)
	}
}

func TestLiveBulkWriteNumbersRowsWithoutAnID(t *testing.T) {
	db := openLive(t)
	if db.isBabelfish() {
		t.Skip("Babelfish does not flag an identity column in a result")
	}
	table := db.create("TABLE", "(id int IDENTITY(10, 1) PRIMARY KEY, name nvarchar(10))")
	_, err := millrace.Insert(t.Context(), db, table, millrace.Slice([]person{{0, "a"}, {0, "b"}, {5, "c"}, {0, "d"}}))
	testkit.Check(t, err)
	testkit.Equal(t, readAll(t, db, "SELECT * FROM "+table+" ORDER BY name"), "10 a|11 b|5 c|12 d")
}

func TestLiveBulkWriteNamesAFieldWithoutAColumn(t *testing.T) {
	db := openLive(t)
	table := db.create("TABLE", "(id int)")
	tx := begin(t, db.DB, nil)
	_, err := millrace.Insert(t.Context(), tx, table, people(1, unchanged))
	testkit.WantText(t, err, `there is no column "Name"`)
	testkit.Check(t, tx.Commit())
}
