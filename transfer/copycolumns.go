package transfer

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/columns"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/driverkit"
)

func (c *copying) naming(names []string) format.ReadOptions {
	options := format.ReadOptions{Columns: c.Columns, Rename: c.Rename, Fields: c.target.fields}
	if c.Create && c.source.Table != "" && c.source.db.dialect == c.target.db.dialect { // these names need no repair
		for _, name := range names {
			options.Fields = append(options.Fields, frame.Field{Name: name})
		}
	}
	return options
}

// newNames returns those of a table's chosen columns, by their own. A mistake is left for choose to tell.
func (c *copying) newNames() map[string]string {
	var all []string
	for _, column := range c.source.columns {
		all = append(all, column.Name)
	}
	chosen, _ := columns.Choose(all, c.naming(all))
	names := map[string]string{}
	for _, column := range chosen {
		names[all[column.Position]], c.names = column.Name, append(c.names, [2]string{all[column.Position], column.Name})
	}
	return names
}

// choose settles which of the source's columns are copied, and gives the shape their new names.
func (c *copying) choose(names []string) (err error) {
	options := c.naming(names)
	options.Warn, c.names = c.source.db.report.warn, nil
	if c.chosen, err = columns.Choose(names, options); err != nil {
		return invalidf("%v", err)
	}
	key := slices.Clone(c.shape.Key)
	for _, chosen := range c.chosen {
		column := dialect.Named(c.source.columns, names[chosen.Position])
		if at := slices.IndexFunc(key, func(part dialect.IndexColumn) bool { return part.Name == column.Name }); at >= 0 {
			c.shape.Key[at].Name, key[at].Name = chosen.Name, ""
		}
		c.names, column.Name = append(c.names, [2]string{column.Name, chosen.Name}), chosen.Name
		c.shape.Columns = append(c.shape.Columns, column)
	}
	if at := slices.IndexFunc(key, func(part dialect.IndexColumn) bool { return part.Name != "" }); at >= 0 && c.target.create {
		c.source.db.report.warn(fmt.Sprintf("the new table has no primary key, as column %q of the source's is left out", key[at].Name))
		c.shape.Key = nil
	}
	return nil
}

// narrow has a table's query select only the chosen columns. Where one goes to a column of
// its own character set, and Unicode might not carry its text, it selects the stored bytes.
func (c *copying) narrow(ctx context.Context) error {
	from := c.source
	mayChange := from.db.dialect == c.target.db.dialect && slices.ContainsFunc(from.columns, dialect.Column.MayChange)
	if from.columns == nil || len(c.Columns) == 0 && !mayChange {
		return nil
	}
	var all, names, stored []string
	for _, column := range from.columns {
		all = append(all, column.Name)
	}
	if err := c.choose(all); err != nil {
		return err
	}
	for i := range c.chosen {
		names, c.chosen[i].Position = append(names, all[c.chosen[i].Position]), i
	}
	if mayChange && c.target.create {
		if err := c.planAhead(ctx, names); err != nil {
			return err
		}
	}
	from.behind = nil
	for i, column := range c.shape.Columns {
		if to := c.target.columnFor(column.Name); mayChange && column.MayChange() && to != nil && dialect.Named(c.target.columns, to.Name).Charset == column.Charset {
			stored, c.stored = append(stored, names[i]), append(c.stored, column.Name)
		} else {
			column.Name = names[i]
			from.behind = append(from.behind, column)
		}
	}
	c.selecting = func(where string) string { return from.table.SelectStored(where, names, stored) }
	c.query = c.selecting(from.Where)
	return nil
}

// planAhead designs the new table before any row is read.
func (c *copying) planAhead(ctx context.Context, names []string) error {
	shape := c.shape
	err := c.source.db.borrow(ctx, func(s *session) (err error) {
		shape.Fields, err = c.source.table.Rows("").Fields(ctx, s, names)
		return err
	})
	if err != nil {
		return err
	}
	for i := range shape.Fields {
		field := &shape.Fields[i]
		dialect.Mark(field, c.source.columns)
		field.Name = c.chosen[i].Name
		field.NotNull = field.NotNull && !c.source.traits.IsView && (c.ZeroDates == "" || !hasDate(field.Kind))
	}
	return c.target.db.borrow(ctx, func(s *session) error { return c.target.plan(ctx, s, shape) })
}

// withChosen yields the chosen columns, under their new names.
func (c *copying) withChosen(frames frame.Stream) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		next, stop := iter.Pull2(frames)
		defer stop()
		err := withFields(next, func(fields []frame.Field, frames frame.Stream) error {
			if c.chosen == nil {
				if err := c.choose(namesOf(fields)); err != nil {
					return err
				}
			}
			names := make([]string, len(fields)) // a column that is left out gets none
			var kept []string
			for _, chosen := range c.chosen {
				names[chosen.Position], kept = chosen.Name, append(kept, chosen.Name)
			}
			frames = relabeled(frames, func(position int, field *frame.Field) {
				if field.Name = names[position]; slices.Contains(c.stored, field.Name) {
					field.SQLType = driverkit.StoredText
				}
				at := slices.IndexFunc(c.shape.Columns, func(column dialect.Column) bool { return column.Name == field.Name })
				if to := c.target.columnFor(field.Name); at >= 0 && field.SQLType == "" && to != nil && to.IsJSON() && strings.HasSuffix(c.shape.Columns[at].Declared, "[]") {
					field.SQLType = "_TEXT" // a result does not say that a user's type is an array
				}
			})
			if len(kept) < len(fields) {
				frames = frame.Project(frames, kept...)
			}
			frames(yield)
			return nil
		})
		if err != nil {
			yield(nil, err)
		}
	}
}
