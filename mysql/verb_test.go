package mysql

import (
	"database/sql/driver"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/sqltext"
)

func TestOnlyPlainStatementsLeaveTheSessionSettled(t *testing.T) {
	for query, want := range map[string]verb{
		" ( select 1)": verbRead, "/* SET */ -- USE\n# x\nINSERT t": verbWrite, "Call p": verbCall, "SHOW TABLES": verbShow,
		"BEGIN;": verbTransaction, "set transaction read only": verbTransaction,
		"": verbOther, "USE d": verbOther, "SET @a = 1": verbOther, "BEGIN NOT ATOMIC END": verbOther,
		"/*! SET a = (*/ SELECT 1)": verbOther, "select_label: LOOP": verbOther, "do1: BEGIN END": verbOther, "--SELECT": verbOther,
	} {
		if got := verbOf(query); got != want {
			t.Errorf("verbOf(%q) = %d, want %d", query, got, want)
		}
	}
}

// skeleton returns a statement without what is inside its quotes and comments.
func skeleton(w *literalWriter, sql string) string {
	var outside strings.Builder
	for len(sql) > 0 {
		n := w.tokenLength(sql)
		if n == 0 {
			return "unreadable"
		}
		if token, _ := w.syntax.Cut(sql); token.Kind == sqltext.Word || token.Kind == sqltext.Mark {
			outside.WriteString(token.Text)
		}
		sql = sql[n:]
	}
	return outside.String()
}

// FuzzInterpolate checks that a value adds nothing to a statement but a string.
func FuzzInterpolate(f *testing.F) {
	f.Add("SELECT '?', ? /* ? */", `\' -- `, false, false)
	f.Add("SELECT \"\\\" `?`, ?; # ?\n/*! 1 */ INFILE 'a' @b", "'; */", true, true)
	f.Fuzz(func(t *testing.T, query, value string, noBackslash, ansiQuotes bool) {
		mentionsUserVariable(query)
		namesFile(query, value)
		controlsOf(query)
		w := &literalWriter{c: new(conn), syntax: sqltext.MySQL}
		w.syntax.Backslashes, w.syntax.ANSIQuotes = !noBackslash, ansiQuotes
		args := []driver.NamedValue{{Value: value}}
		sql, ok := w.interpolate(nil, query, args)
		if !ok {
			return
		}
		if got, want := skeleton(w, string(sql)), strings.Replace(skeleton(w, query), "?", "", 1); got != want {
			t.Fatalf("%q with %q gives %q", query, value, sql)
		}
		if plain, _ := (&literalWriter{c: new(conn), syntax: sqltext.MySQL}).interpolate(nil, query, args); !dependsOnQuoting(query, args) && string(plain) != string(sql) {
			t.Fatalf("%q with %q depends on the quoting after all", query, value)
		}
	})
}
