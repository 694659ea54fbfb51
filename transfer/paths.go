package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/store"
)

// A finder turns the paths of a load into its files.
type finder struct {
	format Format // of every file, if the caller has named one
	warn   func(string)

	files     []*inputFile
	seen      map[string]string    // the path under which a file came first, by its real one
	manifests map[string]*manifest // by folder; nil where there is none to go by
}

// addNamed adds a path as the caller gave it. A pattern counts as one only if nothing has that name.
func (f *finder) addNamed(ctx context.Context, path string, alone bool) error {
	if err := checkPath(path); err != nil {
		return err
	}
	info, err := store.Stat(ctx, path)
	switch {
	case path == "":
		return invalidf("the path is empty")
	case store.InBucket(path) && unlessAbsent(err) != nil && !isPattern(path):
		return err
	case err != nil && isPattern(path):
		return f.addMatches(ctx, path)
	case err != nil:
		if _, unknown := f.format.choose(path); unknown != nil && !isFolder(ctx, path) {
			return unknown
		}
		if alone && !isFolder(ctx, path) { // it fails on opening, after any mistake in the options
			return f.addFile(path, nil)
		}
		return err
	case info.IsDir():
		return f.addFolder(ctx, path)
	case !alone && isMarker(info.Name()): // a shell has expanded folder/*
		return nil
	case !alone:
		if err := f.checkFinished(ctx, path); err != nil {
			return err
		}
		if part := f.asPart(ctx, path, info); part != nil && part.rows == 0 && part.export.Rows > 0 {
			return nil // as in the whole folder; JSON without rows would not show the columns
		} else if part != nil {
			return f.add(part)
		}
	}
	return f.addFile(path, info)
}

func checkPath(path string) error {
	if err := store.Check(path); err != nil {
		return invalidf("%v", err)
	}
	return nil
}

func (f *finder) addMatches(ctx context.Context, pattern string) error {
	matches, err := glob(ctx, pattern)
	if errors.Is(err, filepath.ErrBadPattern) {
		return invalidf("%s is no file, and no pattern either: %v", pattern, err)
	}
	if err == nil && len(matches) == 0 {
		err = fmt.Errorf("%s matches nothing: %w", pattern, fs.ErrNotExist)
	}
	for _, path := range matches {
		if err == nil {
			_, err = store.Stat(ctx, path)
		}
		if err == nil {
			err = f.addNamed(ctx, path, false)
		}
	}
	return err
}

func (f *finder) addFile(path string, info fs.FileInfo) (err error) {
	file := &inputFile{path: path, seen: info, size: sizeOf(info), rows: -1}
	if file.format, err = f.format.choose(path); err != nil {
		return err
	}
	return f.add(file)
}

func (f *finder) add(file *inputFile) error {
	real, _ := filepath.Abs(file.path)
	if target, err := filepath.EvalSymlinks(real); store.InBucket(file.path) {
		real = file.path
	} else if err == nil {
		real = target
	}
	if first, twice := f.seen[real]; twice {
		return invalidf("%s is named twice, the first time as %s, so its rows would be added twice", file.path, first)
	}
	f.files, f.seen[real] = append(f.files, file), file.path
	return nil
}

// sizeOf is -1 for anything but a regular file.
func sizeOf(info fs.FileInfo) int64 {
	if info == nil || !info.Mode().IsRegular() {
		return -1
	}
	return info.Size()
}

// addFolder adds the files in a folder and below it, which are of one format.
func (f *finder) addFolder(ctx context.Context, folder string) error {
	first := len(f.files)
	if err := f.walk(ctx, folder); err != nil {
		return err
	}
	if len(f.files) == first {
		return fmt.Errorf("%s holds no file to load", folder)
	}
	for _, file := range f.files[first:] {
		if one := f.files[first]; file.format.Name != one.format.Name {
			return fmt.Errorf("%s and %s are of different formats; choose files with a pattern, such as '%s'",
				one.path, file.path, store.Join(folder, "**", "*"+filepath.Ext(one.path)))
		}
	}
	return nil
}

// Where one of these is, the files around it are not simply the rows.
var notPlainFolders = map[string]string{
	"_delta_log":      "is a Delta Lake table, whose files include rows that were deleted or replaced",
	".hoodie":         "is a Hudi table, whose files include rows that were deleted or replaced",
	"_spark_metadata": "is the output of a Spark stream, whose files include those of failed attempts",
	"_temporary":      "is the output of a job that has not finished",
}

func (f *finder) walk(ctx context.Context, folder string) error {
	const plainFiles = "have its own tool write plain files, or name the files to load"
	entries, err := store.ReadDir(ctx, folder)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if has(entries, unfinishedName) {
		return unfinished(folder)
	} else if has(entries, tablesName) {
		return optionf("%s is an export of several tables; load them with %s, or name one table's folder", folder, option("All"))
	}
	for _, entry := range entries {
		if entry.Name() == manifestName {
			return f.addExport(ctx, folder)
		}
		if strings.HasSuffix(entry.Name(), ".metadata.json") {
			return fmt.Errorf("%s is of an Iceberg table, whose files include rows that were deleted or replaced; %s", folder, plainFiles)
		}
		if why, found := notPlainFolders[entry.Name()]; found {
			return fmt.Errorf("%s has %s, so it %s; %s", folder, entry.Name(), why, plainFiles)
		}
	}
	for _, entry := range entries {
		name, path := entry.Name(), store.Join(folder, entry.Name())
		if isMarker(name) {
			continue
		}
		info, err := entry.Info()
		if entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
			info, err = os.Stat(path)
		}
		switch {
		case isHidden(name) && (err != nil || !info.IsDir() || !strings.Contains(name, "=")):
			f.warn(path + " is left out, as its name starts with " + name[:1])
		case err != nil:
			return err
		case info.IsDir():
			if err := f.walk(ctx, path); err != nil {
				return err
			}
		default:
			if _, err := f.format.choose(path); err != nil {
				return invalidf("%v, or choose files with a pattern", err)
			}
			if err := cmp.Or(f.checkFinished(ctx, path), f.addFile(path, info)); err != nil {
				return err
			}
		}
	}
	return nil
}

// isHidden reports whether Hadoop, Spark and pyarrow pass over a name.
func isHidden(name string) bool { return name[0] == '.' || name[0] == '_' }

// isMarker reports whether a name is one of those that tools put beside their rows.
func isMarker(name string) bool {
	return slices.Contains([]string{"_SUCCESS", "_metadata", "_common_metadata", manifestName, ".DS_Store"}, name) ||
		strings.HasSuffix(name, ".crc") || strings.HasSuffix(name, "_$folder$")
}

func isPattern(path string) bool { return strings.ContainsAny(path, "*?[") }

// glob is [filepath.Glob] as a shell has it: ** stands for any depth of folders, and no
// wildcard for a leading dot. A folder that cannot be read is an error, not a lack of matches.
func glob(ctx context.Context, pattern string) (matches []string, err error) {
	root := filepath.VolumeName(pattern)
	if store.InBucket(pattern) { // the prefixes above may be out of bounds
		root = store.Dir(pattern[:strings.IndexAny(pattern, "*?[")]) + "/"
	}
	if pattern = filepath.ToSlash(pattern[len(root):]); strings.HasPrefix(pattern, "/") {
		root += string(filepath.Separator)
	}
	steps := strings.FieldsFunc(pattern, func(r rune) bool { return r == '/' })
	if steps[len(steps)-1] == "**" { // a folder is read to any depth as it is
		steps = steps[:len(steps)-1]
	}
	err = matchSteps(ctx, cmp.Or(root, "."), steps, &matches)
	slices.Sort(matches)
	return slices.Compact(matches), err
}

// checkExists does not follow a link.
func checkExists(ctx context.Context, path string) (err error) {
	if store.InBucket(path) {
		_, err = store.Stat(ctx, path)
	} else {
		_, err = os.Lstat(path)
	}
	return err
}

func matchSteps(ctx context.Context, path string, steps []string, matches *[]string) error {
	if len(steps) == 0 {
		*matches = append(*matches, path)
		return nil
	}
	if info, err := os.Stat(path); !store.InBucket(path) && (err != nil || !info.IsDir()) {
		return ctx.Err()
	}
	step, rest := steps[0], steps[1:]
	if err := checkExists(ctx, store.Join(path, step)); err == nil {
		return matchSteps(ctx, store.Join(path, step), rest, matches)
	} else if !isPattern(step) && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	entries, err := store.ReadDir(ctx, path)
	if err == nil && step == "**" {
		err, rest = matchSteps(ctx, path, rest, matches), steps
	}
	for _, entry := range entries {
		name, matched := entry.Name(), false
		if err = cmp.Or(err, ctx.Err()); err == nil {
			matched, err = filepath.Match(step, name)
		}
		if step == "**" {
			matched = matched && (!isHidden(name) || strings.Contains(name, "="))
		}
		if store.InBucket(path) && len(rest) > 0 { // spares a listing for each object
			matched = matched && entry.IsDir()
		}
		if matched && (name[0] != '.' || step[0] == '.') {
			err = matchSteps(ctx, store.Join(path, name), rest, matches)
		}
	}
	return err
}
