package foreign

import (
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/microsoft/go-mssqldb"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/servertest"
	_ "github.com/millrace/millrace/mssql"
	_ "github.com/millrace/millrace/mysql"
)

// A pair is our driver and a peer's, on one server.
type pair struct {
	ours, theirs *sql.DB
	tds          bool
	parseTime    bool
}

func eachPair(t *testing.T, test func(*testing.T, pair)) {
	e := servertest.Start(t)
	open := func(driver, dsn string) *sql.DB {
		db, err := sql.Open(driver, dsn)
		testkit.Check(t, err)
		t.Cleanup(func() { db.Close() })
		return db
	}
	for name, p := range map[string]pair{
		"mysql":     {ours: open("millrace-mysql", e.MySQLDSN("")), theirs: open("mysql", e.MySQLDSN(""))},
		"parseTime": {ours: open("millrace-mysql", e.MySQLDSN("")), theirs: open("mysql", e.MySQLDSN("parseTime=true")), parseTime: true},
		"mssql":     {ours: open("millrace-mssql", e.TDSDSN("")), theirs: open("sqlserver", e.TDSDSN("")), tds: true},
	} {
		t.Run(name, func(t *testing.T) { test(t, p) })
	}
}

// samples yields those that the peer can read: with parseTime, go-sql-driver moves odd dates.
func (p pair) samples(yield func(servertest.Sample) bool) {
	for _, s := range servertest.Samples {
		if (s.TDS != "" || !p.tds && !p.parseTime) && !yield(s) {
			return
		}
	}
}

// spell returns the text of each value before the first error.
func spell[T any](rows iter.Seq2[sql.Null[T], error]) (texts []string, _ error) {
	for row, err := range rows {
		if err != nil {
			return texts, err
		}
		texts = append(texts, fmt.Sprint(row))
	}
	return texts, nil
}

// agree wants the same values from both drivers, and the same refusal of the rest.
func agree[T any](t *testing.T, p pair, s servertest.Sample) {
	t.Helper()
	want, wantErr := spell(millrace.Query[sql.Null[T]](t.Context(), p.ours, "SAMPLE "+s.Name))
	got, err := spell(millrace.Query[sql.Null[T]](t.Context(), p.theirs, "SAMPLE "+s.Name))
	if !slices.Equal(got, want) || (err == nil) != (wantErr == nil) {
		t.Errorf("%s into %T: got %.60q, %v; want %.60q, %v", s.Name, *new(T), got, err, want, wantErr)
	}
}

func refuses[T any](t *testing.T, p pair, s servertest.Sample) {
	t.Helper()
	got, err := millrace.All[*T](t.Context(), p.theirs, "SAMPLE "+s.Name)
	if refusal, ok := errors.AsType[*millrace.RowError](err); !ok || refusal.Column != s.Name || !strings.Contains(err.Error(), "CAST") {
		t.Errorf("%s into %T: got %v, %v; want advice to CAST", s.Name, *new(T), got, err)
	}
}

func TestQueryGivesWhatOurDriversGive(t *testing.T) {
	type text string
	eachPair(t, func(t *testing.T, p pair) {
		for s := range p.samples {
			switch k := s.Kind; {
			case s.Name == "bit" && !p.tds:
				agree[[]byte](t, p, s)
				refuses[uint64](t, p, s)
			case k == frame.UUID && p.tds:
				refuses[[16]byte](t, p, s)
				refuses[string](t, p, s)
			case k == frame.UUID:
				agree[[16]byte](t, p, s)
			case k == frame.Bool:
				agree[bool](t, p, s)
			case k.IsInteger():
				agree[int64](t, p, s)
				agree[uint64](t, p, s)
				agree[int8](t, p, s)
				agree[text](t, p, s)
			case k == frame.Float32, k == frame.Float64:
				agree[float64](t, p, s)
				agree[float32](t, p, s)
			case k == frame.Time, k == frame.Duration:
				agree[time.Duration](t, p, s)
			case k.IsTemporal():
				agree[time.Time](t, p, s)
			default:
				agree[string](t, p, s)
				agree[[]byte](t, p, s)
				agree[sql.RawBytes](t, p, s)
			}
		}
	})
}

// A peer's frames may have another kind than ours, but must hold the same values.
func TestFramesHoldWhatOurDriversGive(t *testing.T) {
	eachPair(t, func(t *testing.T, p pair) {
		for s := range p.samples {
			want, got := onlyColumn(t, p.ours, s), onlyColumn(t, p.theirs, s)
			if want.SQLType == "BIT" && !p.tds || want.Kind == frame.UUID {
				if got.Kind != frame.Bytes || got.SQLType != want.SQLType {
					t.Errorf("%s: got %s of kind %s; want the driver's bytes", s.Name, got.SQLType, got.Kind)
				}
				continue
			}
			cast := frame.New(want.Field).Column(0)
			if _, err := convert.Cast(cast, got, convert.Exact); err != nil || cast.Len() != want.Len() {
				t.Errorf("%s: %d of %d values of kind %s fit: %v", s.Name, cast.Len(), want.Len(), got.Kind, err)
				continue
			}
			for i := range want.Len() {
				if g, w := cast.AppendText(nil, i), want.AppendText(nil, i); string(g) != string(w) || cast.IsNull(i) != want.IsNull(i) {
					t.Errorf("%s, row %d: got %.60q; want %.60q", s.Name, i, g, w)
				}
			}
		}
	})
}

func TestFramesKeepThePeersLocation(t *testing.T) {
	db, err := sql.Open("mysql", servertest.Start(t).MySQLDSN("parseTime=true&loc=Asia%2FTokyo"))
	testkit.Check(t, err)
	defer db.Close()
	for _, query := range []string{"SAMPLE date", "SAMPLE datetime6"} {
		want, wantErr := spell(millrace.Query[sql.Null[time.Time]](t.Context(), db, query))
		got, err := spell(millrace.StructsOf[sql.Null[time.Time]](millrace.Frames(t.Context(), db, query)))
		if err := errors.Join(err, wantErr); err != nil || !slices.Equal(got, want) || !strings.Contains(got[len(got)-2], "JST") {
			t.Errorf("%s: got %q, %v; want %q", query, got, err, want)
		}
	}
}

func onlyColumn(t *testing.T, db *sql.DB, s servertest.Sample) *frame.Column {
	t.Helper()
	var all *frame.Frame
	for f, err := range millrace.Frames(t.Context(), db, "SAMPLE "+s.Name) {
		if err != nil {
			t.Fatalf("%s: %v", s.Name, err)
		}
		if all == nil {
			all = frame.New(f.Fields()...)
		}
		all.AppendRange(f, 0, f.Len())
	}
	return all.Column(0)
}

func TestLeavingASetEarlyLosesNoLaterSet(t *testing.T) {
	eachPair(t, func(t *testing.T, p pair) {
		r, err := millrace.Open(t.Context(), p.theirs, "TEST several")
		testkit.Check(t, err)
		sets := 0
		for ; r.More(); sets++ {
			for range millrace.NextSet[struct {
				N, ID int
				Name  string
			}](r) {
				break
			}
		}
		if err := r.Close(); sets != 3 || err != nil {
			t.Errorf("got %d sets of 3, and %v", sets, err)
		}
	})
}

func TestErrorsAmongAndAfterTheRowsAreReported(t *testing.T) {
	eachPair(t, func(t *testing.T, p pair) {
		for _, query := range []string{"TEST fail midway", "TEST fail after"} {
			_, err := millrace.All[int](t.Context(), p.theirs, query)
			testkit.WantText(t, err, "the disk broke")
			_, err = frame.Collect(millrace.Frames(t.Context(), p.theirs, query))
			testkit.WantText(t, err, "the disk broke")
		}
	})
}
