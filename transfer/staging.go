package transfer

import (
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

	"github.com/millrace/millrace/transfer/internal/atomicfile"
)

// A staging is the folder in which an export's parts gather, beside the final one.
type staging struct {
	path, final string
	wasThere    bool        // an earlier run left it
	olderPart   fs.FileInfo // the first of the export that this one replaces, or nil
	close       func()
}

// openStaging finds or makes the staging folder of path, and keeps other exports out of it.
func openStaging(path string) (*staging, error) {
	final, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if target, err := filepath.EvalSymlinks(final); err == nil {
		final = target
	}
	if err := checkReplaceable(final); err != nil {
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
	if older, err := os.Stat(final); err == nil && !s.wasThere { // a private folder stays private
		if folder, err := os.Open(s.path); err == nil {
			atomicfile.CopyAccess(folder, older, 0o700)
			_ = folder.Close()
		}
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

// write writes a file that only those can read who could read the older export's.
func (s *staging) write(name string, write func(io.Writer) error) error {
	return atomicfile.WriteAs(filepath.Join(s.path, name), s.older(name), write)
}

func (s *staging) remove() {
	if checkReplaceable(s.path) == nil {
		_ = os.RemoveAll(s.path) // one that stays can be resumed
	}
}

// publish gives the folder the final name, in place of an older export.
func (s *staging) publish(warn func(string)) error {
	if err := checkReplaceable(s.final); err != nil {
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

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return path != withoutSlash(path) || err == nil && info.IsDir()
}

func withoutSlash(path string) string {
	return strings.TrimRightFunc(path, func(r rune) bool { return r == '/' || r == filepath.Separator })
}

var exportsFile = regexp.MustCompile(`^(_manifest\.(json|journal)|part-\d{5}\.[a-z.]+|\.millrace-\w+\.partial)$`)

// checkReplaceable refuses a folder that holds anything but an export.
func checkReplaceable(folder string) error {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if !exportsFile.MatchString(entry.Name()) || entry.IsDir() {
			return fmt.Errorf("%s holds %s, which is no part of an export; name a new folder", folder, entry.Name())
		}
	}
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == manifestName }) {
		return fmt.Errorf("%s holds files but no %s; name a new folder", folder, manifestName)
	}
	return err
}
