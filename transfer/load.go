package transfer

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/dialect"
)

// LoadOptions say how [Load] works. The zero value is ready for use.
type LoadOptions struct {
	// Format is by default that of the path's extension or the folder's manifest, or CSV for a reader.
	Format Format
	// Read says how to read the files. A setting that would be ignored is refused: so
	// are Fields, InferRows and AllText without Create, as the table has its types.
	Read format.ReadOptions

	// Create creates the table, and drops it again if the load fails. Without a Mode, it must not exist.
	Create bool
	// Mode, Key, Delete, Resume and Connections are as in [CopyOptions].
	Mode           Mode
	Key            []string
	Delete, Resume bool
	Connections    int
	// Where is SQL: a condition on the rows that are stored, and on those that Delete removes.
	Where string
	// Types are for some columns of a new table, by their final names, as its database writes them: "DECIMAL(12,2)".
	Types map[string]string
	// DryRun reads the rows and checks them against the table's types. It creates and writes nothing.
	DryRun bool
	// RoundTimes rounds fractions of a second that a column cannot keep, instead of failing.
	RoundTimes bool
	// WithoutTransactions accepts a table that cannot roll back, such as MyISAM. A
	// failure may then leave rows behind.
	WithoutTransactions bool
	// InUTC writes in UTC, whatever the session's zone. Defaults and triggers then see UTC's time.
	InUTC bool

	OnProgress func(Progress)
	OnWarning  func(Warning)
}

// Load adds to a table the rows of a file, a folder or a pattern's matches: all of
// them or none. Columns are matched by name, whatever their case, spacing and order.
// Those that the file lacks get their defaults, and those that the server computes
// are left out, with a warning.
//
// The table is written as for [millrace.InsertFrames].
func Load(ctx context.Context, db *sql.DB, table, path string, options LoadOptions) (Result, error) {
	return LoadFiles(ctx, db, table, []string{path}, options)
}

// LoadFiles is [Load] from several paths, in one transaction. Each is a file, a folder
// that [Export] or another tool wrote, or a pattern as for [filepath.Match], in which **
// stands for any depth of folders.
//
// The files' columns are united by name, in types that hold every value, or else refused.
// A folder named key=value in their paths gives a column too, unless the one path is a file.
func LoadFiles(ctx context.Context, db *sql.DB, table string, paths []string, options LoadOptions) (Result, error) {
	if len(paths) == 0 {
		return Result{}, invalidf("there is no path")
	}
	if len(paths) == 1 && checkPath(paths[0]) == nil && holdsTables(ctx, paths[0]) {
		return LoadTables(ctx, db, Tables{Names: []string{table}}, paths[0], options)
	}
	l := newLoading(table, options, nil)
	f := finder{format: options.Format, warn: l.report.warn, seen: map[string]string{}, manifests: map[string]*manifest{}}
	for _, path := range paths {
		if err := f.addNamed(ctx, path, len(paths) == 1); err != nil {
			return l.report.finish(Result{}, err)
		}
	}
	if l.files = l.withoutEmpty(ctx, f.files); len(l.files) == 0 {
		return l.report.finish(Result{}, errors.New("the paths lead to no file that has rows"))
	}
	l.alone = len(paths) == 1 && l.files[0].path == paths[0]
	if export := l.files[0].export; !l.alone && (len(paths) > 1 || export == nil || filepath.Dir(l.files[0].path) != filepath.Clean(paths[0])) {
		l.keys = keyNames(l.files)
	}
	return l.report.finish(l.run(ctx, db))
}

// LoadFrom is [Load] from a reader. Once ctx ends, it does not wait for a read from r.
func LoadFrom(ctx context.Context, db *sql.DB, table string, r io.Reader, options LoadOptions) (_ Result, err error) {
	file := &inputFile{stream: r, size: -1, rows: -1}
	if file.format, err = options.Format.choose(""); err != nil {
		return Result{}, err
	}
	if opened, ok := r.(*os.File); ok {
		info, _ := opened.Stat()
		file.size = sizeOf(info)
	}
	l := newLoading(table, options, nil)
	l.files, l.alone = []*inputFile{file}, true
	return l.report.finish(l.run(ctx, db))
}

// A loading is a load that is under way.
type loading struct {
	LoadOptions
	input
	table   string
	alone   bool                   // the caller has named one file, which needs no survey
	keys    []string               // in the files' paths
	notNull func(frame.Field) bool // in the table that the files are from, if that is known
}

func newLoading(table string, options LoadOptions, report *reporter) *loading {
	l := &loading{LoadOptions: options, table: table}
	l.report = cmp.Or(report, &reporter{onProgress: options.OnProgress, onWarning: options.OnWarning})
	l.firstNaN = map[string]int64{}
	warn := l.report.warn
	if options.Read.Warn != nil {
		warn = func(message string) {
			l.report.warn(message)
			options.Read.Warn(message)
		}
	}
	l.warnings = fileWarnings{warn: warn, repeats: map[string]*repeat{}}
	return l
}

// withoutEmpty passes over the empty text files among several, such as Spark writes for a task without rows.
func (l *loading) withoutEmpty(ctx context.Context, all []*inputFile) []*inputFile {
	return slices.DeleteFunc(all, func(file *inputFile) bool {
		empty := len(all) > 1 && file.export == nil && plainText.has(file.format) && file.isEmpty(ctx)
		if empty {
			l.warnings.add(file.path, "the file is empty")
		}
		return empty
	})
}

func (o *LoadOptions) writing() (writing, error) {
	w := writing{
		mode: o.Mode, key: o.Key, where: o.Where, filter: o.Where, mayCreate: o.Create, deletes: o.Delete, resume: o.Resume, connections: o.Connections,
		roundTimes: o.RoundTimes, withoutTransactions: o.WithoutTransactions, dryRun: o.DryRun, types: o.Types,
	}
	if o.Key != nil && o.Mode != Upsert {
		return w, invalidf("%s goes with %s upsert", option("Key"), option("Mode"))
	}
	return w, cmp.Or(o.check(), w.checkOptions())
}

func (l *loading) run(ctx context.Context, pool *sql.DB) (Result, error) {
	defer l.warnings.sumUp()
	w, err := l.writing()
	if err := cmp.Or(l.checkFormats(), err); err != nil {
		return Result{}, err
	}
	ctx = forRun(ctx)
	r := &run{writing: w}
	if r.db, err = newDatabase(ctx, pool, l.report, l.InUTC); err != nil {
		return Result{}, err
	}
	r.moves = []*move{l.move(r, dialect.Shape{})}
	result, err := r.do(ctx, nil)
	result.Files = len(l.files)
	return result, err
}

// move returns the load as a part of a run. The shape has what is known of the table that the files are from.
func (l *loading) move(r *run, shape dialect.Shape) *move {
	t := &target{db: r.db.forTable(l.report), writing: r.writing}
	m := &move{TableResult: TableResult{Table: l.table, Status: Waiting}, target: t, job: fingerprint(l.files[0].path, r.mode, r.filter)}
	m.prepare = func(ctx context.Context) error { return l.prepare(ctx, t) }
	m.rows = func(ctx context.Context, _ *sql.Conn, use func(dialect.Shape, frame.Stream) error) (err error) {
		defer l.close()
		if err = l.open(ctx); err == nil {
			l.warnOfKeys(t)
			totals := l.totals()
			totals.Table = l.table
			l.report.begin(totals)
			shape.Fields, shape.Inferred = slices.Clone(l.fields()), slices.ContainsFunc(l.files, (*inputFile).isInferred)
			for i := 0; l.notNull != nil && i < len(shape.Fields); i++ {
				shape.Fields[i].NotNull = l.notNull(shape.Fields[i])
			}
			err = use(shape, l.frames(ctx))
		}
		if err != nil {
			err = l.locate(ctx, err)
		}
		return err
	}
	return m
}

func (l *loading) checkFormats() error {
	options := l.Read
	if l.keys != nil { // a marker of NULL may be in a path
		options.Null, options.Nulls = "", nil
	}
	for i, file := range l.files {
		if i == 0 || file.format != l.files[i-1].format {
			if err := checkReads(options, file.format); err != nil {
				return err
			}
		}
	}
	return nil
}

// prepare settles how each file is read.
func (l *loading) prepare(ctx context.Context, t *target) error {
	s := &survey{files: l.files, keyNames: l.keys, options: l.Read, warn: l.report.warn, warnOf: l.warnings.add}
	if !t.create {
		s.table, s.options.Fields, s.options.AllText, s.options.InferRows = t, t.textFields(), false, 0
	} else if len(l.Types) > 0 {
		s.options.Types = t.readTypes()
	}
	if l.alone {
		l.files[0].options = s.options
		return nil
	}
	l.reshaper = &reshaper{survey: s}
	return s.run(ctx)
}

// warnOfKeys says that a file that is named alone does not get the columns in its path.
func (l *loading) warnOfKeys(t *target) {
	if !l.alone || l.Read.Columns != nil {
		return
	}
	for _, name := range keyNames(l.files) {
		inFile := slices.ContainsFunc(l.fields(), func(f frame.Field) bool { return strings.EqualFold(f.Name, name) })
		if !inFile && (t.create || t.columnFor(name) != nil) {
			l.report.warn(fmt.Sprintf("%s=... in the path is not loaded; to get that column, name the folder or a pattern", name))
		}
	}
}

func (o *LoadOptions) check() error {
	switch r := o.Read; {
	case r.HeaderLine < 0 || r.InferRows < 0:
		return invalidf("%s and %s count from 1", option("HeaderLine"), option("InferRows"))
	case r.MemoryBudget < 0:
		return invalidf("%s cannot be negative", option("MemoryBudget"))
	case !o.Create && (r.AllText || r.InferRows > 0):
		return invalidf("%s and %s go with %s; a table that exists has its types", option("AllText"), option("InferRows"), option("Create"))
	case !o.Create && r.Fields != nil:
		return invalidf("%s go with %s; a table that exists has its types", option("Fields"), option("Create"))
	case r.Types != nil:
		return invalidf("give the %s of a load as SQL, beside %s", option("Types"), option("Create"))
	}
	return nil
}
