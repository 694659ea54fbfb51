package xlsx

import (
	"encoding/xml"
	"fmt"
	"io"
)

// tokens streams a part's XML, and bounds what one tag or one run of text can take.
type tokens struct {
	archive *archive
	from    io.Reader
	decoder *xml.Decoder
	pending int64 // the bytes read since the last token
}

func (a *archive) tokens(from io.Reader) *tokens {
	t := &tokens{archive: a, from: from}
	t.decoder = xml.NewDecoder(t)
	return t
}

func (t *tokens) Read(p []byte) (int, error) {
	if t.pending > max(t.archive.budget/64, 256<<10) {
		return 0, t.archive.tooLarge("one tag or value of the workbook")
	}
	n, err := t.from.Read(p)
	t.pending += int64(n)
	return n, err
}

// next returns a token within an element, where the part must not end.
func (t *tokens) next() (xml.Token, error) {
	t.pending = 0
	token, err := t.decoder.RawToken()
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, damaged(err)
	}
	return token, nil
}

// nextElement returns the next start tag at any depth, or io.EOF at the end of the part.
func (t *tokens) nextElement() (xml.StartElement, error) {
	for {
		t.pending = 0
		token, err := t.decoder.RawToken()
		if start, ok := token.(xml.StartElement); ok || err == io.EOF {
			return start, err
		}
		if err != nil {
			return xml.StartElement{}, damaged(err)
		}
	}
}

// child returns the next start tag within the current element, and false at that element's end.
func (t *tokens) child() (xml.StartElement, bool, error) {
	for {
		token, err := t.next()
		switch token := token.(type) {
		case xml.StartElement:
			return token, true, nil
		case xml.EndElement, nil:
			return xml.StartElement{}, false, err
		}
	}
}

// skip passes over the rest of the current element.
func (t *tokens) skip() error {
	for depth := 1; depth > 0; {
		_, opened, err := t.child()
		if err != nil {
			return err
		}
		if depth--; opened {
			depth += 2
		}
	}
	return nil
}

// appendText appends the text of an element that has no children.
func (t *tokens) appendText(dst []byte) ([]byte, error) {
	for {
		token, err := t.next()
		switch token := token.(type) {
		case xml.CharData:
			if dst = append(dst, token...); len(dst) > t.archive.maxRow() {
				return dst, t.archive.tooLarge("one row")
			}
		case xml.StartElement:
			return dst, damaged(fmt.Errorf("it has the element %q within a value", token.Name.Local))
		case xml.EndElement, nil:
			return dst, err
		}
	}
}

// maxRow is the most text that a row may have. It is copied a few times on its way to a frame.
func (a *archive) maxRow() int { return int(min(a.budget/16, 1<<30)) }

// appendString appends a string's text, or that of its runs, without their phonetic guides.
func (t *tokens) appendString(dst []byte) ([]byte, error) {
	for depth := 1; depth > 0; {
		start, opened, err := t.child()
		switch at := len(dst); {
		case !opened:
			depth--
		case start.Name.Local == "r":
			depth++
		case start.Name.Local == "t":
			if dst, err = t.appendText(dst); err == nil {
				var plain []byte
				plain, err = unescape(dst[at:])
				dst = dst[:at+len(plain)]
			}
		default:
			err = t.skip()
		}
		if err != nil {
			return dst, err
		}
	}
	return dst, nil
}

func attribute(start xml.StartElement, name string) string {
	for _, a := range start.Attr {
		if a.Name.Local == name && a.Name.Space == "" {
			return a.Value
		}
	}
	return ""
}
