package main

import (
	"cmp"
	"io"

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
	case transfer.CSV, transfer.TSV, transfer.JSONLines:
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

// writeFlags are the flags of commands that write files.
type writeFlags struct {
	Delimiter   string `group:"Output" placeholder:"CHAR" help:"What separates a CSV's fields."`
	Null        string `group:"Output" placeholder:"TEXT" help:"How a CSV spells NULL. By default it is an empty field, and the empty string is \"\"."`
	NoHeader    bool   `group:"Output" help:"Leave out a CSV's header."`
	Spreadsheet bool   `group:"Output" help:"Make a CSV safe to open in a spreadsheet: put an apostrophe before text that would run as a formula."`
	Codec       string `group:"Output" placeholder:"NAME" help:"Compression within Parquet (snappy, zstd, gzip, none) or Arrow (none, zstd, lz4)."`
}

func (w writeFlags) options() (format.WriteOptions, error) {
	delimiter, err := delimiterByte(w.Delimiter)
	return format.WriteOptions{Delimiter: delimiter, Null: w.Null, NoHeader: w.NoHeader, Spreadsheet: w.Spreadsheet, Codec: w.Codec}, err
}

// readFlags say how to read a text file.
type readFlags struct {
	Encoding     string `group:"Input" placeholder:"NAME" help:"The text's encoding, such as windows-1252, if not UTF-8."`
	DateOrder    string `group:"Input" enum:"dmy,mdy," default:"" placeholder:"dmy|mdy" help:"How to read a date such as 03/04/2025."`
	DecimalComma bool   `group:"Input" xor:"mark" help:"Numbers are written as 1.234,5."`
	DecimalPoint bool   `group:"Input" xor:"mark" help:"Numbers are written as 1,234.5."`
	Delimiter    string `group:"Input" placeholder:"CHAR" help:"What separates a CSV's fields, if not what its header suggests."`
	Null         string `group:"Input" placeholder:"TEXT" help:"The unquoted field that means NULL, if not an empty one."`
	HeaderLine   int    `group:"Input" placeholder:"N" help:"The line of a CSV's header."`
	BlankRows    string `group:"Input" enum:"skip,keep," default:"" placeholder:"skip|keep" help:"What to do with a row of empty fields, where it could be a row of NULLs."`
	InferRows    int    `group:"Input" placeholder:"N" help:"With --create, how many rows the types are inferred from (100000)."`
	AllText      bool   `group:"Input" help:"With --create, make every column text."`
}

func (r readFlags) options() (format.ReadOptions, error) {
	delimiter, err := delimiterByte(r.Delimiter)
	return format.ReadOptions{
		Encoding: r.Encoding, DateOrder: r.DateOrder, DecimalComma: r.DecimalComma, DecimalPoint: r.DecimalPoint,
		Delimiter: delimiter, Null: r.Null, HeaderLine: r.HeaderLine, BlankRows: r.BlankRows, InferRows: r.InferRows, AllText: r.AllText,
	}, err
}

// targetFlags are the flags of commands that write to a table.
type targetFlags struct {
	Create              bool `help:"Create the table, and drop it again on failure."`
	RoundTimes          bool `help:"Round fractions of a second that a column cannot keep, instead of failing."`
	WithoutTransactions bool `help:"Accept a table that cannot roll back, such as MyISAM. A failure then leaves rows behind."`
}
