// Package mysql is a database/sql driver for MySQL 8 and 9 and MariaDB, under the
// name "millrace-mysql".
//
//	import _ "github.com/millrace/millrace/mysql"
//
//	db, err := sql.Open("millrace-mysql", "user:password@tcp(host:3306)/database?parseTime=true")
//	db, err := sql.Open("millrace-mysql", "mysql://user:password@host:3306/database?tlsCA=ca.pem")
//
// It takes the DSNs of github.com/go-sql-driver/mysql and exports the same names.
// Package millrace reads and writes whole frames
// through it. Package mysql/dropin registers it as "mysql" too.
//
// A connection to another host is encrypted and its server verified, unless the DSN
// says otherwise. Whatever the server's defaults, a session has utf8mb4, autocommit,
// no chained commits and no select limit.
//
// A statement with arguments is prepared once on each connection and kept in a
// bounded cache, so that it takes one round trip. A cancelled context stops the
// statement on the server, and closes the connection. A
// statement is tried again only if none of it had been sent, or if the server
// refused it as read-only and the DSN says rejectReadOnly.
//
// The server's errors are *[MySQLError]. docs/mysql.md lists the DSN's parameters.
package mysql
