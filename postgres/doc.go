// Package postgres is a database/sql driver for PostgreSQL, under the name "millrace-postgres".
//
//	import _ "github.com/millrace/millrace/postgres"
//
//	db, err := sql.Open("millrace-postgres", "postgres://user:password@host:5432/database")
//	db, err := sql.Open("millrace-postgres", "host=one,two dbname=shop target_session_attrs=read-write")
//
// It takes libpq's URLs, keywords, environment and password file, and the arguments that
// pgx's stdlib takes; rows.Scan gives the same values. Package millrace reads and writes
// whole frames through it. Package postgres/dropin registers it as "pgx" too.
//
// A connection to another host is encrypted and its server verified, unless sslmode says
// otherwise. Statements are prepared once on each connection, or behind a pooler such as
// PgBouncer sent unnamed; either way they take one round trip. A cancelled context stops
// the statement on the server. A statement is tried again only if it has not run.
//
// The server's errors are *[pgconn.PgError]. docs/postgres.md has the details.
package postgres
