package columns

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/frame"
)

// maxName is the most characters that a column's name has in MySQL.
const maxName = 64

// Numbered returns the name of a column that has none, by its position from 0.
func Numbered(position int) string { return "column_" + strconv.Itoa(position+1) }

func caseless(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// repair returns distinct names that any table can have. Names that need no
// repair are given out first, so that a repair never takes another column's.
func repair(names []string, fields []frame.Field) []string {
	inTable, twinInTable := make(map[string]bool, len(fields)), make(map[string]bool, len(fields))
	for _, field := range fields {
		inTable[field.Name], twinInTable[caseless(field.Name)] = true, true
	}
	repaired, taken := make([]string, len(names)), make(map[string]bool, len(names))
	give := func(i int, name string) { repaired[i], taken[caseless(name)] = name, true }
	for i, name := range names {
		if inTable[name] { // the table shows that the name is possible
			give(i, name)
			delete(inTable, name)
		}
	}
	for i, name := range names {
		// A table made from a and A has a and A_2, and a later file may have A alone.
		twin := twinInTable[caseless(name)] && inTable[withCount(name, 2)]
		if repaired[i] == "" && twin && !taken[caseless(withCount(name, 2))] {
			give(i, withCount(name, 2))
		} else if repaired[i] == "" && name == Usable(name, i) && !taken[caseless(name)] {
			give(i, name)
		}
	}
	counts := make(map[string]int)
	for i, name := range names {
		if repaired[i] != "" {
			continue
		}
		base := Usable(name, i)
		key := caseless(base)
		for name = base; taken[caseless(name)]; name = withCount(base, counts[key]+1) {
			counts[key]++
		}
		give(i, name)
	}
	return repaired
}

// Usable repairs what is wrong with a name by itself. MySQL takes no space at
// the end, no NUL and nothing beyond the Basic Multilingual Plane.
func Usable(name string, position int) string {
	name = strings.Map(func(r rune) rune {
		if r == 0 || r > 0xFFFF {
			return '_'
		}
		return r
	}, strings.TrimRight(name, " \t\r\n\v\f"))
	switch {
	case name == "":
		return Numbered(position)
	case utf8.RuneCountInString(name) > maxName:
		// Long names often differ only at the end. A checksum tells them apart in any order.
		return withSuffix(name, fmt.Sprintf("_%08x", crc32.ChecksumIEEE([]byte(caseless(name)))))
	}
	return name
}

func withCount(name string, count int) string { return withSuffix(name, "_"+strconv.Itoa(count)) }

func withSuffix(name, suffix string) string {
	return fmt.Sprintf("%.*s%s", maxName-len(suffix), name, suffix)
}
