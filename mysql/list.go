package mysql

import (
	"database/sql/driver"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/sqltext"
)

// expandLists gives each value of a millrace.In a placeholder of its own.
func (c *conn) expandLists(query string, args []driver.NamedValue) (string, []driver.NamedValue, error) {
	if !driverkit.HasList(args) {
		return query, args, nil
	}
	form := driverkit.ListForm{Syntax: &sqltext.MySQL, Mark: '?'}
	if strings.Contains(query, `\`) {
		if err := c.learnQuoting(); err != nil {
			return "", nil, err
		}
		form.Syntax = &c.quoting.syntax
	}
	query, args, err := form.Expand(query, args)
	for i := 0; err == nil && i < len(args); i++ {
		args[i].Value, err = convertArgument(args[i].Value)
	}
	if err != nil {
		return "", nil, fmt.Errorf("mysql: %w", err)
	}
	return query, args, nil
}
