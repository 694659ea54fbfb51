package command

import (
	"encoding/json"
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
	"github.com/millrace/millrace/partition"
)

// Readers of data sets pass over a name that starts with an underscore.
const manifestName = "_manifest.json"

// A manifest describes an exported folder.
type manifest struct {
	Job      job              `json:"job"`
	On       string           `json:"partitionOn,omitempty"`
	Columns  []manifestColumn `json:"columns"`
	Complete bool             `json:"complete"`
	Rows     int64            `json:"rows"`
	// Warnings say why the parts do not all show one moment, if they do not.
	Warnings []string       `json:"warnings,omitempty"`
	Parts    []manifestPart `json:"parts"`
}

// A job is what was asked for. An export resumes only the same job.
type job struct {
	Database string     `json:"database"`
	Table    string     `json:"table,omitempty"`
	Query    string     `json:"query,omitempty"`
	Format   string     `json:"format"`
	Options  writeFlags `json:"options"`
}

type manifestColumn struct {
	Name      string `json:"name"`
	SQLType   string `json:"sqlType"`
	Kind      string `json:"kind"`
	Precision int    `json:"precision,omitempty"`
	Scale     int    `json:"scale,omitempty"`
}

type manifestPart struct {
	partition.Part
	File  string `json:"file"`
	Done  bool   `json:"done"`
	Rows  int64  `json:"rows"`
	Bytes int64  `json:"bytes"`
}

func partName(index int, extension string) string {
	return fmt.Sprintf("part-%05d.%s", index, extension)
}

func readManifest(folder string) (*manifest, error) {
	path := filepath.Join(folder, manifestName)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	m := new(manifest)
	if err := json.Unmarshal(text, m); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	for i, part := range m.Parts {
		if part.Index != i || part.File != partName(i, m.Job.Format) || part.File != filepath.Base(part.File) {
			return nil, fmt.Errorf("%s is damaged: part %d is not in its place", path, i)
		}
	}
	if len(m.Parts) == 0 {
		return nil, fmt.Errorf("%s is damaged: it lists no parts", path)
	}
	return m, nil
}

func (m *manifest) save(folder string) error {
	m.Rows, m.Complete = 0, true
	for _, part := range m.Parts {
		m.Rows, m.Complete = m.Rows+part.Rows, m.Complete && part.Done
	}
	return atomicfile.Write(filepath.Join(folder, manifestName), func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(m)
	})
}

// isIntact reports whether a part was finished, and its file still has the size that it had then.
func (p manifestPart) isIntact(folder string) bool {
	info, err := os.Stat(filepath.Join(folder, p.File))
	return p.Done && err == nil && info.Size() == p.Bytes
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return path != standardStream && (path != withoutSlash(path) || err == nil && info.IsDir())
}

func withoutSlash(path string) string {
	return strings.TrimRightFunc(path, func(r rune) bool { return r == '/' || r == filepath.Separator })
}

var exportsFile = regexp.MustCompile(`^(_manifest\.json|part-\d{5}\.[a-z.]+|\.millrace-\w+\.partial)$`)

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
