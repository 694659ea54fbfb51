package transfer

import (
	"io"
	"reflect"
	"slices"
	"strings"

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
	JSON        Format = "json" // an array of objects
	Excel       Format = "xlsx"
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

// A scope is the formats that heed an option.
type scope struct {
	words   string
	formats []Format
}

var (
	delimited = scope{"CSV and TSV", []Format{CSV, TSV}}
	documents = scope{"JSON and JSON Lines", []Format{JSON, JSONLines}}
	plainText = scope{"CSV, TSV and JSON", []Format{CSV, TSV, JSON, JSONLines}}
	grids     = scope{"CSV, TSV and Excel", []Format{CSV, TSV, Excel}}
	untyped   = scope{"CSV, TSV, JSON and Excel", []Format{CSV, TSV, JSON, JSONLines, Excel}}
	workbooks = scope{"Excel", []Format{Excel}}
	columnar  = scope{"Parquet and Arrow", []Format{Parquet, Arrow, ArrowStream}}

	// An option that is not listed is for every format.
	readScopes = map[string]scope{
		"Delimiter": delimited, "Quote": delimited, "Escape": delimited, "JSON": documents, "Encoding": plainText, "Sheet": workbooks,
		"NoHeader": grids, "HeaderLine": grids, "BlankRows": grids,
		"Null": untyped, "Nulls": untyped, "Fields": untyped, "InferRows": untyped, "AllText": untyped, "DateOrder": untyped, "DateFormats": untyped,
		"ZeroDates": untyped, "DecimalComma": untyped, "DecimalPoint": untyped,
	}
	writeScopes = map[string]scope{
		"Delimiter": delimited, "Quote": delimited, "Escape": delimited, "Null": delimited, "Spreadsheet": delimited,
		"NoHeader": grids, "JSON": documents, "Sheet": workbooks, "Codec": columnar,
	}
)

func (s scope) has(f files.Format) bool {
	return slices.Contains(s.formats, Format(strings.Replace(f.Name, "xlsm", string(Excel), 1)))
}

// checkApplies refuses an option that a format would ignore.
func checkApplies(options any, scopes map[string]scope, f files.Format) error {
	for field, value := range reflect.ValueOf(options).Fields() {
		switch s, limited := scopes[field.Name]; {
		case !limited || s.has(f) || value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0:
		case field.Name == "Codec" && plainText.has(f):
			return invalidf("%s is for %s; to compress %s, end its name or %s in .gz or .zst", option("Codec"), s.words, f.Name, option("Format"))
		default:
			return invalidf("%s is for %s, not %s", option(field.Name), s.words, f.Name)
		}
	}
	return nil
}

// suitsEveryFormat reports whether a marker of NULL is a float's NaN, or none at all.
func suitsEveryFormat(marker string) bool { return marker == "NaN" || marker == "" }

// checkReads is checkApplies for reading.
func checkReads(options format.ReadOptions, f files.Format) error {
	if suitsEveryFormat(options.Null) {
		options.Null = ""
	}
	options.Nulls = slices.DeleteFunc(slices.Clone(options.Nulls), suitsEveryFormat)
	return checkApplies(options, readScopes, f)
}

// An encoding is a format with its options.
type encoding struct {
	files.Format
	options format.WriteOptions
}

func newEncoding(name Format, path string, options format.WriteOptions) (encoding, error) {
	f, err := name.choose(path)
	if err == nil {
		err = checkApplies(options, writeScopes, f)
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
