// Package mysql is a database/sql driver for MySQL 5.7 to 9 and MariaDB, under the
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
//
// # Logging in
//
// After the login the driver asks, in one SELECT, for the session's settings, its zone,
// max_allowed_packet and the server's name. It sends one SET only if something differs or
// the DSN has settings. If the SELECT is refused it asks for each alone, and lets be a
// variable that the server lacks. One that is known to be wrong and cannot be set fails the
// login. No name is looked up to decide on TLS, and no redirect is followed.
//
// With several hosts, a silent one has 2 s, or its share of the context's deadline, before
// the next is tried beside it. The timeout and TLS apply to each host, and an error gives
// each one's cause.
//
// Without loc, the session's zone is checked again after a statement changes it. In an hour
// that the zone repeats, a time.Time argument goes to MySQL with its offset, and is refused
// for MariaDB's TIMESTAMP; a bulk write refuses it on both.
//
// # Text and prepared statements
//
// Exec without arguments goes as text. So does Query, unless text would round its floats,
// or it is a CALL or has RETURNING. With arguments either is a cached prepared statement,
// or text under interpolateParams. Package millrace's reads are prepared even then, but for
// a SHOW without arguments. A statement from Prepare is outside the cache.
//
// These go as text instead: a statement that the server will not prepare (errors 1295, 1461
// and 1047, or several at once); one that reads @@warning_count or the like, which a
// prepare would change; and one with a long or binary argument as a column of a subquery or
// union, which MySQL would cut or empty.
//
// Interpolation leaves placeholders in quotes and comments alone, doubles quotes, and
// leaves control characters as they are. Where a backslash makes the result depend on
// sql_mode or the character set, the driver asks the server for both, and again only when
// they may have changed. Whenever it cannot be sure it prepares the statement. So several
// statements with arguments are refused if they hold a backslash and an earlier one may
// change either setting. A DSN that combines interpolateParams with big5, cp932, gb18030,
// gbk or sjis is refused.
//
// If the reader of a LOAD DATA LOCAL fails midway, the driver hangs up, so that the server
// undoes the statement.
//
// # The statement cache
//
// Each connection keeps its most recently used statements, up to 256 KiB of text and column
// definitions.
//
// The cache is emptied by anything that could change the default database, sql_mode or the
// character set: several statements at once, a change that the server reports, and every
// statement but reads, DML, CALL and transaction control. Before a session's first CALL the
// driver has the server report div_precision_increment and its kin too. If it will not,
// each CALL empties the cache.
//
// MySQL converts a prepared statement's later values to the first one's type. So a
// statement is prepared again when an argument changes its type, when a NULL follows a
// float, and after a string such as 1e100, which MySQL may read as a DOUBLE. One that names
// a @variable is never kept. An expression's type may still follow an earlier call's: after
// an integer, SELECT ? of nil is a BIGINT, and after the string 1.50, COALESCE(?, 1) is a
// DECIMAL. No digits are lost.
//
// When the server reaches max_prepared_stmt_count, this process's connections to it close
// their cached statements, idle ones at once, and from then on keep half as many.
//
// # Floats
//
// In text a server rounds a FLOAT to six digits. So a pool prepares each form of a query
// without arguments once, to see its columns. Queries that differ only in their numbers and
// strings have one form. The pool forgets its forms after a statement such as ALTER or USE.
//
// A FLOAT that comes as text all the same is an error: among several statements, when the
// server would not prepare one, or once after another program has changed the column's
// type. Only SHOW, and rows.Scan under interpolateParams, take the server's text. A typed
// read also refuses a DOUBLE(M,D) as text, which has only its declared places.
//
// # Durations
//
// The driver asks whether a time.Duration argument meets a TIME, once for each statement
// and connection. MySQL tells when it prepares the statement. MariaDB is asked to prepare
// or EXPLAIN it with a geometry in that place, and names the type in its refusal. It does
// not for a procedure's parameter, which so gets nanoseconds. Among several statements in
// one call, a time.Duration is refused. So it is before MySQL 8.0.22, which does not tell,
// if the statement may use a TIME column.
//
// # Expressions that the server misdescribes
//
// MySQL sends some BIT expressions, such as COALESCE(b), as decimal digits, and describes
// them like those that it sends as bytes. A read tells them apart, and fails where both
// readings fit the column, or neither does: write CAST(... AS UNSIGNED). The connection and
// its transaction survive that error.
//
// MariaDB and MySQL 8 declare an expression that mixes YEAR with TINYINT as a TINYINT, and
// in a prepared statement cut it to one byte. If it is unsigned the driver sends the
// statement as text: rows.Scan gets the year, and a typed read fails. Cast the year if the
// other is signed, the expression is in a derived table, or the result has a FLOAT.
//
// # Cancelling
//
// Before it sends KILL, the driver checks that the second connection has reached the same
// server, in up to five tries. If the KILL has failed or is not through after 0.5 s, a
// write's error is also millrace.ErrCommitUnknown. The attempt goes on for up to 5 s, and
// DB.Close waits for it. A readTimeout kills the statement too.
//
// The context of BeginTx also bounds Commit. A rollback after that context has ended gets
// one second, and then the connection is closed. A procedure that leaves autocommit off has
// it turned on again.
//
// # Bulk writes
//
// millrace.Insert and InsertFrames send batches of about 4 MiB with LOAD DATA LOCAL from
// memory. They use multi-row INSERT for up to 32 KiB of Go values, if the server's
// local_infile is off, or for rows that only a trigger could make valid: those that lack a
// column without a default, or have a NULL for a NOT NULL one.
//
// Outside any transaction the write is one of its own, and keeps the session's LOCK TABLES.
// In an open transaction, or on a sql.Conn with autocommit off, it is a savepoint, and the
// caller's to commit. On a *sql.DB with autocommit=0 it commits itself; if an earlier
// statement left a transaction open there, it joins that in a pool of one connection, and
// is refused in any other.
//
// Any skipped row or warning undoes the write, but for warnings of deprecation and of
// statement-based logging. Where the server names no row, as for a duplicate key, the
// driver finds it by writing halves of the batch again before it rolls back.
//
// What the server would change without a warning is refused too: lost fractions, also in a
// DOUBLE(5,2); a number that is no member of its ENUM or SET; a NULL in a NOT NULL
// TIMESTAMP; a two-digit YEAR; and NaN. In frames, so are a float that a DOUBLE(5,2) would
// round, a number that MySQL's JSON would, and a repeated key there. MySQL 8 misreads the
// last bit of one long float in ten within JSON, so a frame's documents are sent in a
// spelling that it reads exactly.
//
// A column's own rules still apply: CHAR drops trailing spaces, BINARY pads, FLOAT rounds,
// and an ENUM finds its member by its collation. The session's sql_mode says whether zero
// dates are valid. Into a BIT, a []byte is its bits and a string its number. A time.Time is
// treated as an argument is, so timeTruncate applies.
//
// Insert refuses the values that it would store in another form than the same argument has:
// a time.Time or a time.Duration for text, the zero time.Time for a date, a [16]byte for
// text other than MariaDB's UUID, and a uuid.UUID for binary.
//
// During a long write, wait_timeout and MariaDB's idle_transaction_timeouts are at least
// eight hours, so that a slow source does not end it. They are put back, as are sql_mode
// and the other variables that the write needs. User variables named @millrace_... stay
// set.
package mysql
