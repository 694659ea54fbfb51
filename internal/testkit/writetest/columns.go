package writetest

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
)

func (t tester) insert(values string) {
	t.Helper()
	testkit.Check(t, testkit.ErrorOf(t.Exec("INSERT INTO "+t.table+" VALUES "+values)))
}

// keptColumns has constraints that an updated row meets, and a new one of the same fields would not.
func keptColumns(t tester) {
	t.create("id int PRIMARY KEY, slug varchar(5) DEFAULT '' UNIQUE, code varchar(5) UNIQUE, email varchar(5), phone varchar(5), lo int, hi int DEFAULT 3, " +
		"CHECK (email IS NOT NULL OR phone IS NOT NULL), CHECK (lo <= hi)")
	t.insert("(1, '', 'a', 'e', NULL, 0, 9), (2, 's', 'b', NULL, 'p', 0, 9)")
	type row = map[string]any
	write(t, []row{{"id": 1, "lo": 1}}, byID)
	write(t, []row{{"code": "b", "lo": 8}, {"code": "a", "lo": 7}, {"code": "b", "lo": 9}}, millrace.Upsert("code"))
	write(t, []row{{"id": 2, "code": "b", "email": "f"}}, byID)
	write(t, []row{{"id": 3, "slug": "t", "email": "g", "lo": 2}, {"id": 1, "slug": "", "email": "h", "lo": 8}, {"id": 3, "slug": "t", "email": "g", "lo": 3}}, byID)
	refused(t, []row{{"id": 1, "lo": 9}, {"id": 2, "lo": 10}}, 2, "constraint", byID)
	refused(t, []row{{"id": 1, "lo": 9}, {"id": 4, "lo": 1}}, 2, "", byID)
	t.want("*", "1,,a,h,NULL,8,9 2,s,b,f,p,9,9 3,t,NULL,g,NULL,3,3")
}

// keptByMany has a late row that needs its stored values, among others that are new.
func keptByMany(t tester) {
	t.create("id " + t.Counter + " PRIMARY KEY, n int UNIQUE, lo int, hi int DEFAULT 3, CHECK (lo <= hi)")
	write(t, []struct{ N, Hi int }{{290, 9}})
	rows := make([]*struct{ ID, N, Lo int }, 300)
	for i := range rows {
		rows[i] = &struct{ ID, N, Lo int }{N: i}
	}
	rows[290].Lo = 8
	write(t, rows, millrace.Upsert("n"), withID)
	t.want("COUNT(*), SUM(lo), SUM(hi)", "300,8,906")
	for i, id := range testkit.Must(millrace.All[int](t.Context(), t.DB, "SELECT id FROM "+t.table+" ORDER BY n")) {
		testkit.Equal(t, rows[i].ID, id)
	}
}

func onlyIDs(t tester) {
	t.create("id " + t.Counter + " PRIMARY KEY")
	rows := []*struct{ ID int }{{7}, {0}, {7}, {-2}, {-2}}
	if t.IsBabelfish { // which gives nothing back for DEFAULT VALUES
		rows[1].ID = 8
	}
	write(t, rows, byID, withID)
	testkit.Equal(t, fmt.Sprint(rows[0].ID, rows[2].ID, rows[3].ID, rows[4].ID), "7 7 -2 -2")
	t.want("id", fmt.Sprint("-2 ", min(rows[1].ID, 7), " ", max(rows[1].ID, 7)))
}

// generated writes back rows as they were read.
func generated(t tester) {
	t.create("id int PRIMARY KEY, n int, twice " + t.Twice)
	type row struct{ Twice, ID, N int }
	if rows := []row{{0, 1, 1}, {99, 2, 2}}; t.IsBabelfish {
		refused(t, rows, 0, `column "twice", so leave its field out`)
		write(t, rows, byID)
	} else {
		write(t, rows)
	}
	write(t, []row{{2, 1, 5}, {2, 3, 3}}, byID)
	refused(t, []row{{2, 1, 5}}, 0, `only the server fills column "twice"`, millrace.Upsert("twice"))
	t.want("*", "1,5,10 2,2,4 3,3,6")
}

// A preparer is a wrapper that prepares each statement, as an ORM may.
type preparer func(context.Context, string) (*sql.Stmt, error)

func (prepare preparer) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	statement, err := prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	defer statement.Close()
	return statement.ExecContext(ctx, args...)
}

func prepared(t tester) {
	t.create("n int")
	rows := millrace.Slice([]struct{ N int }{{1}})
	testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), preparer(t.PrepareContext), t.table, rows)))
	tx := testkit.Must(t.BeginTx(t.Context(), nil))
	testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), preparer(tx.PrepareContext), t.table, rows)))
	testkit.Check(t, tx.Rollback())
	t.want("n", "1")
}
