package mysql

import (
	"strings"

	"github.com/millrace/millrace/internal/sqltext"
)

// quoteName quotes an identifier, in a way that holds under every sql_mode.
func quoteName(name string) string { return sqltext.MySQL.Quote(name) }

// A verb is what a statement's first word says about its effects.
type verb uint8

const (
	// verbOther may change how the session reads SQL: its database, sql_mode or
	// character set. No other verb can, as servers restore those after a routine.
	verbOther verb = iota
	verbRead
	verbShow
	verbWrite
	verbCall
	verbTransaction
)

func verbOf(query string) verb {
	word, rest := firstWord(query)
	var upper [len("SAVEPOINT")]byte
	if len(word) > len(upper) {
		return verbOther
	}
	for i := range len(word) {
		upper[i] = word[i] &^ ('a' - 'A')
	}
	switch string(upper[:len(word)]) {
	case "SELECT", "WITH", "TABLE", "VALUES", "DO", "EXPLAIN", "DESC", "DESCRIBE":
		return verbRead
	case "SHOW":
		return verbShow
	case "INSERT", "UPDATE", "DELETE", "REPLACE", "LOAD":
		return verbWrite
	case "CALL":
		return verbCall
	case "START", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE":
		return verbTransaction
	case "SET":
		if next, _ := firstWord(rest); strings.EqualFold(next, "TRANSACTION") || query == autocommitOn || query == autocommitOff {
			return verbTransaction
		}
	case "BEGIN": // with more after it, this may open a compound statement
		if rest = strings.TrimSpace(rest); rest == "" || rest == ";" {
			return verbTransaction
		}
	}
	return verbOther
}

// firstWord returns the word that follows any space, comments and parentheses,
// and the text after it. If something else comes first, rest starts with that.
func firstWord(query string) (word, rest string) {
	token, rest := sqltext.MySQL.Next(query)
	for token.Text == "(" {
		token, rest = sqltext.MySQL.Next(rest)
	}
	if token.Kind != sqltext.Word {
		return "", query[len(query)-len(rest)-len(token.Text):]
	}
	return token.Text, rest
}

// mentions reports whether query holds a word, which is in lower case, anywhere.
func mentions(query, word string) bool { return strings.Contains(strings.ToLower(query), word) }

// setsAutocommit reports whether query names that variable, if only in a string that it may prepare and execute.
func setsAutocommit(query string) bool {
	if !mentions(query, "autocommit") {
		return false
	}
	for token, rest := sqltext.MySQL.Next(query); token.Kind != sqltext.End; token, rest = sqltext.MySQL.Next(rest) {
		if name := strings.TrimPrefix(token.Unquoted(), "@@"); token.Is("EXECUTE") || token.Kind != sqltext.String && strings.EqualFold(name, "autocommit") {
			return true
		}
	}
	return false
}

// mentionsUserVariable reports whether query may hold an @name. It errs towards yes.
func mentionsUserVariable(query string) bool {
	if !strings.Contains(query, "@") {
		return false
	}
	if strings.Contains(query, `\`) { // where its quotes end depends on sql_mode
		return true
	}
	for token, rest := sqltext.MySQL.Next(query); token.Kind != sqltext.End; token, rest = sqltext.MySQL.Next(rest) {
		if token.Kind == sqltext.Word && strings.Contains(strings.ReplaceAll(token.Text, "@@", ""), "@") {
			return true
		}
	}
	return false
}

// A control is what a statement does to the transaction by its own words.
type control uint8

const (
	controlNone control = iota
	controlBegin
	controlCommit
	controlRollback
)

// controlsOf returns the control of each statement in query.
func controlsOf(query string) (controls []control) {
	var words []string
	for query += "\n;"; query != ""; {
		var token sqltext.Token
		switch token, query = sqltext.MySQL.Next(query); {
		case token.Text == ";" && len(words) > 0:
			controls, words = append(controls, controlOf(strings.Join(words, " ")+" ")), words[:0]
		case token.Kind == sqltext.Word && token.Text[0] > '9' && len(words) < 5: // digits may be the version in /*!40101 BEGIN */
			words = append(words, strings.ToUpper(token.Text))
		}
	}
	return controls
}

func controlOf(words string) control {
	starts := func(prefix string) bool { return strings.HasPrefix(words, prefix+" ") }
	words = strings.Replace(words, " WORK ", " ", 1)
	switch {
	case words == "BEGIN ", starts("START TRANSACTION"), starts("XA START"), starts("XA BEGIN"),
		starts("COMMIT AND CHAIN"), starts("ROLLBACK AND CHAIN"):
		return controlBegin
	case starts("COMMIT"), starts("XA COMMIT"):
		return controlCommit
	case starts("ROLLBACK") && !starts("ROLLBACK TO"), starts("XA ROLLBACK"):
		return controlRollback
	}
	return controlNone
}
