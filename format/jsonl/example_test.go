package jsonl_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/jsonl"
)

// Without Fields, the keys and values of the first rows give the columns.
func ExampleNewReader() {
	const file = `{"id":1,"price":9.99}
{"id":2,"tags":["new"]}
`
	r, err := jsonl.NewReader(strings.NewReader(file), format.ReadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	for _, field := range r.Fields() {
		fmt.Println(field.Name, field.Type)
	}
	// Output:
	// id int64
	// price decimal(18,2)
	// tags JSON
}
