package dialect

import (
	"context"
	"slices"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/sqltext"
)

// findDocuments marks MariaDB's JSON columns, which it describes as text with a constraint.
// Unlike the catalogue's list of constraints, the definition is shown to a user who may only read.
func findDocuments(ctx context.Context, db millrace.Querier, t Table, columns []Column) {
	mayBe := func(c Column) bool { return strings.HasPrefix(c.Declared, "longtext") && c.Collation == "utf8mb4_bin" }
	if !slices.ContainsFunc(columns, mayBe) {
		return
	}
	// A view has none. To a user who is denied it, the columns are text.
	shown, _ := millrace.One[struct {
		Table      string
		Definition string `db:"Create Table"`
	}](ctx, db, "SHOW CREATE TABLE "+t.String())
	for i, c := range columns {
		spellings := []string{sqltext.MySQL.Quote(c.Name), `"` + strings.ReplaceAll(c.Name, `"`, `""`) + `"`, c.Name}
		columns[i].HoldsJSON = mayBe(c) && slices.ContainsFunc(spellings, func(name string) bool {
			return strings.Contains(shown.Definition, "CHECK (json_valid("+name+"))")
		})
	}
}

// isAlias reports whether a query may give the name to something else than its column.
func isAlias(tokens []sqltext.Token, name string) bool {
	for i := 1; i < len(tokens); i++ {
		if isName(tokens[i]) && strings.EqualFold(tokens[i].Unquoted(), name) && tokens[i-1].IsOneOf("AS ) END") {
			return true
		}
	}
	return false
}

// markDocuments makes a field JSON if every column of its name holds that, and there is one.
// Such a column keeps its text, so that its numbers may have more digits than a float.
func markDocuments(field *frame.Field, columns []Column) {
	const anyDigits = 38
	differs := func(c Column) bool { return c.Name == field.Name && !c.HoldsJSON }
	if field.SQLType == "LONGTEXT" && Named(columns, field.Name).HoldsJSON && !slices.ContainsFunc(columns, differs) {
		field.Type = frame.Type{Kind: frame.String, SQLType: "JSON", Precision: anyDigits}
	}
}
