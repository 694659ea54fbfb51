package differential

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-sql/civil"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/servertest"
	"github.com/millrace/millrace/server"
)

var mssqlOptions = []string{"", "packet+size=512", "timezone=America/New_York&guid+conversion=true&packet+size=32767"}

func mssqlPair(t *testing.T, options string, handler server.HandlerFunc) pair {
	e := servertest.Start(t, func(s *server.Server) { s.Handler = handler })
	dsn := e.TDSDSN(strings.TrimSuffix("encrypt=disable&"+options, "&"))
	return openPair(t, "sqlserver", dsn, "millrace-mssql", dsn, options)
}

// An mssqlColumn is a type with a source of values, spelled as a frame spells them.
type mssqlColumn struct {
	frame.Type
	value func() string
}

// mssqlScalars are the types that a sql_variant can hold. For uniqueidentifier, see TestAUniqueidentifierIsItsValue.
func mssqlScalars(r random) []mssqlColumn {
	precision, length, digits := r.between(1, 38), oneOf(r, 1, 16, 300, 4000), r.IntN(8)
	scale := r.IntN(precision + 1)
	moments := func(first, last int, layout string) func() string {
		return func() string { return r.moment(first, last).Format(layout) }
	}
	return []mssqlColumn{
		{frame.Type{Kind: frame.Bool}, func() string { return oneOf(r, "0", "1") }},
		{frame.Type{Kind: frame.Uint8}, func() string { return r.integer(8, false) }},
		{frame.Type{Kind: frame.Int16}, func() string { return r.integer(16, true) }},
		{frame.Type{Kind: frame.Int32}, func() string { return r.integer(32, true) }},
		{frame.Type{Kind: frame.Int64}, func() string { return r.integer(64, true) }},
		{frame.Type{Kind: frame.Float32}, func() string { return r.floatText(32) }},
		{frame.Type{Kind: frame.Float64}, func() string { return r.floatText(64) }},
		{frame.Decimal(precision, scale), func() string { return r.decimal(precision, scale) }},
		{frame.Type{Kind: frame.Decimal64, Precision: 18, Scale: digits, SQLType: "NUMERIC"}, func() string { return r.decimal(18, digits) }},
		{frame.Type{Kind: frame.Decimal128, Precision: 19, Scale: 4, SQLType: "MONEY"}, func() string {
			return oneOf(r, "922337203685477.5807", "-922337203685477.5808", r.decimal(18, 4), r.decimal(6, 4))
		}},
		{frame.Type{Kind: frame.Decimal64, Precision: 10, Scale: 4, SQLType: "SMALLMONEY"}, func() string { return oneOf(r, "-214748.3648", r.decimal(9, 4)) }},
		{frame.Type{Kind: frame.String, Length: length, SQLType: "NVARCHAR"}, func() string { return r.text(length/2, worldwide) }},
		{frame.Type{Kind: frame.Bytes, Length: length}, func() string { return string(r.bytes(length)) }},
		{frame.Type{Kind: frame.Date}, moments(1, 9999, time.DateOnly)},
		{frame.Type{Kind: frame.Time, Scale: digits}, moments(2000, 2001, time.TimeOnly+places(digits))},
		{frame.Type{Kind: frame.DateTime, Scale: digits}, moments(1, 9999, time.DateTime+places(digits))},
		{frame.Type{Kind: frame.DateTime, Scale: 3, SQLType: "DATETIME"}, func() string { return moments(1753, 9999, time.DateTime+".00")() + oneOf(r, "0", "3", "7") }},
		{frame.Type{Kind: frame.DateTime, SQLType: "SMALLDATETIME"}, func() string { return moments(1900, 2078, "2006-01-02 15:04")() + ":00" }},
		{frame.Type{Kind: frame.DateTimeOffset, Scale: digits}, func() string {
			return moments(2, 9998, time.DateTime+places(digits))() + oneOf(r, " +00:00", " +14:00", " -14:00", " +05:45", " -00:01")
		}},
	}
}

func mssqlColumns(r random) []mssqlColumn {
	length := r.between(1, 40)
	text := func(most int, alphabet string) func() string { return func() string { return r.text(most, alphabet) } }
	return append(mssqlScalars(r),
		mssqlColumn{frame.Type{Kind: frame.String}, text(5000, worldwide)},
		mssqlColumn{frame.Type{Kind: frame.String, SQLType: "XML"}, text(50, worldwide)},
		mssqlColumn{frame.Type{Kind: frame.String, SQLType: "NCHAR", Length: length}, text(length, latin)},
		mssqlColumn{frame.Type{Kind: frame.Bytes}, func() string { return string(r.bytes(9000)) }},
		mssqlColumn{frame.Type{Kind: frame.Bytes, SQLType: "BINARY", Length: length}, func() string { return string(r.bytes(length)) }},
		mssqlColumn{Type: frame.Type{Kind: frame.Variant}},
	)
}

func (c mssqlColumn) appendTo(t *testing.T, r random, column *frame.Column) {
	if c.Kind != frame.Variant {
		testkit.Check(t, convert.AppendParsed(column, []byte(c.value())))
		return
	}
	base := oneOf(r, mssqlScalars(r)...)
	value := frame.New(frame.Field{Type: base.Type}).Column(0)
	base.appendTo(t, r, value)
	column.AppendVariant(value, 0)
}

func randomFrame(t *testing.T, r random) *frame.Frame {
	columns, fields := make([]mssqlColumn, r.between(1, 10)), []frame.Field{}
	for i := range columns {
		columns[i] = oneOf(r, mssqlColumns(r)...)
		fields = append(fields, frame.Field{Name: oneOf(r, "", "é", fmt.Sprint("c", i)), Type: columns[i].Type, NotNull: r.oneIn(2)})
	}
	f := frame.New(fields...)
	for range oneOf(r, 0, 1, 10, 10, 40) {
		for i, c := range columns {
			if !fields[i].NotNull && r.oneIn(4) {
				f.Column(i).AppendNull()
			} else {
				c.appendTo(t, r, f.Column(i))
			}
		}
	}
	return f
}

// A reply is result sets, each after a count and a notice, and perhaps an error.
type reply struct {
	frames []*frame.Frame
	count  int64
	err    error
}

func (reply *reply) write(w *server.Reply) error {
	for _, f := range reply.frames {
		if reply.count > 0 {
			w.Notice("a notice")
			_ = w.Count(reply.count) // a failure fails the request
		}
		_ = w.Frame(f)
	}
	return reply.err
}

func TestSQLServerReadsAgree(t *testing.T) {
	r := newRandom(0)
	for _, options := range mssqlOptions {
		var next atomic.Pointer[reply]
		p := mssqlPair(t, options, func(_ context.Context, _ *server.Request, w *server.Reply) error { return next.Load().write(w) })
		for round := range 30 * *rounds {
			reply := &reply{count: oneOf[int64](r, 0, 0, 3, 1<<40)}
			for range oneOf(r, 0, 1, 1, 1, 1, 2, 3) {
				reply.frames = append(reply.frames, randomFrame(t, r))
			}
			if r.oneIn(6) {
				reply.err = &server.Error{Number: r.between(1, 60000), Class: uint8(r.between(11, 19)), Message: "é" + r.text(40, worldwide)}
			}
			next.Store(reply)
			what, args, prepared := fmt.Sprint("reply ", round), oneOf(r, nil, []any{1}), r.oneIn(2)
			facts := p.agree(t, r, what, func(db *sql.DB, r random) []fact { return observe(db, r, prepared, "SELECT it", args...) })
			if succeeded(facts) != (reply.err == nil) {
				t.Errorf("%s ended with %s", what, facts[len(facts)-1].outcome)
			}
			p.agree(t, r, what, func(db *sql.DB, _ random) []fact { return observeExec(db, "SELECT it", args...) })
		}
	}
}

// spellArgument answers with the value that the server received.
func spellArgument(_ context.Context, req *server.Request, w *server.Reply) error {
	f := frame.New(frame.Field{Type: frame.Type{Kind: frame.String}})
	if c := req.Params.Column(0); c.IsNull(0) {
		f.Column(0).AppendNull()
	} else {
		f.Column(0).AppendString(fmt.Sprintf("%s %+q", c.SQLType, c.AppendText(nil, 0)))
	}
	return w.Frame(f)
}

func TestSQLServerArgumentsAgree(t *testing.T) {
	r := newRandom(0)
	for _, options := range mssqlOptions {
		p := mssqlPair(t, options, spellArgument)
		for range 200 * *rounds {
			arg := r.argument(time.Nanosecond)
			if moment := r.moment(1, 9999); r.oneIn(6) {
				arg = oneOf[any](r, civil.DateOf(moment), civil.TimeOf(moment), civil.DateTimeOf(moment), time.Time{})
			}
			p.agree(t, r, fmt.Sprintf("%T %.100v", arg, arg), func(db *sql.DB, r random) []fact { return observe(db, r, false, "SELECT @p1", arg) })
		}
	}
}

var mssqlDifferences = []difference{
	{name: "A negative `int8`", args: []any{int8(-1)}, theirs: `string "TINYINT \"255\""`, ours: `string "SMALLINT \"-1\""`},
	{name: "An unsigned integer above 2^63-1", args: []any{uint64(math.MaxUint64)}, theirs: "an error", ours: `string "DECIMAL \"18446744073709551615\""`},
	{name: "A date outside its type's range", args: []any{civil.Date{}}, theirs: `string "DATE \"0001-01-01\""`, ours: "an error"},
	{
		name: "A `civil.DateTime` in an hour that `timezone` skips", options: "timezone=America/New_York",
		args:   []any{civil.DateTimeOf(time.Date(2024, 3, 10, 2, 30, 0, 0, time.UTC))},
		theirs: `string "DATETIME2 \"2024-03-10 01:30:00.0000000\""`, ours: `string "DATETIME2 \"2024-03-10 02:30:00.0000000\""`,
	},
}

func TestSQLServerDiffersOnlyAsDocumented(t *testing.T) {
	for _, d := range mssqlDifferences {
		d.query = "SELECT @p1"
		t.Run(d.name, func(t *testing.T) { d.hold(t, mssqlPair(t, d.options, spellArgument), "migrating-mssql.md") })
	}
}

func TestAWallClockThatIsSkippedIsNotMoved(t *testing.T) {
	f := frame.New(frame.Field{Type: frame.Type{Kind: frame.DateTime}})
	testkit.Check(t, convert.AppendParsed(f.Column(0), []byte("2024-03-10 02:30:00")))
	p := mssqlPair(t, "timezone=America/New_York", func(_ context.Context, _ *server.Request, w *server.Reply) error { return w.Frame(f) })
	difference{
		name: "A wall clock that `timezone` skips", query: "SELECT it",
		theirs: `time.Time 2024-03-10T01:30:00-05:00 in "America/New_York"`, ours: "an error",
	}.hold(t, p, "migrating-mssql.md")
}

// This difference keeps varchar out of the random tables. Package mssqlcompat reads it from recordings.
func TestOnlyWeAreSentUTF8(t *testing.T) {
	wantOnPage(t, "migrating-mssql.md", "UTF-8 collations")
	f := frame.New(frame.Field{Type: frame.Type{Kind: frame.String, SQLType: "VARCHAR", Length: 10}})
	f.Column(0).AppendString("café €")
	p := mssqlPair(t, "", func(_ context.Context, _ *server.Request, w *server.Reply) error { return w.Frame(f) })
	theirs, ours := observe(p.theirs, newRandom(0), false, "SELECT it"), observe(p.ours, newRandom(0), false, "SELECT it")
	if !strings.Contains(theirs[0].outcome, "length 10,") || !strings.Contains(ours[0].outcome, "length 40,") || !slices.Equal(theirs[1:], ours[1:]) {
		t.Errorf("only the length should differ:\n%q\n%q", theirs, ours)
	}
}
