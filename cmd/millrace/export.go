package main

import (
	"context"
	"os"
	"runtime/debug"
	"strings"

	"github.com/millrace/millrace/transfer"
)

type exportCommand struct {
	URL    string          `arg:"" help:"The database."`
	Tables tablesFlags     `embed:""`
	Query  string          `placeholder:"SQL" help:"The query to export, in place of a table."`
	Out    string          `short:"o" required:"" placeholder:"FILE" help:"A file, - for standard output, or a folder/ to get a file for each part or table."`
	Format transfer.Format `short:"f" placeholder:"NAME" help:"csv, tsv, jsonl or json, each also with .gz or .zst; parquet, arrow, arrows or xlsx. The default is the extension of --out."`
	Output writeFlags      `embed:""`

	PartitionOn string `group:"Parts" placeholder:"COL" help:"The integer or time column to split on. The default is the primary key."`
	Partitions  int    `group:"Parts" placeholder:"N" help:"How many parts to split the rows into, up to 10000. In one file, their rows are mingled."`
	Connections int    `group:"Parts" placeholder:"N" help:"How many parts or tables are read at once (4, or 3 for Parquet)."`
	PreferSpeed bool   `group:"Parts" help:"Keep to that many connections, and take no lasting lock, even if the rows are then not of one moment."`
	Retries     int    `group:"Parts" default:"3" placeholder:"N" help:"How often a folder's failed part is tried again (3)."`
	Resume      bool   `group:"Parts" help:"Go on with a folder's unfinished export, if there is one. It then spans several moments."`
}

func (*exportCommand) Help() string {
	return `Give --table, --all or --query. Several tables go to a folder, with their schemas. The output appears when it is complete. Until then, an older one stays as it was.

Examples:

  millrace export mysql://app@localhost/ads --table hits --out hits.parquet
  millrace export "$URL" --query 'SELECT * FROM orders WHERE paid' --out paid.csv.gz
  millrace export "$URL" --table orders --out - --format jsonl | head
  millrace export "$URL" --table hits --out hits/ --format parquet --partitions 64 --resume
  millrace export "$URL" --all --out s3://backups/shop/ --format parquet`
}

func (e *exportCommand) Run(ctx context.Context, c *console) error {
	write, err := e.Output.options()
	if err == nil && e.Out == standardStream {
		err = checkFitFor(c.stdout, e.Format)
	}
	isSet := e.Tables.single() == "" && (e.Tables.All || e.Tables.Table != nil || e.Tables.Exclude != nil)
	if err != nil {
		return err
	} else if isSet && (e.Query != "" || e.Out == standardStream) {
		return usagef("several tables go to a folder, and without --query")
	}
	if e.Format == transfer.Parquet && (isSet || strings.HasSuffix(e.Out, "/")) && os.Getenv("GOGC") == "" {
		const littleSlack = 20 // each file holds a row group, and the collector would let the heap grow to twice that
		defer debug.SetGCPercent(debug.SetGCPercent(littleSlack))
	}
	db, err := c.open(e.URL, anySide)
	if err != nil {
		return err
	}
	defer db.Close()
	p, source := c.newBoard("Exporting", isSet), transfer.Source{Table: e.Tables.single(), Where: e.Tables.Where, Query: e.Query}
	options := transfer.ExportOptions{
		Format: e.Format, Write: write, Partitions: e.Partitions, PartitionOn: e.PartitionOn, Connections: e.Connections, PreferSpeed: e.PreferSpeed,
		Retries: e.Retries, Resume: e.Resume, DatabaseName: db.name, OnProgress: p.update, OnWarning: c.warn,
	}
	var result transfer.Result
	name, pieces := e.Out, "parts"
	if isSet {
		pieces = "tables"
		result, err = transfer.ExportTables(ctx, db.DB, e.Tables.tables(), e.Out, options)
	} else if e.Out == standardStream {
		name, p.hidden = "standard output", p.hidden || isTerminal(c.stdout)
		result, err = transfer.ExportTo(ctx, db.DB, source, c.stdout, options)
	} else {
		result, err = transfer.Export(ctx, db.DB, source, e.Out, options)
	}
	p.stop()
	if c.end(result); err != nil {
		info, _ := os.Stat(e.Out)
		c.stored = exportedBefore(err, pieces, name, e.Out == standardStream || info != nil && !info.Mode().IsRegular() && !info.IsDir(), p.rows.Load())
		return err
	}
	what, summary := "Exported", p.summary(result.Rows)
	if result.Parts > 0 {
		what += " " + count(int64(result.Parts), "part")
	} else if isSet {
		what += " " + count(int64(len(result.Tables)), "table")
	}
	if result.Resumed > 0 {
		summary += ", after " + count(result.Resumed, "row") + " before"
	}
	c.sayf("%s to %s: %s", what, name, summary)
	return nil
}
