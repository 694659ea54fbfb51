// Package mysql is a database/sql driver for MySQL 8 and 9 and MariaDB, under the
// name "millrace-mysql".
//
//	import _ "github.com/millrace/millrace/mysql"
//
//	db, err := sql.Open("millrace-mysql", "user:password@tcp(host:3306)/database?parseTime=true")
//	db, err := sql.Open("millrace-mysql", "mysql://user:password@host:3306/database?tls=true")
//
// It takes the DSNs of github.com/go-sql-driver/mysql, exports the same names and
// gives rows.Scan the same values. Package millrace reads and writes whole frames
// through it. Package mysql/dropin registers it as "mysql" too.
//
// A statement with arguments is prepared once on each connection and kept in a
// bounded cache, so that it takes one round trip. A cancelled context closes the
// connection; [KillQueryOnCancel] also stops the statement on the server. A
// statement is tried again only if none of it had been sent, or if the server
// refused it as read-only and the DSN says rejectReadOnly.
//
// The server's errors are *[MySQLError]. docs/mysql.md lists the DSN's parameters.
package mysql
