package dialect

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/sqltext"
)

// MySQL converts text on its way out, and gives no warning of what that loses.
var (
	// wholeCharsets have one character of Unicode for each of theirs, and no two the same.
	wholeCharsets = strings.Fields("utf8 utf8mb3 utf8mb4 ucs2 utf16 utf16le utf32 gb18030 binary latin1 latin2 latin5 latin7 " +
		"cp850 cp852 cp866 koi8r koi8u keybcs2 macce macroman")
	// twoSpellings have characters that come back from Unicode as other bytes.
	twoSpellings = strings.Fields("sjis cp932 ujis eucjpms armscii8")
)

// MayChange reports whether the column can hold text that would not come back from Unicode as it was.
func (c Column) MayChange() bool {
	return plainName.MatchString(c.Charset) && !slices.Contains(wholeCharsets, c.Charset)
}

func (d mysql) ColumnsBehind(ctx context.Context, db millrace.Querier, query string) (all []Column, err error) {
	seen, tokens := map[string]bool{}, tokensOf(d.syntax(), query)
	for _, t := range mentions(d, tokens) {
		if !t.isWith && !seen[t.String()] {
			columns, err := d.columns(ctx, db, t.Table)
			if err != nil && !means(err, unsupported) {
				return nil, fmt.Errorf("listing the columns of %s: %w", t, err)
			}
			all, seen[t.String()] = append(all, columns...), true
		}
	}
	for i, c := range all {
		all[i].HoldsJSON = c.HoldsJSON && !isAlias(tokens, c.Name)
	}
	return all, nil
}

// SelectStored is [Table.Select], but gives the text of some columns as the bytes that they store.
func (t Table) SelectStored(where string, names, stored []string) string {
	list := make([]string, len(names))
	for i, name := range names {
		if list[i] = t.dialect.syntax().Quote(name); slices.Contains(stored, name) {
			list[i] = "CAST(" + list[i] + " AS BINARY) AS " + list[i]
		}
	}
	return t.Rows(where).query(strings.Join(list, ", "))
}

// A TextWatch finds the text in one result that the server changed on its way out. The
// result only shows where that is possible. To be sure, the server must read the rows again.
type TextWatch struct {
	charsets   []string
	keepsBytes func(charset string) bool
	suspects   []string // the fields' names
}

// WatchText returns the watch for a result of some columns, or nil if it needs none. KeepsBytes reports
// whether the text is to come back to a character set, so that a character's spelling matters too.
func WatchText(columns []Column, keepsBytes func(charset string) bool) *TextWatch {
	w := &TextWatch{keepsBytes: keepsBytes}
	for _, c := range columns {
		if c.MayChange() && !slices.Contains(w.charsets, c.Charset) {
			w.charsets = append(w.charsets, c.Charset)
		}
	}
	if w.charsets == nil {
		return nil
	}
	return w
}

func (w *TextWatch) spellingMatters(charset string) bool {
	return slices.Contains(twoSpellings, charset) && w.keepsBytes(charset)
}

// See notes the columns that have what the server puts for a character that Unicode lacks.
func (w *TextWatch) See(f *frame.Frame) {
	for i := range f.Width() {
		if c := f.Column(i); c.Kind == frame.String && c.Len() > 0 && !slices.Contains(w.suspects, c.Name) {
			if _, text := c.Buffers(); bytes.IndexByte(text, '?') >= 0 || bytes.Contains(text, []byte("\uFFFD")) || slices.ContainsFunc(w.charsets, w.spellingMatters) {
				w.suspects = append(w.suspects, c.Name)
			}
		}
	}
}

// Verify returns an [ErrCut] that names a value which was changed, if one was.
func (w *TextWatch) Verify(ctx context.Context, conn *sql.Conn, query string, args []any) error {
	if w.suspects == nil {
		return nil
	}
	var changed, number, charset, stored, back []string
	for i, name := range w.suspects {
		for _, set := range w.charsets {
			c := sqltext.MySQL.Quote(name)
			was, is := "CAST("+c+" AS BINARY)", "CAST(CONVERT(CONVERT("+c+" USING utf8mb4) USING "+set+") AS BINARY)"
			differs := was + " <> " + is
			if slices.Contains(twoSpellings, set) && !w.keepsBytes(set) {
				marks := func(text string) string {
					return "LENGTH(REPLACE(" + text + ", X'3F', X'3F3F')) - LENGTH(" + text + ")"
				}
				differs = marks(was) + " <> " + marks(is)
			}
			condition := "CASE WHEN CHARSET(" + c + ") = '" + set + "' THEN " + differs + " END"
			when := " WHEN " + condition + " THEN "
			changed, number, charset = append(changed, condition), append(number, fmt.Sprint(when, i)), append(charset, when+"'"+set+"'")
			stored, back = append(stored, when+was), append(back, when+is)
		}
	}
	first := func(cases []string) string { return "CASE" + strings.Join(cases, "") + " END" }
	list := first(number) + " AS suspect, " + first(charset) + " AS repertoire, " + first(stored) + " AS was, " + first(back) + " AS back"
	found, err := millrace.All[struct {
		Suspect    int
		Repertoire string
		Was, Back  []byte
	}](ctx, conn, RowsOf(mysql{}, strings.TrimRight(query, "; \t\r\n")).query(list, "("+strings.Join(changed, " OR ")+")")+" LIMIT 1", args...)
	if err != nil {
		return fmt.Errorf("checking that the text in %s reached Unicode whole, for which the query must do as a subquery: %w", strings.Join(w.charsets, " and "), err)
	} else if len(found) == 0 {
		return nil
	}
	v, at := found[0], 0
	for at < min(len(v.Was), len(v.Back)) && v.Was[at] == v.Back[at] {
		at++
	}
	const before, shown = 12, 24
	name, why := w.suspects[v.Suspect], "a character that Unicode lacks"
	if slices.Contains(twoSpellings, v.Repertoire) && bytes.Count(v.Was, []byte("?")) == bytes.Count(v.Back, []byte("?")) {
		why = "a character with two spellings, which would come back as the other"
	}
	quoted := sqltext.MySQL.Quote(name)
	return changedText(fmt.Sprintf("column %q: a value in %s has %s, at byte %d (in 0x%.*X); copy the table to a column of the same character set, "+
		"or select CAST(%s AS BINARY) for the bytes, or CONVERT(%s USING utf8mb4) to accept the change",
		name, v.Repertoire, why, at+1, shown, v.Was[max(at-before, 0):], quoted, quoted))
}

type changedText string

func (e changedText) Error() string { return string(e) }
func (changedText) Unwrap() error   { return ErrCut }
