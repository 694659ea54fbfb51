package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/files"
	"github.com/millrace/millrace/transfer"
)

// standardStream is the name of stdin or stdout.
const standardStream = "-"

// checkFitFor refuses to send bytes that are not text to a terminal.
func checkFitFor(out io.Writer, name transfer.Format) error {
	f, err := files.Parse(string(cmp.Or(name, transfer.CSV)))
	if err != nil || !isTerminal(out) {
		return nil // package transfer refuses an unknown format
	}
	switch transfer.Format(f.String()) {
	case transfer.CSV, transfer.TSV, transfer.JSON, transfer.JSONLines:
		return nil
	}
	return usagef("%s is not for a terminal; send it to a file or a pipe", f)
}

func delimiterByte(flag string) (byte, error) {
	switch {
	case flag == "":
		return 0, nil
	case flag == "tab", flag == `\t`:
		return '\t', nil
	case len(flag) == 1:
		return flag[0], nil
	}
	return 0, usagef("--delimiter is one ASCII character, or the word tab")
}

// pairs reads the values of a flag such as --rename OLD=NEW. A file's own names may hold an
// equals sign, and so may the members of an ENUM.
func pairs(flag, shape string, values []string) (map[string]string, error) {
	if len(values) == 0 {
		return nil, nil
	}
	found := make(map[string]string, len(values))
	for _, value := range values {
		at := strings.LastIndexByte(members.ReplaceAllString(value, ""), '=')
		if at < 0 || at == len(value)-1 {
			return nil, usagef("%s takes %s, not %q", flag, shape, value)
		}
		if _, twice := found[value[:at]]; twice {
			return nil, usagef("%s names the column %q twice", flag, value[:at])
		}
		found[value[:at]] = value[at+1:]
	}
	return found, nil
}

var members = regexp.MustCompile(`\(\s*'.*'\s*\)[^=]*$`)

// A byteSize is a flag's number of bytes.
type byteSize int64

var sizeWithUnit = regexp.MustCompile(`^(\d{1,6}(?:\.\d+)?) ?([KMGT])(?:I?B)?$`)

func (b *byteSize) UnmarshalText(text []byte) error {
	if match := sizeWithUnit.FindStringSubmatch(strings.ToUpper(string(text))); match != nil {
		number, _ := strconv.ParseFloat(match[1], 64)
		*b = byteSize(math.Ldexp(number, 10*(1+strings.Index("KMGT", match[2]))))
	}
	if *b <= 0 {
		return fmt.Errorf("%q is no size such as 512MiB or 4GiB", text)
	}
	return nil
}

// writeFlags are the flags of commands that write files.
type writeFlags struct {
	Delimiter   string `group:"Output" placeholder:"CHAR" help:"What separates a CSV's fields."`
	Null        string `group:"Output" placeholder:"TEXT" help:"How a CSV spells NULL. By default it is an empty field, and the empty string is \"\"."`
	Quote       string `group:"Output" enum:"none,double," default:"" placeholder:"none|double" help:"Whether a CSV's fields may have quotes."`
	Escape      string `group:"Output" enum:"backslash," default:"" placeholder:"backslash" help:"Write \\t, \\n and \\N, as MySQL's LOAD DATA reads them."`
	NoHeader    bool   `group:"Output" help:"Leave out the header."`
	Spreadsheet bool   `group:"Output" help:"Make a CSV safe to open in a spreadsheet: put an apostrophe before text that would run as a formula."`
	JSON        string `group:"Output" enum:"nested," default:"" placeholder:"nested" help:"Write a JSON column's documents as themselves, not as strings."`
	ZeroDates   string `group:"Output" enum:"null," default:"" placeholder:"null" help:"Write NULL for a date such as 0000-00-00."`
	Sheet       string `group:"Output" placeholder:"NAME" help:"The name of a workbook's sheet."`
	Codec       string `group:"Output" placeholder:"NAME" help:"Compression within Parquet (snappy, zstd, gzip, none) or Arrow (none, zstd, lz4)."`
}

func (w writeFlags) options() (format.WriteOptions, error) {
	delimiter, err := delimiterByte(w.Delimiter)
	return format.WriteOptions{
		Delimiter: delimiter, Null: w.Null, Quote: w.Quote, Escape: w.Escape, NoHeader: w.NoHeader, Spreadsheet: w.Spreadsheet,
		JSON: w.JSON, ZeroDates: w.ZeroDates, Sheet: w.Sheet, Codec: w.Codec,
	}, err
}

// readFlags say how to read a file.
type readFlags struct {
	InferRows int  `group:"Columns" placeholder:"N" help:"With --create, how many rows the types are inferred from (100000)."`
	AllText   bool `group:"Columns" help:"With --create, make every column text."`

	Encoding   string `group:"Layout" placeholder:"NAME" help:"The text's encoding, such as windows-1252, if not UTF-8."`
	Delimiter  string `group:"Layout" placeholder:"CHAR" help:"What separates a CSV's fields, if not what its header suggests."`
	Quote      string `group:"Layout" enum:"none,double," default:"" placeholder:"none|double" help:"Whether a quote is a character like any other, or may surround a field."`
	Escape     string `group:"Layout" enum:"backslash,mysql,postgres," default:"" placeholder:"backslash" help:"Read \\t, \\n and \\N. Where their escapes differ, say mysql or postgres."`
	NoHeader   bool   `group:"Layout" xor:"header" help:"The first line is a row. The columns are the table's, in order, or column_1 and so on."`
	HeaderLine int    `group:"Layout" xor:"header" placeholder:"N" help:"The line of the header."`
	BlankRows  string `group:"Layout" enum:"skip,keep," default:"" placeholder:"skip|keep" help:"What to do with a row of empty fields, where it could be a row of NULLs."`
	Sheet      string `group:"Layout" placeholder:"NAME" help:"The sheet of a workbook."`

	Null         []string `group:"Values" sep:"none" placeholder:"TEXT" help:"An unquoted field that means NULL, if not an empty one. May be repeated. NaN works in every format."`
	DateOrder    string   `group:"Values" enum:"dmy,mdy," default:"" placeholder:"dmy|mdy" help:"How to read a date such as 03/04/2025."`
	DateFormat   []string `group:"Values" sep:"none" placeholder:"FORMAT" help:"A spelling of dates in strftime's letters, such as %m/%d/%y. May be repeated."`
	ZeroDates    string   `group:"Values" enum:"null," default:"" placeholder:"null" help:"Load a date such as 0000-00-00 as NULL."`
	DecimalComma bool     `group:"Values" xor:"mark" help:"Numbers are written as 1.234,5."`
	DecimalPoint bool     `group:"Values" xor:"mark" help:"Numbers are written as 1,234.5."`
	JSON         string   `group:"Values" enum:"nested," default:"" placeholder:"nested" help:"A JSON column's documents stand in the file as themselves, not as strings."`

	MemoryBudget byteSize `placeholder:"SIZE" help:"The most memory for reading a file (1GiB)."`
}

func (r readFlags) options() (format.ReadOptions, error) {
	delimiter, err := delimiterByte(r.Delimiter)
	options := format.ReadOptions{
		InferRows: r.InferRows, AllText: r.AllText,
		Encoding: r.Encoding, Delimiter: delimiter, Quote: r.Quote, Escape: r.Escape, NoHeader: r.NoHeader, HeaderLine: r.HeaderLine, BlankRows: r.BlankRows, Sheet: r.Sheet,
		Null: cmp.Or(r.Null...), Nulls: r.Null, DateOrder: r.DateOrder, DateFormats: r.DateFormat, ZeroDates: r.ZeroDates, DecimalComma: r.DecimalComma, DecimalPoint: r.DecimalPoint,
		JSON: r.JSON, MemoryBudget: int64(r.MemoryBudget),
	}
	return options, err
}

// targetFlags are the flags of commands that write to a table.
type targetFlags struct {
	Create              bool `help:"Create the table. With a mode, only if it is missing."`
	DryRun              bool `help:"Print the table that --create would make, and check the rows. Change nothing."`
	RoundTimes          bool `help:"Round fractions of a second that a column cannot keep, instead of failing."`
	WithoutTransactions bool `help:"Accept a table that cannot roll back, such as MyISAM. A failure then leaves rows behind."`
	Resume              bool `help:"Pass over the tables that a failed run has done."`
	Connections         int  `placeholder:"N" help:"How many tables move at once (4)."`

	Mode   transfer.Mode `group:"Modes" enum:"append,replace,upsert," default:"" placeholder:"append|replace|upsert" help:"Add the rows, put them in the place of all others, or update those of the same key."`
	Key    []string      `group:"Modes" sep:"none" placeholder:"A,B" help:"The columns by which an upsert finds a row, if not the primary key."`
	Delete bool          `group:"Modes" help:"Have an upsert remove the rows that the source has lost, within --where."`

	Columns []string `group:"Columns" sep:"none" placeholder:"A,B" help:"Take only these columns."`
	Rename  []string `group:"Columns" sep:"none" placeholder:"OLD=NEW" help:"Give a column another name. May be repeated."`
	Type    []string `group:"Columns" sep:"none" placeholder:"NAME=TYPE" help:"With --create, give a column a type, such as 'zip=CHAR(5)'. May be repeated."`
}

func (t targetFlags) columnOptions() (columns []string, rename, types map[string]string, err error) {
	rename, badRename := pairs("--rename", "OLD=NEW", t.Rename)
	types, badType := pairs("--type", "NAME=TYPE", t.Type)
	return splitLists(t.Columns), rename, types, cmp.Or(badRename, badType)
}
