package driverkit

import (
	"fmt"

	"github.com/millrace/millrace/frame"
)

// Refuse has a column look at each value that is not NULL, before its Admit does.
// A Variant's values come under their own types.
func (c *Column) Refuse(check func(values *frame.Column, row int) error) {
	admit := c.Admit
	var one frame.Column
	c.Admit = func(source *frame.Column) (*frame.Column, int, error) {
		for row := range source.Len() {
			if source.IsNull(row) {
				continue
			}
			values, at := source, row
			if source.Kind == frame.Variant {
				source.Variant(&one, row)
				values, at = &one, 0
			}
			if err := check(values, at); err != nil {
				return source, row, err
			}
		}
		if admit == nil {
			return source, 0, nil
		}
		return admit(source)
	}
}

// Disagreement is the error for a Go value that a column would store in another
// form than an argument has, so that WHERE column = ? would not find it.
func Disagreement(goValue, asArgument, remedy string) error {
	return fmt.Errorf("as an argument %s is %s, which would not match what this column stored; %s", goValue, asArgument, remedy)
}
