package partition

import (
	"database/sql"
	"testing"

	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/sqltext"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/mssql/msdsn"
)

// grammars returns those of MySQL and of SQL Server.
func grammars(t testing.TB) (mysql, sqlServer dialect.Grammar) {
	grammarOf := func(db *sql.DB) dialect.Grammar {
		defer db.Close()
		d, err := dialect.Of(t.Context(), db)
		if err != nil {
			t.Fatal(err)
		}
		g, err := d.Grammar(t.Context(), db)
		if err != nil {
			t.Fatal(err)
		}
		return g
	}
	return grammarOf(mysqltest.MariaDB(t).Open(t)), grammarOf(sql.OpenDB(mssql.NewConnectorConfig(msdsn.Config{})))
}

func TestHazardsAreFoundOutsideStringsAndComments(t *testing.T) {
	mysql, sqlServer := grammars(t)
	plain := mysql
	plain.Backslashes = false
	for _, c := range []struct {
		grammar dialect.Grammar
		query   string
		refused bool
	}{
		{mysql, "SELECT `limit`, t.limit, now, uuid, UNIX_TIMESTAMP(at) FROM t -- LIMIT 1", false},
		{mysql, "SELECT GROUP_CONCAT(a ORDER BY b) /* LIMIT */ FROM t", false},
		{mysql, "SELECT offset, t1.over FROM t1", false},
		{sqlServer, "SELECT * FROM (SELECT * FROM t ORDER BY a OFFSET (1) ROW) u", true},
		{mysql, "SELECT 1--1 LIMIT 1", true},
		{mysql, `SELECT '\' LIMIT 1 -- '`, false},
		{plain, `SELECT '\' LIMIT 1 -- '`, true},
		{sqlServer, "SELECT [top], limit, @top /* /* */ TOP */ FROM #t", false},
		{sqlServer, "SELECT TOP(5) * FROM t", true},
		{sqlServer, "SELECT * FROM #t TABLESAMPLE (1 PERCENT)", true},
		{sqlServer, "SELECT * FROM t WHERE at < getdate()", true},
	} {
		if err := checkTokens(tokensOf(&c.grammar.Syntax, c.query), hazardsOf(&c.grammar)); (err != nil) != c.refused {
			t.Errorf("%s: %v", c.query, err)
		}
	}
}

func FuzzTokens(f *testing.F) {
	f.Add("SELECT 'a\\'', `b`, [c] /* d */ FROM t -- e\n# f")
	f.Add("/*! LIMIT :=")
	f.Fuzz(func(t *testing.T, text string) {
		for _, syntax := range []sqltext.Syntax{sqltext.MySQL, sqltext.SQLServer} {
			tokens := tokensOf(&syntax, text)
			if len(tokens) > len(text) {
				t.Errorf("%d tokens in %d bytes", len(tokens), len(text))
			}
			_ = checkTokens(tokens, hazardsOf(&dialect.Grammar{Limits: "LIMIT OFFSET", Clocks: "NOW()"}))
		}
	})
}
