package xlsx_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/format/xlsx"
	"github.com/millrace/millrace/frame"
)

const relationships = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

// A book spells a workbook's XML, so that tests can hold what no library writes.
type book struct {
	sheets   []string // the content of each worksheet, named S1, S2 and so on
	hidden   int      // a sheet's number
	settings string   // within the workbook
	formats  []string // of the styles from 1 on: a number, or a code
	strings  string
	table    string // of the first sheet
}

func (b book) parts() map[string]string {
	link := func(id, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id="%s" Type="%s/%s" Target="%s"/>`, id, relationships, kind, target)
	}
	parts := map[string]string{
		"_rels/.rels":          "<Relationships>" + link("w", "officeDocument", "xl/workbook.xml") + "</Relationships>",
		"xl/sharedStrings.xml": "<sst>" + b.strings + "</sst>",
	}
	sheets, links := "", link("y", "styles", "styles.xml")+link("t", "sharedStrings", "/xl/SharedStrings.xml")
	for i, content := range b.sheets {
		name, state := fmt.Sprint("S", i+1), "visible"
		if b.hidden == i+1 {
			state = "hidden"
		}
		sheets += fmt.Sprintf(`<sheet name="%s" sheetId="%d" state="%s" r:id="%[1]s"/>`, name, i+1, state)
		links += link(name, "worksheet", name+".xml")
		parts["xl/"+name+".xml"] = "<worksheet>" + content + "</worksheet>"
	}
	if b.table != "" {
		parts["xl/_rels/S1.xml.rels"], parts["xl/table.xml"] = "<Relationships>"+link("t", "table", "table.xml")+"</Relationships>", b.table
	}
	codes, styles := "", `<xf numFmtId="0"/>`
	for i, id := range b.formats {
		if _, err := strconv.Atoi(id); err != nil || id[0] == '0' {
			codes += fmt.Sprintf(`<numFmt numFmtId="%d" formatCode='%s'/>`, 164+i, id)
			id = fmt.Sprint(164 + i)
		}
		styles += `<xf numFmtId="` + id + `"/>`
	}
	const main = ` xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
	parts["xl/styles.xml"] = "<styleSheet" + main + "><numFmts>" + codes + "</numFmts><cellXfs>" + styles + "</cellXfs></styleSheet>"
	parts["xl/workbook.xml"] = "<workbook" + main + ` xmlns:r="` + relationships + `">` + b.settings + "<sheets>" + sheets + "</sheets></workbook>"
	parts["xl/_rels/workbook.xml.rels"] = "<Relationships>" + links + "</Relationships>"
	return parts
}

func zipOf(t testing.TB, method uint16, parts map[string]string) []byte {
	t.Helper()
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, content := range parts {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: method})
		if err == nil {
			_, err = io.WriteString(w, content)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func (b book) file(t testing.TB) []byte { return zipOf(t, zip.Store, b.parts()) }

// grid spells rows between semicolons and cells between bars. A cell is XML, a
// number, text after an apostrophe, or other text.
func grid(spelled string) string {
	var xml strings.Builder
	for row := range strings.SplitSeq(spelled, ";") {
		xml.WriteString("<row>")
		for cell := range strings.SplitSeq(row, "|") {
			switch _, err := strconv.ParseFloat(cell, 64); {
			case cell == "":
				xml.WriteString(`<c s="0"/>`)
			case cell[0] == '<':
				xml.WriteString(cell)
			case err == nil:
				xml.WriteString("<c><v>" + cell + "</v></c>")
			default:
				xml.WriteString(`<c t="inlineStr"><is><t>` + strings.TrimPrefix(cell, "'") + "</t></is></c>")
			}
		}
		xml.WriteString("</row>")
	}
	return "<sheetData>" + xml.String() + "</sheetData>"
}

func sheetOf(spelled string, merged ...string) book {
	content := grid(spelled)
	if merged != nil {
		content += `<mergeCells><mergeCell ref="` + strings.Join(merged, `"/><mergeCell ref="`) + `"/></mergeCells>`
	}
	return book{sheets: []string{content}}
}

func read(from io.Reader, options format.ReadOptions) (*frame.Frame, error) {
	r, err := xlsx.NewReader(from, options)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	all := frame.New(r.Fields()...)
	for f, err := range r.Frames() {
		if err != nil {
			return nil, err
		}
		all.AppendRange(f, 0, f.Len())
	}
	return all, nil
}

const null = "~"

// show spells a frame as grid does, from its names on.
func show(f *frame.Frame) string {
	rows := make([][]string, f.Len()+1)
	for i := range f.Width() {
		c := f.Column(i)
		rows[0] = append(rows[0], c.Name)
		for row := range f.Len() {
			value := null
			if !c.IsNull(row) {
				value = string(c.AppendText(nil, row))
			}
			rows[row+1] = append(rows[row+1], value)
		}
	}
	var lines []string
	for _, row := range rows {
		lines = append(lines, strings.Join(row, "|"))
	}
	return strings.Join(lines, ";")
}

// A trial is a workbook, and the rows or part of the error that reading it gives.
type trial struct {
	name     string
	book     book
	options  format.ReadOptions
	want     string
	refusal  string
	warnings []string // part of each
}

func try(t *testing.T, trials []trial) {
	for _, c := range trials {
		t.Run(c.name, func(t *testing.T) { c.check(t, c.book.file(t)) })
	}
}

func (c trial) check(t *testing.T, file []byte) {
	t.Helper()
	var warnings []string
	c.options.Warn = func(message string) { warnings = append(warnings, message) }
	got, err := read(bytes.NewReader(file), c.options)
	switch {
	case c.refusal != "":
		if !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("got the error %v, want %q", err, c.refusal)
		}
		return
	case err != nil:
		t.Fatal(err)
	case show(got) != c.want:
		t.Errorf("got  %.500q\nwant %.500q", show(got), c.want)
	}
	if len(warnings) != len(c.warnings) {
		t.Fatalf("got the warnings %q, want %q", warnings, c.warnings)
	}
	for i, want := range c.warnings {
		if !strings.Contains(warnings[i], want) {
			t.Errorf("got the warning %q, want %q", warnings[i], want)
		}
	}
}

func field(name string, kind frame.Kind, scale int) frame.Field {
	return frame.Field{Name: name, Type: frame.Type{Kind: kind, Scale: scale}}
}

func into(fields ...frame.Field) format.ReadOptions { return format.ReadOptions{Fields: fields} }

func build(t testing.TB, of frame.Field, values ...string) *frame.Frame {
	t.Helper()
	f := frame.New(of)
	var parser exact.Parser
	for _, value := range values {
		if value == null {
			f.Column(0).AppendNull()
		} else if err := parser.Append(f.Column(0), []byte(value)); err != nil {
			t.Fatal(err)
		}
	}
	return f
}

func writeTo(to io.Writer, options format.WriteOptions, frames ...*frame.Frame) error {
	w, err := xlsx.NewWriter(to, options)
	if err != nil {
		return err
	}
	for _, f := range frames {
		if err := w.Write(f); err != nil {
			return err
		}
	}
	return w.Close()
}

func write(t testing.TB, f *frame.Frame, options format.WriteOptions) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := writeTo(&file, options, f); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}
