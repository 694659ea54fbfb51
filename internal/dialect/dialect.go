// Package dialect writes the little SQL that parallel reads and the command need,
// for either kind of server: quoted names, questions to the catalogue, and the
// statement that creates a table for a stream's fields.
package dialect

import (
	"context"
	"fmt"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/sqltext"
)

// A Dialect is a kind of server.
type Dialect uint8

// The dialects. MySQL includes MariaDB.
const (
	MySQL Dialect = iota + 1
	SQLServer
)

// Detect asks a server which kind it is.
func Detect(ctx context.Context, db millrace.Querier) (Dialect, error) {
	version, err := millrace.One[string](ctx, db, "SELECT @@VERSION")
	if err != nil {
		return 0, fmt.Errorf("asking for the server's version: %w", err)
	}
	if strings.Contains(version, "SQL Server") || strings.HasPrefix(version, "Microsoft") {
		return SQLServer, nil
	}
	return MySQL, nil
}

// Quote returns name as one identifier, whatever it holds.
func (d Dialect) Quote(name string) string {
	if d == SQLServer {
		return sqltext.SQLServer.Quote(name)
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

// Join quotes names and puts a separator between them.
func (d Dialect) Join(list []string, separator string) string {
	quoted := make([]string, len(list))
	for i, name := range list {
		quoted[i] = d.Quote(name)
	}
	return strings.Join(quoted, separator)
}

// Describe returns the fields of a list of columns, or *, of a quoted table or a
// derived one. It reads no rows.
func (d Dialect) Describe(ctx context.Context, db millrace.Querier, columns, from string, args ...any) ([]frame.Field, error) {
	query := "SELECT " + columns + " FROM " + from + " LIMIT 0"
	if d == SQLServer {
		query = "SELECT TOP 0 " + columns + " FROM " + from
	}
	var fields []frame.Field
	for f, err := range millrace.Frames(ctx, db, query, args...) {
		if err != nil {
			return nil, err
		}
		fields = f.Fields()
	}
	return fields, nil
}

// A Table is a table's name on a kind of server.
type Table struct {
	Dialect
	parts []string
}

// Table reads a name as a user writes it: table, schema.table or database.schema.table.
func (d Dialect) Table(name string) (Table, error) {
	parts, err := sqltext.SplitTable(name)
	if err == nil && d == MySQL && len(parts) > 2 {
		err = fmt.Errorf("%q has too many dots for MySQL; write it as table or database.table", name)
	}
	return Table{d, parts}, err
}

// String returns the name with every part quoted.
func (t Table) String() string { return t.Join(t.parts, ".") }
