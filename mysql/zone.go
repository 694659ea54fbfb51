package mysql

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A zone is what a session's wall clocks mean.
type zone struct {
	location  *time.Location
	ambiguity error // why no instant can be sent or read, if none can
	stale     bool  // the session's time_zone may have changed since we asked
}

// seasons are a day of this winter and of this summer, in a year that a TIMESTAMP holds.
func seasons() [2]string {
	year := strconv.Itoa(min(time.Now().Year(), 2037))
	return [2]string{year + "-01-15", year + "-07-15"}
}

func zoneQuestions() []string {
	days := seasons()
	return []string{"@@time_zone", "@@system_time_zone", instantQuestion(days[0]), instantQuestion(days[1])}
}

func instantQuestion(day string) string { return "UNIX_TIMESTAMP('" + day + "')" }

// namesLocation reports whether the program chose Loc, and so answers for what it means.
func (cfg *Config) namesLocation() bool { return cfg.locNamed || cfg.Loc != time.UTC }

// zoneAtLogin settles the zone from facts that are older than the DSN's variables.
func (cfg *Config) zoneAtLogin(known facts) zone {
	if cfg.namesLocation() {
		return zone{location: cfg.Loc}
	}
	name, ok := cfg.param("time_zone")
	if !ok {
		return zone{location: time.UTC, ambiguity: checkZone(known, time.UTC)}
	}
	location := locationNamed(bareName(name))
	return zone{location: cmp.Or(location, time.UTC), stale: location == nil}
}

// locationNamed returns the zone that a value of time_zone stands for, or nil.
func locationNamed(name string) *time.Location {
	var sign rune
	var hours, minutes int
	if n, _ := fmt.Sscanf(name, "%c%d:%d", &sign, &hours, &minutes); n == 3 && (sign == '+' || sign == '-') {
		offset := (hours*60 + minutes) * 60
		if offset == 0 {
			return time.UTC
		}
		if sign == '-' {
			offset = -offset
		}
		return time.FixedZone(name, offset)
	}
	if name == "" || name == "Local" { // which are Go's own
		return nil
	}
	location, _ := time.LoadLocation(name)
	return location
}

// checkZone returns an error if a session's clock differs from location's in either season.
func checkZone(known facts, location *time.Location) error {
	name := known["@@time_zone"]
	if name == "SYSTEM" {
		name = known["@@system_time_zone"]
	}
	for _, day := range seasons() {
		want, _ := time.ParseInLocation(time.DateOnly, day, location)
		seconds, _, _ := strings.Cut(known[instantQuestion(day)], ".")
		got, err := strconv.ParseInt(seconds, 10, 64)
		if err != nil { // the name must do, and a server that tells none has no zones
			if name == "" {
				return nil
			}
			if named := locationNamed(name); named != nil {
				midnight, _ := time.ParseInLocation(time.DateOnly, day, named)
				got = midnight.Unix()
			}
		}
		if got != want.Unix() {
			return ambiguousTime(fmt.Sprintf("the session's zone (%s) is not %v all year", name, location))
		}
	}
	return nil
}

func ambiguousTime(cause string) error {
	return fmt.Errorf("a time.Time is ambiguous, as %s: in the DSN, set loc to the zone that the times are in (loc=Asia%%2FTokyo), "+
		"or time_zone to the zone that the session should have (time_zone=%%27%%2B00:00%%27)", cause)
}

var errZoneChanged = ambiguousTime("this same call changes the session's zone")

// zoneMayHaveChanged has the zone checked again before the next statement.
func (c *conn) zoneMayHaveChanged() {
	if !c.cfg.namesLocation() {
		c.zone.stale = true
	}
}

// learnZone brings the zone up to date for query.
func (c *conn) learnZone(query string) error {
	if !c.zone.stale || readsDiagnostics(query) {
		return nil
	}
	known, err := c.askFacts(zoneQuestions()...)
	if err == nil {
		c.zone.ambiguity, c.zone.stale = checkZone(known, c.zone.location), false
	}
	return err
}

// readError is why a TIMESTAMP in the reply under way cannot be read as an instant, or nil.
func (z *zone) readError() error {
	if z.stale {
		return errZoneChanged
	}
	return z.ambiguity
}
