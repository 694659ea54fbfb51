package transfer

import (
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/columns"
	"github.com/millrace/millrace/internal/convert"
)

// Hive, Spark, DuckDB and pyarrow move a column's value into a folder's name, as in
// year=2024/part-0.parquet, and leave it out of the file. Such a column is a key here.

// hiveNull is the value of a key that is NULL.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// pathKeys returns the key=value folders of a path, outermost first.
func pathKeys(path string) (names, values []string) {
	for folder := range strings.SplitSeq(filepath.ToSlash(filepath.Dir(path)), "/") {
		if name, value, found := strings.Cut(folder, "="); found && name != "" {
			names, values = append(names, unescape(name)), append(values, value)
		}
	}
	return names, values
}

var percentEscape = regexp.MustCompile(`%[[:xdigit:]]{2}`)

// unescape keeps a plus, and a percent sign that starts no escape, as Hive does.
func unescape(text string) string {
	return percentEscape.ReplaceAllStringFunc(text, func(escape string) string {
		b, _ := hex.DecodeString(escape[1:])
		return string(b)
	})
}

// keyNames returns the keys that any of the files has.
func keyNames(files []*inputFile) (all []string) {
	seen := map[string]bool{}
	for _, file := range files {
		names, _ := pathKeys(file.path)
		for _, name := range names {
			if !seen[name] {
				all, seen[name] = append(all, name), true
			}
		}
	}
	return all
}

// readKey returns the values of the key that has the given name in the paths, as text.
func readKey(files []*inputFile, name string, o format.ReadOptions) (*frame.Column, error) {
	column := frame.New(frame.Field{Name: name, Type: frame.Type{Kind: frame.String}}).Column(0)
	markers := slices.DeleteFunc(append([]string{o.Null}, o.Nulls...), func(marker string) bool { return marker == "" })
	for _, file := range files {
		names, values := pathKeys(file.path)
		at := slices.Index(names, name)
		if at < 0 || slices.Contains(names[at+1:], name) {
			return nil, &DataError{file.path, optionf("unlike other files, it is not in exactly one folder named %s=...; move it, or leave that column out with %s", name, option("Columns"))}
		}
		switch value := unescape(values[at]); {
		case values[at] == hiveNull, slices.Contains(markers, values[at]), slices.Contains(o.Nulls, value):
			column.AppendNull()
		case values[at] == "NULL" && len(markers) == 0:
			return nil, &DataError{file.path, &format.Error{
				Column: name, Err: errors.New("NULL in the path is ambiguous: DuckDB before 1.5 wrote that for NULL, and other tools for text"),
				Remedies: []string{"null NULL", "null " + hiveNull + " if it is text"},
			}}
		case !utf8.ValidString(value):
			return nil, &DataError{file.path, &format.Error{Column: name, Err: fmt.Errorf("%q in the path is not UTF-8; rename the folder", values[at])}}
		default:
			column.AppendString(value)
		}
	}
	return column, nil
}

// inferKey returns the first type that spells every value of a key as its folder does. So 01 stays text.
func inferKey(text *frame.Column) frame.Type {
	var spelled []string
	for i := range text.Len() {
		if !text.IsNull(i) {
			spelled = append(spelled, string(text.Bytes(i)))
		}
	}
	if len(spelled) == 0 {
		return text.Type
	}
	if !slices.ContainsFunc(spelled, func(s string) bool { return s != "true" && s != "false" }) {
		return frame.Type{Kind: frame.Bool}
	}
	_, fraction, _ := strings.Cut(spelled[0], ".")
	places := min(len(fraction), 6)
	for _, t := range []frame.Type{{Kind: frame.Int64}, frame.Decimal(18, places), {Kind: frame.Date}, {Kind: frame.DateTime, Scale: places}} {
		typed := frame.New(frame.Field{Type: t}).Column(0)
		_, err := convert.Cast(typed, text, convert.Exact)
		if err == nil && firstRespelled(typed, text) < 0 && (!t.Kind.IsTemporal() || areDays(typed)) {
			return t
		}
	}
	return text.Type
}

func areDays(c *frame.Column) bool {
	for i := range c.Len() {
		if t, exists := c.Time(i); !c.IsNull(i) && (!exists || t.Year() < 1) {
			return false
		}
	}
	return true
}

// firstRespelled returns the first row whose text differs between two columns, or -1.
func firstRespelled(a, b *frame.Column) int {
	var x, y []byte
	for i := range a.Len() {
		if x, y = a.AppendText(x[:0], i), b.AppendText(y[:0], i); string(x) != string(y) {
			return i
		}
	}
	return -1
}

// typeKey gives a key's text the type that an option or the table names, or else one that fits.
func (s *survey) typeKey(chosen columns.Column, text *frame.Column) (*frame.Column, error) {
	t := chosen.Type
	if column := s.columnFor(chosen.Name); column != nil {
		t = column.Type
	} else if t.Kind == 0 && s.options.AllText {
		t = text.Type
	} else if t.Kind == 0 {
		t = inferKey(text)
	}
	typed := frame.New(frame.Field{Name: chosen.Name, Type: t}).Column(0)
	if at, err := convert.Cast(typed, text, convert.Exact); err != nil {
		return nil, &DataError{s.files[at].path, &format.Error{Column: chosen.Name, Err: fmt.Errorf("in the path, %w", err)}}
	}
	return typed, nil
}

// addKeys adds the keys that are chosen, but for those that the files hold themselves.
func (s *survey) addKeys(names []string) error {
	var chosen []columns.Column
	o, err := s.leniently(s.options, func(o format.ReadOptions) (err error) {
		o.Warn = nil
		chosen, err = columns.Choose(names, o)
		return err
	})
	if err != nil || len(o.Columns) == 0 && len(s.options.Columns) > 0 {
		return err
	}
	for _, c := range chosen {
		own := s.byName[s.identity(c.Name)]
		if own != nil && len(own.holders) == len(s.files) {
			continue
		}
		if own != nil {
			return &DataError{own.holders[0].file.path, fmt.Errorf("it has a column %q, which other files have only in their paths; load it by itself", c.Name)}
		}
		text, err := readKey(s.files, names[c.Position], s.options)
		if err != nil {
			return err
		}
		if s.table != nil && s.columnFor(c.Name) == nil && s.options.Columns == nil && isConstant(text) {
			s.warn(fmt.Sprintf("%s=%s in the path is not loaded, as the table has no such column", text.Name, text.Bytes(0)))
			continue
		}
		if _, renamed := o.Rename[text.Name]; c.Name != text.Name && !renamed {
			s.warn(fmt.Sprintf("%q in the path is read as %q", text.Name, c.Name))
		}
		values, err := s.typeKey(c, text)
		if err != nil {
			return err
		}
		s.keys = append(s.keys, values)
	}
	return nil
}

func isConstant(text *frame.Column) bool {
	for i := range text.Len() {
		if text.IsNull(i) != text.IsNull(0) || string(text.Bytes(i)) != string(text.Bytes(0)) {
			return false
		}
	}
	return true
}
