package differential

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"go/build"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/peers/internal/spell"
	"github.com/millrace/millrace/server"
)

// The incumbents give these two types in a form that some destinations take for
// another value. So they are held to what was stored, and not to the incumbent.

var seesDestinations = slices.Contains(build.Default.ReleaseTags, "go1.27")

func TestABitIsItsNumber(t *testing.T) {
	wantOnPage(t, "migrating-mysql.md", "A `BIT` scanned into a number")
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		t.Parallel()
		r, p := newRandom(uint64(s.Major)), mysqlPair(t, s, s.DSN(t), "")
		widths := []int{1, 8, 16, 64}
		for range *rounds {
			widths = append(widths, r.between(2, 63))
		}
		for _, bits := range widths {
			_, err := p.ours.Exec(fmt.Sprintf("CREATE TEMPORARY TABLE b (id INT PRIMARY KEY, c BIT(%d))", bits))
			testkit.Check(t, err)
			stored := []uint64{'1', '1'<<8 | '2', 0}
			for range 5 {
				n, _ := strconv.ParseUint(r.integer(64, false), 10, 64)
				stored = append(stored, n)
			}
			for id, n := range stored {
				n &= 1<<bits - 1
				_, err := p.ours.Exec(fmt.Sprintf("INSERT INTO b VALUES (%d, %d)", id, n))
				testkit.Check(t, err)
				wantBit(t, s, p.ours, id, bits, n)
			}
			_, err = p.ours.Exec("DROP TABLE b")
			testkit.Check(t, err)
		}
		_, err := p.ours.Exec("CREATE TABLE one (c BIT(8)) SELECT 49 AS c")
		testkit.Check(t, err)
		var theirs int
		if err := p.theirs.QueryRow("SELECT c FROM one").Scan(&theirs); theirs != 1 {
			t.Errorf("the incumbent reads 49 as %d, and not as the digit 1: %v", theirs, err)
		}
	})
}

// wantBit reads a row of table b, as text and prepared, and through each expression that keeps its value.
func wantBit(t *testing.T, s *mysqltest.Server, db *sql.DB, id, bits int, want uint64) {
	t.Helper()
	wantBytes := new(big.Int).SetUint64(want).FillBytes(make([]byte, (bits+7)/8))
	for _, expression := range []string{"c", "COALESCE(c)", "IF(id < 100, c, NULL)", "(SELECT c)", "NULLIF(c, NULL)", "MAX(c)"} {
		query := "SELECT c, " + expression + " FROM b WHERE id = ? GROUP BY id"
		for how, row := range map[string]func() *sql.Row{
			"as text":  func() *sql.Row { return db.QueryRow(strings.Replace(query, "?", fmt.Sprint(id), 1)) },
			"prepared": func() *sql.Row { return db.QueryRow(query, id) },
		} {
			var bytes []byte
			var number uint64
			err := row().Scan(&bytes, &number)
			if !s.MariaDB && expression != "c" && errors.Is(err, mysqlrow.ErrUnclear) {
				continue // MySQL sends some as digits, or transcodes them, and does not say so
			}
			if bits == 1 && (!seesDestinations || expression != "c") && string(bytes) == string(wantBytes) && err != nil {
				continue // the byte that Scanners of flags expect spells no number
			}
			if err != nil || number != want || string(bytes) != string(wantBytes) {
				t.Errorf("BIT(%d) %d, %s: its bytes are %x, and %s is %d: %v", bits, want, how, bytes, expression, number, err)
			}
		}
	}
}

func TestAUniqueidentifierIsItsValue(t *testing.T) {
	wantOnPage(t, "migrating-mssql.md", "A uniqueidentifier scanned into a UUID type")
	const text = "00112233-4455-6677-8899-AABBCCDDEEFF"
	want := uuid.MustParse(text)
	f := frame.New(frame.Field{Type: frame.Type{Kind: frame.UUID}}, frame.Field{Type: frame.Type{Kind: frame.Variant}})
	frame.Append(f.Column(0), [16]byte(want))
	f.Column(1).AppendVariant(f.Column(0), 0)
	for _, options := range mssqlOptions {
		p := mssqlPair(t, options, func(_ context.Context, _ *server.Request, w *server.Reply) error { return w.Frame(f) })
		for _, c := range []struct{ dest, want any }{
			{new(uuid.UUID), want}, {new(uuid.NullUUID), uuid.NullUUID{UUID: want, Valid: true}}, {new(mssql.UniqueIdentifier), mssql.UniqueIdentifier(want)},
			{new(string), text}, {new(any), text}, {new(sql.NullString), sql.NullString{String: text, Valid: true}},
		} {
			for kind, dests := range map[string][]any{"uniqueidentifier": {c.dest, discard{}}, "sql_variant": {discard{}, c.dest}} {
				reflect.ValueOf(c.dest).Elem().SetZero()
				if err := p.ours.QueryRow("SELECT it").Scan(dests...); err != nil || spell.Value(c.dest) != spell.Value(c.want) {
					t.Errorf("options %q: a %s came as %s, want %s: %v", options, kind, spell.Value(c.dest), spell.Value(c.want), err)
				}
			}
		}
		var theirs uuid.UUID
		testkit.Check(t, p.theirs.QueryRow("SELECT it").Scan(&theirs, discard{}))
		if (theirs == want) != strings.Contains(options, "guid") {
			t.Errorf("options %q: the incumbent reads %v", options, theirs)
		}
	}
}
