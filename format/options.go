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
// files describe themselves, and use none of the options.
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

	// Encoding names the text's encoding, such as windows-1252 or utf-16le. The
	// default is UTF-8. A byte-order mark overrides it.
	Encoding string
	// DateOrder is DayFirst or MonthFirst: how to read a date such as 03/04/2025.
	DateOrder string
	// DecimalComma says that numbers are written as 1.234,5, and DecimalPoint
	// that they are written as 1,234.5.
	DecimalComma, DecimalPoint bool

	// Delimiter separates a CSV's fields. By default it is whichever of comma,
	// semicolon, tab and bar the header has; package files sets a tab for TSV.
	Delimiter byte
	// Null is an unquoted CSV field that means NULL. By default an empty one does.
	Null string
	// HeaderLine is the line of a CSV's header. By default a title is passed over.
	HeaderLine int
	// BlankRows is SkipBlankRows or KeepBlankRows: whether a CSV row of empty
	// fields is a spreadsheet's blank row or a row of NULLs, where it could be either.
	BlankRows string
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

	// Codec compresses the data within a Parquet file (Snappy, the default, or Zstd,
	// Gzip or Uncompressed) or an Arrow file (Uncompressed, the default, or Zstd or LZ4).
	Codec string
}
