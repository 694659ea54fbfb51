package transfer

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/internal/store"
)

// unfinishedName marks a folder whose export is under way or has failed. It holds the manifest so far.
const unfinishedName = "_unfinished.json"

// An inPlace stages an export in its final folder, as a bucket cannot rename. The folder is
// marked as unfinished before anything in it changes, and gets its manifest last.
type inPlace struct {
	folder string

	mu        sync.Mutex
	marked    bool   // it had the mark when it was opened
	begun     bool   // it holds this export, and no longer an older one
	draftName string // the one under which draft is published
	draft     []byte
	journal   []byte
}

func openInPlace(ctx context.Context, folder string) (*inPlace, error) {
	entries, err := exportsEntries(ctx, folder)
	marked := has(entries, unfinishedName)
	// Beside a manifest, the mark is of a run that ended while it cleared the folder or published.
	return &inPlace{folder: folder, marked: marked, begun: marked && !has(entries, manifestName) && !has(entries, tablesName)}, err
}

func isCommit(name string) bool { return name == manifestName || name == tablesName }

func (p *inPlace) write(ctx context.Context, name string, write func(io.Writer) error) error {
	if !isCommit(name) {
		return store.Write(ctx, store.Join(p.folder, filepath.ToSlash(name)), func(w io.Writer) error {
			if err := write(w); err != nil {
				return err
			}
			return p.begin(ctx) // so late that most failures leave an older export as it was
		})
	}
	var draft bytes.Buffer
	if err := write(&draft); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.draftName, p.draft = name, draft.Bytes(); !p.begun {
		return nil
	}
	return p.mark(ctx)
}

func (p *inPlace) mark(ctx context.Context) error {
	return store.WriteFile(ctx, store.Join(p.folder, unfinishedName), p.draft)
}

// begin marks the folder and removes an older export, unless that was done.
func (p *inPlace) begin(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.begun {
		return nil
	}
	entries, err := exportsEntries(ctx, p.folder)
	if err != nil {
		return err
	}
	if has(entries, unfinishedName) && !p.marked {
		return fmt.Errorf("another export is writing to %s; wait for it, or name another folder", p.folder)
	}
	ctx, cancel := store.Linger(ctx)
	defer cancel()
	if err = p.mark(ctx); err == nil {
		p.marked, err = true, clearExport(ctx, p.folder, entries)
	}
	p.begun = err == nil
	return err
}

// clearExport removes all but the mark. The manifest goes last, as without it the parts would pass for this export's.
func clearExport(ctx context.Context, folder string, entries []fs.DirEntry) error {
	var group errgroup.Group
	group.SetLimit(8)
	for _, entry := range entries {
		if path := store.Join(folder, entry.Name()); !isCommit(entry.Name()) && entry.Name() != unfinishedName {
			group.Go(func() error {
				if entry.IsDir() {
					inner, err := store.ReadDir(ctx, path)
					if err == nil {
						err = clearExport(ctx, path, inner)
					}
					if err != nil || store.InBucket(path) {
						return err
					}
				}
				return store.Remove(ctx, path)
			})
		}
	}
	err := group.Wait()
	for _, entry := range entries {
		if err == nil && isCommit(entry.Name()) {
			err = store.Remove(ctx, store.Join(folder, entry.Name()))
		}
	}
	return err
}

// addToJournal writes the journal anew, with one more line.
func (p *inPlace) addToJournal(ctx context.Context, line []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.journal = append(p.journal, line...)
	return store.WriteFile(ctx, store.Join(p.folder, journalName), p.journal)
}

func (p *inPlace) dropJournal(ctx context.Context) error {
	if p.journal = nil; !p.begun {
		return nil
	}
	return store.Remove(ctx, store.Join(p.folder, journalName))
}

func (p *inPlace) publish(ctx context.Context) error {
	ctx, cancel := store.Linger(ctx)
	defer cancel()
	if err := p.begin(ctx); err != nil {
		return err
	}
	if err := store.WriteFile(ctx, store.Join(p.folder, p.draftName), p.draft); err != nil {
		return err
	}
	return store.Remove(ctx, store.Join(p.folder, unfinishedName))
}

// remove leaves the mark if anything else stays.
func (p *inPlace) remove(ctx context.Context) {
	if !p.begun {
		return
	}
	ctx, cancel := store.Linger(ctx)
	defer cancel()
	if entries, err := exportsEntries(ctx, p.folder); err == nil && clearExport(ctx, p.folder, entries) == nil {
		_ = store.Remove(ctx, store.Join(p.folder, unfinishedName))
	}
}

func has(entries []fs.DirEntry, name string) bool {
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
}
