package cells

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/format"
)

// A style is how a file spells its values.
type style struct {
	Dialect
	order       order
	formats     []dateFormat
	mark        byte // the decimal mark, or 0 if the options leave it open
	markers     []string
	emptyIsText bool // NULL has a marker of its own
	nanIsNull   bool
	zeroIsNull  bool
	nested      bool // JSON documents stand as themselves
}

func newStyle(dialect Dialect, options format.ReadOptions) (s style, err error) {
	s = style{Dialect: dialect, markers: Markers(options), zeroIsNull: options.ZeroDates != "", nested: options.JSON != ""}
	s.emptyIsText = (len(s.markers) > 0 || dialect.Escaped) && !slices.Contains(s.markers, "")
	s.nanIsNull = slices.Contains(s.markers, "NaN")
	if err := cmp.Or(
		CheckChoice("date-order", options.DateOrder, format.DayFirst, format.MonthFirst),
		CheckChoice("zero-dates", options.ZeroDates, format.ZeroDatesNull),
		CheckChoice("json", options.JSON, format.NestedJSON),
	); err != nil {
		return s, err
	}
	switch options.DateOrder {
	case format.DayFirst:
		s.order = dayFirst
	case format.MonthFirst:
		s.order = monthFirst
	}
	switch {
	case options.DecimalComma && options.DecimalPoint:
		return s, &format.Error{Err: errors.New("a file has one decimal mark"), Remedies: markRemedies}
	case options.DecimalComma:
		s.mark = ','
	case options.DecimalPoint:
		s.mark = '.'
	}
	s.formats, err = newDateFormats(options.DateFormats)
	return s, err
}

var (
	orderRemedies = []string{"date-order dmy", "date-order mdy"}
	markRemedies  = []string{"decimal-comma", "decimal-point"}
)

// CheckChoice refuses a value of an option that is neither empty nor one of its choices.
func CheckChoice(option, value string, choices ...string) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	e := &format.Error{Err: fmt.Errorf("%q is not a choice of %s", value, strings.ReplaceAll(option, "-", " "))}
	for _, choice := range choices {
		e.Remedies = append(e.Remedies, option+" "+choice)
	}
	return e
}

// Markers returns the spellings of NULL that the options name.
func Markers(options format.ReadOptions) []string {
	if options.Null == "" || slices.Contains(options.Nulls, options.Null) {
		return options.Nulls
	}
	return append([]string{options.Null}, options.Nulls...)
}

// IsMarker reports whether s is one of the markers.
func IsMarker(s []byte, markers []string) bool {
	for _, marker := range markers {
		if string(s) == marker {
			return true
		}
	}
	return false
}
