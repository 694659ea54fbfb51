// Package writetest holds every database to the same behaviour of upserts, returned
// columns and defaults, and counts a write's round trips.
package writetest

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
)

// A Database is a live one, with what its SQL spells in its own way.
type Database struct {
	*sql.DB
	// Counter is the type of a column that the server numbers from 1, and UUID that of one whose default is a new UUID.
	Counter, UUID string
	// Twice defines a column that is generated as 2 * n.
	Twice string
	// OnlyIDs says that no other column can be given back.
	OnlyIDs bool
	// IsBabelfish says, among other things, that concurrent upserts may meet as duplicates.
	IsBabelfish bool
}

// Run runs the tests, each with tables of its own.
func Run(t *testing.T, db Database) {
	for name, test := range map[string]func(tester){
		"upsert": upsert, "keys": keys, "other keys": otherKeys, "some columns": someColumns, "concurrent": concurrent,
		"returning": returning, "returned defaults": returnedDefaults, "omitzero": omitZero, "maps": mapRows, "many": many,
		"kept columns": keptColumns, "kept by many": keptByMany, "only IDs": onlyIDs, "generated": generated, "prepared": prepared,
	} {
		t.Run(name, func(t *testing.T) {
			test(tester{T: t, Database: db, table: "millrace_" + strings.ToLower(rand.Text()[:10])})
		})
	}
}

type tester struct {
	*testing.T
	Database
	table string
}

func (t tester) create(columns string) {
	t.Helper()
	testkit.Check(t, testkit.ErrorOf(t.Exec("CREATE TABLE "+t.table+" ("+columns+")")))
	t.Cleanup(func() { testkit.Check(t, testkit.ErrorOf(t.Exec("DROP TABLE "+t.table))) })
}

// want compares the table's rows, in the order of the first column.
func (t tester) want(columns, want string) {
	t.Helper()
	var lines []string
	for f, err := range millrace.Frames(t.Context(), t.DB, "SELECT "+columns+" FROM "+t.table+" ORDER BY 1") {
		testkit.Check(t, err)
		for row := range f.Len() {
			values := make([]string, f.Width())
			for i := range values {
				if values[i] = "NULL"; !f.Column(i).IsNull(row) {
					values[i] = string(f.Column(i).AppendText(nil, row))
				}
			}
			lines = append(lines, strings.Join(values, ","))
		}
	}
	if got := strings.Join(lines, " "); got != want {
		t.Errorf("the table has %s, want %s", got, want)
	}
}

func write[T any](t tester, rows []T, options ...millrace.Option) {
	t.Helper()
	n, err := millrace.Insert(t.Context(), t.DB, t.table, millrace.Slice(rows), options...)
	testkit.Check(t, err)
	testkit.Equal(t, int(n), len(rows), "rows")
}

// refused expects an error with some text, about a row unless that is 0.
func refused[T any](t tester, rows []T, row int64, text string, options ...millrace.Option) {
	t.Helper()
	n, err := millrace.Insert(t.Context(), t.DB, t.table, millrace.Slice(rows), options...)
	e, aboutRow := errors.AsType[*millrace.RowError](err)
	if n != 0 || err == nil || !strings.Contains(strings.ToLower(err.Error()), strings.ToLower(text)) || aboutRow != (row > 0) || aboutRow && e.Row != row {
		t.Errorf("got %d, %v; want an error about row %d with %q", n, err, row, text)
	}
}

type user struct {
	ID          int64
	Email, Name string
}

func (t tester) createUsers() {
	t.create("id " + t.Counter + " PRIMARY KEY, email varchar(20) NOT NULL UNIQUE, name varchar(8), visits int DEFAULT 7")
}

var byID, byEmail, withID = millrace.Upsert("id"), millrace.Upsert("email"), millrace.Returning("id")

func upsert(t tester) {
	t.createUsers()
	write(t, []user{{0, "a", "Ann"}, {0, "b", "Bob"}}, byID)
	testkit.Check(t, testkit.ErrorOf(t.Exec("UPDATE "+t.table+" SET visits = 1")))
	write(t, []user{{1, "a", "Ann"}, {0, "c", "Cy"}, {50, "d", "first"}, {2, "b2", `it's \`}, {50, "d", ""}}, byID)
	t.want("*", `1,a,Ann,1 2,b2,it's \,1 3,c,Cy,7 50,d,,7`)
	write(t, []user{{0, "a", "Anna"}, {50, "d", "Di"}}, byEmail)

	n, err := millrace.InsertFrames(t.Context(), t.DB, t.table, millrace.FramesOf(millrace.Slice([]user{{0, "z", "Zero"}, {3, "c", "Cyd"}})), byID)
	testkit.Check(t, err)
	testkit.Equal(t, n, 2)
	const all = `0,z,Zero,7 1,a,Anna,1 2,b2,it's \,1 3,c,Cyd,7 50,d,Di,7`
	t.want("*", all)
	refused(t, []user{{1, "a", "lost"}, {2, "b", "far too long"}}, 2, "", byID)
	write(t, []user{}, byID)
	t.want("*", all)
}

func keys(t tester) {
	t.create("shop int, item varchar(5), price int, code int, UNIQUE (shop, item)")
	type stock struct {
		Shop  *int
		Item  string
		Price int
	}
	key := millrace.Upsert("item", "shop")
	write(t, []stock{{new(1), "a", 1}, {new(1), "b", 2}, {new(2), "a", 3}, {new(1), "a", 4}}, key)
	refused(t, []stock{{new(1), "a", 9}, {nil, "a", 9}}, 2, "NULL", key)
	rows := []stock{{new(1), "a", 9}}
	refused(t, rows, 0, "(shop, item)", millrace.Upsert("shop"))
	refused(t, rows, 0, "unique index", millrace.Upsert("shop", "item", "price"))
	refused(t, rows, 0, "no field", millrace.Upsert("code"))
	refused(t, rows, 0, "no column", millrace.Upsert("nonesuch"))
	refused(t, rows, 0, "needs the columns", millrace.Upsert())
	write(t, []struct {
		Shop int
		Item string
	}{{1, "a"}}, key)
	t.want("price, shop, item", "2,1,b 3,2,a 4,1,a")
}

func otherKeys(t tester) {
	t.createUsers()
	write(t, []user{{1, "a", "Ann"}, {2, "b", "Bob"}}, byID)
	refused(t, []user{{1, "a", "lost"}, {8, "h", "lost"}, {9, "b", "thief"}, {10, "j", "lost"}}, 3, "duplicate", byID)
	refused(t, []user{{1, "b", "thief"}}, 1, "duplicate", byID)
	refused(t, []user{{2, "new", "thief"}}, 1, "duplicate", byEmail)
	refused(t, []user{{1, "a", "lost"}, {9, "b", "other ID"}}, 2, "", byEmail)

	tx := testkit.Must(t.BeginTx(t.Context(), nil))
	testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), tx, t.table, millrace.Slice([]user{{2, "b", "Bobby"}}), byID)))
	_, err := millrace.Insert(t.Context(), tx, t.table, millrace.Slice([]user{{1, "a", "lost"}, {9, "b", "thief"}}), byID)
	testkit.WantText(t, err, "row 2")
	testkit.Check(t, tx.Commit())
	t.want("id, email, name", "1,a,Ann 2,b,Bobby")
}

func someColumns(t tester) {
	t.create("code varchar(5) PRIMARY KEY, name varchar(8) NOT NULL, price int")
	testkit.Check(t, testkit.ErrorOf(t.Exec("INSERT INTO "+t.table+" VALUES ('a', 'nail', 1), ('b', 'bolt', 2)")))
	type price struct {
		Code  string
		Price int
	}
	write(t, []price{{"b", 20}, {"a", 10}, {"b", 21}}, millrace.Upsert("code"))
	refused(t, []price{{"a", 99}, {"c", 30}}, 2, "name", millrace.Upsert("code"))
	t.want("*", "a,nail,10 b,bolt,21")
}

func concurrent(t tester) {
	t.createUsers()
	var group sync.WaitGroup
	var rows [4][]user
	for n := range rows {
		group.Go(func() {
			for i := range 5 {
				own := []user{{0, fmt.Sprint(n, "-", i, "a"), "own"}, {0, fmt.Sprint(n, "-", i, "b"), "own"}}
				shared := []user{{0, fmt.Sprint("shared", i), "shared"}}
				_, err := millrace.Insert(t.Context(), t.DB, t.table, millrace.Pointers(own), withID)
				if rows[n] = append(rows[n], own...); err == nil && !t.IsBabelfish {
					_, err = millrace.Insert(t.Context(), t.DB, t.table, millrace.Pointers(shared), byEmail, withID)
					rows[n] = append(rows[n], shared...)
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	ids := map[string]int64{}
	for _, u := range testkit.Must(millrace.All[user](t.Context(), t.DB, "SELECT id, email, name FROM "+t.table)) {
		ids[u.Email] = u.ID
	}
	for _, written := range rows {
		for _, u := range written {
			testkit.Equal(t, u.ID, ids[u.Email], u.Email)
		}
	}
}

func returning(t tester) {
	t.createUsers()
	rows := []*user{{0, "a", "Ann"}, {0, "b", "Bob"}, {-5, "c", "Cy"}, {0, "d", "Di"}}
	write(t, rows, withID)
	t.want("email, id", fmt.Sprintf("a,1 b,2 c,-5 d,%d", rows[3].ID))
	testkit.Equal(t, fmt.Sprint(*rows[0], *rows[1], *rows[2]), "{1 a Ann} {2 b Bob} {-5 c Cy}")

	again := []*user{{0, "b", "Bob"}, {0, "e", "Ed"}, {0, "c", "Cyd"}, {0, "e", "Eddy"}, {0, "c", "Cyd"}}
	write(t, again, byEmail, withID)
	testkit.Equal(t, fmt.Sprint(again[0].ID, again[2].ID, again[3].ID, again[4].ID), fmt.Sprint(2, -5, again[1].ID, -5))
	all := fmt.Sprintf("a,1 b,2 c,-5 d,%d e,%d", rows[3].ID, again[1].ID)
	t.want("email, id", all)

	failing := []*user{{0, "f", "Flo"}, {0, "a", "twice"}}
	refused(t, failing, 2, "duplicate", withID)
	testkit.Equal(t, failing[0].ID, 0)
	refused(t, []*user{failing[0], nil}, 2, "nil", withID)
	refused(t, []*user{failing[0], failing[0]}, 2, "same memory", withID)
	refused(t, []user{{0, "f", "Flo"}}, 0, "millrace.Pointers", withID)
	refused(t, failing[:1], 0, "no field", millrace.Returning("visits"))
	type narrow struct {
		ID    uint8
		Email string
	}
	refused(t, []*narrow{{0, "f"}, {0, "c"}}, 2, "uint8", byEmail, withID)
	t.want("email, id", all)
}

func returnedDefaults(t tester) {
	t.create("id " + t.UUID + " PRIMARY KEY, n int UNIQUE, state varchar(5) DEFAULT 'new'")
	type job struct {
		ID    string
		N     int
		State string
	}
	rows, both := []*job{{N: 1}, {N: 2, State: "old"}, {ID: "01234567-89ab-1def-8123-456789abcdef", N: 3}}, millrace.Returning("state", "id")
	if t.OnlyIDs {
		refused(t, rows, 0, "only an AUTO_INCREMENT", both)
		return
	}
	write(t, rows, both)
	testkit.Equal(t, rows[0].State+rows[1].State+strings.ToLower(rows[2].ID), "newold01234567-89ab-1def-8123-456789abcdef")
	again := []*job{{N: 2}}
	write(t, again, both, millrace.Upsert("n"))
	testkit.Equal(t, *again[0], *rows[1])
	for i, stored := range testkit.Must(millrace.All[job](t.Context(), t.DB, "SELECT * FROM "+t.table+" ORDER BY n")) {
		testkit.Equal(t, *rows[i], stored)
	}
}

func omitZero(t tester) {
	t.create("id " + t.UUID + " PRIMARY KEY, n int UNIQUE, state varchar(5) DEFAULT 'new' NOT NULL, sum2 int DEFAULT (20 + 22), note varchar(5) DEFAULT 'none'")
	type job struct {
		ID    string `db:"id,omitzero"`
		N     int
		State string          `db:"state,omitzero"`
		Sum   *int            `db:"sum2,omitzero"`
		Note  *sql.NullString `db:",omitzero"`
	}
	const columns = "n, state, sum2, note"
	write(t, []job{{N: 1}, {N: 2, State: "old", Sum: new(0), Note: &sql.NullString{}}, {N: 3, Sum: new(5)}})
	t.want(columns, "1,new,42,none 2,old,0,NULL 3,new,5,none")
	ids := func() string {
		return fmt.Sprint(testkit.Must(millrace.All[string](t.Context(), t.DB, "SELECT id FROM "+t.table+" WHERE n < 4 ORDER BY n")))
	}
	before := ids()
	write(t, []job{{N: 1, State: "done"}, {N: 2}, {N: 4}}, millrace.Upsert("n"))
	t.want(columns, "1,done,42,none 2,new,42,none 3,new,5,none 4,new,42,none")
	testkit.Equal(t, ids(), before)
}

func mapRows(t tester) {
	t.createUsers()
	type row = map[string]any
	rows := []row{{"email": "a", "name": nil, "visits": 1}, {"email": "b", "name": "Bob", "visits": "2", "id": 40}}
	write(t, rows, withID)
	testkit.Equal(t, fmt.Sprint(rows), "[map[email:a id:1 name:<nil> visits:1] map[email:b id:40 name:Bob visits:2]]")
	write(t, []row{{"email": "a", "name": "Ann"}}, byEmail)
	write(t, []row{})
	refused(t, []row{{"email": "c", "name": "Cy"}, {"email": "d"}}, 2, `lacks the key "name"`)
	refused(t, []row{{"email": "c"}, {"email": "d", "name": "Di"}}, 2, `has the key "name"`)
	refused(t, []row{{"email": "c"}, nil}, 2, "nil")
	t.want("*", "1,a,Ann,1 40,b,Bob,2")
}

// many crosses the bounds of a frame, and of a statement.
func many(t tester) {
	t.create("id " + t.Counter + " PRIMARY KEY, n int UNIQUE, state int DEFAULT 3")
	type job struct {
		ID, N int
		State int `db:",omitzero"`
	}
	rows := make([]*job, 600)
	for i := range rows {
		rows[i] = &job{N: i, State: i % 2}
	}
	write(t, rows[300:], withID)
	rows[400].ID = 0
	write(t, rows, millrace.Upsert("n"), withID)
	for i, stored := range testkit.Must(millrace.All[job](t.Context(), t.DB, "SELECT * FROM "+t.table+" ORDER BY n")) {
		testkit.Equal(t, stored, job{rows[i].ID, i, 3 - i%2*2})
	}
	rows[555].ID = rows[0].ID
	refused(t, rows, 556, "", millrace.Upsert("n"))
	t.want("COUNT(*)", "600")
}
