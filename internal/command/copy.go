package command

import (
	"cmp"
	"context"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/dialect"
)

type copyCommand struct {
	From    string      `arg:"" name:"from-url" help:"The database to read. Its password may be in $$MILLRACE_FROM_PASSWORD."`
	To      string      `arg:"" name:"to-url" help:"The database to write. Its password may be in $$MILLRACE_TO_PASSWORD."`
	Table   string      `short:"t" required:"" placeholder:"T" help:"The table to copy."`
	ToTable string      `xor:"target" placeholder:"T" help:"The table to write, if it has another name."`
	Query   string      `xor:"target" placeholder:"SQL" help:"Copy this query's rows into --table."`
	Target  targetFlags `embed:""`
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
	from, err := c.connect(ctx, cp.From, "MILLRACE_FROM_PASSWORD")
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := c.connect(ctx, cp.To, "MILLRACE_TO_PASSWORD")
	if err != nil {
		return err
	}
	defer to.Close()
	source, err := from.source(ctx, cp.Table, cp.Query)
	if err != nil {
		return err
	}
	target, err := cp.Target.open(ctx, c, to, cmp.Or(cp.ToTable, cp.Table))
	if err != nil {
		return err
	}
	shape := dialect.Shape{Origin: from.dialect, Columns: source.catalog}
	if cp.Target.Create && source.table != nil {
		if shape.Key, err = source.table.PrimaryKey(ctx, from); err != nil {
			return err
		}
	}
	p := c.startProgress("Copying", source.expected)
	var rows int64
	err = withFields(p.watch(from.readRows(ctx, nil, source.query)), func(fields []frame.Field, frames frame.Stream) (err error) {
		shape.Fields = fields
		rows, err = target.write(ctx, shape, frames)
		return err
	})
	if p.stop(); err == nil {
		c.sayf("Copied to %s: %s", target.table, p.summary(rows))
	}
	return err
}
