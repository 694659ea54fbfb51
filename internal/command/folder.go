package command

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/atomicfile"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/partition"
)

// A folderExport writes a file for each part into a staging folder, which takes
// the final name when all are there.
type folderExport struct {
	*export
	final, staging string
	progress       *progress

	mu       sync.Mutex
	manifest *manifest
}

func (x *export) toFolder(ctx context.Context) error {
	final, err := filepath.Abs(x.Out)
	if err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(final); err == nil {
		final = target
	}
	if err := checkReplaceable(final); err != nil {
		return err
	}
	f := &folderExport{export: x, final: final, staging: final + atomicfile.Suffix}
	if _, err = os.Stat(f.staging); errors.Is(err, fs.ErrNotExist) {
		err = f.start(ctx)
	} else if err == nil {
		err = f.resume()
	}
	if err != nil {
		return err
	}
	earlier := f.manifest.Rows
	f.progress = x.console.startProgress("Exporting", x.source.expected-earlier)
	err = f.writeMissing(ctx)
	if f.progress.stop(); err != nil {
		f.giveUp()
		return err
	}
	if err := f.publish(); err != nil {
		return fmt.Errorf("the export is complete in %s, but cannot take its name: %w", f.staging, err)
	}
	summary := f.progress.summary(f.manifest.Rows - earlier)
	if earlier > 0 {
		summary += ", after " + count(earlier, "row") + " before"
	}
	x.console.sayf("Exported %s to %s: %s", count(int64(len(f.manifest.Parts)), "part"), x.Out, summary)
	return nil
}

func (f *folderExport) job() job {
	return job{f.db.name, f.Table, f.Query, f.encoding.String(), f.Output}
}

func (f *folderExport) start(ctx context.Context) error {
	const rowsPerPart, mostParts = 2_000_000, 1000
	plan, err := f.plan(ctx, max(int(min(f.source.expected/rowsPerPart, mostParts)), f.Connections))
	if err != nil {
		return err
	}
	f.manifest = &manifest{Job: f.job(), On: plan.On}
	for _, part := range plan.Parts {
		f.manifest.Parts = append(f.manifest.Parts, manifestPart{Part: part, File: partName(part.Index, f.encoding.String())})
	}
	if err := os.Mkdir(f.staging, 0o777); err != nil {
		return err
	}
	if older, err := os.Stat(f.final); err == nil {
		// A private folder stays private, on file systems that have permissions.
		_ = os.Chmod(f.staging, older.Mode()|0o700)
	}
	return f.manifest.save(f.staging)
}

func (f *folderExport) resume() (err error) {
	if !f.Resume {
		return fmt.Errorf("an unfinished export is in %s; add --resume to go on with it, or remove it", f.staging)
	}
	if f.manifest, err = readManifest(f.staging); err != nil {
		return fmt.Errorf("cannot resume: %w; remove %s to start again", err, f.staging)
	}
	m := f.manifest
	if m.Job != f.job() || f.PartitionOn != "" && !strings.EqualFold(f.PartitionOn, m.On) {
		return fmt.Errorf("%s is of another database, source, format or options; repeat those in its %s, or remove it", f.staging, manifestName)
	}
	leftovers, err := fs.Glob(os.DirFS(f.staging), ".millrace-*"+atomicfile.Suffix) // of a process that was killed
	for _, name := range leftovers {
		err = cmp.Or(err, os.Remove(filepath.Join(f.staging, name)))
	}
	for i, part := range m.Parts {
		if !part.isIntact(f.staging) {
			m.Parts[i] = manifestPart{Part: part.Part, File: part.File}
		}
	}
	if done := f.partsDone(); done > 0 && done < len(m.Parts) {
		f.console.sayf("Resuming after %d of %d parts", done, len(m.Parts))
		f.warn("the export was resumed, so its later parts show a later moment")
	}
	return cmp.Or(err, m.save(f.staging))
}

func (f *folderExport) partsDone() (done int) {
	for _, part := range f.manifest.Parts {
		if part.Done {
			done++
		}
	}
	return done
}

// warn tells the user, and whoever reads the manifest later.
func (f *folderExport) warn(message string) {
	f.console.warn(message)
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Contains(f.manifest.Warnings, message) {
		f.manifest.Warnings = append(f.manifest.Warnings, message)
	}
}

func (f *folderExport) writeMissing(ctx context.Context) error {
	plan := partition.Plan{Table: f.Table}
	for _, part := range f.manifest.Parts {
		if !part.Done {
			plan.Parts = append(plan.Parts, part.Part)
		}
	}
	options := partition.Options{Connections: f.Connections, Warn: f.warn, Retry: f.retry}
	return plan.Read(ctx, f.db.DB, options, func(ctx context.Context, conn *sql.Conn, part partition.Part) error {
		if err := f.writePart(ctx, conn, part); err != nil {
			return fmt.Errorf("part %d: %w", part.Index, err)
		}
		return nil
	})
}

func (f *folderExport) retry(_ partition.Part, attempt int, err error) bool {
	again := attempt <= f.Retries && exitCode(err) == exitFailure && !dialect.IsMistake(err)
	if again {
		f.console.warn(describe(err) + "; trying again")
	}
	return again
}

func (f *folderExport) writePart(ctx context.Context, conn *sql.Conn, part partition.Part) error {
	done := manifestPart{Part: part, File: partName(part.Index, f.encoding.String()), Done: true}
	path := filepath.Join(f.staging, done.File)
	err := atomicfile.Write(path, func(out io.Writer) (err error) {
		done.Rows, err = f.encoding.write(out, f.progress.watch(f.sameColumns(f.db.readRows(ctx, conn, part.Query))))
		return err
	})
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	done.Bytes = info.Size()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.manifest.Parts[part.Index] = done
	return f.manifest.save(f.staging)
}

// sameColumns fails a part whose columns are not those of the parts before it.
func (f *folderExport) sameColumns(frames frame.Stream) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		checked := false
		for rows, err := range frames {
			if err == nil && !checked {
				checked, err = true, f.checkColumns(rows.Fields())
			}
			if !yield(rows, err) || err != nil {
				return
			}
		}
	}
}

func (f *folderExport) checkColumns(fields []frame.Field) error {
	var columns []manifestColumn
	for _, field := range fields {
		columns = append(columns, manifestColumn{field.Name, field.SQLType, field.Kind.String(), field.Precision, field.Scale})
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.manifest.Columns == nil {
		f.manifest.Columns = columns
	}
	if !slices.Equal(f.manifest.Columns, columns) {
		return &exitError{exitData, fmt.Errorf("the columns have changed since the export began; remove %s and start again", f.staging)}
	}
	return nil
}

// giveUp keeps the staging folder if it holds work worth resuming.
func (f *folderExport) giveUp() {
	if done := f.partsDone(); done > 0 {
		f.console.println(fmt.Sprintf("%d of %d parts are kept in %s; run again with --resume to go on", done, len(f.manifest.Parts), f.staging))
	} else if checkReplaceable(f.staging) == nil {
		_ = os.RemoveAll(f.staging) // one that stays can be resumed
	}
}

// publish gives the staging folder the final name, in place of an older export.
func (f *folderExport) publish() error {
	if err := checkReplaceable(f.final); err != nil {
		return err
	}
	older := f.final + ".old-" + rand.Text()[:6]
	if err := os.Rename(f.final, older); errors.Is(err, fs.ErrNotExist) {
		return os.Rename(f.staging, f.final)
	} else if err != nil {
		return err
	}
	if err := os.Rename(f.staging, f.final); err != nil {
		return errors.Join(err, os.Rename(older, f.final))
	}
	if err := os.RemoveAll(older); err != nil {
		f.console.warn("the older export remains: " + err.Error())
	}
	return nil
}
