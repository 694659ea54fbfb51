package format

import (
	"fmt"
	"strings"
)

// An Option names a field of [ReadOptions] or [WriteOptions], spelled as a
// command's flag would be.
type Option string

// The options that can settle an [Error].
const (
	InferRows    Option = "infer-rows"
	AllText      Option = "all-text"
	Encoding     Option = "encoding"
	DateOrder    Option = "date-order"
	DecimalComma Option = "decimal-comma"
	DecimalPoint Option = "decimal-point"
	Delimiter    Option = "delimiter"
	Null         Option = "null"
	HeaderLine   Option = "header-line"
	BlankRows    Option = "blank-rows"
	Codec        Option = "codec"
)

// A Remedy is a setting that would settle an error.
type Remedy struct {
	Option Option
	Value  string // an example, or empty for an option that is only on or off
}

// An Error is something in a file that cannot be read, or a value that a
// format cannot hold.
type Error struct {
	Line     int64  // counted from 1; 0 if unknown
	Row      int64  // likewise
	Column   string // empty if unknown
	Err      error  // the cause
	Remedies []Remedy
}

func (e *Error) Error() string { return e.Describe("option ") }

// Describe is Error with a prefix before each option's name. A command passes "--".
func (e *Error) Describe(prefix string) string {
	var place, remedies []string
	if e.Line > 0 {
		place = append(place, fmt.Sprintf("line %d", e.Line))
	} else if e.Row > 0 {
		place = append(place, fmt.Sprintf("row %d", e.Row))
	}
	if e.Column != "" {
		place = append(place, fmt.Sprintf("column %q", e.Column))
	}
	message := e.Err.Error()
	if place != nil {
		message = strings.Join(place, ", ") + ": " + message
	}
	for _, r := range e.Remedies {
		remedies = append(remedies, strings.TrimSpace(prefix+string(r.Option)+" "+r.Value))
	}
	if remedies != nil {
		message += "; use " + strings.Join(remedies, " or ")
	}
	return message
}

func (e *Error) Unwrap() error { return e.Err }
