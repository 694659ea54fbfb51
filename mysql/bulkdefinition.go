package mysql

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/sqltext"
)

// A definition is what SHOW CREATE TABLE says. That one statement tells all that a write
// needs, and unlike SHOW COLUMNS it costs the server no temporary table.
type definition struct {
	columns []target
	keys    []driverkit.UniqueKey
	engine  string // empty if the text hides it, or is not understood
}

// definitions spares a pool the parsing of a text that it has met. They go by
// the whole text, which each write asks for anew, so none can be out of date.
type definitions struct {
	mu     sync.Mutex
	byText map[[2]string]definition
	size   int
}

func (ds *definitions) parse(text string) definition {
	const counter, mostText = "\n) ENGINE=InnoDB AUTO_INCREMENT=", 256 << 10
	key := [2]string{text}
	if at := strings.LastIndex(text, counter); at >= 0 && !strings.ContainsAny(text[at:], "`\"") { // so it is in no name
		key = [2]string{text[:at+len(counter)], strings.TrimLeft(text[at+len(counter):], "0123456789")}
	}
	ds.mu.Lock()
	defer ds.mu.Unlock()
	d, ok := ds.byText[key]
	if ok {
		return d
	}
	if ds.size += len(text); ds.byText == nil || ds.size > mostText {
		ds.byText, ds.size = map[[2]string]definition{}, len(text)
	}
	d = parseDefinition(text)
	ds.byText[key] = d
	return d
}

// The server quotes a string only with ', whatever the session's modes.
var definitionSyntax = func() sqltext.Syntax {
	syntax := sqltext.MySQL
	syntax.ANSIQuotes = true
	return syntax
}()

// A term is a token, or all that stands in parentheses.
type term struct {
	sqltext.Token
	isGroup bool
}

// nextTerm returns a group's text without its parentheses.
func nextTerm(text string) (term, string) {
	token, rest := definitionSyntax.Next(text)
	if token.Text != "(" {
		return term{Token: token}, rest
	}
	inside := rest
	for depth := 1; depth > 0; {
		switch token, rest = definitionSyntax.Next(rest); {
		case token.Kind == sqltext.End:
			return term{}, ""
		case token.Text == "(":
			depth++
		case token.Text == ")":
			depth--
		}
	}
	return term{sqltext.Token{Kind: sqltext.Mark, Text: inside[:len(inside)-len(rest)-1]}, true}, rest
}

// eachItem visits the parts of a list, between its commas.
func eachItem(list string, visit func([]term)) {
	terms := make([]term, 0, 16)
	for t := (term{isGroup: true}); t.isGroup || t.Kind != sqltext.End; {
		if t, list = nextTerm(list); t.isGroup || t.Text != "," && t.Kind != sqltext.End {
			terms = append(terms, t)
		} else if len(terms) > 0 {
			visit(terms)
			terms = terms[:0]
		}
	}
}

func (t term) is(word string) bool { return t.Kind == sqltext.Word && t.Is(word) }

func isGroup(t term) bool { return t.isGroup }

func parseDefinition(text string) (d definition) {
	var body term
	for !body.isGroup && text != "" {
		body, text = nextTerm(text)
	}
	var charset string
	for t := body; text != "" && charset == "" && !t.is("COMMENT") && !t.is("PARTITION"); {
		name := t
		if t, text = nextTerm(text); t.Text == "=" {
			if t, text = nextTerm(text); name.is("ENGINE") {
				d.engine = t.Text
			} else if name.is("CHARSET") {
				charset = t.Text
			}
		}
	}
	eachItem(body.Text, func(terms []term) {
		switch first := terms[0]; {
		case first.is("PRIMARY"), first.is("UNIQUE"):
			d.addKey(terms)
		case first.Kind == sqltext.Word && first.IsOneOf("KEY FULLTEXT SPATIAL VECTOR CONSTRAINT CHECK FOREIGN PERIOD"):
		case len(terms) < 2 || terms[1].Kind != sqltext.Word || len(terms) > 2 && terms[2].Text == ".":
			d.engine = ""
		default:
			d.columns = append(d.columns, parseColumn(terms, charset))
		}
	})
	return d
}

// addKey passes over a key with an expression or a period.
func (d *definition) addKey(terms []term) {
	at := slices.IndexFunc(terms, isGroup)
	if at < 0 {
		return
	}
	key, isPlain := driverkit.UniqueKey{IsPrimary: terms[0].is("PRIMARY")}, true
	eachItem(terms[at].Text, func(part []term) {
		key.Columns = append(key.Columns, part[0].Unquoted())
		isPlain = isPlain && !part[0].isGroup && !part[len(part)-1].is("OVERLAPS")
	})
	if isPlain {
		d.keys = append(d.keys, key)
	}
}

func parseColumn(terms []term, tableCharset string) target {
	t, rest := target{declared: terms[1].Text}, terms[2:]
	if len(rest) > 0 && rest[0].isGroup {
		t.declared, rest = t.declared+"("+rest[0].Text+")", rest[1:]
	}
	var notNull, hasDefault bool
	for i, word := range rest {
		var next term
		if i+1 < len(rest) {
			next = rest[i+1]
		}
		switch {
		case word.is("unsigned"), word.is("zerofill"):
			t.declared += " " + word.Text
		case word.is("SET"):
			t.charset = next.Text
		case word.is("COLLATE"):
			t.charset = cmp.Or(t.charset, charsetOf(next.Text))
		case word.is("NOT"):
			notNull = notNull || next.is("NULL")
		case word.is("DEFAULT"):
			hasDefault, t.isDerived = true, next.isGroup || next.Kind == sqltext.QuotedName ||
				next.Kind == sqltext.Word && next.Text[0] > '9' && !next.IsOneOf("NULL CURRENT_TIMESTAMP")
			if t.isDerived {
				t.mentions = wordsIn(rest[i+1:])
			}
		case word.is("AUTO_INCREMENT"):
			t.autoIncrement = true
		case word.is("GENERATED"):
			t.isGenerated = true
		}
	}
	t.Field = frame.Field{Name: terms[0].Unquoted(), Type: parseType(t.declared), NotNull: notNull}
	if strings.HasSuffix(t.SQLType, "CHAR") || strings.HasSuffix(t.SQLType, "TEXT") || t.SQLType == "ENUM" || t.SQLType == "SET" {
		t.charset = cmp.Or(t.charset, tableCharset)
	}
	t.required = notNull && !hasDefault && !t.autoIncrement && !t.isGenerated
	return t
}

// wordsIn returns whatever could be a column's name.
func wordsIn(terms []term) (names []string) {
	for _, t := range terms {
		if t.isGroup {
			eachItem(t.Text, func(inner []term) { names = append(names, wordsIn(inner)...) })
		} else if t.Kind == sqltext.Word || t.Kind == sqltext.QuotedName {
			names = append(names, t.Unquoted())
		}
	}
	return names
}
