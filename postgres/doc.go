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
//
// # Statements
//
// The driver recognises a pooler by its key for cancelling. After ALTER TABLE or DISCARD
// ALL, a stale statement is prepared again and repeated, as it has not run. If the
// transaction has already run others, the server has ended it, and that one call fails.
// Several statements without arguments give several result sets. Commit fails if the server
// rolled back instead, and an error that comes after the rows, such as a deferred
// constraint's, is reported.
//
// A database's own DateStyle, IntervalStyle, extra_float_digits and bytea_output do not
// reach results: the usual ones are set for the statement's transaction, in its round trip.
// rows.Scan sees those that your program chose. The session's zone is left alone.
//
// # Bulk writes
//
// millrace.Insert and InsertFrames use binary COPY, or its text form if a column's type has
// no encoder here. A view, or a table with rules or row security, gets multi-row inserts.
// Within a transaction the write has a savepoint. A foreign table needs
// millrace.WithoutTransactions, unless it is postgres_fdw's.
//
// What the server would change without a word is refused: more places than a column's
// scale, spaces past a varchar's length, a key twice in a jsonb, and a name of over 63
// bytes.
//
// An array's elements are converted and checked as a column of their type is. Dates in
// arrays, ranges and composite values must be written as 2024-02-03.
//
// A JSON array, or a list of Arrow or Parquet, goes into an array column. Its inner arrays
// are dimensions, and must have one shape; in a json[] or jsonb[] they are documents. An
// array of a built-in type goes into a JSON column as a JSON array. A copy refuses that for
// a query's array of your own type: select to_jsonb of it.
//
// As in an argument, a float32 goes into a numeric or text with the digits of a float64,
// and a time into a timetz in UTC. Insert refuses the values that it would store in another
// form than the same argument has:
//
//   - a time.Duration for text, a time.Time for text or JSON, and a uuid.UUID for binary;
//   - a type with String or MarshalJSON, for JSON, or for text unless it is a string;
//   - a type with MarshalText, for XML;
//   - []bool and []float32 for text[];
//   - an IPv4 net.IP of 16 bytes for inet or cidr, as it would be an IPv6 address: use To4.
package postgres
