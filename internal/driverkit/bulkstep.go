package driverkit

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"unicode"
)

// bulkStatement carries a step of a bulk write through ExecContext. It is no SQL,
// so a server refuses it when another driver sends it on.
const bulkStatement = "MILLRACE BULK INSERT"

// statement names the table, for a wrapper that traces. A server may be sent it, so only
// what can be no more than a name is kept: no quote, comment, placeholder or semicolon.
func (b *Bulk) statement() string {
	return bulkStatement + " INTO " + strings.Map(func(r rune) rune {
		if r == '.' || unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, strings.Join(b.Table, "."))
}

// An Execer is a [*sql.DB], [*sql.Conn], [*sql.Tx] or something that wraps one.
type Execer interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// A Holder says who has a bulk write's connection before and after it.
type Holder uint8

// The holders.
const (
	Unknown   Holder = iota // a wrapper hides it
	Caller                  // in a Tx or a Conn
	Pool                    // whose next statement may run on another connection
	PoolOfOne               // which the source may need too
)

type pool interface {
	Conn(context.Context) (*sql.Conn, error)
	Stats() sql.DBStats
}

// holderOf goes by methods, which a wrapper that embeds its handle has too.
func holderOf(db Execer) Holder {
	switch db := db.(type) {
	case interface{ Stmt(*sql.Stmt) *sql.Stmt }, interface{ Raw(func(any) error) error }:
		return Caller
	case pool:
		if db.Stats().MaxOpenConnections == 1 {
			return PoolOfOne
		}
		return Pool
	}
	return Unknown
}

// turns has, for each pool of one that is being written to, a channel that closes when that ends.
var turns sync.Map

// takeTurn waits for the other bulk writes to a pool of one. Their hold on its
// connection would pass for the source's, and rows would pile up in memory.
func takeTurn(ctx context.Context, db Execer) (done func(), err error) {
	if !reflect.ValueOf(db).Comparable() {
		return func() {}, nil
	}
	mine := make(chan struct{})
	for {
		other, taken := turns.LoadOrStore(db, mine)
		if !taken {
			return func() { turns.Delete(db); close(mine) }, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// patience says what a step does on a connection that has rows open.
type patience bool

const (
	mayWait patience = true // it returns errRowsOpen
	mustRun patience = false
)

var errRowsOpen = errors.New("the connection has rows open")

type stepKey struct{}

// A Step is the context of one ExecContext of a bulk write.
type Step struct {
	context.Context
	bulk     *Bulk
	patience patience
	work     func() error

	seen, ran bool
	err       error
}

// step has the driver call work, with the connection locked and the sink prepared.
// An error of work's ends the write.
func (b *Bulk) step(ctx context.Context, p patience, work func() error) error {
	s := &Step{Context: ctx, bulk: b, patience: p, work: work}
	_, err := b.db.ExecContext(s, b.statement())
	switch {
	case s.ran:
		return s.err
	case err == nil:
		return errors.New("millrace: a bulk write needs one of millrace's drivers")
	case s.seen || b.sink != nil || ctx.Err() != nil:
		return err
	}
	return fmt.Errorf("millrace: the bulk write did not reach one of millrace's drivers: %w", err)
}

// Value implements [context.Context].
func (s *Step) Value(key any) any {
	if key == (stepKey{}) {
		return s
	}
	return s.Context.Value(key)
}

// StepOf returns the step of a bulk write that a statement carries, or nil. A
// wrapper may have added comments to the statement.
func StepOf(ctx context.Context, statement string) *Step {
	if !strings.Contains(statement, bulkStatement) {
		return nil
	}
	s, _ := ctx.Value(stepKey{}).(*Step)
	return s
}

// Prepared is the driver's PrepareContext for a step, which a wrapper may call. The server never sees the statement.
func (s *Step) Prepared(conn driver.ExecerContext) driver.Stmt { return preparedStep{conn} }

type preparedStep struct{ conn driver.ExecerContext }

var errNoStep = errors.New("millrace: a wrapper ran a bulk write's statement without its context; pass the DB, Tx or Conn itself")

func (preparedStep) Close() error                               { return nil }
func (preparedStep) NumInput() int                              { return 0 }
func (preparedStep) Exec([]driver.Value) (driver.Result, error) { return nil, errNoStep }
func (preparedStep) Query([]driver.Value) (driver.Rows, error)  { return nil, errNoStep }

func (p preparedStep) ExecContext(ctx context.Context, _ []driver.NamedValue) (driver.Result, error) {
	if StepOf(ctx, bulkStatement) == nil {
		return nil, errNoStep
	}
	return p.conn.ExecContext(ctx, bulkStatement, nil)
}

// A Session is a driver's connection, as a step finds it.
type Session struct {
	Conn     any
	InTx     bool // by BeginTx
	RowsOpen bool
	NewSink  func(*Bulk) Sink
}

// Run is the driver's ExecContext for a step.
func (s *Step) Run(ctx context.Context, session Session) (driver.Result, error) {
	b := s.bulk
	if s.seen = true; session.InTx || session.RowsOpen {
		b.Holder = Caller
	}
	switch {
	case s.ran: // a wrapper is trying again, and the rows have been read
	case session.RowsOpen && s.patience == mayWait && b.caster == nil:
		s.ran, s.err = true, errRowsOpen
	case b.sink == nil:
		if b.Holder == Pool || b.Holder == Unknown { // the only step, to which a wrapper may have given a deadline
			b.Context = ctx
		}
		sink := session.NewSink(b)
		if err := sink.Prepare(); err != nil {
			return nil, err
		}
		b.conn, b.sink = session.Conn, sink
		b.watch()
		s.run()
	case b.conn == session.Conn:
		s.run()
	default:
		return nil, errors.New("millrace: a wrapper moved a bulk write to another connection; pass the Tx or Conn itself")
	}
	switch {
	case s.err != nil && s.err != errRowsOpen:
		return nil, s.err
	case b.ended && b.caster != nil:
		return driver.RowsAffected(b.caster.written), nil
	}
	return driver.RowsAffected(0), nil
}

func (s *Step) run() {
	b := s.bulk
	s.ran, s.err = true, errors.New("millrace: the bulk write panicked")
	defer func() {
		if s.err != nil && !b.ended {
			s.err = b.end(s.err)
		}
	}()
	s.err = s.work()
}
