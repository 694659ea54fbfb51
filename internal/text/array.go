package text

import "bytes"

// MostDimensions is how deep PostgreSQL's arrays go.
const MostDimensions = 6

// An Element is one of an array's, in PostgreSQL's text.
type Element struct {
	Text            []byte // without its quotes, and lent
	IsNull, IsArray bool
}

// An ArrayReader splits arrays as PostgreSQL writes them, such as {1,NULL,"a b"} or [0:1]={{1},{2}}.
type ArrayReader struct {
	Delimiter byte
	unquoted  []byte
}

// Each shows visit the elements of the outermost dimension, and reports whether s is an array.
func (r *ArrayReader) Each(s []byte, visit func(Element)) bool {
	if len(s) > 0 && s[0] == '[' { // bounds, which do not change the values or their order
		_, s, _ = bytes.Cut(s, []byte{'='})
	}
	if len(s) < 2 || s[0] != '{' || s[len(s)-1] != '}' {
		return false
	}
	for s = bytes.TrimSpace(s[1 : len(s)-1]); len(s) > 0; s = s[1:] {
		end := r.elementEnd(s)
		if end < 0 {
			return false
		}
		element := bytes.Trim(s[:end], " \t\r\n")
		switch {
		case len(element) == 0 || end == len(s)-1:
			return false
		case element[0] == '{':
			visit(Element{Text: element, IsArray: true})
		case element[0] == '"' || bytes.IndexByte(element, '\\') >= 0:
			visit(Element{Text: r.unquote(element)})
		default:
			visit(Element{Text: element, IsNull: len(element) == 4 && bytes.EqualFold(element, []byte("NULL"))})
		}
		if s = s[end:]; len(s) == 0 {
			break
		}
	}
	return true
}

// elementEnd returns -1 if a quote or a brace is left open.
func (r *ArrayReader) elementEnd(s []byte) int {
	depth, quoted, at := 0, false, 0
	for ; at < len(s); at++ {
		switch b := s[at]; {
		case b == '\\':
			at++
		case b == '"':
			quoted = !quoted
		case quoted:
		case b == '{':
			depth++
		case b == '}':
			depth--
		case b == r.Delimiter && depth == 0:
			return at
		}
	}
	if quoted || depth != 0 || at > len(s) {
		return -1
	}
	return at
}

func (r *ArrayReader) unquote(s []byte) []byte {
	r.unquoted = r.unquoted[:0]
	for at := 0; at < len(s); at++ {
		if s[at] == '\\' && at+1 < len(s) {
			at++
		} else if s[at] == '"' {
			continue
		}
		r.unquoted = append(r.unquoted, s[at])
	}
	return r.unquoted
}

// AppendElement appends an array's element, in quotes so that any text stays as it is.
func AppendElement(dst, element []byte) []byte {
	dst = append(dst, '"')
	for _, b := range element {
		if b == '"' || b == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, b)
	}
	return append(dst, '"')
}
