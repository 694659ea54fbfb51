package sqltext

import (
	"slices"
	"testing"
)

func TestMatch(t *testing.T) {
	columns := []string{"a_b", "ab", "Site_ID", "x", "X"}
	if got, err := Match([]string{"AB", "siteid", "X", "A_B"}, columns); err != nil || !slices.Equal(got, []int{1, 2, 4, 0}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, wanted := range [][]string{{"none"}, {"_x"}, {"site_id", "SiteID"}} {
		if got, err := Match(wanted, columns); err == nil {
			t.Errorf("%q matched %v", wanted, got)
		}
	}
}

func TestSplitTable(t *testing.T) {
	for name, want := range map[string][]string{
		"t":                 {"t"},
		"db.dbo.t":          {"db", "dbo", "t"},
		"`a.b`.[c]]d]":      {"a.b", "c]d"},
		`"x""y"`:            {`x"y`},
		"t`; DROP TABLE u":  {"t`; DROP TABLE u"},
		"[t]; DROP TABLE u": {"[t]; DROP TABLE u"},
		"":                  nil,
		"a..b":              nil,
		"a.":                nil,
		"a.b.c.d":           nil,
	} {
		if got, err := SplitTable(name); !slices.Equal(got, want) || (err == nil) != (want != nil) {
			t.Errorf("%q: got %q, %v", name, got, err)
		}
	}
}
