package dialect

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace/millrace/frame"
)

// A Type is a column's type in one kind of database.
type Type struct {
	frame.Type // of its values

	sql                string // its name and parameters
	charset, collation string // if it has its own
	members            []string
}

// String returns the type as SQL.
func (t Type) String() string {
	text := t.sql
	if t.charset != "" {
		text += " CHARACTER SET " + t.charset
	}
	if t.collation != "" {
		text += " COLLATE " + t.collation
	}
	return text
}

// A spelledType is the pieces of a type's text, none of which can hold other SQL.
type spelledType struct {
	name               string // in capitals
	numbers            []int
	isMax              bool
	members            []string // with their quotes
	sign               string   // in capitals, after a space
	charset, collation string
	isZoned            bool // WITH TIME ZONE
	dimensions         int  // of an array
}

const memberForm = `'(?:[^'\\\x00]|'')*'`

var (
	typeForm = regexp.MustCompile(`(?i)^\s*([a-z][a-z0-9_]*(?:\s+precision|\s+varying)?)\s*` +
		`(?:\(\s*(?:(\d{1,9})(?:\s*,\s*(\d{1,3}))?|(max)|(` + memberForm + `(?:\s*,\s*` + memberForm + `)*))\s*\))?` +
		`(\s*\bwith(?:out)?\s+time\s+zone)?((?:\s*\[\])*)` +
		`((?:\s*\b(?:unsigned|zerofill))*)(?:\s*\b(?:character\s+set|charset)\s+(\w+))?(?:\s*\bcollate\s+(\w+))?\s*$`)
	member    = regexp.MustCompile(memberForm)
	plainName = regexp.MustCompile(`^\w+$`)
)

// ParseType reads a type as a user writes it in CREATE TABLE, and refuses anything more.
func ParseType(d Dialect, text string) (Type, error) {
	match := typeForm.FindStringSubmatch(text)
	if match == nil {
		return Type{}, fmt.Errorf("%q is not a type; write one such as DATE, VARCHAR(20) or DECIMAL(12,2), with no constraint, default or backslash", text)
	}
	spelled := spelledType{
		name: strings.ToUpper(strings.Join(strings.Fields(match[1]), " ")), isMax: match[4] != "", members: member.FindAllString(match[5], -1),
		isZoned: match[6] != "" && !strings.Contains(strings.ToLower(match[6]), "without"), dimensions: strings.Count(match[7], "["),
		charset: match[9], collation: match[10],
	}
	for _, word := range strings.Fields(match[8]) {
		spelled.sign += " " + strings.ToUpper(word)
	}
	for _, digits := range match[2:4] {
		if n, err := strconv.Atoi(digits); err == nil {
			spelled.numbers = append(spelled.numbers, n)
		}
	}
	t, err := d.parseType(spelled)
	if match[6]+match[7] != "" && (!d.features().typeSuffixes || match[6] != "" && !strings.HasPrefix(spelled.name, "TIME")) {
		err = fmt.Errorf("%s cannot follow %s", strings.TrimSpace(match[6]+match[7]), spelled.name)
	}
	if err != nil {
		return Type{}, fmt.Errorf("%q is not a type of %s: %w", text, d.Name(), err)
	}
	return t, nil
}

// number returns a parameter, or else its default.
func (s spelledType) number(i, otherwise int) int {
	if i < len(s.numbers) {
		return s.numbers[i]
	}
	return otherwise
}

// takes refuses parameters other than up to so many numbers, of which the first is within limits.
func (s spelledType) takes(numbers, least, most int) error {
	switch first := s.number(0, least); {
	case numbers == 0 && (s.numbers != nil || s.isMax || s.members != nil):
		return fmt.Errorf("%s takes nothing in brackets", s.name)
	case len(s.numbers) > numbers || s.isMax || s.members != nil || first < least || first > most:
		return fmt.Errorf("%s takes a number from %d to %d", s.name, least, most)
	case s.number(1, 0) > first:
		return fmt.Errorf("%s cannot have more places than digits", s.name)
	}
	return nil
}

// String returns the name and its parameters.
func (s spelledType) String() string {
	parameters := s.members
	for _, n := range s.numbers {
		parameters = append(parameters, strconv.Itoa(n))
	}
	if s.isMax {
		parameters = append(parameters, "max")
	}
	if parameters == nil {
		return s.name + s.sign
	}
	return s.name + "(" + strings.Join(parameters, ",") + ")" + s.sign
}

// A Limit is what a column refuses of the values that its field's type has.
type Limit struct {
	// Check, if set, says why the value in a row, which is not NULL, does not fit.
	Check func(values *frame.Column, row int) (why string)
	// Unchecked, if set, names what else the column may refuse, which only the server can tell.
	Unchecked string
}

// longerThan returns a check that a value has at most so many of the units that count gives.
func longerThan(most int, units string, count func([]byte) int) func(*frame.Column, int) string {
	return func(values *frame.Column, row int) string {
		if value := values.Bytes(row); len(value) > most && count(value) > most {
			return fmt.Sprintf("has %d %s, and the column holds %d", count(value), units, most)
		}
		return ""
	}
}

// limitFinite is for a float in a database that has neither NaN nor infinities.
func limitFinite(kind frame.Kind, d Dialect) Limit {
	finite, why := func(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }, "cannot be stored in "+d.Name()
	if kind == frame.Float32 {
		return Limit{Check: unless(func(v float32) bool { return finite(float64(v)) }, why)}
	}
	return Limit{Check: unless(finite, why)}
}

func countBytes(value []byte) int { return len(value) }

// unless returns a check that refuses the values that are not good.
func unless[T frame.Element](good func(T) bool, why string) func(*frame.Column, int) string {
	return func(values *frame.Column, row int) string {
		if good(frame.Values[T](values)[row]) {
			return ""
		}
		return why
	}
}
