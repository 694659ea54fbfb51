package format

import "github.com/millrace/millrace/frame"

// The values of [ReadOptions.DateOrder].
const (
	DayFirst   = "dmy"
	MonthFirst = "mdy"
)

// The values of [ReadOptions.BlankRows].
const (
	SkipBlankRows = "skip"
	KeepBlankRows = "keep"
)

// The values of the option Quote.
const (
	DoubleQuote = "double" // the quotes of RFC 4180
	NoQuote     = "none"   // a quote is a character like any other
)

// The values of the option Escape, under which \t, \n, \\ and \N are escapes. Writers take only the first.
const (
	Backslash         = "backslash" // a reader refuses what the other two read differently
	MySQLEscapes      = "mysql"     // as LOAD DATA reads them
	PostgreSQLEscapes = "postgres"  // as COPY reads them
)

// NestedJSON is the value of the option JSON under which a JSON column's
// documents stand in a JSON file as themselves, and not as strings.
const NestedJSON = "nested"

// ZeroDatesNull is the value of the option ZeroDates under which a date that is
// no day of the calendar, such as MySQL's 0000-00-00, becomes NULL.
const ZeroDatesNull = "null"

// DefaultMemoryBudget is the default of [ReadOptions.MemoryBudget].
const DefaultMemoryBudget = 1 << 30

// The values of [WriteOptions.Codec].
const (
	Uncompressed = "none"
	Snappy       = "snappy"
	Zstd         = "zstd"
	Gzip         = "gzip"
	LZ4          = "lz4"
)

// ReadOptions say how to read a file. The zero value reads what the writers
// write, and any other spelling that has only one meaning. Arrow and Parquet
// files describe themselves, and use none of the options about spelling.
type ReadOptions struct {
	// Fields are the columns that the file may have, usually a table's. The
	// file's names are matched to them whatever their case, spacing and order,
	// and the frames hold the matched ones. Without Fields, types are inferred
	// from the first rows.
	Fields []frame.Field
	// InferRows is how many rows types are inferred from. The default is
	// 100,000, and no more are used than fit in 32 MiB.
	InferRows int
	// AllText makes every column a String, instead of inferring types.
	AllText bool

	// Columns are the file's columns to keep. The default is all.
	Columns []string
	// Rename gives new names to some of the file's columns.
	Rename map[string]string
	// Types gives some columns, by their final names, a type that is not inferred.
	Types map[string]frame.Type
	// Warn, if set, hears of every line that is skipped and every name that is repaired.
	Warn func(message string)
	// MemoryBudget bounds, in bytes, the memory for what must be held at once: a
	// row of text, or the pages of a columnar file. Zero means DefaultMemoryBudget.
	MemoryBudget int64

	// Encoding names the text's encoding, such as windows-1252 or utf-16le. The
	// default is UTF-8. A byte-order mark overrides it.
	Encoding string
	// DateOrder is DayFirst or MonthFirst: how to read a date such as 03/04/2025.
	DateOrder string
	// DateFormats are spellings of dates and times in strftime's letters, such as %m/%d/%y.
	DateFormats []string
	// ZeroDates is ZeroDatesNull, or empty to keep such dates.
	ZeroDates string
	// DecimalComma says that numbers are written as 1.234,5, and DecimalPoint
	// that they are written as 1,234.5.
	DecimalComma, DecimalPoint bool

	// Delimiter separates a CSV's fields. By default it is whichever of comma,
	// semicolon, tab and bar the header has; package files sets a tab for TSV.
	Delimiter byte
	// Null is an unquoted CSV field, or a JSON string, that means NULL.
	// By default an empty CSV field does.
	Null string
	// Nulls are further markers of NULL. If NaN is among them, a float's NaN is
	// NULL in every format.
	Nulls []string
	// Quote is DoubleQuote or NoQuote. By default fields may have quotes, except
	// in a TSV with Escape, and a TSV whose quotes seem to swallow rows is refused.
	Quote string
	// Escape is Backslash, MySQLEscapes or PostgreSQLEscapes, or empty for none.
	Escape string
	// NoHeader says that the first line is a row. The columns are then the Fields
	// in their order, or are named column_1, column_2 and so on.
	NoHeader bool
	// HeaderLine is the line of a CSV's header. By default a title is passed over.
	HeaderLine int
	// BlankRows is SkipBlankRows or KeepBlankRows: whether a CSV row of empty
	// fields is a spreadsheet's blank row or a row of NULLs, where it could be either.
	BlankRows string

	// JSON is NestedJSON, or empty if a JSON column's documents are strings.
	JSON string
	// Sheet names the sheet of a workbook.
	Sheet string
}

// WriteOptions say how to write a file. A format ignores those of other formats.
type WriteOptions struct {
	// Delimiter separates a CSV's fields. The default is a comma.
	Delimiter byte
	// Null is how a CSV spells NULL. The default is an empty field, which an
	// empty string differs from by its quotes.
	Null string
	// NoHeader leaves out a CSV's header.
	NoHeader bool
	// Spreadsheet makes a CSV safe to open in a spreadsheet: text that would be
	// run as a formula gets an apostrophe in front, and the file a byte-order mark.
	Spreadsheet bool
	// Quote is DoubleQuote, the default, or NoQuote. Escape takes the place of quotes.
	Quote string
	// Escape is Backslash, or empty for none.
	Escape string

	// JSON is NestedJSON, or empty to write a JSON column's documents as strings.
	JSON string
	// ZeroDates is ZeroDatesNull, or empty to keep such dates where the format can.
	ZeroDates string
	// Sheet names the sheet of a workbook.
	Sheet string

	// Codec compresses the data within a Parquet file (Snappy, the default, or Zstd,
	// Gzip or Uncompressed) or an Arrow file (Uncompressed, the default, or Zstd or LZ4).
	Codec string
	// Parts, if set, is shared by the writers of files that are to be read together.
	Parts *Parts
}
