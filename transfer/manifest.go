package transfer

import (
	"context"
	"crypto/sha256"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/store"
	"github.com/millrace/millrace/partition"
)

// Readers of data sets pass over a name that starts with an underscore.
const (
	manifestName = "_manifest.json"
	tablesName   = "_tables.json" // of a folder that has an export for each of several tables
)

// A manifest describes an exported folder.
type manifest struct {
	Job      job              `json:"job"`
	Plan     string           `json:"plan,omitempty"` // the ID of an [ExportPlan]
	On       string           `json:"partitionOn,omitempty"`
	Columns  []manifestColumn `json:"columns"`
	Complete bool             `json:"complete"`
	Rows     int64            `json:"rows"`
	// Dictionaries says which columns of text have one, in all of the Parquet parts.
	Dictionaries map[string]bool `json:"dictionaries,omitempty"`
	// Warnings say why the parts do not all show one moment, if they do not.
	Warnings []string       `json:"warnings,omitempty"`
	Parts    []manifestPart `json:"parts"`
}

// A job is what was asked for. An export resumes only the same job.
type job struct {
	Database string     `json:"database"`
	Table    string     `json:"table,omitempty"`
	Where    string     `json:"where,omitempty"`
	Query    string     `json:"query,omitempty"`
	Args     string     `json:"args,omitempty"` // their digest
	Zone     string     `json:"zone,omitempty"` // of the sessions, if not UTC
	Format   string     `json:"format"`
	Options  jobOptions `json:"options"`
}

// jobOptions are [format.WriteOptions] as every release reads them.
type jobOptions struct {
	Delimiter   string `json:"delimiter,omitempty"`
	Null        string `json:"null,omitempty"`
	NoHeader    bool   `json:"noHeader,omitempty"`
	Spreadsheet bool   `json:"spreadsheet,omitempty"`
	Codec       string `json:"codec,omitempty"`
	Quote       string `json:"quote,omitempty"`
	Escape      string `json:"escape,omitempty"`
	JSON        string `json:"json,omitempty"`
	ZeroDates   string `json:"zeroDates,omitempty"`
	Sheet       string `json:"sheet,omitempty"`
}

func recordOptions(o format.WriteOptions) jobOptions {
	recorded := jobOptions{
		Null: o.Null, NoHeader: o.NoHeader, Spreadsheet: o.Spreadsheet, Codec: o.Codec,
		Quote: o.Quote, Escape: o.Escape, JSON: o.JSON, ZeroDates: o.ZeroDates, Sheet: o.Sheet,
	}
	if o.Delimiter != 0 {
		recorded.Delimiter = string(rune(o.Delimiter))
	}
	return recorded
}

func (o jobOptions) restore() format.WriteOptions {
	restored := format.WriteOptions{
		Null: o.Null, NoHeader: o.NoHeader, Spreadsheet: o.Spreadsheet, Codec: o.Codec,
		Quote: o.Quote, Escape: o.Escape, JSON: o.JSON, ZeroDates: o.ZeroDates, Sheet: o.Sheet,
	}
	if o.Delimiter != "" {
		restored.Delimiter = o.Delimiter[0]
	}
	return restored
}

// digest tells one list of a query's arguments from another.
func digest(args []any) (string, error) {
	if len(args) == 0 {
		return "", nil
	}
	hash := sha256.New()
	for _, arg := range args {
		if value, err := driver.DefaultParameterConverter.ConvertValue(arg); err == nil {
			arg = value
		}
		if err := json.NewEncoder(hash).Encode(arg); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), nil
}

type manifestColumn struct {
	Name      string `json:"name"`
	SQLType   string `json:"sqlType"`
	Kind      string `json:"kind"`
	Precision int    `json:"precision,omitempty"`
	Scale     int    `json:"scale,omitempty"`
	Length    int    `json:"length,omitempty"`
	Extended  bool   `json:"extended,omitempty"`
}

func manifestColumns(fields []frame.Field) (columns []manifestColumn) {
	for _, field := range fields {
		columns = append(columns, manifestColumn{field.Name, field.SQLType, field.Kind.String(), field.Precision, field.Scale, field.Length, field.Extended})
	}
	return columns
}

func (c manifestColumn) frameType() (frame.Type, error) {
	t := frame.Type{Precision: c.Precision, Scale: c.Scale, Length: c.Length, SQLType: c.SQLType, Extended: c.Extended}
	for t.Kind = 1; t.Kind.IsValid() && t.Kind.String() != c.Kind; {
		t.Kind++
	}
	if !t.Kind.IsValid() || min(t.Precision, t.Scale, t.Length) < 0 || t.Kind.IsTemporal() && t.Scale > 9 ||
		t.Kind.IsDecimal() && (t.Precision < max(t.Scale, 1) || t.Precision > t.Kind.Digits()) {
		return t, fmt.Errorf("the manifest is damaged: column %q has no possible type", c.Name)
	}
	return t, nil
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

func readManifest(ctx context.Context, path string) (*manifest, error) {
	text, err := store.ReadFile(ctx, path)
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
	if o := &m.Job.Options; o.Delimiter == "tab" || o.Delimiter == `\t` {
		o.Delimiter = "\t"
	} else if len(o.Delimiter) > 1 {
		return nil, fmt.Errorf("%s is damaged: its delimiter is not one character", path)
	}
	return m, nil
}

func (m *manifest) setPlan(plan *partition.Plan) {
	m.On, m.Parts = plan.On, nil
	for _, part := range plan.Parts {
		m.Parts = append(m.Parts, manifestPart{Part: part, File: partName(part.Index, m.Job.Format)})
	}
}

func (m *manifest) partsDone() (done int) {
	for _, part := range m.Parts {
		if part.Done {
			done++
		}
	}
	return done
}

func (m *manifest) encode(w io.Writer) error {
	m.Rows, m.Complete = 0, true
	for _, part := range m.Parts {
		m.Rows, m.Complete = m.Rows+part.Rows, m.Complete && part.Done
	}
	return writeIndented(w, m)
}

func writeIndented(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// find returns a part's file if that was finished, and still has the size that it had then. Otherwise it returns nil.
func (p manifestPart) find(ctx context.Context, folder string) (fs.FileInfo, error) {
	if !p.Done {
		return nil, nil
	}
	info, err := store.Stat(ctx, store.Join(folder, p.File))
	if err != nil || info.Size() != p.Bytes {
		return nil, unlessAbsent(err)
	}
	return info, nil
}
