package millrace_test

import (
	"database/sql"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/testkit"
)

func errorOfOne[T any](t *testing.T, db *sql.DB) error {
	_, err := millrace.One[T](t.Context(), db, "")
	return err
}

func TestAnInstantInAnUnknownZoneIsOnlyText(t *testing.T) {
	const clock = "2024-06-01 21:00:00"
	unknown := errors.New("name the zone")
	open := func(instant, parseTime bool) *sql.DB {
		f := column(t, frame.Type{Kind: frame.DateTime, Instant: instant}, clock)
		return (&fake{sets: [][]*frame.Frame{{f}}, parseTime: parseTime, unknownZone: unknown}).open(t)
	}
	for _, instant := range []bool{false, true} {
		db := open(instant, true)
		_, framesErr := collect(millrace.Frames(t.Context(), db, ""))
		for name, err := range map[string]error{
			"time.Time": errorOfOne[time.Time](t, db), "pointer": errorOfOne[*time.Time](t, db), "sql.NullTime": errorOfOne[sql.NullTime](t, db),
			"any": errorOfOne[any](t, db), "Scanner": errorOfOne[recorder](t, db), "Frames": framesErr,
			"Scan": db.QueryRow("").Scan(new(time.Time)), "Scan of sql.NullTime": db.QueryRow("").Scan(new(sql.NullTime)),
		} {
			if refused := errors.Is(err, unknown) && strings.Contains(err.Error(), `"v"`); refused != instant || !instant && err != nil {
				t.Errorf("%s, instant %v: %v", name, instant, err)
			}
		}
	}
	var scanned string
	typed, err := millrace.One[sql.NullString](t.Context(), open(true, true), "")
	if err = errors.Join(err, open(true, false).QueryRow("").Scan(&scanned)); err != nil || typed.String != clock || scanned != clock {
		t.Errorf("as text: %q, %q, %v", typed.String, scanned, err)
	}
}

func zone(t *testing.T, name string) *time.Location {
	location, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

// readTimes reads a column's one value in every way that gives a time.Time.
func readTimes(t *testing.T, typ frame.Type, value string) (times []time.Time, errs []error) {
	db := (&fake{sets: [][]*frame.Frame{{column(t, typ, value)}}, parseTime: true}).open(t)
	typed, typedErr := millrace.One[time.Time](t.Context(), db, "")
	var scanned time.Time
	var nullable sql.NullTime
	errs = []error{typedErr, db.QueryRow("").Scan(&scanned), db.QueryRow("").Scan(&nullable)}
	return []time.Time{typed, scanned, nullable.Time}, errs
}

func TestADateIsItsDaysFirstInstant(t *testing.T) {
	for name, want := range map[string]string{
		"America/Santiago": "2024-09-08T01:00:00-03:00", "America/Havana": "2024-03-10T01:00:00-04:00",
		"Asia/Beirut": "2024-03-31T01:00:00+03:00", "Europe/Berlin": "2024-03-31T00:00:00+01:00",
	} {
		day, location := want[:10], zone(t, name)
		date := frame.Type{Kind: frame.Date, Location: location}
		times, errs := readTimes(t, date, day)
		fromText, err := millrace.One[time.Time](t.Context(), serving(t, column(t, frame.Type{Kind: frame.String, Location: location}, day)), "")
		instant := frame.New(frame.Field{Type: frame.Type{Kind: frame.Timestamp, Location: location}}).Column(0)
		_, castErr := convert.Cast(instant, column(t, date, day).Column(0), convert.Exact)
		if err := errors.Join(append(errs, err, castErr)...); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		cast, _ := instant.Time(0)
		for i, got := range append(times, fromText, cast) {
			if got.Format(time.RFC3339) != want {
				t.Errorf("%s, read %d: got %v, want %s", name, i, got, want)
			}
		}
	}
}

func TestWhatTheClocksSkipIsRefused(t *testing.T) {
	for value, typ := range map[string]frame.Type{
		"2024-03-31 02:30:00": {Kind: frame.DateTime, Location: zone(t, "Europe/Berlin")},
		"2024-09-08 00:00:00": {Kind: frame.DateTime, Location: zone(t, "America/Santiago")},
		"2011-12-30":          {Kind: frame.Date, Location: zone(t, "Pacific/Apia")},
	} {
		_, errs := readTimes(t, typ, value)
		for _, err := range errs {
			testkit.WantText(t, err, "never occurs in "+typ.Location.String())
		}
	}
}

func TestAnInstantKeepsItsMomentBetweenZones(t *testing.T) {
	inTokyo := frame.Type{Kind: frame.DateTime, Instant: true, Location: zone(t, "Asia/Tokyo")}
	for want, to := range map[string]frame.Type{
		"2024-06-01 12:00:00":        {Kind: frame.DateTime, Instant: true},
		"2024-06-01 14:00:00":        {Kind: frame.DateTime, Instant: true, Location: zone(t, "Europe/Berlin")},
		"2024-06-01 12:00:00+00:00":  {Kind: frame.Timestamp},
		"2024-06-01 21:00:00 +09:00": {Kind: frame.DateTimeOffset},
		"2024-06-01 21:00:00":        {Kind: frame.DateTime}, // a wall clock takes the reading
	} {
		dst := frame.New(frame.Field{Type: to}).Column(0)
		if _, err := convert.Cast(dst, column(t, inTokyo, "2024-06-01 21:00:00").Column(0), convert.Exact); err != nil {
			t.Fatal(err)
		}
		if got := string(dst.AppendText(nil, 0)); got != want {
			t.Errorf("into %+v: got %s, want %s", to, got, want)
		}
	}
}
