package tsql

import (
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/sqltext"
)

func TestPlaceholdersAreRewrittenOnlyInCode(t *testing.T) {
	for _, c := range []struct {
		query, want string
		args        int
	}{
		{"select 1", "select 1", 0},
		{"select ?, ?", "select @p1, @p2", 2},
		{"select ?3, $1, :2, ?", "select @p3, @p1, @p2, @p1", 3},
		{"select :a, $a, :user_id, :user_name", "select @a, @a, @user_id, @user_name", 3},
		{`select '?''?', "?", [?]]?], ?`, `select '?''?', "?", [?]]?], @p1`, 1},
		{"select /* ? /* ? */ ? */ ? -- ?\n, ?", "select /* ? /* ? */ ? */ @p1 -- ?\n, @p2", 2},
		{"select geography::Point(?, ?, 4326)", "select geography::Point(@p1, @p2, 4326)", 2},
		{"merge t output $action, $ID", "merge t output $action, @ID", 1},
		{"again: select 1 - ? / ? $", "again: select 1 - @p1 / @p2 $", 2},
		{"select 'never closed ?", "select 'never closed ?", 0},
	} {
		if got, args := RewritePlaceholders(c.query); got != c.want || args != c.args {
			t.Errorf("%s\n got %s with %d arguments\nwant %s with %d", c.query, got, args, c.want, c.args)
		}
	}
}

func TestProcedureNames(t *testing.T) {
	for _, name := range []string{"p", "dbo.p_1", "db..p", "[my proc]", "[a]]; b].[c]", "#temp", "_x", "процедура", "commit_all"} {
		if !IsProcedureName(name) {
			t.Errorf("%q should be a procedure's name", name)
		}
	}
	for _, query := range []string{"", "select 1", "p;", "p\n", " p", "1p", "p(1)", "select[a]", "print'a'", "commit", "Rollback", "@p", "[open"} {
		if IsProcedureName(query) {
			t.Errorf("%q should be a statement", query)
		}
	}
}

func quoteName(name string) (string, error) {
	parts, err := SplitName(name)
	return sqltext.SQLServer.Join(parts, "."), err
}

func TestNamesAreAlwaysQuoted(t *testing.T) {
	for name, want := range map[string]string{
		"t":                  "[t]",
		"dbo . order lines":  "[dbo].[order lines]",
		`[a.b]."c""d"`:       `[a.b].[c"d]`,
		"db..t":              "[db]..[t]",
		"[x]]y]":             "[x]]y]",
		"t]; drop table u--": "[t]]; drop table u--]",
		"[t] with (tablock)": "[[t]] with (tablock)]",
	} {
		if got, err := quoteName(name); got != want || err != nil {
			t.Errorf("quoteName(%q) = %q, %v; want %q", name, got, err, want)
		}
	}
	for _, name := range []string{"", " ", "a.", "[]", "a.b.c.d.e"} {
		if got, err := quoteName(name); err == nil {
			t.Errorf("quoteName(%q) = %q; want an error", name, got)
		}
	}
	if got, want := QuoteOrder("id, [a, b] desc,[sort desc], x) y"), "[id],[a, b] DESC,[sort desc],[x) y]"; got != want {
		t.Errorf("QuoteOrder gave %q; want %q", got, want)
	}
}

func TestSetsIsolation(t *testing.T) {
	for batch, want := range map[string]bool{
		"set transaction isolation level snapshot":         true,
		"SELECT 1 SET TRAN ISOLATION\nLEVEL SERIALIZABLE":  true,
		"select transaction_isolation_level from sessions": false,
		"": false,
	} {
		if got := SetsIsolation(batch); got != want {
			t.Errorf("SetsIsolation(%q) = %v", batch, got)
		}
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"a.[b]]].c", "select ?, :x /* /* */", `"a""`, "x desc, [y", "?99999999999999999999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		IsProcedureName(s)
		QuoteOrder(s)
		literal := "'" + strings.ReplaceAll(s, "'", "''") + "'"
		if got, args := RewritePlaceholders(literal); got != literal || args != 0 {
			t.Errorf("the literal %s became %s", literal, got)
		}
		if _, args := RewritePlaceholders(s); args < 0 {
			t.Errorf("%q takes %d arguments", s, args)
		}
		if quoted, err := quoteName(s); err == nil {
			before, _ := SplitName(s)
			if after, _ := SplitName(quoted); !slices.Equal(before, after) {
				t.Errorf("%q has the parts %q, but quoted %q", s, before, after)
			}
		}
	})
}
