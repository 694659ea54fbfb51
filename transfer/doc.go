// Package transfer moves tables between databases and files. It is all that the
// millrace command does, on a [*sql.DB] of one of millrace's drivers:
//
//	result, err := transfer.Export(ctx, db, transfer.Source{Table: "hits"}, "hits.parquet", transfer.ExportOptions{})
//
// [Export] writes a file or a folder of parts, [Load] reads one into a table, [Copy]
// streams rows from one database to another, and [Query] writes out what any
// statement returns. Each is all or nothing: a file appears when it is complete,
// and a table gets every row or none. A value arrives exactly or is refused.
//
// [ExportTables], [LoadTables] and [CopyTables] do the same for several tables, with their
// schemas, and [Verify] compares them. A [Mode] replaces or upserts rows. A path may be in S3.
//
// # Sessions
//
// A call borrows sessions from the pool, lifts the settings that would shorten a
// result, garble text or lose a write, and puts them back before it returns. A
// session that cannot be put back as it was is closed.
//
// A session keeps its time zone, which NOW() and a column's default depend on. But
// MySQL shows a TIMESTAMP on that zone's clocks, which name no one instant if they
// are ever set back. In such a zone a table with a TIMESTAMP is read in UTC, while a
// query of one and a write to one are refused unless their options say InUTC.
//
// # Errors
//
// A failure that an option causes or would settle is an [*OptionError], and refused
// data a [*DataError], a [*format.Error] or a [*millrace.RowError]. [Describe] gives
// the options in any of them other names. After [millrace.ErrCommitUnknown] the rows
// may be stored, so look before trying again.
//
// # Settings that a call changes
//
// On MySQL a borrowed session has:
//
//   - utf8mb4, autocommit and no sql_select_limit;
//   - a day's wait_timeout, net_read_timeout and net_write_timeout, and no limit on an idle
//     transaction, so that a slow reader or writer is not cut off;
//   - no NO_ZERO_DATE or NO_ZERO_IN_DATE while dates are written, and ALLOW_INVALID_DATES
//     for a copy, so that the dates which a table has can be stored again;
//   - a max_error_count of 1,024 or more, so that the warning of a cut is not crowded out;
//   - for a CALL, whose warnings the server does not keep, a group_concat_max_len of 1 GiB.
//
// On SQL Server it has no ROWCOUNT, TEXTSIZE or IMPLICIT_TRANSACTIONS. On PostgreSQL its
// transaction has no limit on being idle, but statement_timeout holds. [Query] leaves the
// limit on rows, autocommit and isolation as they are.
//
// A TIMESTAMP is an instant whatever the DSN's loc says, and a time that goes into one
// without an offset is UTC's. A DATETIME is not shifted.
//
// A pool of one connection is enough, unless it is both sides of a call that verifies or
// has several tables. A pool with MySQL's columnsWithAlias, which renames every column, can
// run queries but cannot name a table. Of MySQL's warnings, other than of a cut, the first
// five are passed on.
//
// # Exports
//
// A file is written under a hidden name beside its own, put on disk and then renamed. Only
// a process that is killed outright leaves its .millrace-*.partial behind. On Linux a large
// file is written past the page cache. A warning says when a table's history stays behind,
// or row security may hide rows. Text that its character set cannot give as Unicode is a
// failure. On MariaDB, format.NestedJSON applies to a table's column under its own name,
// and to no view's or expression's.
//
// A folder has by default a part for every two million rows, up to 1,000. The parts gather
// in NAME.partial, which is renamed when all are there. That replaces an older export and
// keeps its permissions; a folder that holds anything else is refused. So is a second
// export while the first runs, which takes flock.
//
// A failed part is not tried again if a value, a name, a privilege or the syntax was at
// fault. Once the snapshot of the finished parts is lost, going on takes Resume or
// PreferSpeed. To resume, the database, source, format, options and columns must be the
// same, and the split stays that of the first run; the command's DatabaseName is
// host:port/database. With parts that are ranges of pages, Resume starts afresh. Without
// Resume an unfinished export is an error. [PlanExport] refuses a query's arguments, and a
// split by pages.
//
// # Loads
//
// A name that no table can have is repaired, with a warning, and a later load matches by
// the same names. An empty one becomes column_3, a repeated one total_2, and one of over 64
// characters is cut and ends in a checksum. In a MySQL table that refers to itself, a row
// may refer to a later one: all references are then checked before the commit.
//
// A pattern without a match, a file that is named twice and a pipe among other files are
// refused. An exported folder is read by its manifest, as are several of its parts but not
// one alone. One that was written with Spreadsheet is refused. Any other folder is read to
// any depth, and must hold one format. Markers such as _SUCCESS, _metadata and .crc files
// are passed over. So are other names that start with _ or a dot, and text files without
// rows or names, each with a warning. A Spark stream and a job with a _temporary folder are
// refused.
//
// Each file is looked at before any is loaded, and their columns are united by name:
//
//   - A column that some files lack is NULL there, with a warning. That is refused if the
//     table's column has a default. For a new table one file must have every column, unless
//     the files are JSON or Columns lists them.
//   - In a new table, numbers of different sizes, or a date and a wall clock, get the wider
//     type, but a number that a float would round is refused. Other mixtures become text if
//     the types were inferred, and are otherwise refused. A column of only NULLs does not
//     count.
//
// In a folder named key=value, %2F and its like are decoded, and __HIVE_DEFAULT_PARTITION__
// is NULL. DuckDB before 1.5 wrote NULL, which may as well be text: set Null to NULL, or
// for text to __HIVE_DEFAULT_PARTITION__. A new column is a number, a boolean, a date or a
// wall clock only if that spells every value as its folder does, so month=01 is text. Files
// that hold the column themselves keep their own values. A key with one value, which the
// table has no column for, is left out with a warning.
//
// # Copies
//
// A table is not copied onto itself, however its names are spelled. Between columns of one
// character set, text keeps its bytes. Under [Tables.All], a MySQL target gets another
// schema's sales.orders as sales_orders. A table that inherits goes by itself if it is
// chosen, and otherwise with a parent that is named.
//
// A copy reads on one connection while it writes on another, and no server sees a deadlock
// when each waits for the other. So the rows first go to a file in [os.TempDir]: on SQL
// Server, for a table that exists on the source's server; on MySQL, for such a table if the
// query names it or it cannot roll back; and within a pool of one connection.
//
// # Foreign keys and triggers
//
// Tables whose foreign keys form a cycle share a transaction, and so under Replace and
// Delete do all that refer to each other. Where no order of the tables satisfies a key, it
// is suspended, and checked before the commit. MySQL does that by foreign_key_checks, and
// for a superuser PostgreSQL switches off the key's triggers; readers go on. For a table's
// owner on PostgreSQL, and on SQL Server, the key is dropped and added again, and readers
// wait.
//
// A key may be in a table that the user cannot see. MySQL 8 and later list such keys, and
// MariaDB and MySQL 5.7 do for a user with PROCESS. For others they are found by trial
// writes that are rolled back. Triggers, cycles of keys, or on 5.7 any visible key to the
// table, can leave the question open, and deleting is then refused.
//
// If a trigger writes to another of the run's tables, Replace fills that table afterwards,
// and other modes are refused.
//
// # New tables
//
// MariaDB and MySQL count as two kinds of server. On PostgreSQL the names of keys and
// indexes from another kind start with the table's, and a numeric counter gets a sequence.
// Its missing schemas, enums, domains, composite types and shared sequences are created
// first, and stay if the copy fails; a type that cannot be created becomes text. On SQL
// Server, comments, partitions and a default's name are not carried.
//
// Indexes are built after the rows, but for MySQL's unique ones and those of its small
// tables. A foreign key whose parent is not among the tables refers to the target's table
// of that name, if that has the rows. Text in a key gets a binary collation where the
// target has none like its own, and on MySQL and SQL Server a length that they can index,
// if its values fit. A key that still cannot be indexed is dropped, with a warning. A
// server that insists on a primary key gets an invisible my_row_id.
//
// Between MariaDB and MySQL, and wherever a definition cannot be repeated, a column keeps
// its type, character set and collation, with these exceptions:
//
//   - ENUM and SET become VARCHAR, MariaDB's UUID and INET6 become CHAR, and VECTOR and SQL
//     Server's CLR types become VARBINARY.
//   - A collation that the target lacks becomes the nearest, with a warning.
//   - SQL Server's json, and its narrow text from a query or in UTF-8, become nvarchar.
//
// MySQL's JSON rounds long numbers. So there a file's documents that have such numbers are
// LONGTEXT, as are MariaDB's, and any other such number is refused. Documents travel as
// text, so a date or a decimal within one arrives as a string or a float.
//
// InnoDB keeps each row's short values within half a page. With hundreds of text columns a
// row may not fit, and is refused. Making such a table takes the privilege to turn
// innodb_strict_mode off for the session.
//
// PostgreSQL creates a table in the transaction of its rows. Elsewhere it is marked as
// unfinished until it has them, by a comment or an extended property. If a crash leaves it
// so, and empty, the next Create replaces it. When the context ends, Create waits up to
// five more seconds for the table to be made or dropped, and 50 more for each million rows
// that the server must undo first. After that, a warning and [Result.Left] say that the
// table may be left.
//
// # Equal values
//
// [Verify] compares rows by randomly seeded 64-bit hashes. Equal tables are read once, and
// others usually three or four times. Repeated rows count, and collations do not.
//
//   - NULL equals only NULL.
//   - Text and bytes are compared byte for byte, but for a CHAR's padding, which a copy may
//     have carried into a VARCHAR.
//   - Integers, decimals, booleans and bits are numbers: 1.50 is 1.5, and true is 1.
//   - Floats are compared exactly, so a real 0.1 is not a double 0.1, and to a decimal by
//     their shortest or exact digits. -0 is 0, and NaN is NaN.
//   - Dates and times are equal at any scale. A date is its midnight, and a wall clock is
//     UTC's. An offset counts if both columns can hold one.
//   - A UUID equals its text in either case, or its 16 bytes.
//   - JSON is compared as documents with exact numbers if either type rewrites them, as
//     jsonb and MySQL's do, and otherwise as text.
//   - A sql_variant equals another by kind and text, and anything else as text.
//   - Text equals the number or time that it spells, but 007 is not 7.
//
// # S3
//
// Credentials come from the first of these that is set up. If that fails, no other is
// tried.
//
//   - AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, with AWS_SESSION_TOKEN.
//   - The profile AWS_PROFILE, or default, in AWS's shared files: keys, credential_process
//     or single sign-on. One with role_arn is refused.
//   - AWS_WEB_IDENTITY_TOKEN_FILE with AWS_ROLE_ARN.
//   - The container's role.
//   - The instance's role, unless AWS_EC2_METADATA_DISABLED is true.
//
// The endpoint is AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL, the profile's endpoint_url, or
// AWS's. The region is AWS_REGION or AWS_DEFAULT_REGION; without either, the bucket is
// asked.
//
// An object is uploaded in pieces that grow from 5 to 32 MiB, two of which are in memory. A
// failure aborts the upload. There is no lock: a second export is refused once the first
// has written _unfinished.json, unless it has Resume.
//
// Parquet, Arrow files and workbooks are read by ranges, and a reply that breaks off is
// asked for again from there. Each object is read in the version that was found first, and
// the load fails if that is gone.
package transfer
