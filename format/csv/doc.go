// Package csv reads and writes comma-separated values, and with another
// delimiter, tab-separated ones.
//
// The writer follows RFC 4180, with a header and LF line ends. NULL is an empty
// field and the empty string is "", so no text is mistaken for NULL. Bytes are
// written in hexadecimal after 0x, or PostgreSQL's after \x.
//
// The reader also takes files as spreadsheets and people save them: with a
// byte-order mark, any line ends, semicolons, tabs or bars, a title above the
// header, blank rows, and other spellings of numbers and dates. Where a file
// could mean two things it returns a [*format.Error] that names the option
// which settles it.
//
// # Lines that are not rows
//
// The reader passes over Excel's sep= line, a title or # comments above the header, empty
// lines, and empty columns without a name. A warning names each line that is skipped. A row
// that looks like units or totals, or repeats the header, is loaded with a warning, and so
// is \N as text in the first rows.
//
// A line such as ",,," could be a blank row or a row of NULLs, so the writer gives a row of
// NULLs "" in its first column that is not text. Without the option BlankRows, the reader
// skips such a line if one of its columns is NOT NULL, if the file has CRLF line ends or a
// title, or under Null. In a file of one column the same holds for an empty line, which is
// otherwise NULL. An empty field in a NOT NULL text column is the empty string.
//
// Under NoHeader the columns are those that Columns names, the Fields in order, or column_1
// and so on.
//
// # Quotes and escapes
//
// The writer quotes text that equals the option Null, and a line that would be \. where
// psql stops reading. Under NoQuote it refuses a value that needs quotes. Under Spreadsheet
// it puts an apostrophe before text that starts with =, +, -, @, a tab or a line end, and a
// reader keeps those apostrophes.
//
// Under Backslash the writer leaves bytes as themselves, as LOAD DATA reads them, and
// writes a bytea as \\x00ff, as COPY does. The reader takes what INTO OUTFILE, COPY and
// mysql --batch write. The last also needs NULL as its Null. Add NoQuote for a CSV without
// ENCLOSED BY, and DoubleQuote for a TSV with it. LOAD DATA and COPY differ on \f, \v,
// \x41, \101, a line \. and \\x00ff for bytes that are no bytea, so those need MySQLEscapes
// or PostgreSQLEscapes.
package csv
