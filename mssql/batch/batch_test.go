package batch_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/mssql/batch"
)

func ExampleSplit() {
	fmt.Printf("%q\n", batch.Split("CREATE TABLE t (n int)\nGO\nINSERT t VALUES (1)\nGO 2\n", "GO"))
	// Output: ["CREATE TABLE t (n int)\n" "\nINSERT t VALUES (1)\n" "\nINSERT t VALUES (1)\n" "\n"]
}

func TestSplit(t *testing.T) {
	for script, want := range map[string][]string{
		"a\r\n  Go -- next\r\nb":   {"a\r\n  ", "\r\nb"},
		"GO\na\ngo":                {"\na\n"},
		"a go\ngoto b\ngo_on\ngo1": {"a go\ngoto b\ngo_on\ngo1"},
		"'\ngo\n' [\ngo\n]":        {"'\ngo\n' [\ngo\n]"},
		"/* /* */\ngo\n*/ a":       {"/* /* */\ngo\n*/ a"},
		"-- it's\ngo\nb":           {"-- it's\n", "\nb"},
		"'ab\\\r\ncd' \\\n":        {"'abcd' \\\n"},
		"a\ngo 0\nb":               {"\nb"},
		"go":                       nil,
	} {
		if got := batch.Split(script, "go"); !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q; want %q", script, got, want)
		}
	}
	if got := len(batch.Split("a\ngo 99999999999", "go")); got != 1000 {
		t.Errorf("a huge count gave %d batches; want 1000", got)
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("a\ngo 2\n'b\\\n' /* go")
	f.Fuzz(func(t *testing.T, script string) {
		batches := batch.Split(script, "go")
		if !strings.ContainsAny(script, "gG\\") && strings.Join(batches, "") != script {
			t.Errorf("%q has no separator, yet became %q", script, batches)
		}
	})
}
