package command

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"io"
	"os"
	"regexp"
	"sync"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/internal/atomicfile"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/partition"
)

type exportCommand struct {
	URL    string     `arg:"" help:"The database."`
	Table  string     `short:"t" xor:"source" placeholder:"T" help:"The table to export."`
	Query  string     `xor:"source" placeholder:"SQL" help:"The query to export, in place of a table."`
	Out    string     `short:"o" required:"" placeholder:"FILE" help:"A file, - for standard output, or a folder/ to get a file for each part."`
	Format string     `short:"f" placeholder:"NAME" help:"csv, tsv or jsonl, each also with .gz or .zst; arrow, arrows or parquet. The default is the extension of --out."`
	Output writeFlags `embed:""`

	PartitionOn string `group:"Parts" placeholder:"COL" help:"The integer or time column to split on. The default is the primary key."`
	Partitions  int    `group:"Parts" placeholder:"N" help:"How many parts to split the rows into. In one file, their rows are mingled."`
	Connections int    `group:"Parts" placeholder:"N" help:"How many parts are read at once (4, or 3 for Parquet)."`
	Retries     int    `group:"Parts" default:"3" placeholder:"N" help:"How often a folder's failed part is tried again (3)."`
	Resume      bool   `group:"Parts" help:"Go on with a folder's unfinished export, if there is one."`
}

func (*exportCommand) Help() string {
	return `Give --table or --query. The output appears when it is complete. Until then, an older one stays as it was.

Examples:

  millrace export mysql://app@localhost/ads --table hits --out hits.parquet
  millrace export "$URL" --query 'SELECT * FROM orders WHERE paid' --out paid.csv.gz
  millrace export "$URL" --table orders --out - --format jsonl | head
  millrace export "$URL" --table hits --out hits/ --format parquet --partitions 64 --resume`
}

// An export is an exportCommand under way.
type export struct {
	*exportCommand
	console  *console
	db       *database
	source   *source
	encoding encoding
}

func (e *exportCommand) Run(ctx context.Context, c *console) (err error) {
	x := export{exportCommand: e, console: c}
	toFolder := isFolder(e.Out)
	if err := e.check(toFolder); err != nil {
		return err
	}
	if x.encoding, err = e.Output.encoding(e.Format, withoutSlash(e.Out)); err != nil {
		return err
	}
	if e.Connections == 0 {
		if e.Connections = 4; x.encoding.Name == "parquet" {
			e.Connections = 3 // each file holds a row group in memory
		}
	}
	if x.db, err = c.connect(ctx, e.URL, passwordVariable); err != nil {
		return err
	}
	defer x.db.Close()
	if x.source, err = x.db.source(ctx, e.Table, e.Query); err != nil {
		return err
	}
	if toFolder {
		return x.toFolder(ctx)
	}
	return x.toFile(ctx)
}

func (e *exportCommand) check(toFolder bool) error {
	switch {
	case e.Table == "" && e.Query == "":
		return usagef("say what to export, with --table or --query")
	case e.Partitions < 0 || e.Connections < 0 || e.Retries < 0:
		return usagef("--partitions, --connections and --retries cannot be negative")
	case e.Connections > 1 && e.Partitions == 0 && e.PartitionOn == "" && !toFolder:
		return usagef("--connections needs parts to read; add --partitions or --partition-on")
	case e.Resume && !toFolder:
		return usagef("--resume needs a folder; end --out with a slash")
	}
	return nil
}

// plan splits the source into so many parts, unless --partitions says otherwise.
func (x *export) plan(ctx context.Context, parts int) (*partition.Plan, error) {
	if parts = cmp.Or(x.Partitions, parts); parts == 1 {
		return &partition.Plan{Table: x.Table, Parts: []partition.Part{{Query: x.source.query}}}, nil
	}
	source := partition.Source{Table: x.Table, Columns: x.source.columns, Query: x.Query, On: x.PartitionOn}
	plan, err := partition.Split(ctx, x.db, source, parts)
	if dialect.IsMistake(err) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%w (--partition-on names a column, and --partitions 1 reads whole)", err)
	}
	for _, warning := range plan.Warnings {
		x.console.warn(warning)
	}
	return plan, nil
}

func (x *export) toFile(ctx context.Context) error {
	parts := 1
	if x.PartitionOn != "" {
		parts = x.Connections
	}
	plan, err := x.plan(ctx, parts)
	if err != nil {
		return err
	}
	p, name := silentProgress(), x.Out
	if x.Out == standardStream {
		name = "standard output"
	}
	if x.Out != standardStream || !isTerminal(x.console.stdout) {
		p = x.console.startProgress("Exporting", x.source.expected)
	}
	err = x.output(ctx, func(out io.Writer) error {
		w, err := x.encoding.NewWriter(out, x.encoding.options)
		if err == nil {
			err = x.writeParts(ctx, w, plan, p)
		}
		return err
	})
	if p.stop(); err == nil {
		x.console.sayf("Exported to %s: %s", name, p.summary(p.rows.Load()))
	}
	return err
}

var descriptorPath = regexp.MustCompile(`^/(dev/(stdout|stderr|fd/\d+)|proc/self/fd/\d+)$`)

// output calls write with --out. A file is replaced in one step; a pipe or a device cannot be.
func (x *export) output(ctx context.Context, write func(io.Writer) error) error {
	if x.Out == standardStream {
		if err := x.encoding.checkFitFor(x.console.stdout); err != nil {
			return err
		}
		return abandonable(ctx, func() error { return write(x.console.stdout) })
	}
	mode := os.O_WRONLY
	if info, err := os.Stat(x.Out); err != nil || info.Mode().IsRegular() {
		if !descriptorPath.MatchString(x.Out) {
			return atomicfile.Write(x.Out, write)
		}
		mode |= os.O_APPEND // the shell has opened the file, perhaps with >>
	}
	return abandonable(ctx, func() error {
		device, err := os.OpenFile(x.Out, mode, 0)
		if err != nil {
			return err
		}
		return cmp.Or(write(device), device.Close())
	})
}

// writeParts writes all parts to one file, in turns of a frame.
func (x *export) writeParts(ctx context.Context, w format.Writer, plan *partition.Plan, p *progress) error {
	if len(plan.Parts) == 1 {
		_, err := format.WriteAll(w, p.watch(x.db.readRows(ctx, nil, plan.Parts[0].Query)))
		return err
	}
	var turn sync.Mutex
	options := partition.Options{Connections: x.Connections, Warn: x.console.warn}
	err := plan.Read(ctx, x.db.DB, options, func(ctx context.Context, conn *sql.Conn, part partition.Part) error {
		for f, err := range p.watch(x.db.readRows(ctx, conn, part.Query)) {
			if err == nil {
				turn.Lock()
				err = w.Write(f)
				turn.Unlock()
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return w.Close()
}
