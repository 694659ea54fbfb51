package format_test

import (
	"bytes"
	"testing"

	"github.com/millrace/millrace/format"
)

// FuzzTypedFiles checks that whatever is read from an Arrow or Parquet file is a sound frame.
func FuzzTypedFiles(f *testing.F) {
	typed := []string{"arrow", "arrows", "parquet"}
	for i, name := range typed {
		for _, s := range extremes {
			f.Add(uint8(i), write(f, name, build(f, 5, s), format.WriteOptions{}))
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, file []byte) {
		if got, err := read(typed[which%3], bytes.NewReader(file), format.ReadOptions{}); err == nil {
			for i := range got.Width() {
				if c := got.Column(i); c.Len() != got.Len() {
					t.Fatalf("column %q has %d rows of %d", c.Name, c.Len(), got.Len())
				}
			}
			show(got)
		}
	})
}
