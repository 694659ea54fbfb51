package differential

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	theirmysql "github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	theirmssql "github.com/microsoft/go-mssqldb"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/mysql"
	"github.com/millrace/millrace/peers/internal/spell"
)

var (
	seed   = flag.Uint64("seed", 1, "seed of the random cases")
	rounds = flag.Int("rounds", 1, "multiplies the number of random cases")
)

// A pair is the incumbent and our driver, each with one connection to the same server.
type pair struct {
	theirs, ours *sql.DB
	options      string
}

func openPair(t *testing.T, theirDriver, theirDSN, ourDriver, ourDSN, options string) pair {
	open := func(driver, dsn string) *sql.DB {
		db, err := sql.Open(driver, dsn)
		testkit.Check(t, err)
		db.SetMaxOpenConns(1)
		t.Cleanup(func() { db.Close() })
		testkit.Check(t, db.Ping())
		return db
	}
	return pair{open(theirDriver, theirDSN), open(ourDriver, ourDSN), options}
}

// A fact is one thing that a driver did.
type fact struct{ about, outcome string }

// agree has each driver do the same thing, with the same random choices, and
// returns the incumbent's facts.
func (p pair) agree(t *testing.T, r random, what string, do func(*sql.DB, random) []fact) []fact {
	t.Helper()
	choices := r.Uint64()
	theirs, ours := do(p.theirs, newRandom(choices)), do(p.ours, newRandom(choices))
	for i := range min(len(theirs), len(ours)) {
		if theirs[i] != ours[i] {
			t.Errorf("seed %d, options %q: %.600s\nincumbent: %s: %.300s\n millrace: %s: %.300s",
				*seed, p.options, what, theirs[i].about, theirs[i].outcome, ours[i].about, ours[i].outcome)
			return theirs
		}
	}
	if len(theirs) != len(ours) || len(ours) == 0 {
		t.Errorf("%s: the incumbent gave %d facts and millrace %d", what, len(theirs), len(ours))
	}
	return theirs
}

// failure spells a server's error in full. A driver's own errors may be worded freely.
func failure(err error) string {
	if e, ok := errors.AsType[*theirmysql.MySQLError](err); ok {
		return fmt.Sprintf("%v %+v", err, *e)
	}
	if e, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return fmt.Sprintf("%v %+v", err, *e)
	}
	if e, ok := errors.AsType[theirmssql.Error](err); ok {
		return fmt.Sprintf("%v %#v", err, e)
	}
	if e, ok := errors.AsType[mssql.Error](err); ok {
		return fmt.Sprintf("%v %#v", err, e)
	}
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return fmt.Sprintf("%+v", *e)
	}
	if err != nil {
		return "an error"
	}
	return "no error"
}

type (
	label string
	count int32
	blob  []byte
	truth bool
	ratio float32
	// A witness shows what a Scanner is given.
	witness struct{ Got string }
	discard struct{}
)

func (w *witness) Scan(src any) error {
	w.Got = spell.Value(src)
	return nil
}

func (discard) Scan(any) error { return nil }

// destinations point to values that are not zero, so that a Scan that stores nothing shows.
var destinations = []any{
	new("old"), new([]byte("old")), new(true), new(time.Unix(7, 0).UTC()), new(float32(7)), new(7.0),
	new(7), new(int8(7)), new(int16(7)), new(int32(7)), new(int64(7)),
	new(uint(7)), new(uint8(7)), new(uint16(7)), new(uint32(7)), new(uint64(7)),
	new(new("old")), new(new(int64(7))), new(new(uint64(7))), new(new(7.0)), new(new(true)), new(new(time.Unix(7, 0).UTC())), new(new([]byte("old"))),
	new(label("old")), new(count(7)), new(blob("old")), new(truth(true)), new(ratio(7)), new(time.Hour), new([16]byte{7}),
	&sql.NullString{String: "old", Valid: true}, &sql.NullInt64{Int64: 7, Valid: true}, &sql.NullInt32{Int32: 7}, &sql.NullInt16{Int16: 7},
	&sql.NullByte{Byte: 7}, &sql.NullFloat64{Float64: 7, Valid: true}, &sql.NullBool{Bool: true}, &sql.NullTime{Valid: true},
	&sql.Null[string]{V: "old"}, &sql.Null[uint64]{V: 7}, &sql.Null[float32]{V: 7}, &sql.Null[[]byte]{}, &sql.Null[time.Time]{},
	&witness{},
}

// observe runs a query and reads all its result sets.
func observe(db *sql.DB, r random, prepared bool, query string, args ...any) []fact {
	run := func(args ...any) (*sql.Rows, error) { return db.Query(query, args...) }
	if prepared {
		stmt, err := db.Prepare(query)
		if err != nil {
			return []fact{{"the end", failure(err)}}
		}
		defer stmt.Close()
		run = stmt.Query
	}
	rows, err := run(args...)
	if err != nil {
		return []fact{{"the end", failure(err)}}
	}
	defer rows.Close()
	var facts []fact
	for more := true; more; more = rows.NextResultSet() {
		facts = append(facts, observeSet(rows, r)...)
	}
	return append(facts, fact{"the end", failure(rows.Err())})
}

func observeSet(rows *sql.Rows, r random) (facts []fact) {
	columns, _ := rows.ColumnTypes() // fails if there is no result set
	for _, c := range columns {
		facts = append(facts, fact{"a column", spell.Column(c)})
	}
	// What is scanned is spelled only after the last row, by when it must not have changed.
	kept := map[int]any{}
	for row := 0; rows.Next(); row++ {
		for i, c := range columns {
			tries := []any{new(any("old"))}
			if row < 24 {
				tries = append(tries, oneOf(r, destinations...), oneOf(r, destinations...), oneOf(r, destinations...))
			}
			for _, like := range tries {
				dest := reflect.New(reflect.TypeOf(like).Elem())
				dest.Elem().Set(reflect.ValueOf(like).Elem())
				all := slices.Repeat([]any{discard{}}, len(columns))
				all[i] = dest.Interface()
				err := rows.Scan(all...)
				if err == nil {
					kept[len(facts)] = all[i]
				}
				facts = append(facts, fact{fmt.Sprintf("row %d of %s %s into %T", row, c.Name(), c.DatabaseTypeName(), like), failure(err)})
			}
		}
		facts = append(facts, observeLent(rows, row, len(columns)))
	}
	for i, dest := range kept {
		facts[i].outcome = spell.Value(dest)
	}
	return facts
}

// observeLent must be a row's last Scan, as database/sql allows none after RawBytes.
func observeLent(rows *sql.Rows, row, width int) fact {
	seen, lent := make([]any, width), make([]any, width)
	for i := range lent {
		seen[i], lent[i] = new(any), new(sql.RawBytes)
	}
	outcome := failure(errors.Join(rows.Scan(seen...), rows.Scan(lent...)))
	for i, dest := range lent {
		if *seen[i].(*any) == "" && len(*dest.(*sql.RawBytes)) == 0 {
			dest = "" // see TestEmptyTextIsNotNilRawBytes
		}
		outcome += " " + spell.Value(dest)
	}
	return fact{fmt.Sprintf("row %d into RawBytes", row), outcome}
}

func observeExec(db *sql.DB, query string, args ...any) []fact {
	result, err := db.Exec(query, args...)
	if err != nil {
		return []fact{{"Exec", failure(err)}}
	}
	affected, affectedErr := result.RowsAffected()
	id, idErr := result.LastInsertId()
	return []fact{{"RowsAffected", fmt.Sprint(affected, " ", failure(affectedErr))}, {"LastInsertId", fmt.Sprint(id, " ", failure(idErr))}}
}

// succeeded keeps a test from passing because both drivers failed.
func succeeded(facts []fact) bool { return strings.HasSuffix(facts[len(facts)-1].outcome, "no error") }

// A difference is a case in which we mean not to match the incumbent.
type difference struct {
	// name is how the migration page words the case.
	name           string
	onlyMariaDB    bool
	options, query string
	args           []any
	theirs, ours   string
}

// hold checks that the page lists the difference, and that it still is one.
func (d difference) hold(t *testing.T, p pair, page string) {
	wantOnPage(t, page, d.name)
	for db, want := range map[*sql.DB]string{p.theirs: d.theirs, p.ours: d.ours} {
		var value any
		err := db.QueryRow(d.query, d.args...).Scan(&value)
		got := spell.Value(value)
		if err != nil {
			got = failure(err)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s (ours: %v, error: %v)", d.query, got, want, db == p.ours, err)
		}
	}
}

func wantOnPage(t *testing.T, page, words string) {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + page)
	testkit.Check(t, err)
	if !strings.Contains(string(text), words) {
		t.Errorf("docs/%s does not list %q", page, words)
	}
}

type random struct{ *rand.Rand }

func newRandom(stream uint64) random { return random{rand.New(rand.NewPCG(*seed, stream))} }
