package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/ctxio"
	"github.com/millrace/millrace/transfer"
)

type queryCommand struct {
	URL    string          `arg:"" help:"The database."`
	SQL    string          `arg:"" help:"The statement, or - to read it from standard input."`
	Format transfer.Format `short:"f" placeholder:"NAME" help:"table, or any format of export. The default is table on a terminal, and otherwise csv."`
	Output writeFlags      `embed:""`
}

func (*queryCommand) Help() string {
	return `Examples:

  millrace query mysql://app@localhost/shop 'SELECT * FROM orders LIMIT 10'
  millrace query "$URL" 'SELECT id, total FROM orders' --format jsonl | jq .total
  millrace query 'sqlserver://app@db?database=shop' - < report.sql`
}

func (q *queryCommand) Run(ctx context.Context, c *console) error {
	asTable := q.Format == "table" || q.Format == "" && q.Output == (writeFlags{}) && isTerminal(c.stdout)
	if asTable && q.Output != (writeFlags{}) {
		return usagef("the output flags are for files' formats, not for a table")
	}
	write, err := q.Output.options()
	if err := cmp.Or(err, checkFitFor(c.stdout, q.Format)); err != nil {
		return err
	}
	db, err := c.open(q.URL, anySide)
	if err != nil {
		return err
	}
	defer db.Close() // which waits until a cancelled statement has been stopped
	if q.SQL == standardStream {
		text, err := io.ReadAll(ctxio.Reader(ctx, c.stdin))
		if q.SQL = string(text); err != nil {
			return err
		}
	}
	var result transfer.Result
	if asTable {
		out := ctxio.Writer(ctx, c.stdout)
		result, err = transfer.QueryFunc(ctx, db.DB, q.SQL, transfer.QueryOptions{OnWarning: c.warn}, func(frames frame.Stream) error {
			rows, err := printTable(out, frames, screenWidth(c.stdout))
			if err == nil && !c.quiet {
				_, err = fmt.Fprintf(out, "(%s)\n", count(rows, "row"))
			}
			return err
		})
	} else {
		result, err = transfer.Query(ctx, db.DB, q.SQL, c.stdout, transfer.QueryOptions{Format: q.Format, Write: write, OnWarning: c.warn})
	}
	switch {
	case err != nil && ctx.Err() != nil:
		c.stored = "what the statement had committed by then stays"
	case err != nil && strings.Contains(strings.TrimRight(q.SQL, "; \t\r\n"), ";"):
		c.stored = "what any statement before it had committed stays"
	case err != nil || !isTerminal(c.stdout):
	case result.Changed != nil && (result.Sets == 0 || *result.Changed > 0):
		c.sayf("OK, %s changed", count(*result.Changed, "row"))
	case result.Sets == 0:
		c.sayf("OK")
	}
	return err
}
