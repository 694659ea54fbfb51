// Package server serves frames to MySQL and SQL Server clients.
//
// It is the network half of a database, a proxy or a stand-in for tests. It has
// no SQL parser and no storage: a [Handler] gets each statement or procedure
// call with its parameters, and answers through a [Reply].
//
//	srv := &server.Server{
//		Password: func(user string) (string, bool) { return secret, user == "app" },
//		Handler: server.HandlerFunc(func(ctx context.Context, req *server.Request, w *server.Reply) error {
//			if req.Text == "SELECT * FROM hits" {
//				return w.Frame(hits)
//			}
//			return errors.New("only SELECT * FROM hits is served")
//		}),
//	}
//	go srv.ServeMySQL(mysqlListener)
//	go srv.ServeTDS(tdsListener)
//
// The server does the rest: logins, TLS, prepared statements, the bookkeeping of
// transactions, cancellation, limits, and the statements that clients send on
// connecting. Values go from a frame's columns into the write buffer with no
// allocation for each row.
//
// An engine that has its own listener can use [MySQLEncoder] and [TDSEncoder] alone.
//
// # Requests
//
// SQL becomes another [Kind] than Statement only if it is one of these phrases and nothing
// more: BEGIN, START TRANSACTION, BEGIN TRAN, COMMIT or ROLLBACK (also after IF @@TRANCOUNT
// > 0), USE, or a CALL with only placeholders. So "EXEC p 1", "BEGIN TRAN; INSERT ..." and
// savepoints are Statements, and so is the "EXEC p @P0" that mssql-jdbc sends for {call
// p(?)}. A MySQL text of several statements arrives whole, whatever COM_SET_OPTION has set.
//
// The IF @@TRANCOUNT = 0 RETURN that millrace's pipelines put before a statement is heeded and taken off.
//
// Placeholders stay in the text. TDS parameters keep their names and types. MySQL integers
// arrive as 64 bits, and a string that is not UTF-8 as Bytes.
//
// # Types
//
// A field's SQLType picks the type on the wire if the protocol has one of that name for
// that kind of value, such as MEDIUMINT, BIT, ENUM, MONEY or VARCHAR. Otherwise the kind
// does:
//
//	kind            MySQL                     TDS
//	Bool            TINYINT(1)                bit
//	integers        the same size and sign    the smallest that holds the kind; Uint64 is decimal(20,0)
//	floats          FLOAT, DOUBLE             real, float
//	decimals        DECIMAL                   decimal; Decimal256 is nvarchar(80)
//	String          VARCHAR, LONGTEXT         nvarchar of twice the Length, or max
//	Bytes           VARBINARY, LONGBLOB       varbinary of the Length, or max
//	Date            DATE                      date
//	Time            TIME                      time
//	Duration        TIME                      nvarchar(80)
//	DateTime        DATETIME                  datetime2
//	Timestamp       TIMESTAMP, in UTC         datetimeoffset
//	DateTimeOffset  text                      datetimeoffset
//	UUID            CHAR(36)                  uniqueidentifier
//	Variant         its text, in a LONGBLOB   sql_variant
//
// A result is never rounded. A value that its type cannot hold exactly fails the request,
// as do a NULL in a NotNull field and a frame whose kinds differ from the first frame's.
// NaN, infinity and years past 9999 are errors, and so in TDS are dates such as 0000-00-00.
// Only a time given to [Reply.Output] is cut to what its type holds.
//
// MySQL has no time finer than a microsecond, so a column of scale 7 or more goes as text.
// Its sessions are at UTC, and a result fails if its instants are on other clocks: an
// Instant column with another Location, or a Timestamp after the handler has accepted
// another time_zone. Its text is UTF-8. A client that logs in with another character set is
// kept to ASCII until it sends SET NAMES utf8mb4; other text, in either direction, is error
// 1300.
//
// In TDS, times have up to seven places. DATETIME is used only up to scale 3, and a value
// between its 300ths of a second is an error. A varchar is UTF-8 for a client that offers
// that, and otherwise code page 1252, where a missing character is an error. Under a
// collation with characters of several bytes, CHAR and VARCHAR become a varchar wide enough
// for any. Inside a sql_variant, varchar that is not ASCII is written as nvarchar.
//
// # Transactions
//
// The server tracks whether a transaction is open, and tells the client. A second BEGIN
// commits the first in MySQL and only nests in TDS, as on the real servers.
//
// Python's MySQL clients turn autocommit off on connecting, and JDBC drivers do for a
// transaction. Under SET autocommit = 0 or SET IMPLICIT_TRANSACTIONS ON, the handler gets a
// Begin before the first request of each transaction, and does not hear of the setting. In
// MySQL, turning autocommit on again commits. If the handler refuses that Begin, a SELECT
// or SHOW that neither locks nor writes runs without a transaction, and any other request
// fails.
//
// # What the server answers itself
//
// Unless [Server.Verbatim] is set, the server keeps these settings for each session.
//
// For MySQL they are autocommit and the isolation level; NAMES and the character set
// variables, for UTF-8 or ASCII; a time_zone of UTC; a sql_mode of the strict modes,
// NO_ZERO_DATE, ONLY_FULL_GROUP_BY and their like; and common variables, such as
// sql_select_limit, completion_type and foreign_key_checks, at their defaults. Timeouts,
// session_track_... and sql_notes are taken without effect. A value may be built with
// variables, CONCAT and REPLACE. Another character set and NO_BACKSLASH_ESCAPES are
// refused, and then nothing in that SET takes effect. The server also answers a SELECT of
// those variables, 1, DATABASE(), USER(), VERSION(), CONNECTION_ID() and
// UNIX_TIMESTAMP('date').
//
// For TDS they are IMPLICIT_TRANSACTIONS and the isolation level; and at their defaults the
// ANSI options, LANGUAGE, DATEFORMAT, DATEFIRST, ROWCOUNT, NOCOUNT, XACT_ABORT and
// LOCK_TIMEOUT. TEXTSIZE is taken without effect, as no value is cut. The server also
// answers a SELECT of 1, @@VERSION, @@SPID, @@TRANCOUNT, DB_NAME() and SCHEMA_NAME().
//
// A SET that has anything else, such as another time zone, goes to the handler whole. A
// handler that accepts it must honour all of it, and also gets the SET that undoes it. If
// that includes turning autocommit off, the handler begins the transactions itself and
// calls [Reply.SetTransaction]. The server does not see a SET that follows another kind of
// statement in one text. Under Verbatim, MySQL clients are still told of each change of
// autocommit that the handler accepts.
//
// # Logins
//
// Nothing reaches the handler before a login succeeds. Where [Server.Encryption] requires
// TLS, a MySQL client without it gets error 3159 before its proof is looked at. A TDS
// client is told before it sends a password: one that offered to encrypt only its login
// encrypts the rest too, and one that cannot reports so. TDS 7 has no way to ask for TDS
// 8.0, so under EncryptStrict an older client is just disconnected.
//
// A TDS login holds the password itself, which is why a server without TLS offers other
// hosts a self-signed certificate. That hides the password from a listener, but proves
// nothing about the server.
//
// # Cancellation
//
// The handler's context ends when the client hangs up, sends a TDS attention, or runs KILL
// QUERY as the same user on another MySQL connection. The server watches for a hang-up or
// an attention only once a handler has run for 10 to 20 ms, so that a quick call needs no
// goroutine. In a TDS request of several calls, only the last can be cancelled.
//
// Past one of the [Limits] the connection is closed, except that a statement too many is
// only an error. A MySQL client that is one connection too many gets error 1040.
package server
