package server

import (
	"fmt"
	"strings"
	"time"

	"github.com/millrace/millrace/frame"
)

// zone returns the session's time_zone, with one spelling for UTC.
func (c *conn) zone() string {
	if s, changed := c.session.settings["time_zone"]; changed && !isUTC(strings.ToLower(s.value)) {
		return s.value
	}
	return utc
}

const utc = "+00:00"

var isUTC = oneOf(utc, "+0:00", "-00:00", "utc", "etc/utc", "gmt", "system")

// startOfDay is how a client learns the session's offset from UTC. Only the handler knows a zone by name.
func (c *conn) startOfDay(date string) any {
	start, err := time.Parse(time.DateOnly+" -07:00", date+" "+c.zone())
	if err != nil {
		return unknown
	}
	return start.Unix()
}

// checkZone refuses an instant that the client would read as another: MySQL sends
// only a clock, which is taken to be in the session's zone.
func (c *conn) checkZone(fields []frame.Field) error {
	for i := range fields {
		switch f := &fields[i]; {
		case f.Kind == frame.Timestamp && c.zone() != utc:
			return fmt.Errorf("server: column %q is a Timestamp, which is sent in UTC, but the handler accepted another time_zone; "+
				"send a DateTime on that zone's clocks", f.Name)
		case f.Instant && c.zone() == utc && !keepsUTC(f.Location):
			return fmt.Errorf("server: column %q shows instants on the clocks of %s, but the session is at UTC; "+
				"send a Timestamp, or read the column in a session at UTC", f.Name, f.Location)
		}
	}
	return nil
}

func keepsUTC(location *time.Location) bool {
	if location == nil || location == time.UTC {
		return true
	}
	now := time.Now().In(location)
	_, offset := now.Zone()
	_, changes := now.ZoneBounds()
	return offset == 0 && changes.IsZero()
}
