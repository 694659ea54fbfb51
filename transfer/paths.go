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
	info, err := os.Stat(path)
	switch {
	case path == "":
		return invalidf("the path is empty")
	case err != nil && isPattern(path):
		return f.addMatches(ctx, path)
	case err != nil:
		if _, unknown := f.format.choose(path); unknown != nil && !isFolder(path) {
			return unknown
		}
		if alone && !isFolder(path) { // it fails on opening, after any mistake in the options
			return f.addFile(path, nil)
		}
		return err
	case info.IsDir():
		return f.addFolder(ctx, path)
	case !alone && isMarker(info.Name()): // a shell has expanded folder/*
		return nil
	case !alone:
		if part := f.asPart(path); part != nil && part.rows == 0 && part.export.Rows > 0 {
			return nil // as in the whole folder; JSON without rows would not show the columns
		} else if part != nil {
			return f.add(part)
		}
	}
	return f.addFile(path, info)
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
			_, err = os.Stat(path)
		}
		if err == nil {
			err = f.addNamed(ctx, path, false)
		}
	}
	return err
}

func (f *finder) addFile(path string, info fs.FileInfo) (err error) {
	file := &inputFile{path: path, size: sizeOf(info), rows: -1}
	if file.format, err = f.format.choose(path); err != nil {
		return err
	}
	return f.add(file)
}

func (f *finder) add(file *inputFile) error {
	real, _ := filepath.Abs(file.path)
	if target, err := filepath.EvalSymlinks(real); err == nil {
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
				one.path, file.path, filepath.Join(folder, "**", "*"+filepath.Ext(one.path)))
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
	entries, err := os.ReadDir(folder)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == manifestName {
			return f.addExport(folder)
		}
		if strings.HasSuffix(entry.Name(), ".metadata.json") {
			return fmt.Errorf("%s is of an Iceberg table, whose files include rows that were deleted or replaced; %s", folder, plainFiles)
		}
		if why, found := notPlainFolders[entry.Name()]; found {
			return fmt.Errorf("%s has %s, so it %s; %s", folder, entry.Name(), why, plainFiles)
		}
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(folder, entry.Name())
		if isMarker(name) {
			continue
		}
		switch info, err := os.Stat(path); {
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
			if err := f.addFile(path, info); err != nil {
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

func matchSteps(ctx context.Context, path string, steps []string, matches *[]string) error {
	if len(steps) == 0 {
		*matches = append(*matches, path)
		return nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return ctx.Err()
	}
	step, rest := steps[0], steps[1:]
	if _, err := os.Lstat(filepath.Join(path, step)); err == nil {
		return matchSteps(ctx, filepath.Join(path, step), rest, matches)
	} else if !isPattern(step) && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	entries, err := os.ReadDir(path)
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
		if matched && (name[0] != '.' || step[0] == '.') {
			err = matchSteps(ctx, filepath.Join(path, name), rest, matches)
		}
	}
	return err
}
