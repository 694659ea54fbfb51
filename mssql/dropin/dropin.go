// Package dropin registers millrace's SQL Server driver under go-mssqldb's two
// names, so that a program keeps its calls of sql.Open:
//
//	import _ "github.com/millrace/millrace/mssql/dropin"
//
// "sqlserver" takes the placeholders @p1 and @name. "mssql" also takes ?, ?1,
// $1, :1, $name and :name.
//
// database/sql panics when a name is registered twice, so a program that still
// links go-mssqldb, perhaps through an ORM, replaces that module with
// github.com/millrace/millrace/alias/mssql, or uses the name "millrace-mssql".
package dropin

import (
	"database/sql"

	"github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/mssql/msdsn"
)

func init() {
	sql.Register("sqlserver", mssql.NewConnectorConfig(msdsn.Config{}).Driver())
	sql.Register("mssql", mssql.NewConnectorWithProcessQueryText(msdsn.Config{}).Driver())
}
