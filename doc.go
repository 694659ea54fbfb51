// Package millrace reads and writes SQL rows as Go structs or as columns,
// without allocating for each row.
//
// It works through database/sql, so a program keeps its pool, transactions, ORM
// and tracing, and changes only its hot queries:
//
//	type Hit struct{ SiteID, ZoneID uint32 }
//
//	for hit, err := range millrace.Query[Hit](ctx, db, "SELECT siteID, zoneID FROM hits") {
//		if err != nil {
//			return err
//		}
//		counts[hit.SiteID]++
//	}
//
// The speed comes from the drivers in packages mysql, postgres and mssql, which decode
// whole batches of rows. With any other driver the same calls work through
// rows.Scan, at that driver's speed. On our drivers, a wrapper that rewrites the
// values of rows is bypassed; one that traces or counts them sees a batch as one row.
//
// # Columns and fields
//
// A column matches the field with that `db` tag, or else with that tag or name
// ignoring case and underscores. The tag `db:"-"` hides a field, and the fields
// of an embedded struct count as the outer struct's, unless it is a Scanner or a
// Valuer: then it is one column. A column without a field is
// an error, unless [IgnoreExtraColumns] is among the arguments, and so is a field
// without a column, unless [IgnoreMissingColumns] is. T may also be a pointer to a
// struct, a map[string]any, or for a result of one column a plain value.
//
// A nested struct tagged `db:"c"` takes the columns "c.id" and "c.name", and a pointer to
// one is nil where they are all NULL. Package mysql also gives it the columns of the table
// with the alias c, but for those that AS renames, unless the query names one for each of its fields.
//
// A field may be a number, bool, string, []byte, [16]byte, [time.Time],
// [time.Duration], any, a named type based on one of those, a pointer to one, one
// of the sql.Null types, or a [database/sql.Scanner]. A DECIMAL goes exactly into
// a string or a Scanner, and correctly rounded into a float. A value that does
// not fit its field ends the loop, after the rows before it, with a [*RowError].
//
// A type with MarshalText and UnmarshalText, such as big.Int, is read, written and sent as
// its text. One that is based on a type above is written and sent as that type, and its
// UnmarshalText gets only the text that spells no such value; the tag `db:"state,text"`
// has the field always read and written as text. The tag `db:"tags,json"` does the same
// with encoding/json, and nil is NULL. Both options come before Scan and Value.
//
// # Lifetimes
//
// What [Query], [One] and [All] give is the caller's for good. Strings and byte
// slices are cut from slabs of up to 16 KiB that are never written again, and
// pointers from one array per batch, so keeping one value keeps its neighbours
// in memory; [strings.Clone] frees it from them. [Batches] and [Frames] lend
// their slice or frame until the next.
//
// # Ending a loop
//
// A loop that runs out reads the reply to its end, so it reports an error that
// follows the rows, and leaves output parameters set. Further result sets are
// discarded; [Open] reads them. After break, later errors go unseen. The reply
// is still read to its end, so that no write is undone and no session lost; only
// that of a SELECT on a [*database/sql.DB] itself may be cut short.
//
// # Writing
//
// [Insert] writes structs to a table, and [InsertFrames] frames, with the server's
// bulk protocol: all the rows or none. Both stream their source, so one call can
// copy the result of a query on another database:
//
//	n, err := millrace.InsertFrames(ctx, to, "hits", millrace.Frames(ctx, from, "SELECT * FROM hits"))
package millrace
