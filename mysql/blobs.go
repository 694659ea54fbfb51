package mysql

import (
	"database/sql/driver"
	"errors"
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

// exceedsVarchar reports whether an argument is too long for a VARCHAR, or is not text.
func (c *conn) exceedsVarchar(arg driver.NamedValue) bool {
	const longestVarchar = 16383
	text, data := textOf(arg.Value)
	return len(text)+len(data) > longestVarchar || c.stringType(text, data) == mysqlwire.ParamBlob
}

// needsLiterals reports whether a prepared query could change one of its arguments. MySQL
// makes a VARCHAR of a placeholder that is a column of a subquery or a union, whatever it is given.
func (c *conn) needsLiterals(query string, args []driver.NamedValue) bool {
	if !c.caps.Has(mysqlwire.CapMySQL) || !slices.ContainsFunc(args, c.exceedsVarchar) {
		return false
	}
	plain := sqltext.MySQL
	plain.Backslashes = false
	return c.exceedsAColumn(&sqltext.MySQL, query, args) || strings.Contains(query, `\`) && c.exceedsAColumn(&plain, query, args)
}

func (c *conn) exceedsAColumn(syntax *sqltext.Syntax, query string, args []driver.NamedValue) bool {
	inList := make([]bool, 1, 8) // for each depth of parentheses
	for token, rest := syntax.Next(query); token.Kind != sqltext.End && len(args) > 0; token, rest = syntax.Next(rest) {
		switch depth := len(inList) - 1; {
		case token.Text == "(":
			inList = append(inList, inList[depth])
		case token.Text == ")" && depth > 0:
			inList = inList[:depth]
		case token.Is("SELECT"), token.Is("ROW"):
			inList[depth] = depth > 0 || mentions(query, "union")
		case token.Is("FROM"), token.Is("WHERE"), token.Is("LIMIT"), token.Is("ON"):
			inList[depth] = false
		case token.Text == "?":
			if inList[depth] && c.exceedsVarchar(args[0]) {
				return true
			}
			args = args[1:]
		}
	}
	return false
}

var errNeedsLiterals = errors.New("mysql: MySQL would cut or change a long or binary argument that is a column of a subquery or union, " +
	"and this statement cannot be sent as text; store the argument first with SET @name = ?, and use the variable")

func (c *conn) runWithLiterals(query string, args []driver.NamedValue) error {
	if sent, err := c.runInterpolated(query, args); sent || err != nil {
		return err
	}
	return errNeedsLiterals
}
