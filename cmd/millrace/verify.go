package main

import (
	"context"

	"github.com/millrace/millrace/transfer"
)

// pairArguments are the databases of a copy or a comparison.
type pairArguments struct {
	From string `arg:"" name:"from-url" help:"The source. Its password may be in $$MILLRACE_FROM_PASSWORD."`
	To   string `arg:"" name:"to-url" help:"The target. Its password may be in $$MILLRACE_TO_PASSWORD."`
}

func (p pairArguments) with(c *console, use func(from, to *database) error) error {
	from, err := c.open(p.From, fromSide)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := c.open(p.To, toSide)
	if err != nil {
		return err
	}
	defer to.Close()
	return use(from, to)
}

type verifyCommand struct {
	Pair    pairArguments `embed:""`
	Tables  tablesFlags   `embed:""`
	ToTable string        `placeholder:"T" help:"The target's table, if it has another name."`

	Key         []string `sep:"none" placeholder:"A,B" help:"The columns by which to name a row that differs, if not the primary key."`
	Connections int      `placeholder:"N" help:"How many tables are compared at once (4)."`
	PreferSpeed bool     `help:"Do not keep the source's writers waiting, even if the tables are then not of one moment."`
}

func (*verifyCommand) Help() string {
	return `Compares every value, in any order. The exit code is 5 if any differs.

Examples:

  millrace verify mysql://app@old/shop postgres://app@new/shop --all
  millrace verify "$FROM" "$TO" --table orders --where 'id < 1000000'`
}

func (v *verifyCommand) Run(ctx context.Context, c *console) error {
	return v.Pair.with(c, func(from, to *database) error {
		b := c.newBoard("Verifying", v.Tables.single() == "")
		result, err := transfer.Verify(ctx, from.DB, v.Tables.tables(), to.DB, transfer.VerifyOptions{
			ToTable: v.ToTable, Key: splitLists(v.Key), Connections: v.Connections, PreferSpeed: v.PreferSpeed, OnProgress: b.update, OnWarning: c.warn,
		})
		b.stop()
		if c.end(result); err == nil {
			c.sayf("No difference in %s: %s", count(int64(len(result.Tables)), "table"), b.summary(result.Rows))
		}
		return err
	})
}
