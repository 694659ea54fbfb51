package text

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/calendar"
)

func TestDatesAndTimesAreWrittenAsPackageTimeDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		date, nanos, scale := int32(r.Uint32())>>(1+r.IntN(16)), r.Int64N(calendar.SecondsPerDay*1e9), r.IntN(10)
		minutes := r.IntN(2*24*60-1) - 24*60 + 1
		v := time.Unix(int64(date)*calendar.SecondsPerDay, nanos).UTC()
		want := v.Format(strings.TrimSuffix("2006-01-02 15:04:05."+strings.Repeat("0", scale), "."))
		if got := string(AppendDateTime(nil, date, nanos, scale)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		zone := v.In(time.FixedZone("", minutes*60)).Format("-07:00")
		if got := string(AppendOffset(nil, minutes)); got != zone {
			t.Fatalf("got %s, want %s", got, zone)
		}
		checkTime(t, want)
		checkTime(t, want+zone)
	}
}

func TestWhatOnlyMySQLHasRoundTrips(t *testing.T) {
	for _, s := range []string{"0000-00-00", "2024-00-15", "2024-02-30", "9999-11-31"} {
		if date, ok := ParseDate([]byte(s)); !ok || !calendar.Irregular(date) || string(AppendDate(nil, date)) != s {
			t.Errorf("%s reads as %d, %v", s, date, ok)
		}
	}
	for s, want := range map[string]time.Duration{
		"-838:59:59.000001": -(839*time.Hour - time.Second + time.Microsecond), "-00:00:00.500000": -time.Second / 2, "100:00:00.000000": 100 * time.Hour,
	} {
		if nanos, ok := ParseClock([]byte(s)); !ok || nanos != int64(want) || string(AppendClock(nil, nanos, 6)) != s {
			t.Errorf("%s reads as %d, %v", s, nanos, ok)
		}
	}
}

func TestEveryDurationRoundTrips(t *testing.T) {
	for _, nanos := range []int64{math.MinInt64, math.MinInt64 + 1, -1, 0, math.MaxInt64} {
		s := AppendClock(nil, nanos, 9)
		if got, ok := ParseClock(s); !ok || got != nanos {
			t.Errorf("%d is written %s, which reads as %d, %v", nanos, s, got, ok)
		}
	}
}

var (
	clockPattern    = regexp.MustCompile(`^([+-]?\d+):([0-5]\d):([0-5]\d(?:\.\d{1,9})?)$`)
	dateTimePattern = regexp.MustCompile(`^(\d{4})-(0\d|1[0-2])-([0-2]\d|3[01])(?:[ T](\d.*))?$`)
	offsetPattern   = regexp.MustCompile(`(?s)^(.*?) ?(?:Z|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)$`)
)

func clockOf(s string) (nanos int64, ok bool) {
	m := clockPattern.FindStringSubmatch(s)
	if m == nil {
		return 0, false
	}
	d, err := time.ParseDuration(m[1] + "h" + m[2] + "m" + m[3] + "s")
	return int64(d), err == nil
}

func atoi(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}

// checkTime gives a text to every parser of dates and times.
func checkTime(t *testing.T, s string) {
	t.Helper()
	want, valid := clockOf(s)
	if got, ok := ParseClock([]byte(s)); ok != valid || ok && got != want {
		t.Fatalf("ParseClock(%q) = %d, %v; want %d, %v", s, got, ok, want, valid)
	}
	m := dateTimePattern.FindStringSubmatch(s)
	if want, valid = 0, m != nil; valid && m[4] != "" {
		want, valid = clockOf(m[4])
	}
	date, nanos, ok := ParseDateTime([]byte(s))
	if ok != (valid && want < int64(24*time.Hour)) || ok && (nanos != want || date != calendar.Date(atoi(m[1]), atoi(m[2]), atoi(m[3]))) {
		t.Fatalf("ParseDateTime(%q) = %d, %d, %v", s, date, nanos, ok)
	}
	wantRest, wantMinutes := s, 0
	if m := offsetPattern.FindStringSubmatch(s); m != nil && strings.LastIndexAny(s, "+-Z") > len(time.DateOnly) {
		wantRest, wantMinutes = m[1], 60*atoi(m[2]+m[3])+atoi(m[2]+m[4])
	}
	if rest, minutes, found := CutOffset([]byte(s)); string(rest) != wantRest || minutes != wantMinutes || found != (wantRest != s) {
		t.Fatalf("CutOffset(%q) = %q, %d, %v", s, rest, minutes, found)
	}
}

var timeSeeds = []string{
	"", "2024-02-29", "0000-00-00 00:00:00", "9999-12-31T23:59:59.999999999", "2024-01-01 24:00:00", "2024-01-01 -01:00:00", "2024-13-01",
	"99/9-01-01", "2024-01-01 1:02:03.", "2024-01-01 01:02:03Z", "2024-01-01 01:02:03 -00:30", "2024-01-01 01:02:03+0530", "2024-01-01 +07",
	"-838:59:59.000000", "00:60:00", ":00:00", "2562047:47:16.854775807", "-2562047:47:16.854775809", "5124096:00:00", "1:00:00.1234567890",
}

func TestTimeParsersTakeTheirGrammarAndNoMore(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 10_000 {
		checkTime(t, mutate(r, timeSeeds[r.IntN(len(timeSeeds))]))
	}
}

func FuzzTime(f *testing.F) {
	for _, s := range timeSeeds {
		f.Add(s)
	}
	f.Fuzz(checkTime)
}

func FuzzUUID(f *testing.F) {
	for _, s := range []string{"", "6f9619ff-8b86-D011-B42D-00C04FC964FF", "6f9619ff-8b86-d011-b42d-00c04fc964fg", "6f9619ff8-b86-d011-b42d-00c04fc964ff"} {
		f.Add(s)
	}
	pattern := regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
	f.Fuzz(func(t *testing.T, s string) {
		id, ok := ParseUUID([]byte(s))
		upper := strings.ToUpper(s)
		if ok != pattern.MatchString(s) || ok && (string(AppendUpperUUID(nil, id)) != upper || string(AppendUUID(nil, id)) != strings.ToLower(s) || fmt.Sprintf("%X", id) != strings.ReplaceAll(upper, "-", "")) {
			t.Fatalf("ParseUUID(%q) = %x, %v", s, id, ok)
		}
	})
}

func TestSwapUUIDGivesSQLServersOrder(t *testing.T) {
	id, _ := ParseUUID([]byte("00112233-4455-6677-8899-AABBCCDDEEFF"))
	if got := fmt.Sprintf("%x", SwapUUID(id)); got != "33221100554477668899aabbccddeeff" {
		t.Errorf("got %s", got)
	}
}
