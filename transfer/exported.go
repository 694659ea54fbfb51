package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/columns"
	"github.com/millrace/millrace/internal/store"
)

// addExport adds the parts of a folder that [Export] made.
func (f *finder) addExport(ctx context.Context, folder string) error {
	m, err := readManifest(ctx, store.Join(folder, manifestName))
	if err != nil {
		return fmt.Errorf("%s is not a folder that export made: %w", folder, err)
	}
	if m.Job.Options.Spreadsheet {
		return optionf("%s was exported with %s, so it would not load as it was", folder, option("Spreadsheet"))
	}
	written, err := Format(m.Job.Format).choose("")
	if err != nil {
		return fmt.Errorf("the manifest of %s names the format %q, which this release lacks", folder, m.Job.Format)
	}
	if named, err := cmp.Or(f.format, Format(m.Job.Format)).choose(""); err != nil || named.Name != written.Name {
		return cmp.Or(err, invalidf("%s holds %s; leave out %s", folder, written, option("Format")))
	}
	first := len(f.files)
	for i, part := range m.Parts {
		path := store.Join(folder, part.File)
		info, err := part.find(ctx, folder)
		if err != nil {
			return err
		} else if info == nil {
			return &DataError{path, errors.New("it is unfinished, missing or changed since the export")}
		}
		if part.Rows > 0 || m.Rows == 0 && i == 0 {
			if err := f.add(&inputFile{path: path, seen: info, size: part.Bytes, rows: part.Rows, format: written, export: m}); err != nil {
				return err
			}
		}
	}
	if len(f.files) == first {
		return fmt.Errorf("the manifest of %s is damaged: its counts disagree", folder)
	}
	return nil
}

// asPart returns a file that a pattern or a shell has picked from an export, or nil if it is no longer as that wrote it.
func (f *finder) asPart(ctx context.Context, path string, info fs.FileInfo) *inputFile {
	folder, name := filepath.Split(path)
	var index int
	if _, err := fmt.Sscanf(name, "part-%d", &index); err != nil {
		return nil
	}
	m, known := f.manifests[folder]
	if !known {
		m, _ = readManifest(ctx, store.Join(folder, manifestName)) // other tools' parts have such names too
		f.manifests[folder] = m
	}
	if m == nil || m.Job.Options.Spreadsheet || index < 0 || index >= len(m.Parts) {
		return nil
	}
	part := m.Parts[index]
	named, err := f.format.choose(path)
	if written, _ := Format(m.Job.Format).choose(""); err != nil || named.Name != written.Name || part.File != name || !part.Done || info.Size() != part.Bytes {
		return nil
	}
	return &inputFile{path: path, seen: info, size: part.Bytes, rows: part.Rows, format: named, export: m}
}

// checkFinished refuses a part of an export that is under way or has failed, of one table or of several.
func (f *finder) checkFinished(ctx context.Context, path string) error {
	if !exportsFile.MatchString(filepath.Base(path)) {
		return nil
	}
	own := store.Dir(path)
	for _, folder := range []string{own, store.Dir(own)} {
		if _, checked := f.seen[store.Join(folder, unfinishedName)]; checked {
			continue
		}
		f.seen[store.Join(folder, unfinishedName)] = ""
		if _, err := store.Stat(ctx, store.Join(folder, unfinishedName)); err == nil {
			return unfinished(folder)
		} else if folder == own && !errors.Is(err, fs.ErrNotExist) { // the one above may be out of bounds
			return err
		}
	}
	return nil
}

func unfinished(folder string) error {
	return &DataError{folder, errors.New("its export is under way or has failed; finish that first")}
}

// typesColumns reports whether a part is read with the manifest's types, which its format does not hold.
func (m *manifest) typesColumns(o format.ReadOptions) bool {
	return o.Fields == nil && !o.AllText || m.Job.Options.NoHeader
}

// readOptions has a part read as it was written.
func (m *manifest) readOptions(o format.ReadOptions, file *inputFile) (format.ReadOptions, error) {
	written := m.Job.Options
	o.Null, o.NoHeader, o.Sheet = cmp.Or(o.Null, written.Null), o.NoHeader || written.NoHeader, cmp.Or(o.Sheet, written.Sheet)
	for _, column := range m.Columns {
		if t, _ := column.frameType(); t.SQLType == "BYTEA" && written.Escape != "" { // its digits, whatever column they go to
			written.Escape = format.PostgreSQLEscapes
		}
	}
	o.Quote, o.Escape, o.JSON = cmp.Or(o.Quote, written.Quote), cmp.Or(o.Escape, written.Escape), cmp.Or(o.JSON, written.JSON)
	if o.Quote == "" && o.Escape == "" && delimited.has(file.format) { // so that its quotes are not doubted
		o.Quote = format.DoubleQuote
	}
	if written.Delimiter != "" {
		o.Delimiter = cmp.Or(o.Delimiter, written.Delimiter[0])
	} else if Format(file.format.Name) == CSV {
		o.Delimiter = cmp.Or(o.Delimiter, ',')
	}
	if o.NoHeader != written.NoHeader {
		return o, invalidf("the folder was exported with a header; leave out %s", option("NoHeader"))
	}
	if grids.has(file.format) && !o.NoHeader {
		o.HeaderLine = cmp.Or(o.HeaderLine, 1)
	}
	if !untyped.has(file.format) || !m.typesColumns(o) {
		return o, nil
	}
	if o.InferRows > 0 {
		return o, invalidf("the folder's manifest has the types; leave out %s", option("InferRows"))
	}
	return m.withFields(o)
}

// withFields gives the options the manifest's columns, under their final names.
func (m *manifest) withFields(o format.ReadOptions) (format.ReadOptions, error) {
	names, fields := make([]string, len(m.Columns)), make([]frame.Field, len(m.Columns))
	for i, column := range m.Columns {
		t, err := column.frameType()
		if err != nil {
			return o, err
		}
		if o.AllText {
			t = frame.Type{Kind: frame.String}
		}
		names[i], fields[i] = column.Name, frame.Field{Name: columns.Numbered(i), Type: t}
	}
	naming := o
	if !o.NoHeader { // the reader tells of the repairs
		naming.Warn = nil
	}
	chosen, err := columns.Choose(names, naming)
	if err != nil {
		return o, err
	}
	o.Fields, o.Types, o.AllText = nil, nil, false
	if o.NoHeader { // the reader knows the columns only by their numbers
		o.Columns, o.Rename, o.Types = nil, map[string]string{}, map[string]frame.Type{}
	}
	for _, c := range chosen {
		field := frame.Field{Name: c.Name, Type: cmp.Or(c.Type, fields[c.Position].Type)}
		if number := fields[c.Position].Name; o.NoHeader {
			o.Columns, o.Rename[number], o.Types[c.Name] = append(o.Columns, number), c.Name, field.Type
		} else {
			o.Fields = append(o.Fields, field)
		}
	}
	return o, nil
}
