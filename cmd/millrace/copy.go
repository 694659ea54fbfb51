package main

import (
	"cmp"
	"context"

	"github.com/millrace/millrace/transfer"
)

type copyCommand struct {
	Pair    pairArguments `embed:""`
	Tables  tablesFlags   `embed:""`
	ToTable string        `xor:"target" placeholder:"T" help:"The table to write, if it has another name."`
	Query   string        `xor:"target" placeholder:"SQL" help:"Copy this query's rows into --table."`
	Target  targetFlags   `embed:""`

	Incremental string `group:"Modes" placeholder:"COL" help:"Upsert only the rows that are new or changed, by a column that grows with each change."`
	Verify      bool   `help:"Compare each table with its source once it is written."`
	ZeroDates   string `enum:"null," default:"" placeholder:"null" help:"Copy a date such as 0000-00-00 as NULL."`
	PreferSpeed bool   `help:"Do not keep the source's writers waiting, even if the rows are then not of one moment."`
}

func (*copyCommand) Help() string {
	return `Each table gets all of its rows or none. The two servers may be of different kinds.

Examples:

  millrace copy mysql://app@old/shop postgres://app@new/shop --all --create --verify
  millrace copy "$FROM" "$TO" --all --exclude 'tmp_*' --mode replace
  millrace copy "$FROM" "$TO" --table orders --incremental updated_at --delete --create
  millrace copy 'sqlserver://app@db?database=shop' mysql://app@new/shop --table dbo.orders --to-table orders --create
  millrace copy "$FROM" "$TO" --query 'SELECT id, total FROM orders WHERE paid' --table paid --create`
}

func (cp *copyCommand) Run(ctx context.Context, c *console) error {
	single, t := cp.Tables.single(), cp.Target
	table := cmp.Or(cp.ToTable, single)
	if single == "" && cp.ToTable+cp.Query != "" {
		return usagef("--to-table and --query go with a single --table")
	} else if cp.Pair.From == cp.Pair.To && cp.Query == "" && table == single && (single != "" || cp.Tables.All) {
		return usagef("that would copy the table into itself; name another database, or another table with --to-table")
	}
	columns, rename, types, err := t.columnOptions()
	if err != nil {
		return err
	}
	return cp.Pair.with(c, func(from, to *database) (err error) {
		b := c.newBoard("Copying", single == "")
		options := transfer.CopyOptions{
			Create: t.Create, Mode: t.Mode, Key: splitLists(t.Key), Delete: t.Delete, Resume: t.Resume, Connections: t.Connections,
			Incremental: cp.Incremental, Verify: cp.Verify, RoundTimes: t.RoundTimes, WithoutTransactions: t.WithoutTransactions,
			Columns: columns, Rename: rename, Types: types, ZeroDates: cp.ZeroDates, DryRun: t.DryRun,
			PreferSpeed: cp.PreferSpeed, OnProgress: b.update, OnWarning: c.warn,
		}
		var result transfer.Result
		switch source := (transfer.Source{Query: cp.Query, Where: cp.Tables.Where}); {
		case single == "":
			result, err = transfer.CopyTables(ctx, from.DB, cp.Tables.tables(), to.DB, options)
		case cp.Query == "":
			source.Table = single
			fallthrough
		default:
			result, err = transfer.Copy(ctx, from.DB, source, to.DB, table, options)
		}
		b.stop()
		return c.endWrite(t, result, err, func() {
			what := "Copied"
			if cp.Verify {
				what += " and verified"
			}
			c.sayf("%s%s", what, b.written(ctx, " to ", to, result))
		})
	})
}
