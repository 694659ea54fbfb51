package command

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/millrace/millrace/frame"
)

type queryCommand struct {
	URL    string     `arg:"" help:"The database."`
	SQL    string     `arg:"" help:"The statement, or - to read it from standard input."`
	Format string     `short:"f" placeholder:"NAME" help:"table, or any format of export. The default is table on a terminal, and otherwise csv."`
	Output writeFlags `embed:""`
}

func (*queryCommand) Help() string {
	return `Examples:

  millrace query mysql://app@localhost/shop 'SELECT * FROM orders LIMIT 10'
  millrace query "$URL" 'SELECT id, total FROM orders' --format jsonl | jq .total
  millrace query 'sqlserver://app@db?database=shop' - < report.sql`
}

func (q *queryCommand) Run(ctx context.Context, c *console) error {
	write, err := q.writer(c)
	if err != nil {
		return err
	}
	db, err := c.connect(ctx, q.URL, passwordVariable)
	if err != nil {
		return err
	}
	defer db.Close()
	return abandonable(ctx, func() error {
		if q.SQL == standardStream {
			text, err := io.ReadAll(c.stdin)
			if q.SQL = string(text); err != nil {
				return err
			}
		}
		sets := 0
		err := db.run(ctx, nil, q.SQL, func(frames frame.Stream) error {
			sets++
			return write(frames, sets == 1)
		})
		if err == nil && sets == 0 && isTerminal(c.stdout) {
			c.sayf("OK")
		}
		return err
	})
}

// writer returns the function that prints each result set.
func (q *queryCommand) writer(c *console) (func(frames frame.Stream, first bool) error, error) {
	if q.Format == "table" && q.Output != (writeFlags{}) {
		return nil, usagef("the output flags are for files' formats, not for a table")
	}
	if q.Format == "table" || q.Format == "" && q.Output == (writeFlags{}) && isTerminal(c.stdout) {
		return func(frames frame.Stream, _ bool) error {
			rows, err := printTable(c.stdout, frames)
			if err == nil && !c.quiet {
				_, err = fmt.Fprintf(c.stdout, "(%s)\n", count(rows, "row"))
			}
			return err
		}, nil
	}
	e, err := q.Output.encoding(q.Format, standardStream)
	if err != nil {
		return nil, err
	}
	return func(frames frame.Stream, first bool) error {
		if !first && e.Name != "jsonl" {
			return errors.New("a second result set cannot follow the first in one file; use --format table or jsonl")
		}
		_, err := e.write(c.stdout, frames)
		return err
	}, e.checkFitFor(c.stdout)
}
