package utf16le_test

import (
	"fmt"

	"github.com/millrace/millrace/internal/mssql/utf16le"
)

func ExampleAppendColumn() {
	// Two strings, each after a two-byte length, with an empty one between.
	wire := utf16le.AppendString([]byte{4, 0}, "да")
	wire = utf16le.AppendString(append(wire, 0, 0, 6, 0), "yes")
	spans := []utf16le.Span{{Start: 2, Len: 4}, {}, {Start: 10, Len: 6}}

	data, offsets := utf16le.AppendColumn(nil, []int32{0}, wire, spans)
	fmt.Println(string(data), offsets)
	// Output: даyes [0 4 4 7]
}
