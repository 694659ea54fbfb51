// Package mssql is a database/sql driver for Microsoft SQL Server. Its names and
// behaviour are go-mssqldb's, so a program moves by changing its imports.
//
//	import _ "github.com/millrace/millrace/mssql"
//
//	db, err := sql.Open("millrace-mssql", "sqlserver://user:password@host?database=shop")
//
// A connection to another machine is encrypted and its server verified.
// Package [msdsn] reads the connection string, and package dropin registers the
// names "sqlserver" and "mssql".
//
// # Statements
//
// Placeholders are @p1, @p2 and so on, or @name for a [database/sql.Named]
// argument. A query that is only a name calls that procedure; pass
// [database/sql.Out] for an output parameter and a *[ReturnStatus] for its status.
// Outputs arrive after the last row.
//
// An argument's Go type chooses its SQL type. [VarChar], [DateTime1],
// [UniqueIdentifier], [TVP] and the types of package civil choose others.
//
// # Errors and cancelling
//
// The server's errors are of type [Error]. One that follows some rows comes from
// Rows.Err, or from Rows.Close if the caller stops early. A statement that may
// have reached the server is never tried again.
//
// When a context ends, the driver asks the server to stop and waits up to five
// seconds for it to confirm; failing that, the connection is discarded.
//
// # Bulk copy
//
// millrace.Insert writes structs in bulk, and InsertFrames frames. [CopyIn] and
// [Conn.CreateBulk] do the same a row at a time.
package mssql
