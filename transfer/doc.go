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
package transfer
