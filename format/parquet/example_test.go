package parquet_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/parquet"
	"github.com/millrace/millrace/frame"
)

func Example() {
	prices := frame.New(frame.Field{Name: "price", Type: frame.Decimal(9, 2)})
	frame.Append[int64](prices.Column(0), 1999)

	var file bytes.Buffer
	w, err := parquet.NewWriter(&file, format.WriteOptions{Codec: format.Zstd})
	if err != nil {
		log.Fatal(err)
	}
	if err := w.Write(prices); err != nil {
		log.Fatal(err)
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}

	r, err := parquet.NewReader(bytes.NewReader(file.Bytes()), format.ReadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	for f, err := range r.Frames() {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s %s\n", f.Column(0).Type, f.Column(0).AppendText(nil, 0))
	}
	// Output: decimal(9,2) 19.99
}
