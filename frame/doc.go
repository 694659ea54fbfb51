// Package frame holds rows as batches of typed columns.
//
// A [Frame] is what millrace's drivers decode into, what its operators and file
// formats pass along, and what its servers encode from. A column is a flat
// slice of values, or offsets into one buffer for text, with a bitmap for
// NULLs: Arrow's layout. Look at a column's type once, then loop over a slice:
//
//	for f, err := range millrace.Frames(ctx, db, "SELECT siteID FROM hits") {
//		if err != nil {
//			return err
//		}
//		for _, site := range frame.Values[uint32](f.Column(0)) {
//			counts[site]++
//		}
//	}
//
// Frames are reused. One that is passed to a loop body or a function is lent
// until that returns; [Frame.Clone] makes a copy to keep.
//
// The operators [Table.Scan], [Filter], [Project], [Limit] and [Group] each
// return a [Stream], so they nest into a pipeline. Their frames may share memory
// with their input: read them, and change only a clone.
//
// The kinds hold every value of the three databases exactly. That includes dates
// which no calendar has, such as 0000-00-00 and 2024-02-30: a Date or DateTime
// keeps them as numbers far below every real date. [Column.AppendText] spells
// them out and [Column.Time] reports false for them. [Type.Extended]
// describes the values that only PostgreSQL has.
//
// Using a column as another kind, or a row that it does not have, is a mistake
// in the program and panics, as indexing a slice does.
//
// # Building frames
//
// Append to each column, with an [Appender], [Append], [Extend] or the column's own
// methods, until all have the same length. Some hundreds of rows in a frame spread the cost
// of a call and stay in cache. Truncate(0) empties a frame and keeps its memory.
//
// A [Stream] of your own must keep the rules of that type. Its next frame may be another
// *Frame, so a reader calls [Frame.Column] again for each. Several goroutines may read one
// frame.
//
// # Operators
//
// Nothing runs until a loop reads the result, and nothing is allocated for a row. Columns
// are named exactly, case included. An unknown or repeated name, or a kind that the
// operation does not have, is the stream's error. Every term of a predicate is evaluated
// for every row. There is no sort and no join.
//
// Groups are held in memory, up to 2^30 of them. Integer keys that lie close together, as
// IDs do, are found by position, and others are hashed. A sum of finite floats that reaches
// infinity is an error.
//
// # Order and equality
//
// Comparisons, keys, [Min] and [Max] agree on these rules:
//
//   - Text is compared byte by byte. There are no collations, so "a", "A" and "a " are
//     three keys where a database may see one.
//   - Floats are compared as float64. -0 equals 0, and NaN equals itself and is below all
//     else.
//   - 2024-02-30 falls between 2024-02-29 and 2024-03-01, as in MySQL.
//   - Values of DateTimeOffset are equal if they are the same instant.
//   - UUIDs are in the order of their text, which is not SQL Server's.
//   - PostgreSQL's infinities and NaN decimals have its order, and a NaN cannot be summed.
//     A numeric that is held as text cannot be compared.
//   - A Variant has no order. It can be projected, counted and tested for NULL.
package frame
