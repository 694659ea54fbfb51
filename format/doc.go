// Package format holds what the file formats share: their options, their error
// and the shape of their readers and writers.
//
// Each format is a package below this one, with a NewReader that turns a file
// into a [frame.Stream] and a NewWriter that takes frames. Both stream, in
// memory that does not grow with the rows. Package files chooses a format, and
// gzip or zstd, by a file's name.
//
//	w, err := parquet.NewWriter(file, format.WriteOptions{})
//	if err != nil {
//		return err
//	}
//	rows, err := format.WriteAll(w, millrace.Frames(ctx, db, query))
//
// A value is written and read exactly, or refused with an [*Error].
//
// # Memory
//
// [ReadOptions.MemoryBudget] bounds what a reader holds at once, and a file that claims
// more is refused before it is unpacked. The values of one row may take a quarter of the
// budget. A row's text, a workbook's shared text and styles, or an Arrow batch with its
// dictionaries may take half. Parquet's pages and dictionaries, one of each for a column,
// may take all of it.
//
// In Arrow and Parquet, a length or count is checked against the limits, and against the
// bytes that are there, before memory is allocated for it. A compressed block is believed
// up to 32,768 times its size, as zstd can reach that. A file that is cut short or
// contradicts itself gives an *[Error].
//
// # Inferred types
//
// A column of a text file or a workbook gets the first type that fits all its values:
//
//	true or false                                boolean
//	digits, perhaps with a decimal mark          int64, or a decimal
//	that, and some have an exponent              float64, if it keeps their digits
//	a date, a time of day, or both               a date, a time or a wall clock
//	a date and time with Z or an offset          an instant
//	in JSON, anything, with arrays or objects    JSON
//	anything else                                text
//
// These stay text: leading zeros, plus signs and currencies; 3.1 beside 3.10; codes such as
// 12E3 and 12-25-4567; a span such as 2025-03-04 10:00-11:00; a two-digit year; a JSON
// string of digits; and grouped digits, unless a value with decimals or an option settles
// the mark. 1,2 alone is a number only where semicolons separate the fields.
//
// # Spellings
//
// Into a column of that type, a reader needs no option for 1,234.50, 1.234,50, 1 234,5,
// $12, (5.00), 1.5e3, yes and no; nor for 2025/03/04, 4 Mar 2025, March 4th, 2025,
// 13/04/2025 and 3:04 PM. One value that can be read only one way settles the date order or
// the decimal mark of its column, if it comes within the first few thousand rows. In
// [ReadOptions.DateFormats], %y is from 1969 to 2068.
//
// Two currencies in one column are refused. So is 1.23457E+11 for an exact column, as a
// spreadsheet has cut its digits. In UTF-16, an unpaired surrogate is refused if Encoding
// names the encoding, and becomes U+FFFD if only a byte-order mark does.
package format
