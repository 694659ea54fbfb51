package columns

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
)

func table(names ...string) (fields []frame.Field) {
	for _, name := range names {
		fields = append(fields, frame.Field{Name: name})
	}
	return fields
}

func TestChoose(t *testing.T) {
	type options = format.ReadOptions
	for _, c := range []struct {
		names    string
		options  options
		want     string
		warnings int
	}{
		{",a,b", options{}, "0:column_1 1:a 2:b", 1},
		{"a,a,a_2,A", options{}, "0:a 1:a_3 2:a_2 3:A_4", 2},
		{",column_1", options{}, "0:column_1_2 1:column_1", 1},
		{"x ,🙂", options{}, "0:x 1:_", 2},
		{"a,a", options{Fields: table("a", "a_2")}, "0:a 1:a_2", 1},
		{"A,a", options{Fields: table("a", "A_2")}, "0:A_2 1:a", 1},
		{"A", options{Fields: table("a", "A_2")}, "0:A_2", 1},
		{"a,A", options{Fields: table("a", "A")}, "0:a 1:A", 0},
		{",a,b", options{Columns: []string{"B", "a"}}, "1:a 2:b", 0},
		{",a", options{Rename: map[string]string{"column_1": "id"}, Columns: []string{"id"}}, "0:id", 0},
		{"a,b", options{Rename: map[string]string{"a": "b", "b": "a"}}, "0:b 1:a", 0},
		{"a,b", options{Rename: map[string]string{"a": "B"}}, "both named", 0},
		{"a,b", options{Rename: map[string]string{"c": "d"}}, `no column "c" to rename`, 0},
		{"a,b", options{Columns: []string{"c"}}, `no column "c" to keep`, 0},
		{"a,b", options{Columns: []string{"a", "A"}}, "chosen twice", 0},
		{"a,b", options{Types: map[string]frame.Type{"c": {Kind: frame.Date}}}, `no column "c" to give a type`, 0},
	} {
		warnings := 0
		c.options.Warn = func(string) { warnings++ }
		chosen, err := Choose(strings.Split(c.names, ","), c.options)
		var got []string
		for _, column := range chosen {
			got = append(got, fmt.Sprintf("%d:%s", column.Position, column.Name))
		}
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && strings.Join(got, " ") != c.want || warnings != c.warnings {
			t.Errorf("%s: got %q, %v and %d warnings; want %s and %d", c.names, got, err, warnings, c.want, c.warnings)
		}
	}
}

func TestLongNamesAreCutAlikeInAnyOrder(t *testing.T) {
	a, b := strings.Repeat("é", 70)+"a", strings.Repeat("é", 70)+"b"
	first, second := repair([]string{a, b}, nil), repair([]string{b, a}, nil)
	slices.Reverse(second)
	if !slices.Equal(first, second) || first[0] == first[1] || utf8.RuneCountInString(first[0]) != maxName {
		t.Errorf("got %q, then %q", first, second)
	}
	if got := repair([]string{a}, table(a)); got[0] != a {
		t.Errorf("a name that the table has became %q", got[0])
	}
}
