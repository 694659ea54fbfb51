package server

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/sqltext"
)

// readMySQL reads the list that follows SET, as far as it has the form of one.
func (a *assignments) readMySQL() {
	if forSession := a.take("session transaction", "local transaction"); forSession || a.take("transaction") {
		a.readCharacteristics(forSession)
		return
	}
	global := false // a scope holds until the next
	for more := true; more; more = a.take(",") {
		if a.take("global", "persist", "persist_only") {
			global = true
		} else if a.take("session", "local") {
			global = false
		}
		if !a.readAssignment(global) {
			a.forHandler = true
			return
		}
	}
}

func (a *assignments) readCharacteristics(forSession bool) {
	for more := true; more; more = a.take(",") {
		switch level, isLevel := a.takeIsolationLevel(); {
		case isLevel && forSession:
			a.assignMySQL("transaction_isolation", levelName(level))
		case isLevel && a.session.InTransaction():
			a.refusal = &Error{Number: 1568, SQLState: "25001", Message: "the isolation level cannot change inside a transaction"}
		case isLevel:
			a.nextLevel = level
		case forSession && a.take("read write"):
			a.assignMySQL("transaction_read_only", "0")
		case forSession && a.take("read only"):
			a.assignMySQL("transaction_read_only", "1")
		default:
			a.forHandler = true
			a.take("read only", "read write")
		}
	}
}

func (a *assignments) readAssignment(global bool) bool {
	if a.take("names", "character set", "charset") {
		charset := strings.ToLower(a.identifier())
		for _, name := range [...]string{"character_set_client", "character_set_connection", "character_set_results"} {
			a.assignMySQL(name, charset)
		}
		collation := "default"
		if a.take("collate") {
			collation = a.identifier()
		}
		a.assignMySQL("collation_connection", collation)
		return true
	}
	start := a.words
	name, prefixedGlobal := a.words.variable()
	if name != "" {
		global = prefixedGlobal
	} else {
		a.words = start
		name = mysqlName(a.identifier())
	}
	if !a.take("=", ":=") { // a quoted user variable, or SET STATEMENT
		a.words = start
		if !strings.HasPrefix(name, "@") {
			return false
		}
		a.forHandler = true
		a.skipExpression()
		return true
	}
	start = a.words
	value := a.expression(0)
	if after := a.words; value == unknown || !after.take(",", ";") && !after.atEnd() {
		a.words, value = start, unknown
		a.skipExpression()
	}
	if global {
		name = ""
	}
	a.assignMySQL(name, value)
	return true
}

// skipExpression passes over what comes before the list's next comma.
func (a *assignments) skipExpression() {
	for depth := 0; ; {
		before := a.words
		switch token := a.next(); {
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		case token.Is("select"):
			a.queries = true
		case token.Kind == sqltext.End, token.Is(";"), token.Is(",") && depth == 0:
			a.words = before
			return
		}
	}
}

func (a *assignments) assignMySQL(name, value string) {
	v, known := mysqlVariables[name]
	if !known || v.ignored {
		a.forHandler = a.forHandler || !known
		return
	}
	lower := strings.ToLower(value)
	switch isSwitch := v.initial == "0" || v.initial == "1"; {
	case lower == "default":
		value = v.initial
	case isSwitch && (lower == "on" || lower == "true"):
		value = "1"
	case isSwitch && (lower == "off" || lower == "false"):
		value = "0"
	case name == "sql_mode":
		modes := strings.FieldsFunc(strings.ToUpper(value), func(r rune) bool { return r == ',' || r == ' ' })
		slices.Sort(modes)
		value = strings.Join(slices.Compact(modes), ",")
	case name == "transaction_isolation":
		value = strings.ToUpper(value)
	case strings.HasPrefix(name, "character_set_"):
		value = lower
	}
	lower = strings.ToLower(value)
	harmless := v.honours != nil && v.honours(lower)
	switch {
	case name == "transaction_isolation":
		a.level = levelNamed(value)
	case name == autocommit && value != "1" && !harmless:
		a.refusal = &Error{Number: 1231, SQLState: "42000", Message: "autocommit must be set to 0 or 1, written out"}
		return
	case (name == "character_set_client" || name == "character_set_results") && !harmless && value != unknown:
		a.refusal = &Error{Number: 1115, SQLState: "42000", Message: fmt.Sprintf("this server does not have the character set '%.64s'; use utf8mb4", value)}
	case name == "sql_mode" && strings.Contains(lower, "no_backslash_escapes"):
		a.refusal = &Error{Number: 1231, SQLState: "42000", Message: "this server reads a backslash as an escape; drop NO_BACKSLASH_ESCAPES from sql_mode"}
	}
	a.assign(name, value, v.initial, harmless)
}

// expression works out what clients build their settings from: words, strings,
// variables, CONCAT and REPLACE. It returns unknown for anything else.
func (a *assignments) expression(depth int) string {
	const deepest, mostArguments, longest = 8, 16, 1 << 10
	function := ""
	for _, opening := range [...]string{"concat(", "replace(", "(select", "("} {
		if function == "" && a.take(opening) {
			function = opening
		}
	}
	if function == "" {
		return a.operand(longest)
	}
	var args []string
	for more := true; more; more = a.take(",") {
		if depth == deepest || len(args) == mostArguments {
			return unknown
		}
		if args = append(args, a.expression(depth+1)); args[len(args)-1] == unknown {
			return unknown
		}
	}
	value := unknown
	switch {
	case !a.take(")"):
	case function == "concat(":
		value = strings.Join(args, "")
	case function == "replace(" && len(args) == 3 && args[1] != "":
		value = strings.ReplaceAll(args[0], args[1], args[2])
	case function != "replace(" && len(args) == 1:
		value = args[0]
	}
	if len(value) > longest {
		return unknown
	}
	return value
}

func (a *assignments) operand(longest int) string {
	start := a.words
	if name, global := a.words.variable(); name != "" {
		if _, known := mysqlVariables[name]; !known {
			return unknown
		}
		return a.conn.variable(name, global)
	}
	a.words = start
	token := a.next()
	isLiteral := token.Kind == sqltext.Word && token.Text[0] != '@' || token.Kind == sqltext.String && !strings.Contains(token.Text, `\`)
	if !isLiteral || len(token.Text) > longest {
		return unknown
	}
	return token.Unquoted()
}
