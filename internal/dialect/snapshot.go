package dialect

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/sqltext"
)

// A Snapshot is the way to read some tables at one moment.
type Snapshot struct {
	// Begin gives a connection a moment of its own.
	Begin func(ctx context.Context, conn *sql.Conn) error
	// Locks is set if Begin keeps the tables' writers waiting while its connection lasts.
	Locks bool
	// Unshared says why Share is not to be tried, if it is not.
	Unshared string
	// Share gives several connections the same moment, in place of Begin, with the
	// help of a spare one. Its error says why it could not, and leaves them fit to Begin.
	Share func(ctx context.Context, conns []*sql.Conn, spare *sql.Conn) error
	// Leave ends the transaction and the locks of a connection. Without it, none is fit for reuse.
	Leave func(ctx context.Context, conn *sql.Conn) error
	// Check fails on a connection that has lost its moment, and End follows a
	// read that went well. Either may be empty.
	Check, End []string
}

func run(statements ...string) func(context.Context, *sql.Conn) error {
	return func(ctx context.Context, conn *sql.Conn) error { return Execute(ctx, conn, statements...) }
}

// A mention is a table as a query names it.
type mention struct {
	Table
	alias  string
	isWith bool // a WITH clause gives that name, so it may be no table
}

// A clause is how far a query, or what one pair of brackets holds, has got.
type clause struct {
	selects  bool // FROM starts the tables, as it does not in EXTRACT(DAY FROM d)
	inTables bool
	inWith   bool
	wantName bool // of a table, or in a WITH of its query
}

const (
	afterTables = "WHERE GROUP HAVING WINDOW ORDER LIMIT UNION EXCEPT INTERSECT MINUS OPTION INTO VALUES ;"
	notAliases  = afterTables + " ON USING JOIN STRAIGHT_JOIN INNER CROSS LEFT RIGHT FULL OUTER NATURAL USE IGNORE FORCE PARTITION FOR LOCK WITH"
)

func isName(token sqltext.Token) bool {
	return token.Kind == sqltext.Word || token.Kind == sqltext.QuotedName
}

func tokensOf(syntax *sqltext.Syntax, text string) (tokens []sqltext.Token) {
	for token, rest := syntax.Next(text); token.Kind != sqltext.End; token, rest = syntax.Next(rest) {
		tokens = append(tokens, token)
	}
	return append(tokens, sqltext.Token{}, sqltext.Token{}) // so that looking ahead needs no check
}

// mentions finds the tables of a query. It is no parser: whoever needs all of them
// has the server confirm the list.
func mentions(d Dialect, tokens []sqltext.Token) (tables []mention) {
	var withs []string
	open := []clause{{}}
	for i := 0; tokens[i].Kind != sqltext.End; i++ {
		c := &open[len(open)-1]
		switch token := tokens[i]; {
		case token.Is("."):
			i++ // what follows is no keyword
		case token.Is("("):
			inner := clause{inTables: c.inTables && c.wantName, wantName: c.inTables && c.wantName}
			c.wantName = false
			open = append(open, inner)
		case token.Is(")") && len(open) > 1:
			open = open[:len(open)-1]
		case token.Is("SELECT"):
			*c = clause{selects: true}
		case token.Is("WITH") && (!c.selects && !c.inTables || c.wantName):
			*c = clause{inWith: true, wantName: true}
		case token.Is("FROM") && c.selects, token.IsOneOf("JOIN TABLE"):
			c.inTables, c.wantName = true, true
		case token.Is("FOR") && tokens[i+1].IsOneOf("JOIN ORDER GROUP"), token.Is("DISTINCT") && tokens[i+1].Is("FROM"): // an index hint, a comparison
			i++
		case token.IsOneOf(afterTables):
			c.inTables, c.wantName = false, false
		case token.IsOneOf(", STRAIGHT_JOIN"):
			c.wantName = c.inTables || c.inWith
		case !c.wantName || !isName(token) || token.IsOneOf("RECURSIVE LATERAL") || token.Is("ONLY") && d.features().inheritance:
		case c.inWith:
			withs, c.wantName = append(withs, token.Unquoted()), false
		default:
			m, n := readMention(d, tokens[i:])
			if c.wantName, i = false, i+n-1; !token.Is("DUAL") && !token.Is("JSON_TABLE") {
				m.isWith = len(m.parts) == 1 && slices.ContainsFunc(withs, func(name string) bool { return strings.EqualFold(name, m.parts[0]) })
				tables = append(tables, m)
			}
		}
	}
	return tables
}

// readMention reads a dotted name and its alias, and says how many tokens the name has.
func readMention(d Dialect, tokens []sqltext.Token) (m mention, n int) {
	m.Table = Table{dialect: d, parts: []string{tokens[0].Unquoted()}}
	for n = 1; tokens[n].Is("."); n++ {
		if m.parts = append(m.parts, ""); isName(tokens[n+1]) {
			n++
			m.parts[len(m.parts)-1] = tokens[n].Unquoted()
		}
	}
	alias := tokens[n]
	if alias.Is("AS") {
		alias = tokens[n+1]
	}
	if isName(alias) && !alias.IsOneOf(notAliases) {
		m.alias = alias.Unquoted()
	}
	return m, n
}
