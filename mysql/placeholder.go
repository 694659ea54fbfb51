package mysql

import (
	"database/sql/driver"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/sqltext"
	"github.com/millrace/millrace/internal/text"
)

// dependsOnColumn reports whether an argument's form depends on the type that its placeholder meets.
func (c *conn) dependsOnColumn(arg driver.NamedValue) bool {
	switch v := arg.Value.(type) {
	case time.Duration:
		return true
	case time.Time:
		return c.zone.location != time.UTC && calendar.Repeats(v.In(c.zone.location))
	}
	return false
}

// fitArguments gives a Duration the form that Insert would: a clock for a TIME, and
// otherwise nanoseconds. It keeps a TIMESTAMP from taking a repeated hour for the other one.
func (c *conn) fitArguments(query string, args []driver.NamedValue) ([]driver.NamedValue, error) {
	if !slices.ContainsFunc(args, c.dependsOnColumn) {
		return args, nil
	}
	types, err := c.placeholderTypes(query, args, c.dependsOnColumn)
	if err != nil {
		return nil, err
	}
	args = slices.Clone(args)
	for i, arg := range args {
		switch d, isDuration := arg.Value.(time.Duration); {
		case isDuration && types[i] == mysqlrow.TypeTime:
			args[i].Value = string(text.AppendClock(nil, int64(d.Truncate(time.Microsecond)), 6))
		case isDuration && mayBe(types[i], mayBeTime):
			return nil, fmt.Errorf("mysql: argument %d is a time.Duration, and a MySQL before 8.0.22 does not say whether it meets the statement's TIME column: "+
				"pass a string such as 01:30:00, or an int64 of nanoseconds", i+1)
		case isDuration:
			args[i].Value = int64(d)
		case !c.dependsOnColumn(arg):
		case types[i] == mysqlrow.TypeTimestamp, mayBe(types[i], mayBeTimestamp):
			return nil, fmt.Errorf("mysql: argument %d: %w", i+1, repeatedHour(arg.Value.(time.Time).In(c.zone.location)))
		case types[i] == mysqlrow.TypeDateTime: // which is MySQL's word for a TIMESTAMP too
			if args[i].Value, err = c.withOffset(arg.Value.(time.Time)); err != nil {
				return nil, err
			}
		}
	}
	return args, nil
}

func repeatedHour(t time.Time) error {
	return fmt.Errorf("the clocks of %v show %s twice, and a TIMESTAMP cannot be told which is meant: "+
		"in the DSN, set time_zone=%%27%%2B00:00%%27 in place of loc", t.Location(), t.Format(time.DateTime))
}

// withOffset adds t's offset to its text, if the server takes that and it leaves the wall clock as it is.
func (c *conn) withOffset(t time.Time) (driver.Value, error) {
	clock, err := c.appendTime(nil, t)
	if err != nil {
		return nil, err
	}
	if len(clock) == len(time.DateOnly) {
		clock = append(clock, " 00:00:00"...)
	}
	placed := string(clock) + t.In(c.zone.location).Format("-07:00")
	same, _ := c.askRow(fmt.Sprintf("SELECT TIMESTAMP '%s' = TIMESTAMP '%s' LIMIT 1", placed, clock))
	if slices.Equal(same, []string{"1"}) {
		return placed, nil
	}
	return t, c.lost
}

// unasked marks a placeholder whose type has not been needed.
const unasked = mysqlrow.TypeNull

// placeholderTypes returns the date, time or decimal type, if any, that each wanted argument meets. It asks once for each query.
func (c *conn) placeholderTypes(query string, args []driver.NamedValue, wants func(driver.NamedValue) bool) (types []mysqlrow.Type, err error) {
	if types = c.placeholders[query]; len(types) != len(args) {
		types = slices.Repeat([]mysqlrow.Type{unasked}, len(args))
	}
	var wanted []int
	for i, arg := range args {
		if types[i] == unasked && wants(arg) {
			wanted = append(wanted, i)
		}
	}
	switch {
	case wanted == nil:
		return types, nil
	case c.cfg.holdsSeveral(query):
		return nil, fmt.Errorf("mysql: the form of argument %d, a %T, depends on its column, which cannot be learned among several statements: "+
			"send its statement alone, or pass a number or a string", wanted[0]+1, args[wanted[0]].Value)
	case c.vintage.describesNoParameter:
		err = c.askTables(query, types)
	case c.caps.Has(mysqlwire.CapMySQL):
		err = c.askMySQL(query, types)
	default:
		err = c.askMariaDB(query, types, wanted)
	}
	if err != nil {
		return nil, err
	}
	if c.placeholders == nil || len(c.placeholders) >= 64 {
		c.placeholders = map[string][]mysqlrow.Type{}
	}
	if len(query) <= maxCacheBytes/64 {
		c.placeholders[strings.Clone(query)] = types
	}
	return types, nil
}

// askMySQL prepares the query, as MySQL then describes its parameters.
func (c *conn) askMySQL(query string, types []mysqlrow.Type) error {
	clear(types)
	i := 0
	s, err := c.prepareDescribed(query, func(definition []byte) {
		if column, err := mysqlrow.ParseColumn(definition); err == nil && i < len(types) && column.Type != unasked {
			types[i] = column.Type
		}
		i++
	})
	if err == nil {
		c.cache.closing = append(c.cache.closing, s.id)
	} else if number := errorNumber(err); number == erUnsupportedPS || number == erUnknownCommand {
		return nil
	}
	return err
}

// clashingType finds a type's name among the words, in any language, and the quoted names of an error.
var clashingType = regexp.MustCompile("`[^`]*`|\\b(?:time|timestamp|decimal)\\b")

// askMariaDB puts a geometry in each wanted place. MariaDB describes no parameter, but
// refuses to compare or assign a geometry before it runs anything, and names the other type.
func (c *conn) askMariaDB(query string, types []mysqlrow.Type, wanted []int) error {
	answers, questions := map[string]mysqlrow.Type{}, newQuestions(query)
	for _, i := range wanted {
		question := questions.about(i)
		if _, asked := answers[question]; !asked {
			var err error
			if verbOf(query) == verbWrite { // a prepare does not check assignments
				err = c.exec("EXPLAIN " + question)
			} else if s, refusal := c.prepare(question); refusal == nil {
				c.cache.closing = append(c.cache.closing, s.id)
			} else {
				err = refusal
			}
			if number := errorNumber(err); err != nil && (number == 0 || number == erTooManyStatements || c.lost != nil || mayRollBack(err)) {
				return err
			}
			answers[question] = typeInClash(err)
		}
		types[i] = answers[question]
	}
	return nil
}

func typeInClash(err error) mysqlrow.Type {
	if errorNumber(err) == erClashingTypes {
		switch names := clashingType.FindAllString(err.Error(), -1); {
		case slices.Contains(names, "time"):
			return mysqlrow.TypeTime
		case slices.Contains(names, "timestamp"):
			return mysqlrow.TypeTimestamp
		case slices.Contains(names, "decimal"):
			return mysqlrow.TypeNewDecimal
		}
	}
	return 0
}

// questions are a query in tokens, to be rewritten for each placeholder.
type questions struct {
	tokens       []string
	placeholders []int  // their tokens
	rows         []span // the tokens of each row of an INSERT's VALUES
}

func newQuestions(query string) (q questions) {
	depth, inValues := 0, false
	for token, rest := sqltext.MySQL.Cut(query); token.Kind != sqltext.End; token, rest = sqltext.MySQL.Cut(rest) {
		switch at := len(q.tokens); {
		case token.Text == "?":
			q.placeholders, token.Text = append(q.placeholders, at), " 0 "
		case token.Text == "(":
			if depth++; depth == 1 && inValues {
				q.rows = append(q.rows, span{at, at})
			}
		case token.Text == ")":
			if depth--; depth == 0 && inValues && q.rows != nil {
				q.rows[len(q.rows)-1].to = at + 1
			}
		case token.Is("IGNORE") && q.placeholders == nil && verbOf(query) == verbWrite: // it would make the refusal a warning
			token.Text = ""
		case token.Kind == sqltext.Word && depth == 0:
			inValues = q.rows == nil && (token.Is("VALUES") || token.Is("VALUE"))
		}
		q.tokens = append(q.tokens, token.Text)
	}
	return q
}

// about returns the query with a geometry for one placeholder. Of several rows it
// keeps that one's, as only the first is checked.
func (q questions) about(placeholder int) string {
	if placeholder >= len(q.placeholders) {
		return ""
	}
	at := q.placeholders[placeholder]
	defer func(zero string) { q.tokens[at] = zero }(q.tokens[at])
	q.tokens[at] = " POINT(0, 0) "
	if q.rows == nil {
		return strings.Join(q.tokens, "")
	}
	row, _ := slices.BinarySearchFunc(q.rows, at, func(row span, at int) int { return row.to - 1 - at })
	kept, last := q.rows[row%len(q.rows)], q.rows[len(q.rows)-1]
	return strings.Join(slices.Concat(q.tokens[:q.rows[0].from], q.tokens[kept.from:kept.to], q.tokens[last.to:]), "")
}
