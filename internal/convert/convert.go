// Package convert holds every conversion of a column's values: into Go values
// of a given type, into the values that database/sql expects of a driver, and
// into a column of another type.
//
// A conversion is exact or fails, except that a number is rounded to the
// nearest float. The functions that fill slots convert a whole column, give a
// NULL the zero value, and return how many rows they converted: on an error,
// that is the index of the row that did not fit.
package convert

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/slots"
)

// A Func converts a column into slots.
type Func[V any] func(c *frame.Column, dst slots.Of[V]) (int, error)

var errUnrelated = errors.New("there is no such conversion")

// misfit describes the value in row i, and why it does not fit.
func misfit(c *frame.Column, i int, why string) error {
	return badText(c.AppendText(nil, i), why)
}

func badText(s []byte, why string) error {
	const shown = 80
	if len(s) > shown {
		return fmt.Errorf("%s... %s", strconv.Quote(string(s[:shown])), why)
	}
	return fmt.Errorf("%s %s", strconv.Quote(string(s)), why)
}

// eachText converts the text of each value, which is the plain path for most
// pairs of types. A parser returns "" or why the text does not fit.
func eachText[V any](c *frame.Column, dst slots.Of[V], parse func([]byte) (V, string)) (int, error) {
	var scratch []byte
	for i := range c.Len() {
		var v V
		if !c.IsNull(i) {
			s := textOf(c, i, &scratch)
			var why string
			if v, why = parse(s); why != "" {
				return i, badText(s, why)
			}
		}
		dst.Set(i, v)
	}
	return c.Len(), nil
}

func textOf(c *frame.Column, i int, scratch *[]byte) []byte {
	if c.Kind == frame.String || c.Kind == frame.Bytes {
		return c.Bytes(i)
	}
	*scratch = c.AppendText((*scratch)[:0], i)
	return *scratch
}

// otherKinds converts a column whose kind has no path of its own: a Variant
// by each value's type, and anything else only as far as it holds NULLs.
func otherKinds[V any](c *frame.Column, dst slots.Of[V], convert Func[V]) (int, error) {
	var base frame.Column
	for i := range c.Len() {
		switch {
		case c.IsNull(i):
			var zero V
			dst.Set(i, zero)
		case c.Kind == frame.Variant:
			c.Variant(&base, i)
			if _, err := convert(&base, dst.From(i)); err != nil {
				return i, fmt.Errorf("it holds %s: %w", base.Type, err)
			}
		default:
			return i, errUnrelated
		}
	}
	return c.Len(), nil
}

// Values converts a column into what [frame.Column.Value] returns.
func Values(c *frame.Column, dst slots.Of[any]) (int, error) {
	dst.Limit(c.Len())
	if c.Kind == frame.Variant {
		return otherKinds(c, dst, Values)
	}
	for i := range c.Len() {
		dst.Set(i, c.Value(i))
	}
	return c.Len(), nil
}
