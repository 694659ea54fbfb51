package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/transfer"
)

type loadCommand struct {
	URL    string          `arg:"" help:"The database."`
	Files  []string        `arg:"" name:"file" sep:"none" help:"Files, folders or quoted patterns, or - for standard input."`
	Tables tablesFlags     `embed:""`
	Format transfer.Format `short:"f" placeholder:"NAME" help:"csv, tsv, jsonl or json, each also with .gz or .zst; parquet, arrow, arrows or xlsx. The default is the file's extension."`
	Target targetFlags     `embed:""`
	Input  readFlags       `embed:""`
}

func (*loadCommand) Help() string {
	return `Each table gets all of its rows or none. Columns are matched by name. Folders named key=value give columns too. Several tables come from a folder that export made of them.

Examples:

  millrace load mysql://app@localhost/shop orders.csv --table orders
  millrace load "$URL" hits.parquet --table hits --create
  millrace load "$URL" people.xlsx --table people --create --type 'zip=CHAR(5)' --dry-run
  millrace load "$URL" sales.csv --table sales --date-order dmy --encoding windows-1252
  millrace load "$URL" 'logs/**/*.jsonl.gz' --table logs --columns at,level,text --rename at=logged
  millrace load "$URL" prices.csv --table prices --mode upsert --key sku
  millrace load "$URL" s3://backups/shop/ --all --create
  curl -s "$FEED" | millrace load "$URL" - --format jsonl --table events`
}

func (l *loadCommand) Run(ctx context.Context, c *console) error {
	read, err := l.Input.options()
	columns, rename, types, badColumns := l.Target.columnOptions()
	if err := cmp.Or(err, badColumns); err != nil {
		return err
	}
	read.Columns, read.Rename = columns, rename
	if os.Getenv("GOMEMLIMIT") == "" { // or the collector would let the heap grow to twice what is in use
		debug.SetMemoryLimit(max(read.MemoryBudget, format.DefaultMemoryBudget) / 4 * 5)
	}
	piped := slices.Contains(l.Files, standardStream)
	if piped && len(l.Files) > 1 {
		return usagef("standard input is loaded by itself, without other files")
	}
	single := l.Tables.single()
	if single == "" && (l.Tables.All || l.Tables.Table != nil) && (piped || len(l.Files) > 1) {
		return usagef("several tables are loaded from one folder that export made of them")
	}
	db, err := c.open(l.URL, anySide)
	if err != nil {
		return err
	}
	defer db.Close()
	p := c.newBoard("Loading", single == "")
	options := transfer.LoadOptions{
		Format: l.Format, Read: read, Create: l.Target.Create, RoundTimes: l.Target.RoundTimes, WithoutTransactions: l.Target.WithoutTransactions,
		Mode: l.Target.Mode, Key: splitLists(l.Target.Key), Delete: l.Target.Delete, Resume: l.Target.Resume, Connections: l.Target.Connections,
		Types: types, DryRun: l.Target.DryRun, OnProgress: p.update, OnWarning: c.warn,
	}
	var result transfer.Result
	if single == "" {
		result, err = transfer.LoadTables(ctx, db.DB, l.Tables.tables(), l.Files[0], options)
	} else if options.Where = l.Tables.Where; piped {
		result, err = transfer.LoadFrom(ctx, db.DB, single, c.stdin, options)
	} else {
		result, err = transfer.LoadFiles(ctx, db.DB, single, l.Files, options)
	}
	p.stop()
	if _, refused := errors.AsType[*transfer.DataError](err); refused && piped {
		err = fmt.Errorf("standard input: %w", err)
	}
	return c.endWrite(l.Target, result, err, func() {
		what := "Loaded"
		if result.Files > 1 {
			what += " " + count(int64(result.Files), "file")
		}
		c.sayf("%s%s", what, p.written(ctx, " into ", db, result))
	})
}
