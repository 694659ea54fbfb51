package mysql

import (
	"database/sql/driver"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/sqltext"
	"github.com/millrace/millrace/internal/text"
)

// A list does not always match what its values do one by one. With text in it, servers compare a
// DECIMAL as a DOUBLE, and MySQL a TIME as text. There the values go as exact numbers.
type exactDecimal string

var decimalText = regexp.MustCompile(`^[-+]?(\d{1,65}\.?\d{0,65}|\.\d{1,65})$`)

// expandLists gives each value of a millrace.In a placeholder of its own.
func (c *conn) expandLists(query string, args []driver.NamedValue) (string, []driver.NamedValue, error) {
	if !driverkit.HasList(args) {
		return query, args, nil
	}
	form := driverkit.ListForm{Syntax: &sqltext.MySQL, Mark: '?'}
	if strings.Contains(query, `\`) {
		if err := c.learnQuoting(); err != nil {
			return "", nil, err
		}
		form.Syntax = &c.quoting.syntax
	}
	args = slices.Clone(args)
	for i := range args {
		if list, ok := args[i].Value.(driverkit.List); ok {
			values := list.Values()
			if err := c.fitList(query, args, i, values); err != nil {
				return "", nil, err
			}
			args[i].Value = driverkit.NewList(values)
		}
	}
	query, args, err := form.Expand(query, args)
	if err != nil {
		return "", nil, fmt.Errorf("mysql: %w", err)
	}
	return query, args, nil
}

// fitList converts the values of the list at a position.
func (c *conn) fitList(query string, args []driver.NamedValue, at int, values []any) (err error) {
	var meets mysqlrow.Type
	isAsked, isMySQL := false, c.caps.Has(mysqlwire.CapMySQL)
	for i := range values {
		if values[i], err = convertArgument(values[i]); err != nil {
			return fmt.Errorf("mysql: argument %d, value %d: %w", at+1, i+1, err)
		}
		exact, needs := exactForm(values[i], isMySQL)
		const doubleDigits = 15
		if digits, ok := exact.(exactDecimal); ok && c.vintage.describesNoParameter && len(values) > 1 &&
			len(digits) > doubleDigits+1 && strings.Contains(string(digits), ".") {
			return fmt.Errorf("mysql: argument %d, value %d: a MySQL before 8.0.22 would compare it with a DECIMAL to only %d digits; join a table, or use = and OR", at+1, i+1, doubleDigits)
		}
		if exact != nil && !isAsked {
			types, err := c.placeholderTypes(query, args, func(arg driver.NamedValue) bool { return arg.Ordinal == args[at].Ordinal })
			if err != nil {
				return err
			}
			meets, isAsked = types[at], true
		}
		if d, isDuration := values[i].(time.Duration); exact != nil && meets == needs {
			values[i] = exact
		} else if isDuration && !mayBe(meets, mayBeTime) {
			values[i] = int64(d)
		}
	}
	return nil
}

// exactForm returns what a value must be sent as if it meets a type, or nil.
func exactForm(value driver.Value, isMySQL bool) (driver.Value, mysqlrow.Type) {
	const longest = 132
	d, isClock := value.(time.Duration)
	if s, data := textOf(value); !isClock && len(s)+len(data) <= longest {
		if data = append([]byte(s), data...); decimalText.Match(data) {
			return exactDecimal(data), mysqlrow.TypeNewDecimal
		}
		nanos, ok := text.ParseClock(data)
		d, isClock = time.Duration(nanos), ok && isMySQL
	}
	if !isClock {
		return nil, 0
	}
	clock := string(text.AppendClock(nil, int64(d.Truncate(time.Microsecond)), 6))
	if isMySQL {
		return driverkit.Literal(strings.ReplaceAll(clock, ":", "")), mysqlrow.TypeTime // it would make a TIME of an argument
	}
	return clock, mysqlrow.TypeTime
}
