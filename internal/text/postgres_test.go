package text

import (
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/calendar"
)

func elementsOf(s string) (spelled []string, ok bool) {
	r := ArrayReader{Delimiter: ','}
	ok = r.Each([]byte(s), func(e Element) {
		spelled = append(spelled, map[bool]string{true: "null:"}[e.IsNull]+map[bool]string{true: "array:"}[e.IsArray]+string(e.Text))
	})
	return spelled, ok
}

func TestArraysAreSplit(t *testing.T) {
	for s, want := range map[string]string{
		`{}`: "", `{ a b , null,"NULL"}`: "a b|null:null|NULL", `[0:1]={"\"\\",""}`: `"\|`, `{{"}",1},{2,3}}`: `array:{"}",1}|array:{2,3}`, `{a\,b}`: "a,b",
	} {
		if got, ok := elementsOf(s); strings.Join(got, "|") != want || !ok {
			t.Errorf("%s: %q, %v", s, got, ok)
		}
	}
	for _, s := range []string{"", "{", "a", "{a,}", "{,a}", `{"a}`, "{{a}", "{a}}", `{a\}`, "[1,2]"} {
		if got, ok := elementsOf(s); ok {
			t.Errorf("%s passes as %q", s, got)
		}
	}
}

func FuzzArrays(f *testing.F) {
	f.Add(`{a,"b\"",{NULL}}`, "NULL")
	f.Fuzz(func(t *testing.T, a, b string) {
		elementsOf(a)
		array := append(AppendElement(append(AppendElement([]byte{'{'}, []byte(a)), ','), []byte(b)), '}')
		if got, ok := elementsOf(string(array)); !ok || len(got) != 2 || got[0] != a || got[1] != b {
			t.Errorf("%s is read as %q", array, got)
		}
	})
}

func TestEraTimes(t *testing.T) {
	for s, want := range map[string]string{
		"0001-02-29 BC": "0000-02-29T00:00:00Z", "12345-01-01 01:02:03.5": "12345-01-01T01:02:03.5Z", "1800-01-01 05:53:28+05:53:28": "1800-01-01T00:00:00Z",
		"0044-03-15 12:00:00-01 BC": "-0043-03-15T13:00:00Z", "0000-01-01": "", "0002-02-29 BC": "", "9999999-01-01": "", "2024-01-01 00:00:00+1": "", "2024-01-01+01": "",
	} {
		got := ""
		if v, ok := ParseEraTime([]byte(s)); ok {
			got = time.Unix(int64(v.Date)*calendar.SecondsPerDay-int64(v.Offset), v.Nanos).UTC().Format(time.RFC3339Nano)
		}
		if got != want {
			t.Errorf("%s is read as %q", s, got)
		}
	}
}

func FuzzEraTimesAndIntervals(f *testing.F) {
	f.Add("0044-03-15 12:00:00-01:02:03 BC", int32(-800000), int64(-1))
	f.Add("-3 days +01:02:03", int32(106751), int64(math.MaxInt64))
	f.Fuzz(func(t *testing.T, s string, days int32, micros int64) {
		ParseEraTime([]byte(s))
		ParseDays([]byte(s))
		if spelled, isBC := AppendEraDate(nil, days); calendar.Plain(days) {
			if v, ok := ParseEraTime(append(spelled, map[bool]string{true: " BC"}[isBC]...)); !ok || v.Date != days {
				t.Errorf("day %d is spelled %s", days, spelled)
			}
		}
		spelled := AppendInterval(nil, Interval{Days: days, Micros: micros})
		want := new(big.Int).Mul(big.NewInt(int64(days)), big.NewInt(calendar.MicrosPerDay))
		want.Mul(want.Add(want, big.NewInt(micros)), big.NewInt(1000))
		isSmall := days != 0 && max(days, -days) < 50000 && days != math.MinInt32 && micros>>50 == micros>>63
		if nanos, ok := ParseDays(spelled); ok && fmt.Sprint(nanos) != want.String() || !ok && isSmall {
			t.Errorf("%s is read as %d, %v", spelled, nanos, ok)
		}
	})
}
