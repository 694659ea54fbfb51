package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/atomicfile"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/store"
	"github.com/millrace/millrace/partition"
)

// A folderExport writes a file for each part into a staging folder, which takes
// the final name when all are there.
type folderExport struct {
	*export
	staging *staging

	mu       sync.Mutex
	manifest *manifest
	unsaved  bool // it has changed in more than its finished parts, which the journal has
}

func (x *export) toFolder(ctx context.Context, path string) (Result, error) {
	staging, err := openStaging(ctx, path)
	if err != nil {
		return Result{}, err
	}
	defer staging.close()
	f := &folderExport{export: x, staging: staging}
	if staging.wasThere {
		err = f.resume(ctx)
	} else if err = f.start(ctx); err != nil {
		staging.remove(ctx)
	}
	if err != nil {
		return Result{}, err
	}
	m := f.manifest
	earlier := m.Rows
	x.encoding.options.Parts = cmp.Or(x.encoding.options.Parts, new(format.Parts))
	for column, has := range m.Dictionaries {
		x.encoding.options.Parts.Dictionary(column, has)
	}
	x.db.report.begin(Progress{Table: x.from.Table, Expected: max(x.source.expected-earlier, 0), Parts: len(m.Parts), PartsDone: m.partsDone()})
	if err = f.writeMissing(ctx); errors.Is(err, partition.ErrNoSnapshot) && m.partsDone() == 0 {
		m.setPlan(x.inOnePart(err))
		f.unsaved = true
		x.db.report.update(func(p *Progress) { p.Parts = 1 })
		err = f.writeMissing(ctx)
	}
	if err = cmp.Or(err, staging.checkpoint(ctx, m)); err != nil {
		return Result{}, f.giveUp(ctx, err)
	}
	if err := staging.publish(ctx, x.db.report.warn); err != nil && staging.inPlace != nil {
		return Result{}, f.giveUp(ctx, err)
	} else if err != nil {
		return Result{}, fmt.Errorf("the export is complete in %s, but cannot take its name: %w", staging.path, err)
	}
	return Result{Rows: m.Rows - earlier, Resumed: earlier, Parts: len(m.Parts)}, nil
}

// findJob finds the source, and returns what is being asked of it.
func (f *folderExport) findJob(ctx context.Context, s *session) (j job, err error) {
	if f.source, err = s.find(ctx, f.from); err != nil {
		return j, err
	}
	j = job{
		Database: f.DatabaseName, Table: f.from.Table, Where: f.from.Where, Query: f.from.Query, Zone: f.source.clock.String(),
		Format: f.encoding.String(), Options: recordOptions(f.encoding.options),
	}
	if j.Args, err = digest(f.from.Args); err != nil {
		return j, invalidf("%s cannot be noted in a manifest: %v", option("Args"), err)
	}
	if j.Database == "" {
		place, err := dialect.PlaceOf(ctx, f.db.dialect, s)
		if j.Database = place.Server + "/" + place.Database; err != nil {
			return j, err
		}
	}
	return j, nil
}

func (f *folderExport) start(ctx context.Context) error {
	const rowsPerPart, mostParts = 2_000_000, 1000
	return f.db.borrow(ctx, func(s *session) error {
		j, err := f.findJob(ctx, s)
		if err != nil {
			return err
		}
		plan, err := f.split(ctx, s, max(int(min(f.source.expected/rowsPerPart, mostParts)), f.Connections))
		if err != nil {
			return err
		}
		f.manifest = &manifest{Job: j}
		f.manifest.setPlan(plan)
		return f.staging.checkpoint(ctx, f.manifest)
	})
}

func (f *folderExport) resume(ctx context.Context) error {
	folder := f.staging.path
	if !f.Resume {
		return optionf("an unfinished export is in %s; add %s to go on with it, or remove it", folder, option("Resume"))
	}
	m, err := readManifest(ctx, f.staging.pathOf(manifestName))
	if err == nil {
		err = f.staging.replay(ctx, m)
	}
	if err != nil {
		return fmt.Errorf("cannot resume: %w; remove %s to start again", err, folder)
	}
	// The parts' queries were written for the zone of the first run.
	f.manifest, f.db.inUTC = m, f.db.inUTC || m.Job.Zone == utc.String()
	err = f.db.borrow(ctx, func(s *session) error {
		j, err := f.findJob(ctx, s)
		if err == nil && (m.Job != j || f.PartitionOn != "" && !strings.EqualFold(f.PartitionOn, m.On)) {
			err = fmt.Errorf("%s is of another database, source, format or options; repeat those in its %s, or remove it", folder, filepath.Base(f.staging.pathOf(manifestName)))
		}
		return err
	})
	if err != nil {
		return err
	}
	entries, err := store.ReadDir(ctx, folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".millrace-") && strings.HasSuffix(entry.Name(), atomicfile.Suffix) { // of a process that was killed
			err = cmp.Or(err, store.Remove(ctx, store.Join(folder, entry.Name())))
		}
	}
	for i, part := range m.Parts {
		if info, err := part.find(ctx, folder); err != nil {
			return err
		} else if info == nil {
			m.Parts[i] = manifestPart{Part: part.Part, File: part.File}
		}
	}
	// Any update moves a row to another page, and VACUUM FULL moves them all.
	if done := m.partsDone(); m.On == dialect.PageColumn && done > 0 && done < len(m.Parts) {
		f.db.report.warn("the parts are ranges of pages, between which rows may have moved since, so all are read again")
		for i, part := range m.Parts {
			m.Parts[i] = manifestPart{Part: part.Part, File: part.File}
		}
	}
	switch done := m.partsDone(); {
	case done == 0:
		m.Warnings = nil
	case done < len(m.Parts):
		f.noteMoments(Warning{Message: "the export was resumed, so it spans several moments: its later parts show a later moment"})
	default:
		for _, message := range m.Warnings {
			f.db.report.warn(message)
		}
	}
	return cmp.Or(err, f.staging.checkpoint(ctx, m))
}

// noteMoments tells the user, and whoever reads the manifest later, why the parts do not show one moment.
func (f *folderExport) noteMoments(w Warning) {
	f.db.report.add(w)
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Contains(f.manifest.Warnings, w.Message) {
		f.manifest.Warnings, f.unsaved = append(f.manifest.Warnings, w.Message), true
	}
}

func (f *folderExport) writeMissing(ctx context.Context) error {
	plan := &partition.Plan{Table: f.from.Table}
	for _, part := range f.manifest.Parts {
		if !part.Done {
			plan.Parts = append(plan.Parts, part.Part)
		}
	}
	options := f.readOptions()
	if options.Retry = f.retry; f.PreferSpeed {
		options.Warn = func(message string) { f.noteMoments(Warning{message, "PreferSpeed"}) }
	}
	err := f.source.read(ctx, plan, options, func(part partition.Part, frames frame.Stream) error {
		var counted int64
		if err := f.writePart(ctx, part, f.db.report.watch(frames, &counted)); err != nil {
			f.db.report.count(-counted)
			return fmt.Errorf("part %d: %w", part.Index, err)
		}
		return nil
	})
	if errors.Is(err, partition.ErrNoSnapshot) && f.manifest.partsDone() > 0 {
		return optionf("%v (%s)", err, option("PreferSpeed"))
	}
	return err
}

func (f *folderExport) retry(_ partition.Part, attempt int, err error) bool {
	_, inOptions := errors.AsType[*OptionError](err)
	_, inData := errors.AsType[*DataError](err)
	_, inFile := errors.AsType[*format.Error](err)
	_, inRow := errors.AsType[*millrace.RowError](err)
	again := attempt <= f.Retries && !inOptions && !inData && !inFile && !inRow && !dialect.IsMistake(err)
	if again {
		f.db.report.warn(err.Error() + "; trying again")
	}
	return again
}

func (f *folderExport) writePart(ctx context.Context, part partition.Part, frames frame.Stream) error {
	done := manifestPart{Part: part, File: partName(part.Index, f.encoding.String()), Done: true}
	err := f.staging.write(ctx, done.File, func(out io.Writer) (err error) {
		done.Rows, err = f.encoding.write(out, f.sameColumns(frames))
		return err
	})
	if err != nil {
		return err
	}
	ctx, cancel := store.Linger(ctx) // a part that is there is worth noting
	defer cancel()
	info, err := store.Stat(ctx, f.staging.pathOf(done.File))
	if err != nil {
		return err
	}
	done.Bytes = info.Size()
	if err := f.saveChanges(ctx); err != nil {
		return err
	}
	if err := f.staging.noteDone(ctx, done); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.manifest.Parts[part.Index] = done
	f.db.report.update(func(p *Progress) { p.PartsDone++ })
	return nil
}

// saveChanges puts the columns and the warnings on disk, before a part that they describe counts as done.
func (f *folderExport) saveChanges(ctx context.Context) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if m := f.manifest; m.Dictionaries == nil && Format(f.encoding.Name) == Parquet {
		m.Dictionaries, f.unsaved = map[string]bool{}, true
		for _, c := range m.Columns {
			if t, _ := c.frameType(); t.Kind == frame.String || t.Kind == frame.UUID || t.Kind == frame.Variant {
				m.Dictionaries[c.Name] = f.encoding.options.Parts.Dictionary(c.Name, true)
			}
		}
	}
	if f.unsaved {
		err = f.staging.write(ctx, manifestName, f.manifest.encode)
		f.unsaved = err != nil
	}
	return err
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
	columns := manifestColumns(fields)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.manifest.Columns == nil {
		f.manifest.Columns, f.unsaved = columns, true
	}
	for i := range min(len(columns), len(f.manifest.Columns)) {
		if noted := &f.manifest.Columns[i]; noted.Length != columns[i].Length { // the first release noted none
			f.unsaved, noted.Length, columns[i].Length = f.unsaved || noted.Length != 0, 0, 0
		}
	}
	if !slices.Equal(f.manifest.Columns, columns) {
		return &DataError{f.staging.path, errors.New("the columns have changed since the export began; remove the folder and start again")}
	}
	return nil
}

// giveUp keeps the staging folder if it holds work worth resuming.
func (f *folderExport) giveUp(ctx context.Context, cause error) error {
	if done := f.manifest.partsDone(); done > 0 {
		return &UnfinishedError{f.staging.path, done, len(f.manifest.Parts), cause}
	}
	f.staging.remove(ctx)
	return cause
}
