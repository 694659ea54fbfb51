package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/transfer"
)

type loadCommand struct {
	URL    string          `arg:"" help:"The database."`
	File   string          `arg:"" help:"A file, - for standard input, or a folder that export made."`
	Table  string          `short:"t" required:"" placeholder:"T" help:"The table to add the rows to."`
	Format transfer.Format `short:"f" placeholder:"NAME" help:"csv, tsv, jsonl or json, each also with .gz or .zst; parquet, arrow, arrows or xlsx. The default is the file's extension."`
	Target targetFlags     `embed:""`
	Input  readFlags       `embed:""`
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
	read, err := l.Input.options()
	if err != nil {
		return err
	}
	db, err := c.open(l.URL, passwordVariable)
	if err != nil {
		return err
	}
	defer db.Close()
	p := c.newProgress("Loading")
	options := transfer.LoadOptions{
		Format: l.Format, Read: read, Create: l.Target.Create, RoundTimes: l.Target.RoundTimes, WithoutTransactions: l.Target.WithoutTransactions,
		OnProgress: p.update, OnWarning: c.warn,
	}
	var result transfer.Result
	if l.File == standardStream {
		result, err = transfer.LoadFrom(ctx, db.DB, l.Table, c.stdin, options)
	} else {
		result, err = transfer.Load(ctx, db.DB, l.Table, l.File, options)
	}
	if p.stop(); err == nil {
		c.sayf("Loaded into %s: %s", db.quote(ctx, l.Table), p.summary(result.Rows))
	} else if _, refused := errors.AsType[*transfer.DataError](err); refused && l.File == standardStream {
		err = fmt.Errorf("standard input: %w", err)
	}
	return err
}
