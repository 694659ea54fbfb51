package calendar

import (
	"testing"
	"time"
)

func TestRepeats(t *testing.T) {
	for _, c := range []struct {
		zone, change string
		shift        time.Duration
	}{
		{"America/New_York", "2024-11-03T06:00:00Z", time.Hour},
		{"America/New_York", "2100-11-07T06:00:00Z", time.Hour},
		{"America/New_York", "2024-03-10T07:00:00Z", 0},
		{"Australia/Lord_Howe", "2024-04-06T15:00:00Z", 30 * time.Minute},
		{"UTC", "2024-11-03T06:00:00Z", 0},
	} {
		location, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Skip(err)
		}
		change, _ := time.Parse(time.RFC3339, c.change)
		for _, d := range []time.Duration{-c.shift - 1, -c.shift, -1, 0, c.shift - 1, c.shift} {
			if at := change.Add(d).In(location); Repeats(at) != (-c.shift <= d && d < c.shift) {
				t.Errorf("Repeats(%v) = %v", at, Repeats(at))
			}
		}
	}
}
