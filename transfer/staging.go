package transfer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/atomicfile"
	"github.com/millrace/millrace/internal/store"
)

// A staging is the folder in which an export's parts gather, beside the final one or, in a bucket, in it.
type staging struct {
	path, final string
	wasThere    bool        // an earlier run left it
	olderPart   fs.FileInfo // the first of the export that this one replaces, or nil
	inPlace     *inPlace    // nil for a local folder
	close       func()
}

// openStaging finds or makes the staging folder of path, and keeps other exports out of it.
func openStaging(ctx context.Context, path string) (*staging, error) {
	if store.InBucket(path) {
		path = strings.TrimSuffix(path, "/")
		p, err := openInPlace(ctx, path)
		return &staging{path: path, final: path, wasThere: p.begun, inPlace: p, close: func() {}}, err
	}
	final, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if target, err := filepath.EvalSymlinks(final); err == nil {
		final = target
	}
	if err := checkReplaceable(ctx, final); err != nil {
		return nil, err
	}
	s := &staging{path: final + atomicfile.Suffix, final: final}
	if err = os.Mkdir(s.path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if s.close, err = lockFolder(s.path); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(s.path)
	s.wasThere = err != nil || len(entries) > 0
	if !s.wasThere {
		s.copyAccess(".")
	}
	entries, _ = os.ReadDir(final)
	if at := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), "part-") }); at >= 0 {
		s.olderPart = s.older(entries[at].Name())
	}
	return s, nil
}

// older returns the older export's file of a name, or else its first part, or nil.
func (s *staging) older(name string) fs.FileInfo {
	if info, err := os.Stat(filepath.Join(s.final, name)); err == nil {
		return info
	}
	return s.olderPart
}

// write writes a file that only those can read who could read the older export's. Its name may start with a subfolder.
func (s *staging) write(ctx context.Context, name string, write func(io.Writer) error) error {
	if s.inPlace != nil {
		return s.inPlace.write(ctx, name, write)
	}
	if sub := filepath.Dir(name); sub != "." && os.Mkdir(filepath.Join(s.path, sub), 0o777) == nil {
		s.copyAccess(sub)
	}
	return atomicfile.WriteAs(filepath.Join(s.path, name), s.older(name), write)
}

// copyAccess keeps a private folder private.
func (s *staging) copyAccess(sub string) {
	if older, err := os.Stat(filepath.Join(s.final, sub)); err == nil && older.IsDir() {
		if folder, err := os.Open(filepath.Join(s.path, sub)); err == nil {
			atomicfile.CopyAccess(folder, older, 0o700)
			_ = folder.Close()
		}
	}
}

// pathOf returns where a file that was written is until the folder is published.
func (s *staging) pathOf(name string) string {
	if s.inPlace != nil && isCommit(name) {
		name = unfinishedName
	}
	return store.Join(s.path, filepath.ToSlash(name))
}

func (s *staging) remove(ctx context.Context) {
	if s.inPlace != nil {
		s.inPlace.remove(ctx)
		return
	}
	if _, foreign, err := readExport(ctx, s.path, true); err == nil && foreign == "" {
		_ = os.RemoveAll(s.path) // one that stays can be resumed
	}
}

// publish gives the folder the final name, in place of an older export. Its manifest or its list of tables must have been written.
func (s *staging) publish(ctx context.Context, warn func(string)) error {
	if s.inPlace != nil {
		return s.inPlace.publish(ctx)
	}
	if err := checkReplaceable(ctx, s.final); err != nil {
		return err
	}
	older := s.final + ".old-" + rand.Text()[:6]
	if err := os.Rename(s.final, older); errors.Is(err, fs.ErrNotExist) {
		return os.Rename(s.path, s.final)
	} else if err != nil {
		return err
	}
	if err := os.Rename(s.path, s.final); err != nil {
		return errors.Join(err, os.Rename(older, s.final))
	}
	if err := os.RemoveAll(older); err != nil {
		warn("the older export remains: " + err.Error())
	}
	return nil
}

func isFolder(ctx context.Context, path string) bool {
	if path != withoutSlash(path) || store.InBucket(path) && store.Dir(path) == path {
		return true
	}
	info, err := store.Stat(ctx, path)
	return err == nil && info.IsDir()
}

func withoutSlash(path string) string {
	return strings.TrimRightFunc(path, func(r rune) bool { return r == '/' || r == filepath.Separator })
}

var exportsFile = regexp.MustCompile(`^(_manifest\.(json|journal)|_(tables|unfinished|part-\d{5})\.json|part-\d{5}\.[a-z.]+|\.millrace-\w+\.partial)$`)

// checkReplaceable refuses a folder that holds anything but an export, of one table or of several.
func checkReplaceable(ctx context.Context, folder string) error {
	_, err := exportsEntries(ctx, folder)
	return err
}

// exportsEntries lists a folder that can be replaced.
func exportsEntries(ctx context.Context, folder string) ([]fs.DirEntry, error) {
	entries, foreign, err := readExport(ctx, folder, false)
	if foreign != "" {
		return nil, fmt.Errorf("%s holds %s, which is no part of an export; name a new folder", folder, foreign)
	}
	if len(entries) > 0 && !has(entries, manifestName) && !has(entries, tablesName) && !has(entries, unfinishedName) {
		return nil, fmt.Errorf("%s holds files but no %s; name a new folder", folder, manifestName)
	}
	return entries, err
}

// readExport lists a folder, and names the first thing in it that no export wrote.
// The tables of an unfinished export need no manifests.
func readExport(ctx context.Context, folder string, unfinished bool) (entries []fs.DirEntry, foreign string, err error) {
	if entries, err = store.ReadDir(ctx, folder); err != nil {
		return nil, "", unlessAbsent(err)
	}
	isForeign := func(e fs.DirEntry) bool { return e.IsDir() || !exportsFile.MatchString(e.Name()) }
	unfinished = unfinished || has(entries, unfinishedName)
	for _, entry := range entries {
		if !isForeign(entry) {
			continue
		}
		if !entry.IsDir() || !unfinished && !has(entries, tablesName) {
			return nil, entry.Name(), nil
		}
		inner, err := store.ReadDir(ctx, store.Join(folder, entry.Name()))
		if err != nil {
			return nil, "", err
		}
		if at := slices.IndexFunc(inner, isForeign); at >= 0 {
			return nil, entry.Name() + "/" + inner[at].Name(), nil
		}
		if !unfinished && !has(inner, manifestName) {
			return nil, entry.Name(), nil
		}
	}
	return entries, "", nil
}
