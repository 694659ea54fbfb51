package partition

import (
	"testing"

	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/sqltext"
)

type lexer struct {
	dialect dialect.Dialect
	syntax  sqltext.Syntax
}

func TestHazardsAreFoundOutsideStringsAndComments(t *testing.T) {
	mysql, sqlServer := lexer{dialect.MySQL, sqltext.MySQL}, lexer{dialect.SQLServer, sqltext.SQLServer}
	plain := mysql
	plain.syntax.Backslashes = false
	for _, c := range []struct {
		lexer   lexer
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
		if err := checkTokens(tokensOf(&c.lexer.syntax, c.query), c.lexer.dialect); (err != nil) != c.refused {
			t.Errorf("%s: %v", c.query, err)
		}
	}
}

func FuzzTokens(f *testing.F) {
	f.Add("SELECT 'a\\'', `b`, [c] /* d */ FROM t -- e\n# f")
	f.Add("/*! LIMIT :=")
	f.Fuzz(func(t *testing.T, text string) {
		for _, l := range []lexer{{dialect.MySQL, sqltext.MySQL}, {dialect.SQLServer, sqltext.SQLServer}} {
			tokens := tokensOf(&l.syntax, text)
			if len(tokens) > len(text) {
				t.Errorf("%d tokens in %d bytes", len(tokens), len(text))
			}
			_ = checkTokens(tokens, l.dialect)
		}
	})
}
