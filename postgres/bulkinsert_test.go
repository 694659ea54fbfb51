package postgres_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/pgtest"
	"github.com/millrace/millrace/internal/testkit/writetest"
)

func TestUpsertsReturnedColumnsAndDefaults(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		counter := "bigserial"
		if s.Hostile {
			counter = "bigint GENERATED ALWAYS AS IDENTITY"
		}
		writetest.Run(t, writetest.Database{DB: s.Open(t), Counter: counter, UUID: "uuid DEFAULT gen_random_uuid()", Twice: "int GENERATED ALWAYS AS (2 * n) STORED"})
	})
}

func TestSmallInsertTakesFourRoundTrips(t *testing.T) {
	s := pgtest.Newest(t)
	proxy := writetest.NewCounter(t, s.Addr)
	proxy.Whole = func(held []byte) bool { return bytes.HasSuffix(held[:len(held)-1], []byte("Z\x00\x00\x00\x05")) } // ReadyForQuery
	db := pgtest.Open(t, strings.Replace(s.DSN(t, "sslmode=disable"), s.Addr, proxy.Addr, 1))
	pgtest.Run(t, db, "CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE t (id serial, name text, moods mood[])")
	writetest.WantFour(t, proxy, db, "t", struct {
		ID    int
		Name  string
		Moods []string
	}{0, "a", []string{"sad"}})
	testkit.Equal(t, pgtest.Text(t, db, "SELECT max(id) FROM t"), "(6)")
}

func TestReturningGivesWhatTriggersAndGeneratedColumnsStore(t *testing.T) {
	db := pgtest.Newest(t).WithHostileDefaults().Open(t)
	pgtest.Run(t, db, `
		CREATE TABLE t (n int, twice int GENERATED ALWAYS AS (2 * n) STORED, at timestamptz, days date[] DEFAULT '{2024-02-03}', code text);
		CREATE UNIQUE INDEX ON t (n) INCLUDE (code); CREATE UNIQUE INDEX ON t (code) WHERE n > 5;
		CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS
			$$ BEGIN NEW.at = '2024-02-03 04:05:06.7+00'; RETURN CASE WHEN NEW.n >= 0 THEN NEW END; END $$;
		CREATE TRIGGER stamp BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION stamp()`)
	type row struct {
		N, Twice   int
		At         time.Time
		Days, Code string
	}
	rows, all := []row{{N: 1}, {N: 2}, {N: -1}}, millrace.Returning("twice", "at", "days")
	_, err := millrace.Insert(t.Context(), db, "t", millrace.Pointers(rows), all, millrace.Upsert("n"))
	testkit.WantText(t, err, "row 3", "passed over")
	_, err = millrace.Insert(t.Context(), db, "t", millrace.Pointers(rows), all, millrace.Upsert("code"))
	testkit.WantText(t, err, "over all rows", "one of (n)")
	testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", millrace.Pointers(rows[:2]), all, millrace.Upsert("n"))))
	rows[1].At = rows[1].At.UTC()
	testkit.Equal(t, rows[1], row{N: 2, Twice: 4, At: time.Date(2024, 2, 3, 4, 5, 6, 7e8, time.UTC), Days: "{2024-02-03}"})
}

func TestUpsertOfRowsWhoseUpdateATriggerSkips(t *testing.T) {
	db := pgtest.Newest(t).Open(t)
	pgtest.Run(t, db, `
		CREATE TABLE t (id serial PRIMARY KEY, code char(3) UNIQUE, price numeric(5,2), doc json, note text NOT NULL DEFAULT 'none');
		CREATE TRIGGER same BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
		CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN CASE WHEN NEW.price >= 0 THEN NEW END; END $$;
		CREATE TRIGGER veto BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION veto()`)
	type row struct {
		ID    int
		Code  string
		Price float64
		Doc   string
	}
	upsert := func(rows []row, options ...millrace.Option) error {
		return testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", millrace.Pointers(rows), append(options, millrace.Upsert("code"))...))
	}
	rows := []row{{0, "a", 1.5, "{}"}, {0, "b", 2, "[]"}, {0, "a", 1.5, "{}"}, {2, "b", 2, "[]"}, {0, "b", 3, "[]"}}
	testkit.Check(t, upsert(rows))
	testkit.Check(t, upsert(rows, millrace.Returning("id")))
	testkit.Equal(t, [3]int{rows[0].ID, rows[2].ID, rows[4].ID}, [3]int{1, 1, 2})
	testkit.WantText(t, upsert([]row{{2, "b", 3, "[]"}, {0, "a", -1, "{}"}, {2, "b", 3, "[]"}}), "row 2", "passed over")
	testkit.WantText(t, upsert([]row{{0, "b", 3, "[]"}, {9, "a", 1.5, "{}"}, {0, "b", 3, "[]"}}), "row 2", "another ID")
	testkit.Equal(t, pgtest.Text(t, db, "SELECT count(*), sum(price) FROM t"), "(2,4.50)")
}

func TestUpsertShowsTriggersAndGeneratedColumnsTheStoredRow(t *testing.T) {
	db := pgtest.Newest(t).Open(t)
	pgtest.Run(t, db, `
		CREATE TYPE mood AS ENUM ('sad'); CREATE DOMAIN code AS varchar(3);
		CREATE TABLE t (k code, m mood, n int, total int, count int DEFAULT 0, share int GENERATED ALWAYS AS (n / count) STORED, UNIQUE (k, m));
		CREATE TABLE child () INHERITS (t);
		INSERT INTO t VALUES ('a', 'sad', 1, 1, 2); INSERT INTO child VALUES ('a', 'sad', 1, 1, 1);
		CREATE FUNCTION total() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.total = NEW.n * NEW.count; RETURN NEW; END $$;
		CREATE TRIGGER total BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION total()`)
	rows := millrace.Slice([]map[string]any{{"k": "a", "m": "sad", "n": 8, "total": 0}})
	testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", rows, millrace.Upsert("k", "m"))))
	testkit.Equal(t, pgtest.Text(t, db, "SELECT sum(total), sum(share) FROM t"), "(17,5)")
}
