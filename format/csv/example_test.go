package csv_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/csv"
	"github.com/millrace/millrace/frame"
)

// A file as a spreadsheet saved it is read into a table's fields.
func ExampleNewReader() {
	const file = "Orders, April\r\n\r\nUnit Price;Day\r\n1.234,50;13.04.2025\r\n"
	r, err := csv.NewReader(strings.NewReader(file), format.ReadOptions{Fields: []frame.Field{
		{Name: "day", Type: frame.Type{Kind: frame.Date}},
		{Name: "unit_price", Type: frame.Decimal(9, 2)},
	}})
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	for f, err := range r.Frames() {
		if err != nil {
			log.Fatal(err)
		}
		for i := range f.Width() {
			fmt.Printf("%s: %s\n", f.Column(i).Name, f.Column(i).AppendText(nil, 0))
		}
	}
	// Output:
	// unit_price: 1234.50
	// day: 2025-04-13
}
