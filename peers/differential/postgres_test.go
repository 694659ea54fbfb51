package differential

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/shopspring/decimal"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/pgtest"
)

// postgresPair gives pgx what it needs behind a pooler, and against hostile defaults.
func postgresPair(t *testing.T, s *pgtest.Server) pair {
	dsn := s.DSN(t, "application_name=differential")
	theirs := strings.Replace(dsn, s.Addr, s.DirectAddr(), 1)
	if s.Hostile {
		theirs += "&DateStyle=ISO,DMY&IntervalStyle=postgres&extra_float_digits=1&bytea_output=hex&client_encoding=UTF8"
	}
	p := openPair(t, "pgx", theirs, "millrace-postgres", dsn, s.Name)
	pgtest.Run(t, p.ours, pgtest.OwnTypes)
	return p
}

// postgresValue returns the text of a random value for the types that travel in binary, and else one of the sample's.
func (r random) postgresValue(s pgtest.Sample) string {
	var digits, scale int
	moment := r.moment(1, 9999).Format("2006-01-02 15:04:05.999999")
	if moment < "4713" && r.oneIn(2) {
		moment += " BC"
	}
	switch n, _ := fmt.Sscanf(s.Type, "numeric(%d,%d)", &digits, &scale); {
	case r.oneIn(3), strings.HasSuffix(s.Type, "[]"):
	case n == 2 && scale >= 0 && scale <= digits:
		return r.decimal(digits, scale)
	case s.Type == "numeric":
		return r.decimal(60, r.between(0, 30))
	case s.Type == "int2", s.Type == "int4", s.Type == "int8":
		return r.integer(8*int(s.Type[3]-'0'), true)
	case s.Type == "float4", s.Type == "float8":
		return r.floatText(8 * int(s.Type[5]-'0'))
	case s.Type == "time":
		return moment[11:min(len(strings.TrimSuffix(moment, " BC")), 26)]
	case (s.Type == "date" || strings.HasPrefix(s.Type, "timestamp")) && !strings.Contains(moment, "-02-29"):
		return moment
	case s.Type == "interval":
		part := func(bits int) string { return oneOf(r, "0", "1", "-1", r.integer(bits, true)) }
		return fmt.Sprintf("P%sM%sDT%s.%sS", part(32), part(32), part(30), r.digits(6))
	case s.Type == "bytea":
		return fmt.Sprintf(`\x%x`, r.bytes(100))
	}
	return oneOf(r, s.Values...)
}

// pgxDestinations are those that pgx fills by rules of its own, where Go shows it them.
var pgxDestinations = []any{
	new([]string), new([]int64), new([]*int32), new([][]int), new([]float64), new([]time.Time), new([][]byte), new(map[string]any), new(struct{ A []any }),
	new([16]byte), new(netip.Addr), new(netip.Prefix), new(net.HardwareAddr), new(json.RawMessage), new(uuid.UUID),
	new(pgtype.Numeric), new(pgtype.Interval), new(pgtype.Date), new(pgtype.Time), new(pgtype.Timestamptz), new(pgtype.Range[int32]), new(pgtype.FlatArray[string]),
}

func observeRich(db *sql.DB, r random, query string, width int) (facts []fact) {
	rows := testkit.Must(db.Query(query))
	defer rows.Close()
	for rows.Next() {
		for i := range width {
			all, value := slices.Repeat([]any{discard{}}, width), new(any)
			if all[i] = value; rows.Scan(all...) == nil && *value == nil {
				continue // what pgx does with a NULL depends on the order of a map
			}
			for _, like := range []any{oneOf(r, pgxDestinations...), oneOf(r, pgxDestinations...), oneOf(r, pgxDestinations...)} {
				all[i] = reflect.New(reflect.TypeOf(like).Elem()).Interface()
				outcome := failure(rows.Scan(all...))
				if spelled, err := json.Marshal(all[i]); outcome == "no error" {
					outcome = fmt.Sprint(string(spelled), err)
				}
				facts = append(facts, fact{fmt.Sprintf("column %d into %T", i, like), outcome})
			}
		}
	}
	return facts
}

// withoutUnknownDigits drops what only we say of a numeric without a precision, and how each spells a negative scale.
func withoutUnknownDigits(facts []fact) []fact {
	unbounded := fmt.Sprintf(", precision %d, scale %[1]d", int64(math.MaxInt64))
	for i := range facts {
		if facts[i].about == "a column" {
			facts[i].outcome = strings.NewReplacer(unbounded, "", "scale 2046", "scale -2").Replace(facts[i].outcome)
		}
	}
	return facts
}

func TestPostgresScansAsPgxDoes(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		p, r := postgresPair(t, s), newRandom(*seed)
		for round := range 30 * *rounds {
			samples := make([]pgtest.Sample, 6)
			for i := range samples {
				of := pgtest.Samples[(round*len(samples)+i)%len(pgtest.Samples)]
				for samples[i].Type = of.Type; len(samples[i].Values) < 9; {
					samples[i].Values = append(samples[i].Values, r.postgresValue(of))
				}
				if round*len(samples)+i < len(pgtest.Samples) {
					samples[i] = of
				}
			}
			table := fmt.Sprint("t", round)
			pgtest.CreateSamples(t, p.ours, table, samples)
			pgtest.FillSamples(t, p.ours, table, samples)
			query, prepared := "SELECT * FROM "+table+" ORDER BY id", r.oneIn(2)
			what := fmt.Sprint(query, " of ", samples[0].Type, ", ", samples[1].Type, ", ", samples[2].Type, ", ", samples[3].Type, ", ", samples[4].Type, ", ", samples[5].Type)
			p.agree(t, r, what, func(db *sql.DB, r random) []fact { return withoutUnknownDigits(observe(db, r, prepared, query)) })
			p.agree(t, r, what, func(db *sql.DB, r random) []fact { return observeRich(db, r, query, 1+len(samples)) })
		}
		for _, statement := range []string{"SELECT 1 / 0", "SELEC", "UPDATE t0 SET id = id", "SELECT FROM t0", "INSERT INTO t0 (id) VALUES (1)", "SELECT ROW(1, 'a'), NULL, pg_sleep(0), 'a'"} {
			p.agree(t, r, statement, func(db *sql.DB, r random) []fact {
				return append(observeExec(db, statement), observe(db, r, false, statement)...)
			})
		}
	})
}

// Whatever pgx takes for a type, we take for the same value, unless pgx changes it.
func TestPostgresTakesPgxsArguments(t *testing.T) {
	for _, s := range []*pgtest.Server{pgtest.Newest(t), pgtest.Pooler(t)} {
		p, r := postgresPair(t, s), newRandom(*seed)
		moment, taken := r.moment(1, 9999).In(time.FixedZone("", -3600)), 0
		args := []any{
			nil, (*int)(nil), []int(nil), true, truth(true), 7, int8(-7), uint16(7), count(7), uint64(math.MaxUint64), 2.0, float32(2), "1", label("1"), new("1"), "sad",
			[]byte("1"), json.RawMessage("[1]"), moment, &moment, time.Duration(r.Int64()), [16]byte{1}, uuid.UUID{2}, decimal.New(r.Int64N(1e6), -2),
			[]int{1, 2}, []*int64{nil}, [][]int32{{1}, {2}}, []string{"sad", `"`}, []float64{1}, []time.Time{moment}, [][]byte{{1}}, []any{1, nil},
			map[string]any{"a": 1}, struct{ A int }{1}, netip.MustParseAddr("::1"), netip.MustParsePrefix("10.0.0.0/8"), net.HardwareAddr{1, 2, 3, 4, 5, 6},
			sql.NullString{String: "1", Valid: true}, sql.NullInt64{}, sql.Null[time.Time]{V: moment, Valid: true},
			pgtype.Interval{Months: 1, Valid: true}, pgtype.Date{InfinityModifier: pgtype.Infinity, Valid: true}, pgtype.Numeric{NaN: true, Valid: true},
			pgtype.Range[int32]{Lower: 1, LowerType: pgtype.Inclusive, UpperType: pgtype.Unbounded, Valid: true},
		}
		for _, sample := range pgtest.Samples {
			query := "SELECT $1::" + sample.Type + "::text"
			for _, arg := range append(args, r.argument(time.Nanosecond), r.argument(time.Nanosecond)) {
				var theirs, ours sql.NullString
				if p.theirs.QueryRow(query, arg).Scan(&theirs) != nil {
					continue
				}
				err := p.ours.QueryRow(query, arg).Scan(&ours)
				isChanged := testkit.Says(err, "not a whole number") || testkit.Says(err, "out of range for a real")
				if taken++; (err != nil || ours != theirs) && !isChanged {
					t.Errorf("%s: %T %v as %s: pgx gives %v, and we %v, %v", s.Name, arg, arg, sample.Type, theirs, ours, err)
				}
			}
		}
		if taken < 500 {
			t.Errorf("pgx took only %d arguments", taken)
		}
	}
}
