package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/columns"
)

// A survey looks at each of a load's files before any is read, to find columns that hold them all.
type survey struct {
	files    []*inputFile
	keyNames []string // in their paths
	options  format.ReadOptions
	table    *target // nil if it is yet to be created
	warn     func(string)
	warnOf   func(path, message string)

	columns []*unitedColumn // in the order in which they were met
	byName  map[string]*unitedColumn
	keys    []*frame.Column // the columns in the paths, with a row for each file

	sources int            // the files that were opened, and the paths
	missing map[string]int // of how many sources, for a name in the options
	causes  []*DataError   // the first for each of those
	matched map[string]*frame.Field
}

// A unitedColumn is what the files have under one name.
type unitedColumn struct {
	frame.Field
	holders []holder
}

type holder struct {
	file *inputFile
	frame.Field
}

// run settles the fields of all files' frames, and how each file is to be read.
func (s *survey) run(ctx context.Context) error {
	s.byName, s.missing, s.matched = map[string]*unitedColumn{}, map[string]int{}, map[string]*frame.Field{}
	fields := make([][]frame.Field, len(s.files))
	for i, file := range s.files {
		var err error
		if file.export != nil && i > 0 && file.export == s.files[i-1].export { // the parts of an export are alike
			file.options, fields[i] = s.files[i-1].options, fields[i-1]
		} else if fields[i], err = s.open(ctx, file); err != nil {
			return file.blame(ctx, err)
		}
	}
	if s.table == nil { // a table's own names do this
		s.alignTwins(fields)
	}
	widest := 0
	for i, file := range s.files {
		if err := s.note(file, fields[i]); err != nil {
			return err
		}
		widest = max(widest, len(fields[i]))
	}
	if len(s.keyNames) > 0 {
		if err := s.addKeys(s.keyNames); err != nil {
			return err
		}
	}
	for _, cause := range s.causes {
		if missing, _ := errors.AsType[*columns.Missing](cause); s.missing[missing.Name] == s.sources {
			return cause
		}
	}
	if err := s.checkLacking(widest); err != nil {
		return err
	}
	return s.settleTypes(ctx)
}

func (s *survey) fields() (fields []frame.Field) {
	for _, c := range s.columns {
		fields = append(fields, c.Field)
	}
	for _, key := range s.keys {
		fields = append(fields, key.Field)
	}
	return fields
}

// open returns a file's fields, and leaves it the options that apply to them.
func (s *survey) open(ctx context.Context, file *inputFile) (fields []frame.Field, err error) {
	if file.size < 0 {
		return nil, errors.New("it is no regular file, and each of several files is opened twice; load it by itself")
	}
	noted := len(s.causes)
	try := func(o format.ReadOptions) error {
		file.options = o
		reader, err := file.open(ctx, nil, nil)
		if err == nil {
			fields = reader.Fields()
			reader.close()
		}
		return err
	}
	_, err = s.leniently(s.options, func(o format.ReadOptions) error {
		if len(o.Columns) == 0 && len(s.options.Columns) > 0 {
			return optionf("it has none of the columns that %s names", option("Columns"))
		}
		err := try(o)
		if err != nil && o.NoHeader && len(s.keyNames) > 0 && try(s.withoutKeys(o)) == nil {
			return nil
		}
		return err
	})
	for _, cause := range s.causes[noted:] {
		cause.File = file.path
	}
	return fields, err
}

// withoutKeys leaves the paths' columns out of those that name the fields of a file without a header.
func (s *survey) withoutKeys(o format.ReadOptions) format.ReadOptions {
	isKey := func(name string) bool {
		return slices.ContainsFunc(s.keyNames, func(key string) bool { return s.identity(key) == s.identity(name) })
	}
	if inFile := slices.DeleteFunc(slices.Clone(o.Columns), isKey); len(inFile) > 0 {
		o.Columns = inFile
	}
	o.Fields = slices.DeleteFunc(slices.Clone(o.Fields), func(f frame.Field) bool { return isKey(f.Name) })
	o.Types = maps.Clone(o.Types)
	maps.DeleteFunc(o.Types, func(name string, _ frame.Type) bool { return isKey(name) })
	return o
}

// alignTwins gives names that differ only in case the columns that they have in the first file
// with both. Each file by itself numbers them in its own order, which would swap their values.
func (s *survey) alignTwins(fields [][]frame.Field) {
	final := map[string]string{} // by the spelling in a file
	for _, own := range fields {
		for name, twin := range twinsIn(own) {
			if final[twin.spelled] == "" && (final[twin.first] == "" || final[twin.first] == twin.first) {
				final[twin.first], final[twin.spelled] = twin.first, name
			}
		}
	}
	for i, file := range s.files {
		twins, given := twinsIn(fields[i]), slices.Collect(maps.Values(s.options.Rename))
		for j, field := range fields[i] {
			spelled := cmp.Or(twins[field.Name].spelled, field.Name)
			to := final[spelled]
			if to == "" || to == field.Name || file.export != nil || slices.Contains(given, field.Name) ||
				len(twins) == 0 && slices.ContainsFunc(fields[i], func(f frame.Field) bool { return strings.EqualFold(f.Name, to) }) { // the number is the name's own
				continue
			}
			rename := map[string]string{field.Name: to}
			maps.Copy(rename, file.options.Rename)
			file.options.Rename, fields[i][j].Name = rename, to
			s.warnOf(file.path, fmt.Sprintf("column %q is read as %q, as in other files", spelled, to))
		}
	}
}

// A twin is a name that has got a number, as it differs from an earlier one only in case.
type twin struct{ spelled, first string }

// twinsIn returns a file's twins by their repaired names.
func twinsIn(fields []frame.Field) map[string]twin {
	twins, earlier := map[string]twin{}, map[string]string{}
	for _, field := range fields {
		spelled, numbered := strings.CutSuffix(field.Name, "_2")
		if first, found := earlier[strings.ToLower(spelled)]; numbered && found && first != spelled {
			twins[field.Name] = twin{spelled, first}
		}
		earlier[strings.ToLower(field.Name)] = field.Name
	}
	return twins
}

// leniently calls try, and again without the options' mention of each column that it
// finds missing, since another file or the paths may have that. It returns what is left of them.
func (s *survey) leniently(o format.ReadOptions, try func(format.ReadOptions) error) (format.ReadOptions, error) {
	s.sources++
	for dropped := map[string]bool{}; ; {
		err := try(o)
		missing, ok := errors.AsType[*columns.Missing](err)
		if !ok || dropped[missing.Name] {
			return o, err
		}
		name := missing.Name
		if dropped[name], s.missing[name] = true, s.missing[name]+1; s.missing[name] == 1 {
			s.causes = append(s.causes, &DataError{Err: err})
		}
		o.Columns = slices.DeleteFunc(slices.Clone(o.Columns), func(column string) bool { return column == name })
		o.Rename, o.Types = maps.Clone(o.Rename), maps.Clone(o.Types)
		delete(o.Rename, name)
		delete(o.Types, name)
	}
}

// columnFor returns the column that a name means in a table that exists, with the type that text is read as.
func (s *survey) columnFor(name string) *frame.Field {
	column, known := s.matched[name]
	if !known && s.table != nil {
		if column = s.table.columnFor(name); column != nil {
			column = &s.options.Fields[slices.IndexFunc(s.options.Fields, func(f frame.Field) bool { return f.Name == column.Name })]
		}
		s.matched[name] = column
	}
	return column
}

// identity is the same for two files' names of one column.
func (s *survey) identity(name string) string {
	if column := s.columnFor(name); column != nil {
		return column.Name
	}
	return strings.ToLower(name)
}

func (s *survey) note(file *inputFile, fields []frame.Field) error {
	for _, field := range fields {
		c := s.byName[s.identity(field.Name)]
		if c == nil {
			c = &unitedColumn{Field: field}
			s.columns, s.byName[s.identity(field.Name)] = append(s.columns, c), c
		} else if last := c.holders[len(c.holders)-1]; last.file == file {
			return &DataError{file.path, optionf("%q and %q are the same column; use %s or %s", last.Name, field.Name, option("Rename"), option("Columns"))}
		}
		c.holders = append(c.holders, holder{file, field})
	}
	return nil
}

// checkLacking lets a column be NULL for the files that lack it, where that is what loading them
// one by one would give. A new table needs a file that has every column: where each has some
// of its own, a column was renamed or the files are unrelated. JSON's keys come and go.
func (s *survey) checkLacking(widest int) error {
	for _, c := range s.columns {
		if len(c.holders) == len(s.files) {
			continue
		}
		at := 0
		for at < len(c.holders) && c.holders[at].file == s.files[at] {
			at++
		}
		lacking, having := s.files[at], c.holders[0].file
		switch {
		case s.table == nil && widest < len(s.columns) && s.options.Columns == nil && !documents.has(lacking.format):
			return &DataError{lacking.path, optionf("it lacks the column %q of %s, and no one file has all the columns; match their names with %s, or list those to load with %s",
				c.Name, having.path, option("Rename"), option("Columns"))}
		case s.table != nil && slices.Contains(s.table.defaulted, s.identity(c.Name)):
			return &DataError{lacking.path, optionf("it lacks the column %q of %s, and one load cannot give the column's default to only some rows; load it by itself, or leave the column out with %s",
				c.Name, having.path, option("Columns"))}
		}
		s.warn(fmt.Sprintf("column %q is NULL for the %d of %d files without it, such as %s", c.Name, len(s.files)-len(c.holders), len(s.files), lacking.path))
	}
	return nil
}
