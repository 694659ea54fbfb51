package compare

import (
	"context"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/text"
)

// A witness is what one side has under a key that differs.
type witness struct {
	surplus string // the mark of a row that it has too often, if that is known
	found   bool   // that row
	rows    int64
	values  []value // of that row, or else of the first
}

// describe fetches the rows of the first keys that have a surplus.
func (c *comparison) describe(ctx context.Context, surpluses []surplus) (first []Difference, err error) {
	var keys []*[2]witness
	byKey := map[string]*[2]witness{}
	for _, s := range surpluses {
		key := keyOf(s.mark)
		if byKey[key] == nil {
			if len(keys) == mostDifferences {
				break
			}
			byKey[key] = new([2]witness)
			keys = append(keys, byKey[key])
		}
		byKey[key][s.side].surplus = s.mark
	}
	err = c.pass(ctx, func(side int, r *reader) {
		for row := range r.hashes {
			mark := r.mark(row)
			if pair := byKey[string(mark[:len(mark)-hashBytes])]; pair != nil {
				w := &pair[side]
				if w.rows++; !w.found && (w.rows == 1 || w.surplus == string(mark)) {
					w.values, w.found = r.values(row), w.surplus == string(mark)
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	for _, pair := range keys {
		if pair[0].found || pair[1].found { // else it has changed since
			first = append(first, c.difference(pair[0], pair[1]))
		}
	}
	return first, nil
}

func (c *comparison) difference(from, to witness) Difference {
	source := c.sides[0]
	if from.rows == 0 {
		return Difference{Key: source.spellKey(to.values), Only: "target"}
	}
	d := Difference{Key: source.spellKey(from.values)}
	if to.rows == 0 {
		d.Only = "source"
		return d
	}
	if from.rows != to.rows {
		d.Columns = append(d.Columns, ColumnDifference{RowCount, strconv.FormatInt(from.rows, 10), strconv.FormatInt(to.rows, 10)})
		if !from.found || !to.found {
			return d
		}
	}
	for i, a := range from.values {
		if b := to.values[i]; a.isNull != b.isNull || a.word != b.word {
			same := 0
			for same < min(len(a.text), len(b.text)) && a.text[same] == b.text[same] {
				same++
			}
			d.Columns = append(d.Columns, ColumnDifference{source.columns[i].name, a.around(same), b.around(same)})
		}
	}
	return d
}

func (r *reader) spellKey(values []value) string {
	const longestRow = 160
	var parts []string
	length := 0
	for i := range r.keyColumns {
		if len(r.key) == 0 && length > longestRow {
			parts = append(parts, ellipsis)
			break
		}
		parts = append(parts, r.columns[i].name+"="+values[i].around(0))
		length += len(parts[len(parts)-1])
	}
	return strings.Join(parts, ", ")
}

// A value is kept beyond its frame, to be shown.
type value struct {
	isNull bool
	word   uint64
	text   string
	quote  func(string) string // or nil
}

func (r *reader) values(row int) []value {
	values := make([]value, len(r.columns))
	for i := range values {
		c, column, v := &r.columns[i], r.frame.Column(i), &values[i]
		switch v.word, v.isNull = c.words[row], column.IsNull(row); {
		case v.isNull:
			v.text = "NULL"
			continue
		case c.Kind == frame.Float32 && c.partner == frame.Float64: // or 0.1 would differ from 0.1
			v.text = string(text.AppendFloat(nil, float64(frame.Values[float32](column)[row]), 64))
		case c.isLegible:
			v.text = string(c.asBytes(column, row))
		default:
			v.text = string(column.AppendText(nil, row))
		}
		switch {
		case c.Kind == frame.Bytes && c.partner != frame.String:
			v.quote = func(s string) string { return "0x" + hex.EncodeToString([]byte(s)) }
		case c.isText() && !c.isNumber(), c.isLegible:
			v.quote = strconv.Quote
		}
	}
	return values
}

const ellipsis = "..."

// around returns the value, or if it is long the part near an offset.
func (v value) around(at int) string {
	const longest, lead = 48, 16
	start, before, after := 0, "", ""
	if at > longest-lead && len(v.text) > longest {
		start, before = v.runeStart(at-lead), ellipsis
	}
	s := v.text[start:]
	if len(s) > longest {
		s, after = v.text[start:v.runeStart(start+longest)], ellipsis
	}
	if v.quote != nil {
		s = v.quote(s)
	}
	return before + s + after
}

func (v value) runeStart(at int) int {
	for i := at; i > at-utf8.UTFMax; i-- {
		if utf8.RuneStart(v.text[i]) {
			return i
		}
	}
	return at
}
