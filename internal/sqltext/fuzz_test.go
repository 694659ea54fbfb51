package sqltext

import (
	"slices"
	"strings"
	"testing"
)

// FuzzSplitTable checks that a name's parts survive each kind of quoting.
func FuzzSplitTable(f *testing.F) {
	for _, seed := range []string{"t", "a.b.c", "`a``b`.[c]]d]", `"a.b"x`, "a..b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		parts, err := SplitTable(name)
		if err != nil {
			return
		}
		for _, marks := range []string{"``", `""`, "[]"} {
			opening, closing := marks[:1], marks[1:]
			var quoted []string
			for _, part := range parts {
				quoted = append(quoted, opening+strings.ReplaceAll(part, closing, closing+closing)+closing)
			}
			if again, err := SplitTable(strings.Join(quoted, ".")); !slices.Equal(again, parts) {
				t.Fatalf("%q gives %q, and %q gives %q, %v", name, parts, quoted, again, err)
			}
		}
	})
}
