package driverkit

import (
	"database/sql/driver"
	"fmt"
	"testing"

	"github.com/millrace/millrace/internal/sqltext"
)

var listForms = []ListForm{
	{Syntax: &sqltext.MySQL, Mark: '?'},
	{Syntax: &sqltext.PostgreSQL, Mark: '$'},
	{Syntax: &sqltext.PostgreSQL, Mark: '$', Arrays: true},
	{Syntax: &sqltext.SQLServer, Mark: '@'},
}

func TestOnlyPlaceholdersAreExpanded(t *testing.T) {
	for i, c := range []struct{ query, want string }{
		{"'IN (?)' `?` a IN (?) # ?\nAND b = ?", "'IN (?)' `?` a IN (?,?,?,?) # ?\nAND b = ? [1 2 3 3 x]"},
		{"$$IN ($1)$$ a IN ($1) AND b = $2 OR c$1 IN($1)", "$$IN ($1)$$ a IN ($1,$3,$4,$5) AND b = $2 OR c$1 IN($1,$3,$4,$5) [1 x 2 3 3]"},
		{"b = $2 AND a NOT -- why\nIN ($1) /* $1 */", "b = $2 AND a  <> ALL($1) /* $1 */ [[1 2 3] x]"},
		{"[@p1] IN (@P1) AND @p10 = @p2", "[@p1] IN (@P1,@listed0,@listed1,@listed2) AND @p10 = @p2 [1 x 2 3 3]"},
	} {
		query, args, err := listForms[i].Expand(c.query, []driver.NamedValue{{Value: NewList([]int{1, 2, 3})}, {Value: "x"}})
		var values []any
		for _, arg := range args {
			values = append(values, arg.Value)
		}
		if got := fmt.Sprint(query, " ", values); got != c.want || err != nil {
			t.Errorf("got  %s (%v)\nwant %s", got, err, c.want)
		}
	}
}

func FuzzExpand(f *testing.F) {
	f.Add("a IN (?) AND b NOT IN ($1) AND c IN (@p1) AND d = ? + $2 + @p2 -- '", uint8(3))
	f.Add("IN(?)?$", uint8(0))
	f.Fuzz(func(t *testing.T, query string, length uint8) {
		for _, form := range listForms {
			text, args, err := form.Expand(query, []driver.NamedValue{{Value: NewList(make([]int, length))}, {Value: "x"}})
			if err != nil {
				continue
			}
			used := map[int]bool{}
			for _, p := range form.placeholders(text, args) {
				used[p.argument] = true
			}
			for i, arg := range args {
				if arg.Value == 0 && length > 0 && !used[i] {
					t.Fatalf("%q became %q, which lacks argument %d", query, text, i+1)
				}
			}
			if HasList(args) {
				t.Fatalf("%q still has a list", query)
			}
		}
	})
}
