package frame_test

import (
	"fmt"
	"log"

	"github.com/millrace/millrace/frame"
)

// sales yields one frame of cities and prices, one of them NULL.
func sales(yield func(*frame.Frame, error) bool) {
	f := frame.New(
		frame.Field{Name: "city", Type: frame.Type{Kind: frame.String}},
		frame.Field{Name: "price", Type: frame.Decimal(9, 2)},
	)
	for _, city := range []string{"Oslo", "Lima", "Oslo", "Lima", "Pune"} {
		f.Column(0).AppendString(city)
	}
	frame.Append[int64](f.Column(1), 1250, 99, 300, 4000)
	f.Column(1).AppendNull()
	yield(f, nil)
}

func show(rows frame.Stream) {
	for f, err := range rows {
		if err != nil {
			log.Fatal(err)
		}
		for row := range f.Len() {
			values := make([]any, f.Width())
			for i := range values {
				values[i] = f.Column(i).Value(row)
			}
			fmt.Println(values...)
		}
	}
}

func Example() {
	table, err := frame.Collect(sales)
	if err != nil {
		log.Fatal(err)
	}
	dear := frame.Filter(table.Scan(), frame.GreaterOrEqual("price", "1.00"))
	totals := frame.Group(dear, []string{"city"}, frame.Count(), frame.Sum("price"))
	show(frame.Limit(totals, 10))
	// Output:
	// Oslo 2 15.50
	// Lima 1 40.00
}

func ExampleNewAppender() {
	f := frame.New(frame.Field{Name: "square", Type: frame.Type{Kind: frame.Int32}})
	squares := frame.NewAppender[int32](f.Column(0))
	for i := range int32(4) {
		squares.Append(i * i)
	}
	fmt.Println(frame.Values[int32](f.Column(0)))
	// Output: [0 1 4 9]
}

// Pune's price is NULL, so it is neither below 10 nor not below 10.
func ExampleNot() {
	show(frame.Project(frame.Filter(sales, frame.Not(frame.Less("price", 10))), "city"))
	// Output:
	// Oslo
	// Lima
}

func ExampleWhere() {
	show(frame.Filter(sales, frame.Where("price", func(cents int64) bool { return cents%100 == 99 })))
	// Output: Lima 0.99
}

// Two groupings share one pass over the input.
func ExampleGrouping() {
	byCity := frame.NewGrouping([]string{"city"}, frame.Max("price"))
	overall := frame.NewGrouping(nil, frame.Count(), frame.CountOf("price"))
	for f, err := range sales {
		if err != nil {
			log.Fatal(err)
		}
		for _, g := range []*frame.Grouping{byCity, overall} {
			if err := g.Add(f); err != nil {
				log.Fatal(err)
			}
		}
	}
	show(byCity.Frames())
	show(overall.Frames())
	// Output:
	// Oslo 12.50
	// Lima 40.00
	// Pune <nil>
	// 5 4
}
