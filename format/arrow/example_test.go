package arrow_test

import (
	"fmt"
	"log"

	"github.com/millrace/millrace/format/arrow"
	"github.com/millrace/millrace/frame"
)

func ExampleNewRecordReader() {
	f := frame.New(frame.Field{Name: "id", Type: frame.Type{Kind: frame.Int64}})
	frame.Append[int64](f.Column(0), 1, 2, 3)
	frames := func(yield func(*frame.Frame, error) bool) { yield(f, nil) } // or millrace.Frames

	records, err := arrow.NewRecordReader(frames, arrow.RecordOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer records.Release()
	for records.Next() {
		fmt.Println(records.RecordBatch().Column(0))
	}
	if err := records.Err(); err != nil {
		log.Fatal(err)
	}
	// Output: [1 2 3]
}
