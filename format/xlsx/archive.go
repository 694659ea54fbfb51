package xlsx

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
)

const (
	// maxExpansion is several times what the XML of a real sheet reaches.
	maxExpansion = 100
	// tagCost is the memory that decoding one XML element into structs may take.
	tagCost = 512
)

// An archive is the ZIP file of a workbook's parts. It counts what reading them costs.
type archive struct {
	parts      map[string]*zip.File // by lower-case name
	budget     int64
	held       int64
	unzippable int64 // the bytes that further parts may have
}

func openArchive(r io.Reader, options format.ReadOptions) (*archive, error) {
	budget, err := exact.BudgetOf(options)
	if err != nil {
		return nil, err
	}
	a := &archive{parts: make(map[string]*zip.File), budget: int64(budget)}
	file := exact.Section(r)
	if file == nil { // a ZIP file's directory is at its end
		data, err := io.ReadAll(io.LimitReader(r, a.budget/4+1))
		if err != nil {
			return nil, &format.Error{Err: fmt.Errorf("the file cannot be read to its end: %w", err)}
		}
		if a.held = int64(len(data)); a.held > a.budget/4 {
			return nil, a.tooLarge("a workbook that comes through a pipe, and not from a file,")
		}
		file = io.NewSectionReader(bytes.NewReader(data), 0, a.held)
	}
	if err := checkSignature(file); err != nil {
		return nil, err
	}
	zipped, err := zip.NewReader(file, file.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, damaged(err)
	}
	zipped.RegisterDecompressor(zip.Deflate, flate.NewReader)
	for _, part := range zipped.File {
		name := partName(part.Name)
		if a.parts[name] != nil && !part.FileInfo().IsDir() {
			return nil, damaged(fmt.Errorf("it has two parts named %q", part.Name))
		}
		a.parts[name] = part
	}
	a.unzippable = maxExpansion*file.Size() + a.budget/16
	return a, nil
}

// checkSignature names the other files that go by a workbook's name.
func checkSignature(file io.ReaderAt) error {
	start := make([]byte, 8)
	n, err := file.ReadAt(start, 0)
	switch {
	case err != nil && err != io.EOF:
		return err
	case n == 0:
		return &format.Error{Err: errors.New("the file is empty")}
	case string(start) == "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1": // a compound file
		return &format.Error{Err: errors.New("the workbook is encrypted, or in the old format .xls; save it as .xlsx, without a password")}
	case string(start[:2]) != "PK":
		return &format.Error{Err: errors.New("the file is not an .xlsx workbook; if it is text, such as CSV, name that format, or else save it as .xlsx")}
	}
	return nil
}

func damaged(cause error) error {
	if _, explained := errors.AsType[*format.Error](cause); explained {
		return cause
	}
	return &format.Error{Err: fmt.Errorf("the workbook is damaged or incomplete: %w", cause)}
}

func (a *archive) tooLarge(what string) error { return exact.Budget(a.budget).Exceeded(what) }

// hold counts memory that stays in use, and as much again for the garbage collector.
func (a *archive) hold(size int64, what string) error {
	if a.held += size; a.held > a.budget/2 {
		return a.tooLarge(what)
	}
	return nil
}

func partName(name string) string {
	return strings.ToLower(path.Clean("/" + strings.ReplaceAll(name, `\`, "/")))[1:]
}

// part returns a part that is about to be read. archive/zip holds it to its stated size.
func (a *archive) part(name string) (*zip.File, error) {
	part := a.parts[name]
	if part == nil {
		return nil, damaged(fmt.Errorf("it lacks the part %q", name))
	}
	if part.UncompressedSize64 > uint64(a.unzippable) {
		return nil, &format.Error{
			Err:      fmt.Errorf("the workbook expands to over %d times its size: %s has %d bytes", maxExpansion, part.Name, part.UncompressedSize64),
			Remedies: exact.BudgetRemedy,
		}
	}
	a.unzippable -= int64(part.UncompressedSize64)
	return part, nil
}

// whole returns a part that is to be decoded at once.
func (a *archive) whole(name string) ([]byte, error) {
	part, err := a.part(name)
	if err != nil {
		return nil, err
	}
	if err := a.hold(8*int64(part.UncompressedSize64), part.Name); err != nil {
		return nil, err
	}
	data, err := readAll(part)
	if err != nil {
		return nil, damaged(err)
	}
	return data, a.hold(tagCost*int64(bytes.Count(data, []byte{'<'})), part.Name)
}

func (a *archive) decode(name string, into any) error {
	data, err := a.whole(name)
	if err != nil {
		return err
	}
	if err := xml.Unmarshal(data, into); err != nil {
		return damaged(fmt.Errorf("%s: %w", name, err))
	}
	return nil
}

func readAll(part *zip.File) ([]byte, error) {
	r, err := part.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

// A link leads from one part to another.
type link struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"` // only its last word, which strict workbooks share
	Target string `xml:"Target,attr"`
}

// links returns the links of a part, or of the archive itself for "".
func (a *archive) links(from string) ([]link, error) {
	folder, base := path.Split(from)
	var list struct {
		Links []link `xml:"Relationship"`
	}
	if name := folder + "_rels/" + base + ".rels"; a.parts[name] != nil {
		if err := a.decode(name, &list); err != nil {
			return nil, err
		}
	}
	for i, l := range list.Links {
		if !strings.HasPrefix(l.Target, "/") {
			l.Target = folder + l.Target
		}
		list.Links[i] = link{l.ID, path.Base(l.Type), partName(l.Target)}
	}
	return list.Links, nil
}

// linked returns the name of the first part of a type that the archive has, or nothing.
func (a *archive) linked(links []link, linkType string) string {
	for _, l := range links {
		if l.Type == linkType && a.parts[l.Target] != nil {
			return l.Target
		}
	}
	return ""
}
