package format

import (
	"fmt"
	"strings"
)

// An Error is something in a file that cannot be read, or a value that a
// format cannot hold.
type Error struct {
	Line   int64  // counted from 1; 0 if unknown
	Row    int64  // likewise
	Column string // empty if unknown
	Err    error  // the cause
	// Remedies are settings, any one of which may settle the error. Each starts
	// with a field of [ReadOptions] or [WriteOptions], spelled as a command's
	// flag would be: "date-order dmy" means DateOrder: "dmy".
	Remedies []string
}

// Error returns the place, the cause and the remedies.
func (e *Error) Error() string { return e.Describe("option ") }

// Describe is Error with a prefix of the caller's before each remedy, such as a flag's "--".
func (e *Error) Describe(prefix string) string {
	var place []string
	if e.Line > 0 {
		place = append(place, fmt.Sprintf("line %d", e.Line))
	} else if e.Row > 0 {
		place = append(place, fmt.Sprintf("row %d", e.Row))
	}
	if e.Column != "" {
		place = append(place, fmt.Sprintf("column %q", e.Column))
	}
	message := fmt.Sprint(e.Err)
	if place != nil {
		message = strings.Join(place, ", ") + ": " + message
	}
	if len(e.Remedies) > 0 {
		message += "; use " + prefix + strings.Join(e.Remedies, " or "+prefix)
	}
	return message
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }
