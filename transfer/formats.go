package transfer

import (
	"io"
	"reflect"
	"slices"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/files"
	"github.com/millrace/millrace/frame"
)

// A Format is a way to store rows in a file. The text formats can be compressed
// whole, as CSV + Gzip is.
type Format string

// The formats, and the endings that compress them.
const (
	CSV         Format = "csv"
	TSV         Format = "tsv"
	JSONLines   Format = "jsonl"
	Arrow       Format = "arrow"
	ArrowStream Format = "arrows"
	Parquet     Format = "parquet"

	Gzip Format = ".gz"
	Zstd Format = ".zst"
)

// choose returns f, or else the format of the path's extension. Without either it is CSV.
func (f Format) choose(path string) (files.Format, error) {
	if f == "" && path != "" {
		chosen, err := files.ForPath(path)
		if err != nil {
			return chosen, invalidf("%v; name one with %s", err, option("Format"))
		}
		return chosen, nil
	}
	if f == "" {
		f = CSV
	}
	chosen, err := files.Parse(string(f))
	if err != nil {
		return chosen, invalidf("%s: %v", option("Format"), err)
	}
	return chosen, nil
}

func isDelimited(f files.Format) bool { return Format(f.Name) == CSV || Format(f.Name) == TSV }

func isText(f files.Format) bool { return isDelimited(f) || Format(f.Name) == JSONLines }

// checkApplies refuses an option that a format would ignore.
func checkApplies(options any, f files.Format) error {
	delimited := []string{"Delimiter", "Null", "NoHeader", "Spreadsheet", "HeaderLine", "BlankRows"}
	for field, value := range reflect.ValueOf(options).Fields() {
		switch name := option(field.Name); {
		case value.IsZero():
		case name == "Codec":
			if isText(f) {
				return invalidf("%s is for Parquet and Arrow; to compress %s, end its name or %s in .gz or .zst", name, f.Name, option("Format"))
			}
		case slices.Contains(delimited, field.Name) && !isDelimited(f):
			return invalidf("%s is for CSV and TSV, not %s", name, f.Name)
		case !isText(f):
			return invalidf("%s is for CSV, TSV and JSON Lines, not %s", name, f.Name)
		}
	}
	return nil
}

// An encoding is a format with its options.
type encoding struct {
	files.Format
	options format.WriteOptions
}

func newEncoding(name Format, path string, options format.WriteOptions) (encoding, error) {
	f, err := name.choose(path)
	if err == nil {
		err = checkApplies(options, f)
	}
	if err != nil {
		return encoding{}, err
	}
	if _, err := f.NewWriter(io.Discard, options); err != nil {
		return encoding{}, invalidf("%v", inGoTerms(err))
	}
	return encoding{f, options}, nil
}

// write writes a whole file.
func (e encoding) write(out io.Writer, frames frame.Stream) (rows int64, err error) {
	w, err := e.NewWriter(out, e.options)
	if err != nil {
		return 0, err
	}
	return format.WriteAll(w, frames)
}
