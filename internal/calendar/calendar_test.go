package calendar

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testkit/testenv"
)

func civilOf(days int32) (year, month, day int) {
	y, m, d := time.Unix(int64(days)*SecondsPerDay, 0).UTC().Date()
	return y, int(m), d
}

func TestEveryStorableDateAgreesWithPackageTime(t *testing.T) {
	lastRegular, lastIrregular := int64(MinDays-1), int64(math.MinInt32-1)
	for year := range 10000 {
		for month := range 13 {
			length := 0
			if month > 0 {
				length = time.Date(year, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day()
			}
			for day := range 32 {
				date, exists := Date(year, month, day), day >= 1 && day <= length
				y, m, d := Parts(date)
				ok := y == year && m == month && d == day && Exists(year, month, day) == exists && Irregular(date) != exists
				if exists { // the days are consecutive from a known one
					ok, lastRegular = ok && int64(date) == lastRegular+1, int64(date)
				} else {
					ok, lastIrregular = ok && int64(date) > lastIrregular, int64(date)
				}
				if !ok || !Storable(year, month, day) {
					t.Fatalf("%d-%d-%d is stored as %d, which is %d-%d-%d", year, month, day, date, y, m, d)
				}
			}
		}
	}
	if lastRegular != MaxDays || Days(1970, 1, 1) != 0 || Days(1, 1, 1) != YearOneDays {
		t.Errorf("the last day is %d, and 1970 starts at %d", lastRegular, Days(1970, 1, 1))
	}
}

func TestPartsOutOfRangeAreNotStorable(t *testing.T) {
	for _, p := range [][3]int{{-1, 1, 1}, {10000, 1, 1}, {2024, 13, 1}, {2024, -1, 1}, {2024, 1, 32}, {2024, 1, -1}} {
		if Storable(p[0], p[1], p[2]) || p[0] == 2024 && Exists(p[0], p[1], p[2]) {
			t.Errorf("%v is accepted", p)
		}
	}
}

func checkTicks(t *testing.T, date int32, nanos int64) {
	year, month, day := Civil(date)
	if y, m, d := civilOf(date); y != year || m != month || d != day {
		t.Fatalf("day %d is %d-%d-%d, want %d-%d-%d", date, year, month, day, y, m, d)
	}
	for _, perSecond := range []int64{1e6, 1e7, 1e9} {
		tick := 1e9 / perSecond
		want := big.NewInt(int64(date))
		want.Add(want.Mul(want, big.NewInt(SecondsPerDay*perSecond)), big.NewInt(nanos/tick))
		fits := want.IsInt64() && (perSecond != 1e6 || PlainMicros(want.Int64()))
		isRare := !Plain(date) || year == 294247 && (month > 1 || day >= 10) || year > 294247 && year <= 294276
		if isRare {
			fits = perSecond == 1e6
		}
		if Infinite(date) {
			nanos = 0
		}
		ticks, ok := Join(date, nanos, perSecond)
		if ok != fits || ok && !isRare && ticks != want.Int64() {
			t.Fatalf("Join(%d, %d, %d) = %d, %v; want %d, %v", date, nanos, perSecond, ticks, ok, want, fits)
		}
		if d, n := Split(ticks, perSecond); ok && (d != date || n != nanos/tick*tick) {
			t.Fatalf("Split(%d, %d) = %d, %d; want %d, %d", ticks, perSecond, d, n, date, nanos)
		}
	}
}

func TestTicksAreExactOrRefused(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	edges := []int32{0, MinDays, MaxDays, 106751, -106752, 10675199, -10675200, 106751991, 106762940, -98363384, -98352434, math.MinInt32 + irregularSpan}
	for range 50_000 {
		checkTicks(t, int32(r.Uint32())>>r.IntN(32), r.Int64N(SecondsPerDay*1e9))
		checkTicks(t, edges[r.IntN(len(edges))]+r.Int32N(3)-1, r.Int64N(SecondsPerDay*1e9))
	}
}

func FuzzTicks(f *testing.F) {
	f.Add(int32(math.MinInt32), uint64(0))
	f.Add(int32(math.MaxInt32), uint64(SecondsPerDay*1e9-1))
	f.Fuzz(func(t *testing.T, date int32, nanos uint64) { checkTicks(t, date, int64(nanos%(SecondsPerDay*1e9))) })
}

func TestFromUnixKeepsToTheYearsOfSQL(t *testing.T) {
	if date, nanos, ok := FromUnix(-1, 5); date != -1 || nanos != 86399e9+5 || !ok {
		t.Errorf("just before 1970 is %d, %d, %v", date, nanos, ok)
	}
	for seconds, want := range map[int64]bool{
		MinDays * SecondsPerDay: true, MinDays*SecondsPerDay - 1: false, (MaxDays+1)*SecondsPerDay - 1: true,
		(MaxDays + 1) * SecondsPerDay: false, 1 << 32 * SecondsPerDay: false, math.MinInt64: false,
	} {
		if _, _, ok := FromUnix(seconds, 0); ok != want {
			t.Errorf("FromUnix(%d) reports %v", seconds, ok)
		}
	}
}

func TestZonesHaveTheirOffsetAndAreMadeOnce(t *testing.T) {
	for _, minutes := range []int{-maxOffset - 1, -maxOffset, -1, 0, 330, maxOffset, math.MaxInt16} {
		if _, seconds := time.Unix(0, 0).In(Zone(minutes)).Zone(); seconds != 60*minutes {
			t.Errorf("the zone of %d minutes is at %d seconds", minutes, seconds)
		}
	}
	if n := testenv.Allocs(10, func() { Zone(330) }); n != 0 {
		t.Errorf("%v allocations for a known zone", n)
	}
}
