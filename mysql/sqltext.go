package mysql

import "strings"

// quoteName quotes an identifier, in a way that holds under every sql_mode.
func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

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
		if next, _ := firstWord(rest); strings.EqualFold(next, "TRANSACTION") {
			return verbTransaction
		}
	case "BEGIN": // with more after it, this may open a compound statement
		if rest = strings.TrimSpace(rest); rest == "" || rest == ";" {
			return verbTransaction
		}
	}
	return verbOther
}

// firstWord returns the word that follows any space, comments and parentheses.
func firstWord(query string) (word, rest string) {
	start := 0
	for start < len(query) {
		if query[start] <= ' ' || query[start] == '(' {
			start++
		} else if n := commentLength(query[start:]); n > 0 && !isExecutable(query[start:]) {
			start += n
		} else {
			break
		}
	}
	end := start
	for end < len(query) && isWordByte(query[end]) {
		end++
	}
	return query[start:end], query[end:]
}

func isWordByte(b byte) bool {
	return b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '0' && b <= '9' || b == '_' || b == '$' || b >= 0x80
}

// commentLength returns the length of the comment that s starts with, or 0.
func commentLength(s string) int {
	opener, closer := 0, "\n"
	switch {
	case s[0] == '#':
		opener = 1
	case strings.HasPrefix(s, "--") && (len(s) == 2 || s[2] <= ' ' || s[2] == 0x7f):
		opener = 2
	case strings.HasPrefix(s, "/*"):
		opener, closer = 2, "*/"
	default:
		return 0
	}
	if end := strings.Index(s[opener:], closer); end >= 0 {
		return opener + end + len(closer)
	}
	return len(s)
}

// isExecutable reports whether s starts a comment that some servers read as SQL.
func isExecutable(s string) bool { return strings.HasPrefix(s, "/*!") || strings.HasPrefix(s, "/*M!") }

// quotedLength returns the length of the quoted text that s starts with, or 0 if it
// never ends. A doubled quote passes for two texts side by side.
func quotedLength(s string, escapes bool) int {
	for i := 1; i < len(s); i++ {
		if s[i] == s[0] {
			return i + 1
		}
		if s[i] == '\\' && escapes {
			i++
		}
	}
	return 0
}

// mentionsUserVariable reports whether query may hold an @name. It errs towards yes.
func mentionsUserVariable(query string) bool {
	if !strings.Contains(query, "@") {
		return false
	}
	if strings.Contains(query, `\`) { // where its quotes end depends on sql_mode
		return true
	}
	for i := 0; i < len(query); {
		rest := query[i:]
		switch {
		case strings.HasPrefix(rest, "@@"):
			i += 2
		case rest[0] == '@':
			return true
		case rest[0] == '\'' || rest[0] == '"' || rest[0] == '`':
			i += max(quotedLength(rest, false), 1)
		case isExecutable(rest):
			i++
		default:
			i += max(commentLength(rest), 1)
		}
	}
	return false
}
