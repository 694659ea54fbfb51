// Package tables generates the tables that the example serves, as frames and as
// SQL that puts the same rows into another server.
package tables

import (
	"fmt"
	"strings"

	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
)

// A Table is a definition and its rows.
type Table struct {
	Name       string
	KeyColumns int // the leading columns, which include the primary key
	Rows       frame.Stream
	create     string
}

// All returns lineitem and alltypes, with n rows each.
func All(n int) []Table {
	return []Table{
		{"lineitem", 4, workload.Lineitem(n), workload.CreateLineitem},
		{"alltypes", 1, allTypes(n), createAllTypes()},
	}
}

// SQL returns statements that create and fill the table on a MySQL server whose time zone is UTC.
func (t Table) SQL() ([]string, error) {
	statements := []string{t.create}
	for f, err := range t.Rows {
		if err != nil {
			return nil, err
		}
		rows, values := make([]string, f.Len()), make([]string, f.Width())
		for row := range rows {
			for i := range values {
				values[i] = literal(f.Column(i), row)
			}
			rows[row] = "(" + strings.Join(values, ",") + ")"
		}
		if len(rows) > 0 {
			statements = append(statements, "INSERT INTO "+t.Name+" VALUES "+strings.Join(rows, ","))
		}
	}
	return statements, nil
}

var escape = strings.NewReplacer(`'`, `''`, `\`, `\\`)

func literal(c *frame.Column, row int) string {
	switch text := string(c.AppendText(nil, row)); {
	case c.IsNull(row):
		return "NULL"
	case c.Kind == frame.Bytes:
		return fmt.Sprintf("X'%x'", text)
	case c.Kind.IsNumber():
		return text
	default:
		return "'" + escape.Replace(text) + "'"
	}
}
