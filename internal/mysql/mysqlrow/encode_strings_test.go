package mysqlrow

import (
	"bytes"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// The mean length of a batch chooses how its strings are copied.
func TestStringsOfEveryLengthAreRightAmongAnyOthers(t *testing.T) {
	letters := make([]byte, 400)
	for i := range letters {
		letters[i] = byte(i)
	}
	for _, others := range []int{0, 15, 60} {
		f := frame.New(frame.Field{Name: "s", Type: frame.Type{Kind: frame.Bytes}})
		var want mysqlwire.Stream
		for row := range 200 * 40 {
			value := letters[row%100:][:others]
			if row%40 == 0 {
				value = letters[row%100:][:row/40]
			}
			f.Column(0).AppendBytes(value)
			want.End(mysqlwire.AppendCounted(want.Begin(), value))
		}
		if got, err := encodeAll(f, false, 1<<20); err != nil || !bytes.Equal(got, want.Out) {
			t.Errorf("among strings of %d bytes the rows differ; error %v", others, err)
		}
	}
}
