package sqltext

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Quote returns name as one identifier, whatever it holds and whatever the session's settings.
func (s *Syntax) Quote(name string) string {
	mark := string(closingMark(s.nameQuote))
	return string(s.nameQuote) + strings.ReplaceAll(name, mark, mark+mark) + mark
}

// Join quotes names and puts a separator between them. An empty name stays
// empty, as SQL Server's default schema does in database..table.
func (s *Syntax) Join(names []string, separator string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		if name != "" {
			quoted[i] = s.Quote(name)
		}
	}
	return strings.Join(quoted, separator)
}

// CheckPostgreSQLName refuses a name that the server would cut, and so take for another.
func CheckPostgreSQLName(name string) error {
	const longest = 63
	switch {
	case len(name) > longest:
		return fmt.Errorf("the name %q has %d bytes, and PostgreSQL would cut it to %d; give a shorter one", name, len(name), longest)
	case strings.ContainsRune(name, 0):
		return fmt.Errorf("the name %q has a NUL, which PostgreSQL does not allow; give another", name)
	}
	return nil
}

// Split cuts a list of names at each separator, but not within the `quoted`,
// "quoted" or [quoted] name that a part starts with. The parts keep their quotes.
func Split(list string, separator byte) (parts []string) {
	for {
		start := len(list) - len(strings.TrimLeftFunc(list, unicode.IsSpace))
		start += quotedNameLength(list[start:])
		end := strings.IndexByte(list[start:], separator)
		if end < 0 {
			return append(parts, list)
		}
		parts, list = append(parts, list[:start+end]), list[start+end+1:]
	}
}

// Unquote returns what a wholly quoted name stands for, and any other as it is.
func Unquote(name string) string {
	if name == "" || quotedNameLength(name) != len(name) {
		return name
	}
	return unquote(name)
}

func quotedNameLength(text string) int {
	if text == "" || strings.IndexByte("`\"[", text[0]) < 0 {
		return 0
	}
	return quotedLength(text, false)
}

// SplitTable returns the parts of a table's name as a user writes it, bare of quotes.
func SplitTable(name string) ([]string, error) {
	parts := Split(name, '.')
	for i := range parts {
		parts[i] = Unquote(parts[i])
	}
	if len(parts) > 3 || slices.Contains(parts, "") || strings.ContainsRune(name, 0) {
		return nil, fmt.Errorf("%q is not a table's name; write it as table, schema.table or database.schema.table", name)
	}
	return parts, nil
}
