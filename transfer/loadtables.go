package transfer

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/store"
)

// LoadTables loads a folder that [ExportTables] wrote, as [CopyTables] would from its database.
func LoadTables(ctx context.Context, db *sql.DB, tables Tables, folder string, options LoadOptions) (Result, error) {
	options.Where = both(tables.Where, options.Where)
	w, err := options.writing()
	if err = cmp.Or(err, tables.check(), checkPath(folder)); err != nil {
		return Result{}, err
	} else if options.Read.Columns != nil || options.Read.Rename != nil || options.Types != nil {
		return Result{}, forOneTable()
	}
	ctx, report := forRun(ctx), &reporter{onProgress: options.OnProgress, onWarning: options.OnWarning}
	list, entries, err := tables.inFolder(ctx, folder)
	if err != nil {
		return Result{}, err
	}
	r := &run{writing: w}
	if r.db, err = newDatabase(ctx, db, report, options.InUTC); err != nil {
		return Result{}, err
	}
	for _, entry := range entries {
		name := entry.Name.nameIn(r.db.dialect)
		l := newLoading(name, options, report.forTable(name, len(entries)))
		f := finder{format: options.Format, warn: l.report.warn, seen: map[string]string{}}
		if err = f.addExport(ctx, store.Join(folder, entry.Folder)); err == nil {
			l.files, l.alone = f.files, len(f.files) == 1
			err = l.checkFormats()
		}
		if err != nil {
			return report.finish(Result{}, err)
		}
		shape := dialect.Shape{Rows: entry.Rows}
		if s := entry.Schema; s != nil {
			shape.Origin, shape.Columns, shape.Key = dialect.ByName(s.Dialect), s.Columns, s.PrimaryKey()
			l.notNull = s.NotNull(cmp.Or(list.Job.Options.ZeroDates, options.Read.ZeroDates) != "")
		}
		m := l.move(r, shape)
		m.schema, m.size, m.target.only = entry.Schema, entry.Rows, entry.Name.Only
		r.moves = append(r.moves, m)
	}
	for _, message := range list.Warnings {
		report.warn(message)
	}
	if options.Create && tables.All {
		warnOfOthers(report, list.NotCarried)
	}
	return report.finish(r.do(ctx, nil))
}

func (t Tables) inFolder(ctx context.Context, folder string) (list *tableList, chosen []tableEntry, err error) {
	if _, err := store.Stat(ctx, store.Join(folder, unfinishedName)); err == nil {
		return nil, nil, unfinished(folder)
	}
	switch list, err = readTableList(ctx, store.Join(folder, tablesName)); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, fmt.Errorf("%s has no %s, so it is no export of several tables; load it into one table", folder, tablesName)
	case err != nil:
		return nil, nil, err
	case !list.Complete:
		return nil, nil, unfinished(folder)
	}
	var names []listed
	for _, entry := range list.Tables {
		if t.All || slices.Contains(t.Names, entry.Name.String()) {
			names = append(names, entry.Name)
		}
	}
	for _, name := range t.Names {
		if !slices.ContainsFunc(names, func(l listed) bool { return l.String() == name }) {
			return nil, nil, invalidf("%s has no table %s; its %s lists those that it has", folder, name, tablesName)
		}
	}
	names, err = t.withoutExcluded(names, "")
	return list, slices.DeleteFunc(slices.Clone(list.Tables), func(e tableEntry) bool { return !slices.Contains(names, e.Name) }), err
}

func holdsTables(ctx context.Context, path string) bool {
	_, err := store.Stat(ctx, store.Join(path, tablesName))
	return err == nil
}
