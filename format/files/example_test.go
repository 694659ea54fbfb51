package files_test

import (
	"fmt"
	"log"
	"os"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/files"
	"github.com/millrace/millrace/frame"
)

func ExampleForPath() {
	kind, err := files.ForPath("reports/orders.tsv")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(kind)
	w, err := kind.NewWriter(os.Stdout, format.WriteOptions{})
	if err != nil {
		log.Fatal(err)
	}
	orders := frame.New(
		frame.Field{Name: "id", Type: frame.Type{Kind: frame.Int64}},
		frame.Field{Name: "note", Type: frame.Type{Kind: frame.String}},
	)
	frame.Append[int64](orders.Column(0), 7)
	orders.Column(1).AppendString("paid")
	if err := w.Write(orders); err != nil {
		log.Fatal(err)
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// tsv
	// id	note
	// 7	paid
}
