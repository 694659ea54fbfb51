package command

import (
	"io"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/files"
	"github.com/millrace/millrace/frame"
)

// standardStream is the name of stdin or stdout.
const standardStream = "-"

// chooseFormat returns the format that --format names, or else the path's extension.
func chooseFormat(name, path string) (files.Format, error) {
	if name == "" && path == standardStream {
		name = "csv"
	}
	if name != "" {
		f, err := files.Parse(name)
		if err != nil {
			return f, usagef("--format: %w", err)
		}
		return f, nil
	}
	f, err := files.ForPath(path)
	if err != nil {
		return f, usagef("%w; name one with --format", err)
	}
	return f, nil
}

func isText(f files.Format) bool { return isDelimited(f) || f.Name == "jsonl" }

func isDelimited(f files.Format) bool { return f.Name == "csv" || f.Name == "tsv" }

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

// writeFlags are the flags of commands that write files. A folder's manifest records them.
type writeFlags struct {
	Delimiter   string `json:"delimiter,omitempty" group:"Output" placeholder:"CHAR" help:"What separates a CSV's fields."`
	Null        string `json:"null,omitempty" group:"Output" placeholder:"TEXT" help:"How a CSV spells NULL. By default it is an empty field, and the empty string is \"\"."`
	NoHeader    bool   `json:"noHeader,omitempty" group:"Output" help:"Leave out a CSV's header."`
	Spreadsheet bool   `json:"spreadsheet,omitempty" group:"Output" help:"Make a CSV safe to open in a spreadsheet: put an apostrophe before text that would run as a formula."`
	Codec       string `json:"codec,omitempty" group:"Output" placeholder:"NAME" help:"Compression within Parquet (snappy, zstd, gzip, none) or Arrow (none, zstd, lz4)."`
}

// An encoding is a format with its options.
type encoding struct {
	files.Format
	options format.WriteOptions
}

// encoding checks the flags against the format, so that none is silently ignored.
func (w writeFlags) encoding(name, path string) (e encoding, err error) {
	if e.Format, err = chooseFormat(name, path); err != nil {
		return e, err
	}
	if !isDelimited(e.Format) && w != (writeFlags{Codec: w.Codec}) {
		return e, usagef("--delimiter, --null, --no-header and --spreadsheet are for CSV and TSV, not %s", e.Name)
	}
	if isText(e.Format) && w.Codec != "" {
		return e, usagef("--codec is for Parquet and Arrow; to compress %s, end its name or --format in .gz or .zst", e.Name)
	}
	e.options = format.WriteOptions{Null: w.Null, NoHeader: w.NoHeader, Spreadsheet: w.Spreadsheet, Codec: w.Codec}
	if e.options.Delimiter, err = delimiterByte(w.Delimiter); err != nil {
		return e, err
	}
	if _, err := e.NewWriter(io.Discard, e.options); err != nil {
		return e, usagef("%w", err)
	}
	return e, nil
}

// write writes a whole file.
func (e encoding) write(out io.Writer, frames frame.Stream) (rows int64, err error) {
	w, err := e.NewWriter(out, e.options)
	if err != nil {
		return 0, err
	}
	return format.WriteAll(w, frames)
}

// checkFitFor refuses to send bytes that are not text to a terminal.
func (e encoding) checkFitFor(out io.Writer) error {
	if isTerminal(out) && (!isText(e.Format) || e.Compression != "") {
		return usagef("%s is not for a terminal; send it to a file or a pipe", e.Format)
	}
	return nil
}

// readFlags say how to read a text file. Their names are those of package format's remedies.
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

// options checks the flags against the format, so that none is silently ignored.
func (r readFlags) options(f files.Format, create bool) (format.ReadOptions, error) {
	delimiter, err := delimiterByte(r.Delimiter)
	switch {
	case r.HeaderLine < 0 || r.InferRows < 0:
		err = usagef("--header-line and --infer-rows count from 1")
	case !isText(f) && r != (readFlags{}):
		err = usagef("the input flags are for CSV, TSV and JSON Lines, not %s", f.Name)
	case !isDelimited(f) && (r.Delimiter+r.Null+r.BlankRows != "" || r.HeaderLine > 0):
		err = usagef("--delimiter, --null, --header-line and --blank-rows are for CSV and TSV, not %s", f.Name)
	case !create && (r.AllText || r.InferRows > 0):
		err = usagef("--all-text and --infer-rows go with --create; a table that exists has its types")
	}
	return format.ReadOptions{
		Encoding: r.Encoding, DateOrder: r.DateOrder, DecimalComma: r.DecimalComma, DecimalPoint: r.DecimalPoint,
		Delimiter: delimiter, Null: r.Null, HeaderLine: r.HeaderLine, BlankRows: r.BlankRows, InferRows: r.InferRows, AllText: r.AllText,
	}, err
}
