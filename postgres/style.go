package postgres

import (
	"strings"

	"github.com/millrace/millrace/internal/sqltext"
)

// The settings on which the text of a value, or of SQL, depends.
const (
	dateStyle         = "DateStyle"
	intervalStyle     = "IntervalStyle"
	floatDigits       = "extra_float_digits"
	bytesStyle        = "bytea_output"
	conformingStrings = "standard_conforming_strings"
)

// usualStyles are the server's own defaults. No digit is lost under them, and any other server reads them alike.
var usualStyles = [...]struct{ name, value string }{{dateStyle, "ISO"}, {intervalStyle, "postgres"}, {floatDigits, "1"}, {bytesStyle, "hex"}}

// A styleSet has a bit for each of usualStyles.
type styleSet uint8

const intervalBit styleSet = 1 << 1

// styles keep a database's own defaults out of results. The usual ones are set for a statement's
// transaction alone, in its round trip: a session's would be lost to DISCARD ALL, and behind a pooler reach other clients.
type styles struct {
	unusual     styleSet
	chosen      styleSet // by the program, whose rows.Scan shall see them
	backslashes bool
	current     [len(usualStyles)]string
	atLogin     [len(usualStyles)]string // empty for one that the connection string chose
}

// note takes a setting's value.
func (s *styles) note(name, value string) {
	if name == conformingStrings {
		s.backslashes = value == "off"
	}
	for i, usual := range usualStyles {
		if name != usual.name {
			continue
		}
		bit := styleSet(1) << i
		s.current[i], s.unusual, s.chosen = value, s.unusual&^bit, s.chosen&^bit
		if first, _, _ := strings.Cut(value, ","); value != "" && first != usual.value && (name != floatDigits || value < usual.value) {
			s.unusual |= bit
		}
		if value != s.atLogin[i] {
			s.chosen |= bit
		}
	}
}

// settle takes the values so far for the database's, but for those that cfg sets.
func (s *styles) settle(cfg *Config) {
	for i, usual := range usualStyles {
		if !cfg.sets(usual.name) {
			s.atLogin[i], s.chosen = s.current[i], s.chosen&^(1<<i)
		}
	}
}

// toRestore returns the settings that a read must override.
func (s *styles) toRestore(typed bool) styleSet {
	if typed {
		return s.unusual
	}
	return s.unusual &^ s.chosen
}

// query returns a statement that restores the set, with no warning outside a transaction block.
func (set styleSet) query() string {
	var calls []string
	for i, usual := range usualStyles {
		if set>>i&1 != 0 {
			calls = append(calls, "pg_catalog.set_config('"+usual.name+"', '"+usual.value+"', true)")
		}
	}
	return "SELECT " + strings.Join(calls, ", ")
}

// within returns a script that restores the set for each of its transactions.
func (set styleSet) within(syntax *sqltext.Syntax, script string) string {
	var restore string
	for i, usual := range usualStyles {
		if set>>i&1 != 0 {
			restore += "SET LOCAL " + usual.name + " = '" + usual.value + "';"
		}
	}
	var b strings.Builder
	ended := true
	for first, statement := range statements(syntax, script) {
		if ended {
			b.WriteString(restore)
		}
		b.WriteString(statement)
		ended = first.Is("COMMIT") || first.Is("ROLLBACK") || first.Is("ABORT")
	}
	return b.String()
}

func (c *conn) syntax() *sqltext.Syntax {
	if !c.styles.backslashes {
		return &sqltext.PostgreSQL
	}
	syntax := sqltext.PostgreSQL
	syntax.Backslashes = true
	return &syntax
}
