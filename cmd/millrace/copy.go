package main

import (
	"cmp"
	"context"

	"github.com/millrace/millrace/transfer"
)

type copyCommand struct {
	From    string      `arg:"" name:"from-url" help:"The database to read. Its password may be in $$MILLRACE_FROM_PASSWORD."`
	To      string      `arg:"" name:"to-url" help:"The database to write. Its password may be in $$MILLRACE_TO_PASSWORD."`
	Table   string      `short:"t" required:"" placeholder:"T" help:"The table to copy."`
	ToTable string      `xor:"target" placeholder:"T" help:"The table to write, if it has another name."`
	Query   string      `xor:"target" placeholder:"SQL" help:"Copy this query's rows into --table."`
	Target  targetFlags `embed:""`

	ZeroDates   string `enum:"null," default:"" placeholder:"null" help:"Copy a date such as 0000-00-00 as NULL."`
	PreferSpeed bool   `help:"Do not keep the source's writers waiting, even if the rows are then not of one moment."`
}

func (*copyCommand) Help() string {
	return `All rows are added or none. The two servers may be of different kinds.

Examples:

  millrace copy mysql://app@old/shop mysql://app@new/shop --table orders
  millrace copy 'sqlserver://app@db?database=shop' mysql://app@new/shop --table dbo.orders --to-table orders --create
  millrace copy "$FROM" "$TO" --query 'SELECT id, total FROM orders WHERE paid' --table paid --create`
}

func (cp *copyCommand) Run(ctx context.Context, c *console) error {
	if cp.From == cp.To && cp.Query == "" && cmp.Or(cp.ToTable, cp.Table) == cp.Table {
		return usagef("that would copy the table into itself; name another database, or another table with --to-table")
	}
	columns, rename, types, err := cp.Target.columnOptions()
	if err != nil {
		return err
	}
	from, err := c.open(cp.From, "MILLRACE_FROM_PASSWORD")
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := c.open(cp.To, "MILLRACE_TO_PASSWORD")
	if err != nil {
		return err
	}
	defer to.Close()
	source, table := transfer.Source{Table: cp.Table}, cmp.Or(cp.ToTable, cp.Table)
	if cp.Query != "" {
		source = transfer.Source{Query: cp.Query}
	}
	p := c.newProgress("Copying")
	result, err := transfer.Copy(ctx, from.DB, source, to.DB, table, transfer.CopyOptions{
		Create: cp.Target.Create, RoundTimes: cp.Target.RoundTimes, WithoutTransactions: cp.Target.WithoutTransactions,
		Columns: columns, Rename: rename, Types: types, ZeroDates: cp.ZeroDates, DryRun: cp.Target.DryRun,
		PreferSpeed: cp.PreferSpeed, OnProgress: p.update, OnWarning: c.warn,
	})
	p.stop()
	return c.endWrite(cp.Target, result, err, func() { c.sayf("Copied to %s: %s", to.quote(ctx, table), p.summary(result.Rows)) })
}
