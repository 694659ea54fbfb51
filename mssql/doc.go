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
//
// Insert behaves like INSERT: constraints are checked, triggers fire, and a NULL stays
// NULL. The login needs SELECT on the table, to learn its types. The server asks for ALTER
// TABLE too if a load keeps identities, or skips constraints or triggers.
//
// Each change between rows that give their identity and rows that ask for the next starts
// another load, so group such rows. A rowversion field is not sent. Sparse and hidden
// columns are found in the catalogue, also through a synonym; if that is closed to the
// login, spell them as the table does. A varchar column outside the database's code page is
// refused if the server does not name its collation.
//
// Inside a transaction, a refused value or a failed source leaves the transaction as it
// was. All of it is rolled back if the server does not confirm that it dropped the rows, if
// it skips some under IGNORE_DUP_KEY, or if an earlier load of the same write has ended.
// Upsert, Returning and omitzero instead send a statement for each row, many in a call, and
// use a savepoint.
//
// Values are converted by these rules:
//
//   - A float goes into a decimal or money by its shortest digits, rounded half away from
//     zero. A decimal or text with more places than its column is an error.
//   - Insert cuts a time's fraction, so 23:59:59.999 in a datetime is 23:59:59.997. CopyIn
//     rounds as INSERT does, so that is the next midnight, but 23:59:59.9 in a time(0)
//     stays 23:59:59. The last moment of 9999 stays the last that the type holds.
//   - Into a type without an offset, Insert writes a time.Time's clock in the connection's
//     timezone, and CopyIn its clock as it reads.
//   - A number or a time goes into binary as its text, and a vector is given as a JSON
//     array. Short text is padded for a char, nchar or binary.
//   - Text that is too long, is not UTF-8, or has a character that the code page lacks is
//     an error. But CopyIn into nchar, nvarchar or ntext makes each bad byte U+FFFD.
//   - Insert refuses the values that it would store in another form than the same argument
//     has: a time.Duration for text, a [16]byte or uuid.UUID for binary, and a []byte for a
//     uniqueidentifier.
//
// CopyIn takes values in the order of its columns, whose names may differ from the table's
// in case and underscores, and refuses a sql.Named one. Each Exec has its own context. Text
// that is too long is reported with its row and column, up to 256 rows later. Outside a
// transaction it has one of its own. If it is closed before its last Exec the load is
// withdrawn, and the connection is discarded unless the server answers within 10 s.
//
// # Messages
//
// To see PRINT output, every error and each row count as they arrive, add a
// *sqlexp.ReturnMessage (github.com/golang-sql/sqlexp) to the arguments of QueryContext:
//
//	var messages sqlexp.ReturnMessage
//	rows, err := db.QueryContext(ctx, script, &messages)
//	for more := err == nil; more; {
//		switch m := messages.Message(ctx).(type) {
//		case sqlexp.MsgNotice:
//			fmt.Println(m.Message.String())
//		case sqlexp.MsgError:
//			fmt.Println(m.Error)
//		case sqlexp.MsgNext:
//			for rows.Next() {
//				// rows.Scan, as usual
//			}
//		case sqlexp.MsgNextResultSet:
//			more = rows.NextResultSet()
//		}
//	}
//
// The server's errors then go to the loop alone, and messages that arrive among rows are
// delivered after those rows. This is the only kind of query for which the driver starts a
// goroutine. Without the loop, when several statements of a batch fail, the error is the
// first one's.
//
// # Sessions
//
// A connection outlives an [Error] below severity 20, unless its access token has expired.
// The pool replaces a connection when its token expires, if that is a JSON Web Token, and
// after the server has refused a statement for it (37396 or 18456). The time that a token's
// callback takes does not count towards the connection timeout. Except on Windows, the pool
// also drops an idle connection that the server has closed.
//
// Whatever the server's user options say, the login asks for the ANSI defaults, no implicit
// transactions, and no limit on ROWCOUNT or TEXTSIZE. NOCOUNT and XACT_ABORT are the
// server's. Going back to read committed, after a borrower has set another level, costs a
// round trip.
//
// A transaction that a statement leaves open is the caller's if the statement spells out a
// BEGIN TRAN and no COMMIT for it, or if an earlier batch has set IMPLICIT_TRANSACTIONS or
// ANSI_DEFAULTS on. Any other is rolled back. A sql.Tx fails from the moment when the
// server ends it, or a trigger or procedure rolls it back and begins another; its Rollback
// still succeeds.
//
// If the context ends during a begin, commit or rollback, the driver waits up to 5 s for
// the true outcome. A batch with a COMMIT of its own returns millrace.ErrCommitUnknown if
// it loses its connection or is cancelled.
//
// # Text
//
// A string or []byte is declared with the length 4000, 8000 or max, so that the server
// keeps at most two plans for a statement. An output is declared as a max type, so it may
// come back longer. Under "varchar strings", a string with a character that the database's
// code page lacks goes as nvarchar after all, while a [VarChar] is an error. A VarChar that
// is not UTF-8 is sent as it is.
//
// The driver knows code pages 437, 850, 874, 932, 936, 949, 950 and 1250 to 1258. Under any
// other, text that is not ASCII is an error; cast the column to nvarchar. In reading, an
// unpaired surrogate or a byte that the code page does not assign becomes U+FFFD. As on
// Windows, 0x80 to 0x9F then become those control characters, and the user-defined
// characters of the double-byte code pages become private ones from U+E000. Text under a
// UTF-8 collation is passed on unchecked.
//
// Bytes that are no value of their type, such as a time of 24:00, are an error that names
// the column, and the connection is discarded. The driver does not ask for the json type of
// SQL Server 2025, nor for vectors of float16, so a server should send them as text.
package mssql
