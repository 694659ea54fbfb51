package format_test

import (
	"log"
	"os"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/csv"
	"github.com/millrace/millrace/format/jsonl"
)

func ExampleWriteAll() {
	r, err := csv.NewReader(strings.NewReader("zip;price;day\n01234;1.234,50;13.04.2025\n"), format.ReadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	w, err := jsonl.NewWriter(os.Stdout, format.WriteOptions{})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := format.WriteAll(w, r.Frames()); err != nil {
		log.Fatal(err)
	}
	// Output: {"zip":"01234","price":1234.50,"day":"2025-04-13"}
}
