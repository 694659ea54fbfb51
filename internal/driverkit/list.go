package driverkit

import (
	"cmp"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/bits"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/sqltext"
)

// A List is the argument of IN (?).
type List struct{ values any } // a slice that is not nil

// NewList returns the list of a slice's elements.
func NewList[T any](values []T) List {
	switch {
	case values == nil: // which would be NULL
		return List{[]T{}}
	case reflect.TypeFor[T]().Kind() == reflect.Uint8: // which would be one value
		numbers := make([]any, len(values))
		for i, v := range values {
			numbers[i] = v
		}
		return List{numbers}
	}
	return List{values}
}

// A Literal is a value in a list that a driver has spelled as SQL. Only the form with ? takes it.
type Literal string

// Values returns a new slice of the elements.
func (l List) Values() []any {
	values := reflect.ValueOf(l.values)
	all := make([]any, values.Len())
	for i := range all {
		all[i] = values.Index(i).Interface()
	}
	return all
}

// ErrListUnknown is how another driver refuses a list.
var ErrListUnknown = errors.New("millrace.In has not reached one of millrace's drivers; with another, use it in millrace's own calls, such as Query or a Pipeline")

// Value implements [driver.Valuer], for the drivers that cannot expand a list.
func (List) Value() (driver.Value, error) { return nil, ErrListUnknown }

// HasList reports whether there is a list to expand.
func HasList(args []driver.NamedValue) bool {
	for i := range args {
		if _, ok := args[i].Value.(List); ok {
			return true
		}
	}
	return false
}

// A ListForm is how one database takes lists.
type ListForm struct {
	Syntax *sqltext.Syntax
	Mark   byte // starts a placeholder: ?, $ or @
	Arrays bool // a list is one argument, an array
}

// A placeholder is one in a query's text.
type placeholder struct {
	from, to int
	argument int // or -1
	// If it is all that an IN list holds: where that starts, with any NOT; and where it ends.
	in, end int
	negated bool
}

// Expand rewrites a query and its arguments so that they hold no list. The last value of a list
// is repeated up to a power of two, so that lists of all lengths make few statements.
func (f ListForm) Expand(query string, args []driver.NamedValue) (string, []driver.NamedValue, error) {
	places := f.placeholders(query, args)
	if f.Mark == '?' && len(places) != len(args) {
		return "", nil, fmt.Errorf("the statement has %d placeholders, and %d arguments were given", len(places), len(args))
	}
	if err := checkLists(places, args); err != nil {
		return "", nil, err
	}
	lists, expanded, err := f.spread(args)
	if err != nil {
		return "", nil, err
	}
	var text strings.Builder
	copied := 0
	for _, p := range places {
		if p.argument < 0 || lists[p.argument] == nil {
			continue
		}
		list, own := lists[p.argument], query[p.from:p.to]
		if f.Mark == '$' && (f.Arrays || list.isEmpty) {
			operator := " = ANY("
			if p.negated {
				operator = " <> ALL("
			}
			text.WriteString(query[copied:p.in] + operator + own + ")")
			copied = p.end
			continue
		}
		text.WriteString(query[copied:p.from])
		switch copied = p.to; {
		case list.isEmpty && f.Mark == '@': // text converts to every type, and a bare NULL would be an int
			text.WriteString("SELECT CAST(NULL AS nvarchar(1)) WHERE 1 = 0")
		case list.isEmpty:
			text.WriteString("SELECT NULL FROM (SELECT 1) AS nothing_listed WHERE 1 = 0")
		default:
			text.WriteString(cmp.Or(list.first, own))
			text.Write(list.more)
		}
	}
	text.WriteString(query[copied:])
	return text.String(), expanded, nil
}

func checkLists(places []placeholder, args []driver.NamedValue) error {
	for i := range args {
		if _, ok := args[i].Value.(List); !ok {
			continue
		}
		isUsed := slices.ContainsFunc(places, func(p placeholder) bool { return p.argument == i })
		if !isUsed || slices.ContainsFunc(places, func(p placeholder) bool { return p.argument == i && p.end == 0 }) {
			return fmt.Errorf("argument %d is millrace.In, so its placeholder must be all that the brackets after an IN hold", i+1)
		}
	}
	return nil
}

// A spreadList has its first value under its own placeholder.
type spreadList struct {
	first   string // or else this literal
	more    []byte // the other placeholders, each after a comma
	isEmpty bool
}

// spread returns what each argument that is a list has become, and the new arguments.
func (f ListForm) spread(args []driver.NamedValue) (lists []*spreadList, spread []driver.NamedValue, err error) {
	spare, err := f.room(args)
	if err != nil {
		return nil, nil, err
	}
	lists = make([]*spreadList, len(args))
	var added []driver.NamedValue // at the end, where they change no other's number
	for i, arg := range args {
		list, ok := arg.Value.(List)
		if !ok {
			spread = append(spread, arg)
			continue
		}
		values := reflect.ValueOf(list.values)
		n, s := values.Len(), new(spreadList)
		switch lists[i], s.isEmpty = s, n == 0; {
		case f.Arrays && n > 0:
			spread = append(spread, driver.NamedValue{Value: list.values})
			continue
		case n == 0 && f.Mark == '$':
			spread = append(spread, driver.NamedValue{Value: "{}"})
			continue
		case n == 0 && f.Mark == '@':
			spread = append(spread, driver.NamedValue{Name: arg.Name, Value: 0}) // unused, but the others keep their numbers
			continue
		case n == 0:
			continue
		}
		padding := min(1<<bits.Len(uint(n-1))-n, spare)
		spare -= padding
		first := driver.NamedValue{Name: arg.Name, Value: values.Index(0).Interface()}
		if literal, ok := first.Value.(Literal); ok {
			s.first = string(literal)
		} else {
			spread = append(spread, first)
		}
		for k := 1; k < n+padding; k++ {
			next := driver.NamedValue{Value: values.Index(min(k, n-1)).Interface()}
			switch literal, isLiteral := next.Value.(Literal); {
			case isLiteral:
				s.more = append(append(s.more, ','), literal...)
			case f.Mark == '?':
				s.more, spread = append(s.more, ",?"...), append(spread, next)
			case f.Mark == '$':
				added = append(added, next)
				s.more = strconv.AppendInt(append(s.more, ",$"...), int64(len(args)+len(added)), 10)
			default:
				next.Name = "listed" + strconv.Itoa(len(added))
				s.more, added = append(append(s.more, ",@"...), next.Name...), append(added, next)
			}
		}
	}
	spread = append(spread, added...)
	for i := range spread {
		spread[i].Ordinal = i + 1
	}
	return lists, spread, nil
}

// room returns how many more arguments the server would take.
func (f ListForm) room(args []driver.NamedValue) (int, error) {
	most, remedy := 65535, "a temporary table"
	if f.Mark == '@' {
		most, remedy = 2098, "a table-valued parameter" // and two go to sp_executesql itself
	}
	count := len(args)
	for i := range args {
		if list, ok := args[i].Value.(List); ok && !f.Arrays {
			count += max(reflect.ValueOf(list.values).Len()-1, 0)
		}
	}
	if count > most {
		return 0, fmt.Errorf("with millrace.In the statement has %d arguments, and the server takes %d; split the list, or join %s", count, most, remedy)
	}
	return most - count, nil
}

func (f ListForm) placeholders(query string, args []driver.NamedValue) (places []placeholder) {
	var before [3]sqltext.Token // the nearest first
	var starts [3]int
	for token, rest := f.Syntax.Next(query); token.Kind != sqltext.End; token, rest = f.Syntax.Next(rest) {
		from := len(query) - len(rest) - len(token.Text)
		if token.Text[0] == f.Mark && (token.Kind == sqltext.Mark || token.Kind == sqltext.Word) {
			p := placeholder{from: from, argument: len(places)}
			if f.Mark == '$' {
				token, rest = f.Syntax.Cut(rest)
			}
			if p.to = len(query) - len(rest); f.Mark != '?' {
				p.argument = argumentNamed(query[from:p.to], args)
			}
			if next, after := f.Syntax.Next(rest); next.Is(")") && before[0].Is("(") && before[1].Is("IN") {
				if p.in, p.end, p.negated = starts[1], len(query)-len(after), before[2].Is("NOT"); p.negated {
					p.in = starts[2]
				}
			}
			places = append(places, p)
		}
		before, starts = [3]sqltext.Token{token, before[0], before[1]}, [3]int{from, starts[0], starts[1]}
	}
	return places
}

// argumentNamed returns the index of the argument for $1, @p1 or @name, or -1.
func argumentNamed(name string, args []driver.NamedValue) int {
	for i := range args {
		if args[i].Name != "" && strings.EqualFold(args[i].Name, name[1:]) {
			return i
		}
	}
	digits, ok := strings.CutPrefix(strings.ToLower(name), "@p")
	if !ok {
		digits = strings.TrimPrefix(name, "$")
	}
	if n, err := strconv.Atoi(digits); err == nil && n >= 1 && n <= len(args) && args[n-1].Name == "" {
		return n - 1
	}
	return -1
}

// ExpandAnyList is Expand for another driver, whose form shows only in the query's placeholders.
func ExpandAnyList(query string, args []driver.NamedValue) (_ string, _ []driver.NamedValue, err error) {
	standard := sqltext.MySQL
	standard.Backslashes = false
	forms := []ListForm{{Syntax: &sqltext.PostgreSQL, Mark: '$'}, {Syntax: &sqltext.SQLServer, Mark: '@'}, {Syntax: &standard, Mark: '?'}}
	for _, f := range forms {
		places := f.placeholders(query, args)
		if f.Mark == '?' && len(places) == len(args) || f.Mark != '?' && slices.ContainsFunc(places, func(p placeholder) bool { return p.argument >= 0 }) {
			return f.Expand(query, args)
		}
	}
	return ListForm{Syntax: &sqltext.MySQL, Mark: '?'}.Expand(query, args)
}
