package frame_test

import (
	"bytes"

	"github.com/millrace/millrace/frame"
)

func ExampleFilter() {
	show(frame.Filter(sales, frame.And(frame.Equal("city", "Oslo"), frame.Greater("price", "9.99"))))
	// Output: Oslo 12.50
}

// Pune's only price is NULL, so it has a row, and no total.
func ExampleGroup() {
	show(frame.Group(sales, []string{"city"}, frame.Count(), frame.Sum("price").As("total")))
	// Output:
	// Oslo 2 15.50
	// Lima 2 40.99
	// Pune 1 <nil>
}

func ExampleWhereRow() {
	startsWithL := func(columns []*frame.Column, row int) bool {
		return bytes.HasPrefix(columns[0].Bytes(row), []byte("L"))
	}
	show(frame.Filter(sales, frame.WhereRow([]string{"city"}, startsWithL)))
	// Output:
	// Lima 0.99
	// Lima 40.00
}
