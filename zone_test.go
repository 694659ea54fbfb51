package millrace_test

import (
	"database/sql"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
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
			if instant && !(errors.Is(err, unknown) && strings.Contains(err.Error(), `"v"`)) || !instant && err != nil {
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
