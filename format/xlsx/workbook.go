package xlsx

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/millrace/millrace/format"
)

// A workbook is what its sheets share.
type workbook struct {
	*archive
	sheets      []sheet
	stringsPart string
	strings     []string
	meanings    []meaning // by style
	from1904    bool
	ours        bool // as our writer left it
	stale       bool // it asks to be calculated when it is opened
}

type sheet struct {
	name, partName string
	hidden         bool
	part           *zip.File // once it has been counted
}

func openWorkbook(a *archive) (*workbook, error) {
	top, err := a.links("")
	if err != nil {
		return nil, err
	}
	main := a.linked(top, "officeDocument")
	if main == "" || strings.HasSuffix(main, ".bin") {
		return nil, &format.Error{Err: errors.New("the file is a ZIP archive but not an .xlsx workbook; if it is .xlsb, .ods or .numbers, save it as .xlsx")}
	}
	links, err := a.links(main)
	if err != nil {
		return nil, err
	}
	book, err := a.withoutCells(map[string]string{
		"xl/workbook.xml": main, "xl/styles.xml": a.linked(links, "styles"), "docProps/app.xml": a.linked(top, "extended-properties"),
	})
	if err != nil {
		return nil, damaged(err)
	}
	defer book.Close()
	w := &workbook{archive: a, stringsPart: a.linked(links, "sharedStrings"), meanings: meanings(book)}
	if properties := book.WorkBook.WorkbookPr; properties != nil {
		w.from1904 = properties.Date1904
	}
	if calculation := book.WorkBook.CalcPr; calculation != nil && calculation.FullCalcOnLoad != nil {
		w.stale = *calculation.FullCalcOnLoad
	}
	if app, err := book.GetAppProps(); err == nil {
		w.ours = app.Application == application
	}
	byID := make(map[string]link, len(links))
	for _, l := range links {
		byID[l.ID] = l
	}
	for _, s := range book.WorkBook.Sheets.Sheet {
		// Charts and macros are sheets too. A sheet whose link is lost is reported when it is read.
		if l, found := byID[s.ID]; l.Type == "worksheet" || !found && s.ID != "" {
			w.sheets = append(w.sheets, sheet{name: s.Name, partName: l.Target, hidden: s.State == "hidden" || s.State == "veryHidden"})
		}
	}
	return w, nil
}

// withoutCells has excelize open some parts, under the names that it expects.
// Given the whole file it would unzip every sheet and picture, to memory or to disk.
func (a *archive) withoutCells(parts map[string]string) (*excelize.File, error) {
	contents := map[string][]byte{
		"_rels/.rels": fmt.Appendf(nil, `<Relationships xmlns=%q><Relationship Id="rId1" Type=%q Target="xl/workbook.xml"/></Relationships>`,
			"http://schemas.openxmlformats.org/package/2006/relationships", excelize.SourceRelationshipOfficeDocument),
	}
	for expected, name := range parts {
		if name != "" {
			var err error
			if contents[expected], err = a.whole(name); err != nil {
				return nil, err
			}
		}
	}
	var file bytes.Buffer
	zipped := zip.NewWriter(&file)
	for name, content := range contents {
		w, err := zipped.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		if err == nil {
			_, err = w.Write(content)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := zipped.Close(); err != nil {
		return nil, err
	}
	return excelize.OpenReader(&file)
}

func meanings(book *excelize.File) (byStyle []meaning) {
	custom := make(map[int]meaning)
	if formats := book.Styles.NumFmts; formats != nil {
		for _, f := range formats.NumFmt {
			custom[f.NumFmtID] = meaningOf(f.FormatCode)
		}
	}
	if book.Styles.CellXfs == nil {
		return nil
	}
	for _, style := range book.Styles.CellXfs.Xf {
		var m meaning
		if id := style.NumFmtID; id != nil {
			var isCustom bool
			if m, isCustom = custom[*id]; !isCustom {
				m = builtInMeaning(*id)
			}
		}
		byStyle = append(byStyle, m)
	}
	return byStyle
}

func (w *workbook) readStrings() error {
	if w.stringsPart == "" {
		return nil
	}
	const what, perString = "the text that the workbook's cells share", 32
	part, err := w.part(w.stringsPart)
	if err != nil {
		return err
	}
	if err := w.hold(int64(part.UncompressedSize64), what); err != nil {
		return err
	}
	r, err := part.Open()
	if err != nil {
		return damaged(err)
	}
	defer r.Close()
	var value []byte
	for t := w.tokens(r); ; {
		start, err := t.nextElement()
		switch {
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		case start.Name.Local != "si":
			continue
		}
		if value, err = t.appendString(value[:0]); err == errHalfCharacter {
			return &format.Error{Err: fmt.Errorf("a cell starts with %.60q, and %w", value, err)}
		} else if err != nil {
			return err
		}
		if err := w.hold(perString, what); err != nil {
			return err
		}
		w.strings = append(w.strings, string(value))
	}
}

// open returns a sheet's XML from its start.
func (w *workbook) open(s *sheet) (r io.ReadCloser, err error) {
	if s.part == nil {
		if s.part, err = w.part(s.partName); err != nil {
			return nil, err
		}
	}
	if r, err = s.part.Open(); err != nil {
		return nil, damaged(err)
	}
	return r, nil
}

// choose returns the sheet of a name or, without one, the only sheet that shows any data.
func (w *workbook) choose(name string, warn func(string)) (*sheet, error) {
	if name != "" {
		return w.named(name)
	}
	if len(w.sheets) == 1 {
		return &w.sheets[0], nil
	}
	var shown, hidden []*sheet
	for i := range w.sheets {
		s := &w.sheets[i]
		switch has, err := w.hasData(s); {
		case err != nil:
			return nil, err
		case has && s.hidden:
			hidden = append(hidden, s)
		case has:
			shown = append(shown, s)
		}
	}
	switch all := append(shown, hidden...); {
	case len(all) == 0:
		return nil, &format.Error{Err: errors.New("the workbook has no sheet with data")}
	case len(all) > 1 && len(shown) != 1:
		return nil, &format.Error{Err: fmt.Errorf("the workbook has %d sheets with data: %s", len(all), listSheets(all)), Remedies: sheetRemedy}
	case len(all) > 1:
		warn(fmt.Sprintf("the sheet %q is read, and not the hidden data of %s", all[0].name, listSheets(hidden)))
		fallthrough
	default:
		return all[0], nil
	}
}

var sheetRemedy = []string{"sheet with one of their names"}

// named prefers the exact name to one that differs in case, or in the space around it.
func (w *workbook) named(name string) (*sheet, error) {
	var all, alike []*sheet
	for i := range w.sheets {
		s := &w.sheets[i]
		if s.name == name {
			return s, nil
		}
		if all = append(all, s); strings.EqualFold(strings.TrimSpace(s.name), strings.TrimSpace(name)) {
			alike = append(alike, s)
		}
	}
	if len(alike) != 1 {
		return nil, &format.Error{Err: fmt.Errorf("there is no sheet %q; the sheets are %s", name, listSheets(all)), Remedies: sheetRemedy}
	}
	return alike[0], nil
}

func listSheets(sheets []*sheet) string {
	const most = 30
	var names []string
	for _, s := range sheets[:min(len(sheets), most)] {
		names = append(names, fmt.Sprintf("%.64q", s.name))
	}
	if len(sheets) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(sheets)-most)
	}
	return strings.Join(names, ", ")
}

func (w *workbook) hasData(s *sheet) (bool, error) {
	rows, err := w.scan(s)
	if err != nil {
		return false, err
	}
	defer rows.close()
	for r := new(row); ; {
		if found, err := rows.next(r); !found || !r.isBlank() {
			return found, err
		}
	}
}
