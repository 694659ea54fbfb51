package transfer

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/store"
	"github.com/millrace/millrace/partition"
)

// A tableList describes a folder that has an exported folder for each table.
type tableList struct {
	Job        job          `json:"job"`
	Complete   bool         `json:"complete"`
	Warnings   []string     `json:"warnings,omitempty"`
	NotCarried []string     `json:"notCarried,omitempty"`
	Tables     []tableEntry `json:"tables"`
}

type tableEntry struct {
	Name   listed          `json:"name"`
	Folder string          `json:"folder"`
	Rows   int64           `json:"rows"`
	Schema *dialect.Schema `json:"schema,omitempty"`
}

func (l *tableList) encode(w io.Writer) error { return writeIndented(w, l) }

func readTableList(ctx context.Context, path string) (*tableList, error) {
	text, err := store.ReadFile(ctx, path)
	if err != nil {
		return nil, err
	}
	list := new(tableList)
	err = json.Unmarshal(text, list)
	for _, entry := range list.Tables {
		if entry.Folder == "" || entry.Folder[0] == '.' || strings.ContainsAny(entry.Folder, `/\`) {
			err = fmt.Errorf("%q is not a folder within it", entry.Folder)
		} else if entry.Schema != nil {
			err = cmp.Or(err, entry.Schema.Check())
		}
	}
	if err != nil {
		return nil, &DataError{path, fmt.Errorf("it is damaged: %w", err)}
	}
	return list, nil
}

// folderFor returns a name that any file system tells from those that are taken, and that no reader of data sets passes over.
func folderFor(table listed, taken map[string]bool) string {
	var name strings.Builder
	for i, r := range strings.TrimPrefix(table.Schema+"."+table.Table, ".") {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || i > 0 && strings.ContainsRune("_-.", r) {
			name.WriteRune(r)
		} else {
			fmt.Fprintf(&name, "%%%02X", r)
		}
	}
	for taken[strings.ToLower(name.String())] || exportsFile.MatchString(name.String()) {
		name.WriteByte('~')
	}
	taken[strings.ToLower(name.String())] = true
	return name.String()
}

// ExportTables writes several tables, as they were at one moment, to a folder that [LoadTables] reads. It
// has a folder for each as from [Export], in one part, and a _tables.json with their schemas.
// Connections is how many are read at once. If it fails with some done, the error is an [*UnfinishedError].
func ExportTables(ctx context.Context, db *sql.DB, tables Tables, folder string, options ExportOptions) (Result, error) {
	if err := tables.check(); err != nil {
		return Result{}, err
	} else if folder == "" {
		return Result{}, invalidf("the path is empty")
	} else if options.Partitions > 1 || options.PartitionOn != "" {
		return Result{}, invalidf("%s and %s go with a single table", option("Partitions"), option("PartitionOn"))
	}
	return runExport(ctx, db, Source{Table: "*"}, folder, true, options, func(ctx context.Context, x *export) (Result, error) {
		found, err := findSet(ctx, x.db, tables, x.Connections, func(ctx context.Context, s *session, from *source) (err error) {
			from.place, err = dialect.PlaceOf(ctx, s.db.dialect, s)
			return cmp.Or(err, from.findSchema(ctx, s, true))
		})
		if err != nil {
			return Result{}, err
		}
		staging, err := openStaging(ctx, folder)
		if err != nil {
			return Result{}, err
		}
		defer staging.close()
		e := &tablesExport{export: x, set: found, staging: staging}
		err = e.run(ctx, tables.Where)
		return resultOf(e.results), err
	})
}

type tablesExport struct {
	*export
	set
	staging *staging
	list    tableList
	results []TableResult
}

func (e *tablesExport) run(ctx context.Context, where string) error {
	first, taken := e.sources[0], map[string]bool{}
	e.list = tableList{NotCarried: e.others, Job: job{
		Database: cmp.Or(e.DatabaseName, first.place.Server+"/"+first.place.Database), Where: where, Zone: first.clock.String(),
		Format: e.encoding.String(), Options: recordOptions(e.encoding.options),
	}}
	for i, table := range e.tables {
		e.list.Tables = append(e.list.Tables, tableEntry{Name: table, Folder: folderFor(table, taken), Schema: e.sources[i].schema})
		e.results = append(e.results, TableResult{Table: table.String(), Status: Waiting})
	}
	if e.staging.wasThere {
		if err := e.resume(ctx); err != nil {
			return err
		}
	}
	warnOfOthers(e.db.report, e.others)
	err := e.staging.write(ctx, tablesName, e.list.encode)
	if err == nil {
		err = e.writeMissing(ctx)
	}
	if err = cmp.Or(failures(e.results), err); err == nil {
		e.list.Complete = true
		for i := range e.results {
			e.list.Tables[i].Rows = e.results[i].Rows
		}
		if err = e.staging.write(ctx, tablesName, e.list.encode); err == nil {
			return e.staging.publish(ctx, e.db.report.warn)
		}
	}
	done := len(slices.DeleteFunc(slices.Clone(e.results), func(t TableResult) bool { return t.Status == Waiting || t.Status == Failed }))
	if done > 0 {
		return &UnfinishedError{e.staging.path, done, len(e.results), err}
	}
	e.staging.remove(ctx)
	return err
}

func (e *tablesExport) resume(ctx context.Context) error {
	folder := e.staging.path
	if !e.Resume {
		return optionf("an unfinished export is in %s; add %s to go on with it, or remove it", folder, option("Resume"))
	}
	earlier, err := readTableList(ctx, e.staging.pathOf(tablesName))
	if err == nil && (earlier.Job != e.list.Job || !slices.EqualFunc(earlier.Tables, e.list.Tables, func(a, b tableEntry) bool { return a.Name == b.Name })) {
		err = errors.New("it is of another database, other tables, or another format or options")
	}
	if err != nil {
		return fmt.Errorf("cannot resume: %w; remove %s to start again", err, folder)
	}
	for i, entry := range earlier.Tables {
		own := store.Join(folder, entry.Folder)
		if m, err := readManifest(ctx, store.Join(own, manifestName)); err == nil {
			if info, _ := m.Parts[0].find(ctx, own); info != nil {
				e.list.Tables[i], e.results[i].Status, e.results[i].Rows = entry, DoneEarlier, m.Rows
				e.list.Warnings = []string{"the export was resumed, so it spans several moments: its later tables show a later moment"}
				continue
			}
		}
		left, _ := store.ReadDir(ctx, own) // by a process that was killed
		if err := clearExport(ctx, own, left); err != nil {
			return err
		}
	}
	for _, message := range e.list.Warnings {
		e.db.report.warn(message)
	}
	return nil
}

func (e *tablesExport) writeMissing(ctx context.Context) error {
	var todo []int
	for i := range e.results {
		if e.results[i].Status == Waiting {
			todo = append(todo, i)
		}
	}
	if slices.SortStableFunc(todo, func(a, b int) int { return cmp.Compare(e.sources[b].expected, e.sources[a].expected) }); todo == nil {
		return nil
	}
	return moment{e.db, e.sources, e.Connections, e.PreferSpeed}.each(ctx, len(todo), func(ctx context.Context, n int, reader *sql.Conn) bool {
		t, began := &e.results[todo[n]], time.Now()
		t.Status = Done
		if t.Rows, t.Err = e.writeTable(ctx, reader, e.sources[todo[n]], e.list.Tables[todo[n]].Folder); t.Err != nil {
			t.Status, t.Rows = Failed, 0
		}
		t.Seconds = time.Since(began).Seconds()
		return t.Err != nil
	})
}

func (e *tablesExport) writeTable(ctx context.Context, reader *sql.Conn, from *source, folder string) (int64, error) {
	from.db.report.begin(Progress{Table: from.Table, Expected: from.expected})
	defer from.db.report.end()
	m := &manifest{Job: e.list.Job, Parts: []manifestPart{{Part: partition.Part{Query: from.query}, File: partName(0, e.list.Job.Format), Done: true}}}
	m.Job.Table = from.Table
	part := &m.Parts[0]
	err := from.readOn(ctx, reader, from.query, func(frames frame.Stream) error {
		return withShape(from.db.report.watch(frames, new(int64)), dialect.Shape{}, func(shape dialect.Shape, frames frame.Stream) error {
			m.Columns = manifestColumns(shape.Fields)
			return e.staging.write(ctx, folder+"/"+part.File, func(out io.Writer) (err error) {
				part.Rows, err = e.encoding.write(out, frames)
				return err
			})
		})
	})
	if err != nil {
		return 0, err
	}
	info, err := store.Stat(ctx, e.staging.pathOf(folder+"/"+part.File))
	if err != nil {
		return 0, err
	}
	part.Bytes = info.Size()
	return part.Rows, e.staging.write(ctx, folder+"/"+manifestName, m.encode)
}
