package millrace

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"

	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
)

// A Handle is a [*sql.DB], [*sql.Conn], [*sql.Tx] or something that wraps one.
type Handle interface {
	Querier
	Execer
}

// A Pipeline is statements that go to the server together, and so share a round trip.
// The zero value is empty. It is for one goroutine.
//
// After [Pipeline.Run] it can be run again, as a retry needs. The next statement
// that is queued starts it anew.
type Pipeline struct {
	queue  []queued
	hasRun bool
}

type queued struct {
	query  string
	args   []any
	result *sql.Result // of an Exec, or nil
	rows   rowTaker    // nil for an Exec
}

// A rowTaker holds a statement's rows until the whole pipeline has succeeded.
type rowTaker interface {
	driverkit.Reader
	// settle takes the statement's options, before it runs.
	settle(leniency) error
	// ask runs the statement by itself.
	ask(ctx context.Context, db Querier, query string, args []any) error
	deliver()
}

func (p *Pipeline) add(q queued) {
	if p.hasRun {
		clear(p.queue)
		p.queue, p.hasRun = p.queue[:0], false
	}
	p.queue = append(p.queue, q)
}

// QueueOne adds a query whose only row goes to dest, as from [One]. With no row, or
// several, the pipeline fails; use [QueueAll] for a row that may be missing.
func QueueOne[T any](p *Pipeline, dest *T, query string, args ...any) {
	p.add(queued{query: query, args: args, rows: &oneTaker[T]{dest: dest}})
}

// QueueAll adds a query whose rows replace the slice at dest, as from [All].
func QueueAll[T any](p *Pipeline, dest *[]T, query string, args ...any) {
	p.add(queued{query: query, args: args, rows: &allTaker[T]{dest: dest}})
}

// QueueExec adds a statement whose rows, if any, are not wanted. result may be nil.
func QueueExec(p *Pipeline, result *sql.Result, query string, args ...any) {
	p.add(queued{query: query, args: args, result: result})
}

// Run runs the statements in order, on one connection. It reads their arguments now.
//
// It is all or nothing. If a statement fails, or its rows do not fit their destination, every write
// is undone, no destination is changed, and the error is a [*StatementError]. In a transaction the
// writes are undone to a savepoint, unless the server has rolled all of it back. If the answer to the
// commit is lost, the error is [ErrCommitUnknown]. A statement that could end the transaction is refused
// before any has run. On other drivers than millrace's, the statements run in turn under the same rules.
func (p *Pipeline) Run(ctx context.Context, db Handle) error {
	if p.hasRun = true; len(p.queue) == 0 {
		return nil
	}
	carrier := &driverkit.Pipeline{Context: ctx}
	var err error
	if carrier.Statements, err = p.statements(); err != nil {
		return err
	}
	if _, err = db.ExecContext(carrier, driverkit.PipelineStatement); err == nil && !carrier.Reached {
		err = p.runInTurn(ctx, db, carrier.Statements)
	}
	if err != nil {
		return err
	}
	for i, q := range p.queue {
		if q.rows != nil {
			q.rows.deliver()
		} else if q.result != nil {
			*q.result = carrier.Statements[i].Result
		}
	}
	return nil
}

// statements returns the queue as a driver takes it.
func (p *Pipeline) statements() ([]driverkit.Queued, error) {
	count := 0
	for i := range p.queue {
		count += len(p.queue[i].args)
	}
	statements, named := make([]driverkit.Queued, len(p.queue)), make([]driver.NamedValue, 0, count)
	for i, q := range p.queue {
		options, args := takeOptions(q.args)
		named = appendNamed(named[len(named):], args)
		s := &statements[i]
		*s = driverkit.Queued{Number: i + 1, Query: q.query, Args: named[:len(named):len(named)]}
		call := calls("statements without rows")
		if q.rows != nil {
			call, s.Reader = structReads, q.rows
		}
		settings, err := settle(call, options)
		if err == nil && q.rows != nil {
			err = q.rows.settle(settings.leniency)
		}
		if err != nil {
			return nil, s.Blame(err)
		}
	}
	return statements, nil
}

var errNoDestination = errors.New("its destination is nil; pass a pointer to a variable, or use QueueExec")

type oneTaker[T any] struct {
	onlyRow[T]
	dest    *T
	lenient leniency
}

func (t *oneTaker[T]) settle(lenient leniency) error {
	if t.lenient = lenient; t.dest == nil {
		return errNoDestination
	}
	return nil
}

func (t *oneTaker[T]) Read(rows driverkit.Source, style convert.Style) error {
	t.count = 0
	err := readSource(rows, style, t.lenient, t.take)
	return cmp.Or(err, t.check())
}

func (t *oneTaker[T]) ask(ctx context.Context, db Querier, query string, args []any) (err error) {
	t.row, err = One[T](ctx, db, query, args...)
	return err
}

func (t *oneTaker[T]) deliver() { *t.dest = t.row }

type allTaker[T any] struct {
	rows    []T
	dest    *[]T
	lenient leniency
}

func (t *allTaker[T]) settle(lenient leniency) error {
	if t.lenient = lenient; t.dest == nil {
		return errNoDestination
	}
	return nil
}

func (t *allTaker[T]) Read(rows driverkit.Source, style convert.Style) error {
	t.rows = nil
	return readSource(rows, style, t.lenient, func(batch []T) bool {
		t.rows = append(t.rows, batch...)
		return true
	})
}

func (t *allTaker[T]) ask(ctx context.Context, db Querier, query string, args []any) (err error) {
	t.rows, err = All[T](ctx, db, query, args...)
	return err
}

func (t *allTaker[T]) deliver() { *t.dest, t.rows = t.rows, nil }

// readSource is eachBatch for rows that come straight from a driver.
func readSource[T any](rows driverkit.Source, style convert.Style, lenient leniency, visit func([]T) bool) error {
	d, err := getDecoder[T](style, lenient, false)
	if err != nil {
		return err
	}
	f := driverkit.GetFrame()
	defer driverkit.PutFrame(f)
	defer d.release()
	d.namer, _ = rows.(driverkit.TableNamer)
	f.SetFields(rows.Fields(true))
	for {
		f.Truncate(0)
		end := rows.Fill(f)
		if end != nil && end != io.EOF {
			return end
		}
		if more, err := d.decode(f, visit); !more || end != nil {
			return err
		}
	}
}
