package dialect

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/sqltext"
)

func (mysql) catalog(ctx context.Context, db millrace.Querier) (Catalog, error) {
	c, err := catalogOf(ctx, db, `
		SELECT 'home' AS kind, DATABASE() AS place, NULL AS name
		UNION ALL SELECT IF(TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED'), 'table', LOWER(TABLE_TYPE)), DATABASE(), TABLE_NAME
			FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_TYPE <> 'TEMPORARY'`)
	if err == nil && c.Home == "" {
		return c, errors.New("the URL names no database")
	}
	for _, query := range []string{
		"SELECT CONCAT(LOWER(ROUTINE_TYPE), ' ', ROUTINE_NAME) FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = DATABASE()",
		"SELECT CONCAT('event ', EVENT_NAME) FROM information_schema.EVENTS WHERE EVENT_SCHEMA = DATABASE()",
	} {
		others, _ := millrace.All[string](ctx, db, query) // a server may have events switched off
		c.Others = append(c.Others, others...)
	}
	return c, err
}

func (mysql) text(s string) string {
	if strings.ContainsAny(s, "\\\x00") {
		return fmt.Sprintf("_utf8mb4 X'%X'", s)
	}
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}

func (mysql) now(t frame.Type) string {
	switch t.Kind {
	case frame.Date:
		return "(CURRENT_DATE)"
	case frame.Timestamp:
		return fmt.Sprintf("(UTC_TIMESTAMP(%d))", t.Scale)
	}
	return fmt.Sprintf("CURRENT_TIMESTAMP(%d)", t.Scale)
}

func (mysql) bytesOf(column string) string { return "LENGTH(" + column + ")" }
func (mysql) keyCharacters() int           { return 768 }

func (mysql) furnish(context.Context, *sql.Conn, Table, *Schema) error { return nil }

// mysqlAsShown has a session write and read definitions in the one way that leaves nothing out, until undo.
func mysqlAsShown(ctx context.Context, conn *sql.Conn) (undo func()) {
	var undos []func()
	for _, setting := range [][2]string{{"sql_mode", "'NO_ENGINE_SUBSTITUTION'"}, {"explicit_defaults_for_timestamp", "ON"}} {
		if undo, err := mysqlSetFor(ctx, conn, setting[0], setting[1]); err == nil {
			undos = append(undos, undo)
		}
	}
	return func() {
		for _, undo := range undos {
			undo()
		}
	}
}

// A mysqlDefinition is what SHOW CREATE TABLE says.
type mysqlDefinition struct {
	lines                []string
	options, bareOptions string // the second lack the comment
	comment              string
	engine, next         string
}

func showTable(ctx context.Context, conn *sql.Conn, t Table) (string, error) {
	undo, err := mysqlSetFor(ctx, conn, "sql_mode", "'NO_ENGINE_SUBSTITUTION'")
	if err != nil {
		return "", err
	}
	defer undo()
	var name, shown string
	err = conn.QueryRowContext(ctx, "SHOW CREATE TABLE "+t.String()).Scan(&name, &shown)
	for token, rest := sqltext.MySQL.Next(shown); token.Kind != sqltext.End; token, rest = sqltext.MySQL.Next(rest) {
		if token.Is("(") {
			return "(" + rest, nil
		}
	}
	return "", err
}

func parseDefinition(text string) (def mysqlDefinition) {
	depth, start := 0, 1
	for token, rest := sqltext.MySQL.Next(text); token.Kind != sqltext.End && def.options == ""; token, rest = sqltext.MySQL.Next(rest) {
		if token.Is("(") {
			depth++
		} else if token.Is(")") {
			depth--
		}
		if end := len(text) - len(rest); depth == 1 && token.Is(",") || depth == 0 && end > start {
			def.lines, start = append(def.lines, strings.TrimSpace(text[start:end-1])), end
		}
		if depth == 0 {
			def.options = cmp.Or(rest, " ")
		}
	}
	def.bareOptions = def.options
	tokens := tokensOf(&sqltext.MySQL, def.options)
	for i := 0; tokens[i].Kind != sqltext.End && !tokens[i].Is("PARTITION"); i++ {
		switch value := tokens[i+2]; {
		case !tokens[i+1].Is("="):
		case tokens[i].Is("COMMENT"):
			def.comment, def.bareOptions = mysqlUnescaped(value), strings.Replace(def.options, " COMMENT="+value.Text, "", 1)
		case tokens[i].Is("ENGINE"):
			def.engine = value.Text
		case tokens[i].Is("AUTO_INCREMENT"):
			def.next = value.Text
		}
	}
	return def
}

var mysqlEscapes = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00", `\Z`, "\x1a", `\'`, "'", "''", "'")

func mysqlUnescaped(token sqltext.Token) string {
	if token.Kind != sqltext.String {
		return token.Text
	}
	return mysqlEscapes.Replace(token.Text[1 : len(token.Text)-1])
}

func (d mysql) schema(ctx context.Context, conn *sql.Conn, t Table) (*Schema, error) {
	const denied = 1142
	names, err := askAbout[struct{ Place, Name, Version string }](ctx, conn, t,
		"SELECT TABLE_SCHEMA AS place, TABLE_NAME AS name, VERSION() AS version FROM information_schema.TABLES WHERE TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED') AND %s")
	if len(names) == 0 {
		return nil, err
	}
	s := &Schema{Name: Name{names[0].Place, names[0].Name}, Flavor: mysqlServer{"version": names[0].Version}.flavor()}
	s.Own, err = showTable(ctx, conn, t)
	if number, _ := mysqlCode(err); number == denied { // to one who may read only some columns
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	def := parseDefinition(s.Own)
	s.Comment = def.comment
	for _, line := range def.lines {
		s.readLine(line)
		if n := len(s.Details); n > 0 && strings.HasPrefix(line, sqltext.MySQL.Quote(s.Details[n-1].Name)+" ") {
			s.mendDefault(ctx, conn, t, line, &s.Details[n-1])
		}
	}
	if !utf8.ValidString(s.Own) { // a binary default, which no statement could repeat
		s.Own = ""
	}
	query, args := about(t, `
		SELECT INDEX_NAME AS index_name, COALESCE(COLUMN_NAME, SPACE(0)) AS column_name, NON_UNIQUE = 0 AS is_unique, INDEX_NAME = 'PRIMARY' AS is_primary,
			INDEX_TYPE NOT IN ('BTREE', 'HASH') AS is_special, COLLATION <=> 'D' AS is_descending, COALESCE(SUB_PART, 0) AS prefix
		FROM information_schema.STATISTICS WHERE %s ORDER BY SEQ_IN_INDEX, INDEX_NAME`)
	if s.Indexes, err = indexesOf(ctx, conn, query, args...); err != nil {
		return nil, err
	}
	s.Triggers, err = millrace.All[Piece](ctx, conn, "SELECT TRIGGER_NAME AS name, COALESCE(ACTION_STATEMENT, TRIGGER_NAME) AS own FROM information_schema.TRIGGERS "+
		"WHERE EVENT_OBJECT_SCHEMA = ? AND EVENT_OBJECT_TABLE = ?", s.Name.Schema, s.Name.Table, millrace.IgnoreMissingColumns)
	return s, err
}

func (s mysqlServer) flavor() string {
	if s.isMariaDB() {
		return "MariaDB"
	}
	return "MySQL"
}

var (
	mysqlDefault = regexp.MustCompile(`^\(?(?:_\w+ ?)?('(?:[^'\\]|''|\\.)*'|-?[\d.]+(?:e[-+]?\d+)?|b'[01]')\)?$`)
	mysqlNow     = regexp.MustCompile(`(?i)^\(?(current_timestamp|now|curdate|utc_timestamp)(\(\d?\))?\)?$`)
	mysqlRule    = regexp.MustCompile(`ON (DELETE|UPDATE) (CASCADE|RESTRICT|SET NULL|SET DEFAULT|NO ACTION)`)
)

// readLine takes from one of a definition's lines what another kind of server can use.
func (s *Schema) readLine(line string) {
	tokens := tokensOf(&sqltext.MySQL, line)
	switch {
	case tokens[0].Kind == sqltext.QuotedName:
		s.readColumn(tokens[0].Unquoted(), line)
	case tokens[0].Is("CONSTRAINT") && tokens[2].Is("CHECK"):
		s.Checks = append(s.Checks, Piece{Name: tokens[1].Unquoted()})
	case tokens[0].Is("CONSTRAINT") && tokens[2].Is("FOREIGN"):
		var lists [3][]string // the columns, the parent, and its columns
		at := 0
		for _, token := range tokens[5:] {
			if token.Kind == sqltext.QuotedName && at < len(lists) {
				lists[at] = append(lists[at], token.Unquoted())
			} else if token.IsOneOf("( )") {
				at++
			}
		}
		parent := append([]string{s.Name.Schema}, lists[1]...)
		r := Reference{Name: tokens[1].Unquoted(), Child: s.Name, From: lists[0], To: lists[2], Own: strings.TrimSpace(line[strings.LastIndex(line, ")")+1:])}
		r.Parent = Name{parent[max(len(parent)-2, 0)], parent[len(parent)-1]}
		for _, rule := range mysqlRule.FindAllStringSubmatch(r.Own, -1) {
			*map[string]*string{"DELETE": &r.OnDelete, "UPDATE": &r.OnUpdate}[rule[1]] = rule[2]
		}
		s.References = append(s.References, r)
	}
}

func (s *Schema) readColumn(name, line string) {
	detail, depth, from := Detail{Name: name}, 0, -1
	var last sqltext.Token
	for token, rest := sqltext.MySQL.Next(line); ; token, rest = sqltext.MySQL.Next(rest) {
		isEnd := token.Kind == sqltext.End || depth == 0 && (token.Kind == sqltext.Directive || token.IsOneOf("ON COMMENT CHECK INVISIBLE AUTO_INCREMENT WITHOUT"))
		if isEnd && from >= 0 {
			detail.Default, from = strings.TrimSpace(line[from:len(line)-len(rest)-len(token.Text)]), -1
		}
		switch {
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		case depth > 0:
		case token.Is("DEFAULT"):
			from = len(line) - len(rest)
		case last.Is("COMMENT"):
			detail.Comment = mysqlUnescaped(token)
		case token.Is("CHECK") && !strings.HasPrefix(rest, " (json_valid("):
			s.Checks = append(s.Checks, Piece{Name: name})
		}
		detail.NotNull = detail.NotNull || depth == 0 && last.Is("NOT") && token.Is("NULL")
		detail.IsStamped = detail.IsStamped || depth == 0 && last.Is("ON") && token.Is("UPDATE")
		if last = token; token.Kind == sqltext.End {
			break
		}
	}
	if match := mysqlDefault.FindStringSubmatch(detail.Default); match != nil {
		literal := strings.TrimPrefix(match[1], "b")
		if literal[0] == '\'' {
			literal = mysqlEscapes.Replace(literal[1 : len(literal)-1])
		}
		detail.Literal = &literal
	} else if detail.Default == "NULL" {
		detail.Default = ""
	}
	detail.IsNow = mysqlNow.MatchString(detail.Default)
	s.Details = append(s.Details, detail)
}

// mendDefault asks for a default that the definition may not show truly: it has six digits of a FLOAT, and ? for a character of four bytes.
func (s *Schema) mendDefault(ctx context.Context, conn *sql.Conn, t Table, line string, detail *Detail) {
	name := sqltext.MySQL.Quote(detail.Name)
	declared := strings.TrimPrefix(line, name+" ")
	if before, _, _ := strings.Cut(declared, "')"); strings.Contains(before, "?") && (strings.HasPrefix(before, "enum(") || strings.HasPrefix(before, "set(")) {
		s.Own = "" // nothing tells its true members
	}
	value, isFloat := "CONVERT(DEFAULT("+name+") USING utf8mb4)", strings.HasPrefix(declared, "float ")
	if isFloat {
		value = "DEFAULT(" + name + ") + 0e0"
	}
	if digits, isHex := strings.CutPrefix(detail.Default, "0x"); isHex && strings.Contains(declared[:min(len(declared), len("varchar"))], "char") {
		text, _ := hex.DecodeString(digits) // as MySQL shows such a character
		if utf8.Valid(text) && !bytes.ContainsRune(text, 0) {
			detail.Literal = new(string(text))
		}
		return
	} else if detail.Literal == nil || !isFloat && !strings.Contains(*detail.Literal, "?") {
		return
	}
	shown := " DEFAULT " + detail.Default
	literal, err := millrace.One[string](ctx, conn, "SELECT "+value+" FROM (SELECT 1) AS one LEFT JOIN "+t.String()+" ON TRUE LIMIT 1")
	if f, _ := strconv.ParseFloat(literal, 64); isFloat && err == nil {
		literal = strconv.FormatFloat(f, 'g', -1, 32)
	}
	switch {
	case err != nil:
		s.Own, detail.Literal = "", nil
	case literal != *detail.Literal:
		quoted := " DEFAULT '" + strings.NewReplacer(`\`, `\\`, "'", "''").Replace(literal) + "'"
		s.Own, detail.Literal = strings.Replace(s.Own, line, strings.Replace(line, shown, quoted, 1), 1), &literal
	}
}

// information_schema may give a number that is a day old.
func (mysql) counters(ctx context.Context, conn *sql.Conn, t Table) (counters []Counter, err error) {
	shown, err := showTable(ctx, conn, t)
	def := parseDefinition(shown)
	for _, line := range def.lines {
		if tokens := tokensOf(&sqltext.MySQL, line); slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return t.Is("AUTO_INCREMENT") }) {
			counters = append(counters, Counter{Column: tokens[0].Unquoted(), Next: integer(cmp.Or(def.next, "1")), Step: 1, follows: true})
		}
	}
	return counters, unlessAlive(ctx, conn, err)
}

func (mysql) setCounter(ctx context.Context, conn *sql.Conn, t Table, c Counter) error {
	return Execute(ctx, conn, "SET lock_wait_timeout = 3", "ALTER TABLE "+t.String()+" AUTO_INCREMENT = "+c.Next.String())
}
