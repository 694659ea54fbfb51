// Package parquet reads and writes Parquet files.
//
// The writer gathers frames into row groups of about a million rows or 24 MiB,
// with statistics, in the two encodings that every reader has: plain and
// dictionary. Types are mapped as in package arrow: a wall clock is a timestamp
// that is not adjusted to UTC, and an instant is one that is. But a UUID is text,
// and a decimal is declared with no more than 38 digits if its values allow.
//
// The reader takes other programs' files too: both versions of page, the plain,
// dictionary, delta and split encodings, and Snappy, zstd, gzip, Brotli and LZ4.
// Lists, maps and structs are read as JSON. It checks each size that a file claims before it allocates for it.
//
// # What other programs read
//
// A column of text has a dictionary in all of a folder's parts or in none; see
// [format.Parts].
//
// A decimal that is declared with more than 38 digits, as MySQL's SUM is, is written with
// 38 if its values fit. In a file of one row group, places that are zero throughout make
// room. If the first row group does not fit, the column is text. If only a later one does
// not, it keeps all its digits, which only pyarrow reads exactly. Each part of a folder
// decides for itself.
//
// fastparquet has floats for decimals, and no dates outside 1677 to 2262. Spark has a count
// for a duration and for nanoseconds.
//
// # Other programs' files
//
// Nested values are read as package arrow reads them, and an INT96 timestamp as a wall
// clock, to the microsecond. A column that cannot be read, such as a variant, can be left
// out with the option Columns.
package parquet
