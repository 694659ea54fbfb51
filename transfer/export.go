package transfer

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"io"
	"sync"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/ctxio"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/store"
	"github.com/millrace/millrace/partition"
)

// ExportOptions say how [Export] works. The zero value is ready for use.
type ExportOptions struct {
	// Format is by default that of the path's extension, or CSV for a writer.
	Format Format
	// Write has the format's settings. One that the format would ignore is refused.
	Write format.WriteOptions

	// Partitions is how many parts the rows are split into, up to [partition.MaxParts]. In
	// one file their rows are mingled. By default a file has one part, or with PartitionOn
	// one for each connection; a folder has that many, or one for every two million rows.
	Partitions int
	// PartitionOn is the integer or time column to split on. The default is the primary key.
	PartitionOn string
	// Connections is the most parts that are read at once: by default 4, or for Parquet 3, and 2 to S3.
	Connections int
	// PreferSpeed gives up showing one moment where that would take a single connection,
	// a lasting lock or a failure. A row that changes meanwhile may be read twice or missed.
	PreferSpeed bool

	// Retries is how often a folder's failed part is tried again, unless it would fail alike.
	Retries int
	// Resume goes on with a folder's unfinished export, if there is one. Its parts then
	// span several moments, as a warning and the manifest say.
	Resume bool
	// DatabaseName stands for the database in a folder's manifest, and an export is resumed
	// only under the same. The default is what the server calls itself and the database.
	DatabaseName string

	// InUTC reads in UTC, whatever the sessions' zone.
	InUTC bool

	OnProgress func(Progress)
	OnWarning  func(Warning)
}

func (o *ExportOptions) check(toFolder bool) error {
	switch partitions, connections := option("Partitions"), option("Connections"); {
	case o.Partitions < 0 || o.Connections < 0 || o.Retries < 0:
		return invalidf("%s, %s and %s cannot be negative", partitions, connections, option("Retries"))
	case o.Partitions > partition.MaxParts:
		return invalidf("%s is at most %d", partitions, partition.MaxParts)
	case o.Connections > 1 && o.Partitions == 0 && o.PartitionOn == "" && !toFolder:
		return invalidf("%s needs parts to read; add %s or %s", connections, partitions, option("PartitionOn"))
	case o.Resume && !toFolder:
		return invalidf("%s needs a folder; end the path with a slash", option("Resume"))
	}
	return nil
}

// Export writes rows, as they were at one moment, to a file or a folder. That appears
// when it is complete, and until then an older one stays as it was. A pipe or a
// device gets the rows as they come.
//
// A path that ends in a slash, or is a folder already, gets a file for each part and
// a _manifest.json. If that fails with some parts done, the error is an [*UnfinishedError].
//
// A path may be s3://bucket/key. There, an older folder stays only until the first part is ready.
func Export(ctx context.Context, db *sql.DB, from Source, path string, options ExportOptions) (Result, error) {
	if path == "" {
		return Result{}, invalidf("the path is empty")
	}
	toFolder := isFolder(ctx, path)
	return runExport(ctx, db, from, path, toFolder, options, func(ctx context.Context, x *export) (Result, error) {
		if toFolder {
			return x.toFolder(ctx, path)
		}
		return x.toFile(ctx, func(write func(io.Writer) error) error { return store.Output(ctx, path, write) })
	})
}

// ExportTo is [Export] to a writer, which after an error may have some of the rows.
// Once ctx ends, it does not wait for a write to w.
func ExportTo(ctx context.Context, db *sql.DB, from Source, w io.Writer, options ExportOptions) (Result, error) {
	return runExport(ctx, db, from, "", false, options, func(ctx context.Context, x *export) (Result, error) {
		return x.toFile(ctx, func(write func(io.Writer) error) error { return write(ctxio.Writer(ctx, w)) })
	})
}

// An export is one that is under way.
type export struct {
	ExportOptions
	from     Source
	db       *database
	source   *source
	encoding encoding
}

func runExport(ctx context.Context, db *sql.DB, from Source, path string, toFolder bool, options ExportOptions, run func(context.Context, *export) (Result, error)) (Result, error) {
	x := &export{ExportOptions: options, from: from}
	err := cmp.Or(from.check(), options.check(toFolder), checkPath(path))
	if err == nil {
		x.encoding, err = newEncoding(options.Format, withoutSlash(path), options.Write)
	}
	if err != nil {
		return Result{}, err
	}
	if x.Connections == 0 {
		if x.Connections = 4; Format(x.encoding.Name) == Parquet {
			x.Connections = 3 // each file holds a row group in memory
			if store.InBucket(path) {
				x.Connections = 2 // and its upload two pieces
			}
		}
	}
	ctx, report := forRun(ctx), &reporter{onProgress: options.OnProgress, onWarning: options.OnWarning}
	if x.db, err = newDatabase(ctx, db, report, options.InUTC); err != nil {
		return Result{}, err
	}
	return report.finish(run(ctx, x))
}

// split divides the source into so many parts, unless the options say otherwise.
func (x *export) split(ctx context.Context, s *session, parts int) (*partition.Plan, error) {
	if parts = cmp.Or(x.Partitions, min(parts, partition.MaxParts)); parts == 1 {
		return x.source.whole(), nil
	}
	source := partition.Source{Table: x.from.Table, Where: x.from.Where, Columns: dialect.NamesIfHidden(x.source.columns), Query: x.from.Query, On: x.PartitionOn}
	plan, err := partition.Split(ctx, s, source, parts, x.from.Args...)
	if err != nil && !dialect.IsMistake(err) && ctx.Err() == nil {
		err = optionf("%v (%s names a column, and %s 1 reads whole)", err, option("PartitionOn"), option("Partitions"))
	}
	if err != nil {
		return nil, err
	}
	for _, warning := range plan.Warnings {
		x.db.report.warn(warning)
	}
	return plan, nil
}

func (x *export) readOptions() partition.Options {
	return partition.Options{Connections: x.Connections, PreferSpeed: x.PreferSpeed, Warn: func(message string) {
		x.db.report.add(Warning{message, "PreferSpeed"})
	}}
}

// inOnePart says why a plan that could not show one moment gives way to a single statement, which does.
func (x *export) inOnePart(cause error) *partition.Plan {
	x.db.report.add(Warning{"the rows are read in one part: " + cause.Error(), "PreferSpeed"})
	return x.source.whole()
}

// toFile writes all parts to the one file that output gives.
func (x *export) toFile(ctx context.Context, output func(write func(io.Writer) error) error) (result Result, err error) {
	var plan *partition.Plan
	err = x.db.borrow(ctx, func(s *session) (err error) {
		parts := 1
		if x.PartitionOn != "" {
			parts = x.Connections
		}
		if x.source, err = s.find(ctx, x.from); err == nil {
			plan, err = x.split(ctx, s, parts)
		}
		return err
	})
	if err != nil {
		return result, err
	}
	x.db.report.begin(Progress{Table: x.from.Table, Expected: x.source.expected})
	err = output(func(out io.Writer) error {
		w, err := x.encoding.NewWriter(out, x.encoding.options)
		if err != nil {
			return err
		}
		if result.Rows, err = x.writeParts(ctx, w, plan); errors.Is(err, partition.ErrNoSnapshot) && result.Rows == 0 {
			result.Rows, err = x.writeParts(ctx, w, x.inOnePart(err))
		}
		if err != nil {
			return err
		}
		return w.Close()
	})
	return result, err
}

// writeParts has the parts take turns of a frame.
func (x *export) writeParts(ctx context.Context, w format.Writer, plan *partition.Plan) (rows int64, err error) {
	var turn sync.Mutex
	err = x.source.read(ctx, plan, x.readOptions(), func(_ partition.Part, frames frame.Stream) error {
		for f, err := range frames {
			if err == nil {
				turn.Lock()
				rows, err = rows+int64(f.Len()), w.Write(f)
				turn.Unlock()
				x.db.report.count(int64(f.Len()))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return rows, err
}
