package dialect

import (
	"testing"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

func TestFloorGoesBackOnlyWhereAClockCan(t *testing.T) {
	wall, stamp := frame.Type{Kind: frame.DateTime}, frame.Type{Kind: frame.DateTime, Instant: true}
	for _, c := range []struct {
		frame.Type
		setBack      time.Duration
		latest, want string
	}{
		{wall, 0, "'2026-10-25T00:50:07.123456'", "'2026-10-24T22:50:00'"},
		{wall, 0, "'2026-10-24T01:00:00.5'", "'2026-10-24T01:00:00.5'"},
		{wall, 0, "", ""},
		{frame.Type{Kind: frame.Date}, 0, "'2026-10-25'", "'2026-10-24'"},
		{stamp, 0, "'2026-10-25T00:50:07'", "'2026-10-25T00:50:07'"},
		{stamp, time.Hour, "'2026-10-25T00:50:07'", "'2026-10-24T23:50:00'"},
		{frame.Type{Kind: frame.Timestamp}, time.Hour, "'2026-10-25T00:50:07'", "'2026-10-25T00:50:07'"},
		{frame.Type{Kind: frame.Int64}, time.Hour, "7", "7"},
	} {
		w := Watch{at: time.Date(2026, 10, 25, 0, 55, 0, 0, time.UTC), setBack: c.setBack}
		testkit.Equal(t, w.Floor(frame.Field{Type: c.Type}, c.latest), c.want, c.latest)
	}
}

func TestMySQLTellsWhenItsClocksAreSetBack(t *testing.T) {
	t.Setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
	conn := testkit.Must(mysqltest.StartMariaDB(t).Open(t).Conn(t.Context()))
	defer conn.Close()
	for at, want := range map[string]time.Duration{"2026-10-25 02:30": time.Hour, "2026-10-24 12:00": time.Hour, "2026-10-27 00:00": 0, "2026-03-29 04:00": 0} {
		testkit.Check(t, Execute(t.Context(), conn, "SET timestamp = UNIX_TIMESTAMP('"+at+"')"))
		testkit.Equal(t, testkit.Must(mysql{}.setBack(t.Context(), conn)), want, at)
	}
}
