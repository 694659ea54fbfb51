package mysql

import (
	"database/sql/driver"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/sqltext"
)

// stringType is the type for an argument's bytes. As a string, any that are not
// text would turn into question marks on their way through a derived table.
func (c *conn) stringType(text string, data []byte) mysqlwire.ParamType {
	if c.utf8 && (!utf8.ValidString(text) || !utf8.Valid(data)) {
		return mysqlwire.ParamBlob
	}
	return mysqlwire.ParamString
}

func (c *conn) isBlob(arg driver.NamedValue) bool {
	return c.stringType(textOf(arg.Value)) == mysqlwire.ParamBlob
}

// castBlobs returns query with a CAST around each placeholder of a blob that is a column of
// a subquery or a union. MySQL makes such a column text, whatever the argument's type.
func (c *conn) castBlobs(query string, args []driver.NamedValue) (string, error) {
	if !slices.ContainsFunc(args, c.isBlob) {
		return query, nil
	}
	syntax := &sqltext.MySQL
	if strings.Contains(query, `\`) {
		if err := c.learnQuoting(); err != nil {
			return "", err
		}
		syntax = &c.quoting.syntax
	}
	var (
		cast   []byte
		copied int
		inList = make([]bool, 1, 8) // for each depth of parentheses
	)
	for token, rest := syntax.Next(query); token.Kind != sqltext.End && len(args) > 0; token, rest = syntax.Next(rest) {
		switch depth := len(inList) - 1; {
		case token.Text == "(":
			inList = append(inList, inList[depth])
		case token.Text == ")" && depth > 0:
			inList = inList[:depth]
		case token.Is("SELECT"), token.Is("VALUES") && depth > 0:
			inList[depth] = depth > 0 || mentions(query, "union")
		case token.Is("FROM"), token.Is("WHERE"), token.Is("LIMIT"), token.Is("ON"):
			inList[depth] = false
		case token.Text == "?":
			if end := len(query) - len(rest); inList[depth] && c.isBlob(args[0]) {
				cast, copied = append(append(cast, query[copied:end-1]...), " CAST(? AS BINARY)"...), end
			}
			args = args[1:]
		}
	}
	if cast == nil {
		return query, nil
	}
	return string(cast) + query[copied:], nil
}
