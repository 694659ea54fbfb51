package mysql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/sqltext"
)

// A vintage is what an old MySQL does otherwise.
type vintage struct {
	describesNoParameter bool // before 8.0.22
	flagsAnyBitAsDigits  bool // in an expression, even one that it sends as bytes; before 8.0
}

func vintageOf(version string) vintage {
	numbers := make([]int, 3)
	if n, _ := fmt.Sscanf(version, "%d.%d.%d", &numbers[0], &numbers[1], &numbers[2]); n < 3 || strings.Contains(version, "MariaDB") {
		return vintage{}
	}
	return vintage{slices.Compare(numbers, []int{8, 0, 22}) < 0, numbers[0] < 8}
}

// mend takes from a column's definition what the server does not mean.
func (v vintage) mend(column *mysqlrow.Column) {
	if v.flagsAnyBitAsDigits && column.Type == mysqlrow.TypeBit {
		column.Flags &^= mysqlrow.FlagBinary
	}
}

// These stand for a placeholder's type where only its statement's columns are known. No server has such types.
const (
	undescribed    mysqlrow.Type = 0x80
	mayBeTime                    = undescribed | 1
	mayBeTimestamp               = undescribed | 2
)

func mayBe(t, which mysqlrow.Type) bool { return t&^3 == undescribed && t&which == which }

// askTables notes for all placeholders whether the statement may use a TIME or a TIMESTAMP of its tables.
func (c *conn) askTables(query string, types []mysqlrow.Type) error {
	tables, names, usesAll := namesIn(query)
	found := undescribed
	for _, table := range tables {
		columns, err := c.ask("SHOW COLUMNS FROM " + table)
		if err != nil && (errorNumber(err) == 0 || c.lost != nil || mayRollBack(err)) { // else it is no table
			return err
		}
		for _, column := range columns {
			if len(column) > 1 && (usesAll || slices.Contains(names, strings.ToLower(column[0]))) {
				declared, _, _ := strings.Cut(column[1], "(")
				found |= map[string]mysqlrow.Type{"time": mayBeTime, "timestamp": mayBeTimestamp}[declared]
			}
		}
	}
	for i := range types {
		types[i] = found
	}
	return nil
}

// namesIn returns what may be a statement's tables, quoted, and all its names in lower case.
// UsesAll says that it is an INSERT without a list of columns.
func namesIn(query string) (tables, names []string, usesAll bool) {
	const beforeTables, modifiers = "FROM JOIN STRAIGHT_JOIN INSERT REPLACE UPDATE", "INTO IGNORE LOW_PRIORITY HIGH_PRIORITY DELAYED"
	var last sqltext.Token
	var outer []bool // inTables, outside each open bracket
	inTables, inTable := false, false
	for token, rest := sqltext.MySQL.Next(query); token.Kind != sqltext.End; token, rest = sqltext.MySQL.Next(rest) {
		isName := token.Kind == sqltext.Word || token.Kind == sqltext.QuotedName
		if isName {
			names = append(names, strings.ToLower(token.Unquoted()))
		}
		switch {
		case token.Is("("): // after a table, it lists columns
			outer, inTables, inTable = append(outer, inTables), inTables && !inTable, false
		case token.Is(")") && len(outer) > 0:
			outer, inTables, inTable = outer[:len(outer)-1], outer[len(outer)-1], false
		case token.IsOneOf(beforeTables):
			inTables, inTable = true, false
		case token.IsOneOf("VALUES VALUE SELECT SET WHERE"):
			usesAll = usesAll || inTable && token.IsOneOf("VALUES VALUE SELECT")
			inTables, inTable = false, false
		case !inTables || token.IsOneOf(". "+modifiers):
		case isName && inTable && last.Is("."):
			tables[len(tables)-1] += "." + sqltext.MySQL.Quote(token.Unquoted())
		case isName && last.IsOneOf(beforeTables+" , ( "+modifiers):
			tables, inTable = append(tables, sqltext.MySQL.Quote(token.Unquoted())), true
		default:
			inTable = false
		}
		last = token
	}
	return tables, names, usesAll
}
