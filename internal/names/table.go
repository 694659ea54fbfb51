package names

import (
	"fmt"
	"strings"
)

// SplitTable cuts a table's name at its dots. A part may be wrapped in `...`,
// "..." or [...], with the closing mark doubled inside; any other is taken as it stands.
func SplitTable(name string) ([]string, error) {
	var parts []string
	for rest, more := name, true; more; {
		part, after, quoted := cutQuoted(rest)
		if quoted {
			rest, more = strings.CutPrefix(after, ".")
		} else {
			part, rest, more = strings.Cut(rest, ".")
		}
		if part == "" || len(parts) == 3 || strings.ContainsRune(part, 0) {
			return nil, fmt.Errorf("%q is not a table's name; write it as table, schema.table or database.schema.table", name)
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// cutQuoted cuts off a quoted part that is followed by a dot or by nothing.
func cutQuoted(s string) (part, rest string, ok bool) {
	if s == "" || !strings.Contains("`\"[", s[:1]) {
		return "", "", false
	}
	closing := strings.Replace(s[:1], "[", "]", 1)
	for rest = s[1:]; ; rest = rest[1:] {
		var piece string
		if piece, rest, ok = strings.Cut(rest, closing); !ok {
			return "", "", false
		}
		if part += piece; !strings.HasPrefix(rest, closing) {
			return part, rest, rest == "" || rest[0] == '.'
		}
		part += closing
	}
}
