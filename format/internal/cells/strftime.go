package cells

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/internal/text"
)

var formatRemedy = []string{"date-format with the spelling, such as '%m/%d/%y'"}

// A dateFormat is a spelling in strftime's letters, and what its values have.
type dateFormat struct {
	letters             string
	dated, timed, zoned bool
	packed              int // the digits that must stand together, since 2018111 could be January or November
}

func longestDigits(s []byte) (longest int) {
	for run := 0; len(s) > 0; s = s[min(run+1, len(s)):] {
		run = digitsIn(s)
		longest = max(longest, run)
	}
	return longest
}

func newDateFormats(all []string) ([]dateFormat, error) {
	var formats []dateFormat
	for _, letters := range all {
		f, err := newDateFormat(letters)
		if err != nil {
			return nil, &format.Error{Err: fmt.Errorf("%q cannot be a date format: %w", letters, err), Remedies: formatRemedy}
		}
		formats = append(formats, f)
	}
	return formats, nil
}

// newDateFormat finds out what a format holds by writing a time with it and reading that back.
func newDateFormat(letters string) (dateFormat, error) {
	// Any number of places may follow the seconds, and %f would insist on six.
	f := dateFormat{letters: strings.NewReplacer("%S.%f", "%S", "%S,%f", "%S", "%T.%f", "%T").Replace(letters)}
	probe := time.Date(2013, time.November, 24, 17, 38, 49, 0, time.FixedZone("EET", 2*60*60))
	spelled := strftime.Format(f.letters, probe)
	back, err := strftime.Parse(f.letters, spelled)
	if err != nil {
		return f, err
	}
	if n := longestDigits([]byte(spelled)); n > len("2013") {
		f.packed = n
	}
	_, offset := back.Zone()
	f.dated, f.timed, f.zoned = back.Year() != 0, back.Hour() != 0, offset != 0
	switch {
	case strings.Contains(spelled, "EET"):
		return f, errors.New("a zone's abbreviation has several meanings; use %z, or write UTC as it stands")
	case !f.dated && (back.YearDay() != 1 || !f.timed || f.zoned):
		return f, errors.New("it has no year")
	case back.Day() != 1 && back.Month() != probe.Month():
		return f, errors.New("it has a day and no month, which is %m")
	case (f.timed || f.zoned || back.Minute() != 0) && back.Hour() != probe.Hour():
		return f, errors.New("it needs the hour, as %H, or as %I with %p")
	case back.Second() != 0 && back.Minute() == 0:
		return f, errors.New("it has seconds and no minutes, which are %M")
	}
	f.zoned = f.zoned || f.dated && f.timed && (strings.HasSuffix(f.letters, "Z") || strings.Contains(f.letters, "UTC") || strings.Contains(f.letters, "GMT"))
	return f, nil
}

var capitalHalves = strings.NewReplacer("am", "AM", "pm", "PM")

// readByFormats reads s by the formats that it matches, which must agree.
func readByFormats(s []byte, formats []dateFormat) (m moment, ok bool, err error) {
	var first time.Time
	for _, f := range formats {
		t, err := strftime.Parse(f.letters, string(s))
		if err != nil && strings.Contains(f.letters, "%p") { // time.Parse wants PM in capitals
			t, err = strftime.Parse(f.letters, capitalHalves.Replace(string(s)))
		}
		switch {
		case err != nil || f.packed > 0 && longestDigits(s) < f.packed:
		case !ok:
			first, m, ok = t, f.momentOf(t), true
		case !t.Equal(first):
			return m, true, &format.Error{Err: fmt.Errorf("%s is ambiguous: two of the date formats read it differently; give only one of them", exact.Show(s))}
		}
	}
	return m, ok, nil
}

func (f dateFormat) momentOf(t time.Time) moment {
	m := moment{formatted: true, dated: f.dated, timed: f.timed, year: t.Year(), month: int(t.Month()), day: t.Day()}
	m.hour, m.minute, m.second = t.Clock()
	if nanos := t.Nanosecond(); nanos != 0 {
		m.fraction = bytes.TrimRight(text.AppendInt(nil, int64(1e9+nanos))[1:], "0")
	}
	if f.zoned {
		m.zone = t.AppendFormat(nil, "-07:00")
	}
	return m
}
