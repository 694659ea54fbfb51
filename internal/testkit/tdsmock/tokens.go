package tdsmock

import (
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/testkit"
)

// The functions here build tokens from a test's constants, and panic on a mistake in those.

// Done returns a DONE token.
func Done(status tds.DoneStatus, count uint64) []byte {
	return tds.AppendDone(nil, tds.Done{Token: tds.TokenDone, Status: status, Count: count})
}

// DoneInProc returns a DONEINPROC token, which more always follows.
func DoneInProc(status tds.DoneStatus, count uint64) []byte {
	return tds.AppendDone(nil, tds.Done{Token: tds.TokenDoneInProc, Status: status | tds.DoneMore, Count: count})
}

// DoneProc returns a DONEPROC token.
func DoneProc(status tds.DoneStatus) []byte {
	return tds.AppendDone(nil, tds.Done{Token: tds.TokenDoneProc, Status: status})
}

// Env returns an ENVCHANGE token.
func Env(change tds.EnvChange) []byte { return tds.AppendEnvChange(nil, change) }

// Error returns an ERROR token of severity 16.
func Error(number int32, text string) []byte {
	return tds.AppendMessage(nil, tds.TokenError, tds.Message{Number: number, State: 1, Class: 16, Text: text, Line: 1})
}

// Info returns an INFO token, as PRINT sends.
func Info(text string) []byte {
	return tds.AppendMessage(nil, tds.TokenInfo, tds.Message{State: 1, Text: text, Line: 1})
}

// Output returns a RETURNVALUE token for a parameter such as "@total int".
func Output(ordinal uint16, parameter string, value any) []byte {
	f := Columns(parameter).frame([]any{value})
	return testkit.Must(tds.AppendReturnValue(nil, tds.ReturnValue{Ordinal: ordinal, Column: Columns(parameter)[0]}, f.Column(0), 0))
}

// A Table is the columns of a result.
type Table []tds.Column

// Columns describes nullable columns, each by its name, a space and its type.
func Columns(declarations ...string) Table {
	t := make(Table, len(declarations))
	for i, declaration := range declarations {
		at := strings.LastIndexByte(declaration, ' ')
		t[i] = tds.Column{Name: declaration[:at], Flags: tds.FlagNullable, TypeInfo: testkit.Must(tdstype.ParseType(declaration[at:], tdstype.Latin1))}
	}
	return t
}

// Metadata returns the COLMETADATA token.
func (t Table) Metadata() []byte { return tds.AppendMetadata(nil, t) }

// Rows returns the tokens of as many rows as the values fill.
func (t Table) Rows(values ...any) []byte {
	return testkit.Must(tds.NewEncoder(t, tds.Result).AppendRows(nil, t.frame(values)))
}

// Result is Metadata followed by Rows.
func (t Table) Result(values ...any) []byte { return append(t.Metadata(), t.Rows(values...)...) }

func (t Table) frame(values []any) *frame.Frame {
	fields := make([]frame.Field, len(t))
	for i := range t {
		fields[i] = t[i].Field()
	}
	f := frame.New(fields...)
	for i, v := range values {
		testkit.Must(0, convert.AppendValue(f.Column(i%len(t)), v, convert.RoundTimes))
	}
	return f
}
