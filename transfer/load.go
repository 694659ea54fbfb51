package transfer

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/driverkit"
)

// LoadOptions say how [Load] works. The zero value is ready for use.
type LoadOptions struct {
	// Format is by default that of the path's extension or the folder's manifest, or CSV for a reader.
	Format Format
	// Read says how to read a text file. A setting that would be ignored is refused: so
	// are Fields, InferRows and AllText without Create, as the table has its types.
	Read format.ReadOptions

	// Create creates the table, which must not exist, and drops it again if the load fails.
	Create bool
	// RoundTimes rounds fractions of a second that a column cannot keep, instead of failing.
	RoundTimes bool
	// WithoutTransactions accepts a table that cannot roll back, such as MyISAM. A
	// failure may then leave rows behind.
	WithoutTransactions bool
	// InUTC writes in UTC, whatever the session's zone. Defaults and triggers then see UTC's time.
	InUTC bool

	OnProgress func(Progress)
	OnWarning  func(Warning)
}

// Load adds to a table the rows of a file, or of a folder that [Export] made: all of
// them or none. Columns are matched by name, whatever their case, spacing and order.
// Those that the file lacks get their defaults, and those that the server computes
// are left out, with a warning.
//
// The table is written as for [millrace.InsertFrames].
func Load(ctx context.Context, db *sql.DB, table, path string, options LoadOptions) (Result, error) {
	if path == "" {
		return Result{}, invalidf("the path is empty")
	}
	in := &input{files: []inputFile{{path: path, rows: -1}}}
	if isFolder(path) {
		if err := in.useManifest(path, &options); err != nil {
			return Result{}, err
		}
	}
	return load(ctx, db, table, in, options)
}

// LoadFrom is [Load] from a reader. Once ctx ends, it does not wait for a read from r.
func LoadFrom(ctx context.Context, db *sql.DB, table string, r io.Reader, options LoadOptions) (Result, error) {
	return load(ctx, db, table, &input{stream: r, files: []inputFile{{rows: -1}}}, options)
}

func load(ctx context.Context, pool *sql.DB, table string, in *input, options LoadOptions) (_ Result, err error) {
	if in.format, err = options.Format.choose(in.files[0].path); err != nil {
		return Result{}, err
	}
	if err := cmp.Or(checkReads(options.Read, in.format), options.check()); err != nil {
		return Result{}, err
	}
	ctx, report := driverkit.WithWallClocks(ctx), &reporter{onProgress: options.OnProgress, onWarning: options.OnWarning}
	db, err := newDatabase(ctx, pool, report, options.InUTC)
	if err != nil {
		return Result{}, err
	}
	target := &target{db: db, create: options.Create, roundTimes: options.RoundTimes, withoutTransactions: options.WithoutTransactions}
	if err := target.find(ctx, table); err != nil {
		return Result{}, err
	}
	if in.options = options.Read; !options.Create {
		in.options.Fields = target.textFields()
	}
	in.options.Warn = report.warn
	defer in.close()
	var rows int64
	if err = in.open(ctx); err == nil {
		report.begin(Progress{Table: table, Expected: in.expected})
		rows, err = target.write(ctx, dialect.Shape{Fields: in.reader.Fields()}, in.frames(ctx))
	}
	if err != nil {
		err = in.locate(ctx, err)
	}
	return report.finish(Result{Rows: rows}, err)
}

func (o *LoadOptions) check() error {
	switch r := o.Read; {
	case r.HeaderLine < 0 || r.InferRows < 0:
		return invalidf("%s and %s count from 1", option("HeaderLine"), option("InferRows"))
	case !o.Create && (r.AllText || r.InferRows > 0):
		return invalidf("%s and %s go with %s; a table that exists has its types", option("AllText"), option("InferRows"), option("Create"))
	case !o.Create && r.Fields != nil:
		return invalidf("%s go with %s; a table that exists has its types", option("Fields"), option("Create"))
	}
	return nil
}

// useManifest lists a folder's parts, and has them read as they were written.
func (in *input) useManifest(folder string, options *LoadOptions) error {
	m, err := readManifest(folder)
	if err != nil {
		return fmt.Errorf("%s is not a folder that export made: %w", folder, err)
	}
	written := m.Job.Options
	if written.NoHeader || written.Spreadsheet {
		return optionf("%s was exported with %s or %s, so it would not load as it was", folder, option("NoHeader"), option("Spreadsheet"))
	}
	options.Format, options.Read.Null = Format(m.Job.Format), cmp.Or(options.Read.Null, written.Null)
	r := &options.Read
	r.Quote, r.Escape, r.JSON, r.Sheet = cmp.Or(r.Quote, written.Quote), cmp.Or(r.Escape, written.Escape), cmp.Or(r.JSON, written.JSON), cmp.Or(r.Sheet, written.Sheet)
	if written.Delimiter != "" {
		options.Read.Delimiter = cmp.Or(options.Read.Delimiter, written.Delimiter[0])
	}
	in.files, in.expected = nil, m.Rows
	for i, part := range m.Parts {
		path := filepath.Join(folder, part.File)
		if !part.isIntact(folder) {
			return &DataError{path, errors.New("it is unfinished, missing or changed since the export")}
		}
		// An empty part tells nothing of the types, so it is read only if all are.
		if part.Rows > 0 || m.Rows == 0 && i == 0 {
			in.files = append(in.files, inputFile{path: path, rows: part.Rows})
		}
	}
	if len(in.files) == 0 {
		return fmt.Errorf("the manifest of %s is damaged: its counts disagree", folder)
	}
	return nil
}
