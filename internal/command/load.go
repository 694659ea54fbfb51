package command

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/millrace/millrace/internal/dialect"
)

type loadCommand struct {
	URL    string      `arg:"" help:"The database."`
	File   string      `arg:"" help:"A file, - for standard input, or a folder that export made."`
	Table  string      `short:"t" required:"" placeholder:"T" help:"The table to add the rows to."`
	Format string      `short:"f" placeholder:"NAME" help:"csv, tsv or jsonl, each also with .gz or .zst; arrow, arrows or parquet. The default is the file's extension."`
	Target targetFlags `embed:""`
	Input  readFlags   `embed:""`
}

func (*loadCommand) Help() string {
	return `All rows are added or none. Columns are matched by name, so a CSV needs a header.

Examples:

  millrace load mysql://app@localhost/shop orders.csv --table orders
  millrace load "$URL" hits.parquet --table hits --create
  millrace load "$URL" sales.csv --table sales --date-order dmy --encoding windows-1252
  curl -s "$FEED" | millrace load "$URL" - --format jsonl --table events`
}

func (l *loadCommand) Run(ctx context.Context, c *console) error {
	in, err := l.input(c)
	if err != nil {
		return err
	}
	defer in.close()
	db, err := c.connect(ctx, l.URL, passwordVariable)
	if err != nil {
		return err
	}
	defer db.Close()
	target, err := l.Target.open(ctx, c, db, l.Table)
	if err != nil {
		return err
	}
	in.options.Fields = target.textFields()
	if err := in.open(ctx); err != nil {
		return in.locate(err)
	}
	p := c.startProgress("Loading", in.expected)
	rows, err := target.write(ctx, dialect.Shape{Fields: in.reader.Fields()}, p.watch(in.frames(ctx)))
	if p.stop(); err != nil {
		return in.locate(err)
	}
	c.sayf("Loaded into %s: %s", target.table, p.summary(rows))
	return nil
}

func (l *loadCommand) input(c *console) (in *input, err error) {
	in = &input{stdin: c.stdin, files: []inputFile{{path: l.File, rows: -1}}}
	if isFolder(l.File) {
		if err := l.useManifest(in); err != nil {
			return nil, err
		}
	}
	if in.format, err = chooseFormat(l.Format, l.File); err != nil {
		return nil, err
	}
	in.options, err = l.Input.options(in.format, l.Target.Create)
	return in, err
}

// useManifest lists a folder's parts, and reads them as they were written.
func (l *loadCommand) useManifest(in *input) error {
	m, err := readManifest(l.File)
	if err != nil {
		return fmt.Errorf("%s is not a folder that export made: %w", l.File, err)
	}
	written := m.Job.Options
	if written.NoHeader || written.Spreadsheet {
		return fmt.Errorf("%s was exported with --no-header or --spreadsheet, so it would not load as it was", l.File)
	}
	l.Format = m.Job.Format
	l.Input.Delimiter, l.Input.Null = cmp.Or(l.Input.Delimiter, written.Delimiter), cmp.Or(l.Input.Null, written.Null)
	in.files, in.expected = nil, m.Rows
	for i, part := range m.Parts {
		path := filepath.Join(l.File, part.File)
		if !part.isIntact(l.File) {
			return &exitError{exitData, fmt.Errorf("%s is unfinished, missing or changed since the export", path)}
		}
		// An empty part tells nothing of the types, so it is read only if all are.
		if part.Rows > 0 || m.Rows == 0 && i == 0 {
			in.files = append(in.files, inputFile{path: path, rows: part.Rows})
		}
	}
	if len(in.files) == 0 {
		return fmt.Errorf("the manifest of %s is damaged: its counts disagree", l.File)
	}
	return nil
}
