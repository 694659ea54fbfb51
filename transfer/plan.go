package transfer

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/store"
	"github.com/millrace/millrace/partition"
)

// An ExportPlan is an export to a folder whose parts are written apart, on any machines
// that reach the folder and the database. It is plain data, and holds no password.
type ExportPlan struct {
	Folder string `json:"folder"`
	Parts  int    `json:"parts"`
	// ID tells this export from an earlier or a later one to the folder.
	ID string `json:"id"`
}

// PlanExport splits a source as [Export] does for a folder. It removes an older export
// from there, even an unfinished one, and [Load] refuses the folder until [ExportPlan.Finish].
// The parts share no snapshot, so export rows that no longer change.
func PlanExport(ctx context.Context, db *sql.DB, from Source, folder string, options ExportOptions) (plan ExportPlan, err error) {
	switch {
	case folder == "":
		return plan, invalidf("the path is empty")
	case len(from.Args) > 0 || options.Resume || options.Retries > 0:
		return plan, invalidf("a plan takes no %s, %s or %s", option("Args"), option("Resume"), option("Retries"))
	case store.InBucket(folder):
		folder = strings.TrimSuffix(folder, "/")
	default:
		if folder, err = filepath.Abs(folder); err != nil {
			return plan, err
		}
	}
	_, err = runExport(ctx, db, from, folder, true, options, func(ctx context.Context, x *export) (Result, error) {
		p := &inPlace{folder: folder, marked: true}
		f := &folderExport{export: x, staging: &staging{path: folder, inPlace: p}}
		if err := f.start(ctx); err != nil {
			return Result{}, err
		}
		m := f.manifest
		if m.On == dialect.PageColumn && len(m.Parts) > 1 {
			return Result{}, optionf("the parts would be ranges of pages, between which rows may move; name a column with %s", option("PartitionOn"))
		}
		m.Plan = rand.Text()
		plan = ExportPlan{folder, len(m.Parts), m.Plan}
		if err := f.staging.checkpoint(ctx, m); err != nil {
			return Result{}, err
		}
		return Result{}, p.begin(ctx)
	})
	return plan, err
}

// A receipt lies beside a finished part until the manifest takes it in.
type receipt struct {
	Plan     string           `json:"plan"`
	Rows     int64            `json:"rows"`
	Bytes    int64            `json:"bytes"`
	Columns  []manifestColumn `json:"columns"`
	Warnings []Warning        `json:"warnings,omitempty"`
}

func (p ExportPlan) receiptPath(index int) string {
	return store.Join(p.Folder, "_"+partName(index, "json"))
}

// read returns the folder's manifest, or the one so far, if that is of this plan.
func (p ExportPlan) read(ctx context.Context) (*manifest, error) {
	m, err := readManifest(ctx, store.Join(p.Folder, unfinishedName))
	if errors.Is(err, fs.ErrNotExist) {
		m, err = readManifest(ctx, store.Join(p.Folder, manifestName))
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && (p.ID == "" || m.Plan != p.ID) {
		return nil, fmt.Errorf("%s does not hold this plan's export: it was replaced or removed, or this machine does not share the folder", p.Folder)
	}
	return m, err
}

// receiptOf returns nil unless a part is finished and intact.
func (p ExportPlan) receiptOf(ctx context.Context, part manifestPart) (*receipt, error) {
	text, err := store.ReadFile(ctx, p.receiptPath(part.Index))
	r := new(receipt)
	if err != nil || json.Unmarshal(text, r) != nil || r.Plan != p.ID {
		return nil, unlessAbsent(err)
	}
	part.Done, part.Bytes = true, r.Bytes
	if info, err := part.find(ctx, p.Folder); info == nil {
		return nil, err
	}
	return r, nil
}

// WritePart writes a part, from 0 up to Parts, unless that is there already. So it can
// be called again after any failure. Db must be the planned database, or a replica of it.
func (p ExportPlan) WritePart(ctx context.Context, db *sql.DB, index int) error {
	m, err := p.read(ctx)
	if err != nil {
		return err
	} else if index < 0 || index >= len(m.Parts) {
		return invalidf("there is no part %d among %d", index, len(m.Parts))
	}
	if r, err := p.receiptOf(ctx, m.Parts[index]); r != nil || err != nil || m.Complete {
		return err
	}
	options := ExportOptions{Format: Format(m.Job.Format), Write: m.Job.Options.restore(), DatabaseName: m.Job.Database, InUTC: m.Job.Zone == utc.String()}
	r := receipt{Plan: p.ID}
	from := Source{Table: m.Job.Table, Where: m.Job.Where, Query: m.Job.Query}
	result, err := runExport(ctx, db, from, p.Folder, true, options, func(ctx context.Context, x *export) (Result, error) {
		return Result{}, p.writePart(ctx, &folderExport{export: x, manifest: m}, m.Parts[index], &r)
	})
	if err != nil {
		return fmt.Errorf("part %d: %w", index, err)
	}
	r.Warnings = result.Warnings
	return store.Write(ctx, p.receiptPath(index), func(w io.Writer) error { return json.NewEncoder(w).Encode(r) })
}

func (p ExportPlan) writePart(ctx context.Context, f *folderExport, part manifestPart, r *receipt) error {
	err := f.db.borrow(ctx, func(s *session) error {
		j, err := f.findJob(ctx, s)
		if err == nil && j != f.manifest.Job {
			err = optionf("the session's time zone is not that of the plan; plan with %s", option("InUTC"))
		}
		return err
	})
	if err != nil {
		return err
	}
	// Parts that are written apart cannot agree on which text has a dictionary, so all of it has.
	f.encoding.options.Parts = new(format.Parts)
	noting := func(frames frame.Stream) frame.Stream {
		return func(yield func(*frame.Frame, error) bool) {
			frames(func(rows *frame.Frame, err error) bool {
				if err == nil && r.Columns == nil {
					r.Columns = manifestColumns(rows.Fields())
					for _, c := range r.Columns {
						f.encoding.options.Parts.Dictionary(c.Name, true)
					}
				}
				return yield(rows, err)
			})
		}
	}
	path, one := store.Join(p.Folder, part.File), &partition.Plan{Table: f.from.Table, Parts: []partition.Part{part.Part}}
	err = store.Write(ctx, path, func(out io.Writer) error {
		err := f.source.read(ctx, one, f.readOptions(), func(_ partition.Part, frames frame.Stream) (err error) {
			r.Rows, err = f.encoding.write(out, noting(frames))
			return err
		})
		if err != nil {
			return err
		}
		// A runner may have given the part to a second worker, and gone on without this one.
		m, err := p.read(ctx)
		if err == nil && m.Complete {
			err = errors.New("the export was finished meanwhile")
		}
		return err
	})
	if err != nil {
		return err
	}
	info, err := store.Stat(ctx, path)
	if err == nil {
		r.Bytes = info.Size()
	}
	return err
}

// Finish checks that all parts are there, and writes the manifest. It can be called again.
func (p ExportPlan) Finish(ctx context.Context) (Result, error) {
	m, err := p.read(ctx)
	if err != nil {
		return Result{}, err
	}
	var warnings []Warning
	if !m.Complete {
		if warnings, err = p.gather(ctx, m); err != nil {
			return Result{}, err
		}
	}
	var text bytes.Buffer
	if err := m.encode(&text); err != nil {
		return Result{}, err
	}
	// The mark gets the totals first, so that a second call needs no receipts.
	staged := &inPlace{folder: p.Folder, begun: true, draftName: manifestName, draft: text.Bytes()}
	if err := staged.mark(ctx); err != nil {
		return Result{}, err
	}
	entries, err := store.ReadDir(ctx, p.Folder)
	if err == nil {
		err = clearExport(ctx, p.Folder, slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
			return !exportsFile.MatchString(e.Name()) || strings.HasPrefix(e.Name(), "part-") || isCommit(e.Name())
		}))
	}
	if err == nil {
		err = staged.publish(ctx)
	}
	if err != nil {
		return Result{}, err
	}
	for _, message := range m.Warnings {
		warnings = append(warnings, Warning{Message: message})
	}
	return Result{Rows: m.Rows, Parts: len(m.Parts), Warnings: warnings}, nil
}

// gather puts the receipts in the manifest, and returns their warnings.
func (p ExportPlan) gather(ctx context.Context, m *manifest) (warnings []Warning, err error) {
	for i := range m.Parts {
		part := &m.Parts[i]
		switch r, err := p.receiptOf(ctx, *part); {
		case err != nil:
			return nil, err
		case r == nil:
			return nil, fmt.Errorf("part %d of %s is missing or has changed; write it, and finish again", i, p.Folder)
		case i > 0 && !slices.Equal(m.Columns, r.Columns):
			return nil, &DataError{p.Folder, errors.New("the columns have changed since the export began; plan it again")}
		default:
			m.Columns, part.Done, part.Rows, part.Bytes = r.Columns, true, r.Rows, r.Bytes
			for _, w := range r.Warnings {
				if !slices.Contains(warnings, w) {
					warnings = append(warnings, w)
				}
			}
		}
	}
	if len(m.Parts) > 1 {
		m.Warnings = []string{"the parts were written apart, so they show several moments"}
	}
	return warnings, nil
}
