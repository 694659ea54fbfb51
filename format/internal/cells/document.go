package cells

import (
	"errors"
	"iter"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/rowtext"
	"github.com/millrace/millrace/frame"
)

// jsonType is the SQLType of a String that holds JSON documents.
const jsonType = "JSON"

// hasDocuments reports whether only a JSON column keeps the values as they are.
func (p *parser) hasDocuments(values iter.Seq2[[]byte, Form]) bool {
	var seen [Nested + 1]bool
	for _, form := range values {
		seen[form] = true
	}
	return seen[Nested] || p.nested && seen[Bare] && seen[Quoted]
}

// appendDocuments fills a JSON column from a JSON file. Unless the options say
// that documents are nested, a string holds one, as in the writer's files.
func (p *parser) appendDocuments(c *frame.Column, data []byte, column []Cell) *format.Error {
	for _, cell := range column {
		s, form := data[cell.Start:cell.End], cell.Form
		if form == Bare {
			form = Nested
		}
		switch {
		case form == Null:
			c.AppendNull()
			continue
		case p.nested && form == Quoted:
			p.scratch = append(rowtext.EscapeJSON(append(p.scratch[:0], '"'), s), '"')
			s = p.scratch
		case !p.nested && p.documents != Null && p.documents != form:
			return &format.Error{
				Err:      errors.New("the JSON column has strings among other values, so a string could be a document or just a string"),
				Remedies: []string{"json nested"},
			}
		}
		p.documents = form
		c.AppendBytes(s)
	}
	return nil
}
