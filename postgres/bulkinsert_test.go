package postgres_test

import (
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
		writetest.Run(t, writetest.Database{DB: s.Open(t), Counter: counter, UUID: "uuid DEFAULT gen_random_uuid()"})
	})
}

func TestSmallInsertTakesFourRoundTrips(t *testing.T) {
	s := pgtest.Newest(t)
	proxy := writetest.NewCounter(t, s.Addr)
	db := pgtest.Open(t, strings.Replace(s.DSN(t), s.Addr, proxy.Addr, 1))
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
