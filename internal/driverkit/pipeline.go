package driverkit

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/sqltext"
)

// PipelineStatement carries a pipeline through ExecContext. Another driver sends it
// on, so it must do no harm, not even fail a transaction.
const PipelineStatement = "SELECT 1 /* millrace pipeline */"

// Savepoint marks where a pipeline began in its caller's transaction.
const Savepoint = "millrace_pipeline"

// A Pipeline is the context of statements that a driver runs together, all or none.
type Pipeline struct {
	context.Context
	Statements []Queued
	Reached    bool // one of our drivers has taken it
}

// A Queued is one statement of a pipeline.
type Queued struct {
	Number int // counted from 1
	Query  string
	Args   []driver.NamedValue
	// Reader takes the first result set. Without one, the driver sets Result.
	Reader Reader
	Result driver.Result
}

// A Reader may leave rows unread, and be given them anew by another attempt.
type Reader interface {
	Read(rows Source, style convert.Style) error
}

type pipelineKey struct{}

// Value implements [context.Context].
func (p *Pipeline) Value(key any) any {
	if key == (pipelineKey{}) {
		return p
	}
	return p.Context.Value(key)
}

// PipelineOf returns the statements that a statement carries, or nil. They are then the driver's to run.
func PipelineOf(ctx context.Context, statement string) []Queued {
	if !strings.Contains(statement, PipelineStatement) {
		return nil
	}
	p, _ := ctx.Value(pipelineKey{}).(*Pipeline)
	if p == nil {
		return nil
	}
	p.Reached = true
	return p.Statements
}

// MayWrite reports whether a failure of the statements could leave something to undo.
func MayWrite(syntax *sqltext.Syntax, statements []Queued) bool {
	for i := range statements {
		s := &statements[i]
		if s.Reader == nil || (i == 0 || s.Query != statements[i-1].Query) && !syntax.OnlyReads(s.Query) {
			return true
		}
	}
	return false
}

// ErrEndsTransaction refuses a statement in a pipeline.
var ErrEndsTransaction = errors.New("it could begin or end a transaction, and a pipeline's writes are all or nothing; run it outside the pipeline")

// A StatementError is the failure of one statement of a pipeline.
type StatementError struct {
	Statement int // counted from 1
	Query     string
	Err       error
}

// Blame names the statement in an error, if there is one.
func (q *Queued) Blame(err error) error {
	if err == nil {
		return nil
	}
	return &StatementError{q.Number, q.Query, err}
}

// Error shows the statement only up to its first string, which may be a secret.
func (e *StatementError) Error() string {
	const longest = 60
	start := e.Query
	if at := strings.IndexAny(start, `'$"`); at >= 0 {
		start = start[:at]
	}
	start = strings.Join(strings.Fields(start), " ")
	shown := fmt.Sprintf("%.*s", longest, start)
	if len(shown) < len(start) || strings.ContainsAny(e.Query, `'$"`) {
		shown += " ..."
	}
	return fmt.Sprintf("millrace: statement %d of the pipeline (%s): %v", e.Statement, shown, e.Err)
}

func (e *StatementError) Unwrap() error { return e.Err }
