package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// A transaction records what the caller asked for, to hold against what the server reports.
type transaction struct {
	byBeginTx        bool
	byText           bool  // a literal BEGIN
	manualByDefault  bool  // the DSN turns autocommit off
	manualByText     bool  // a literal SET does, until the connection is back in the pool
	manualByPipeline bool  // we do, until the transaction ends
	aborted          error // the server has rolled back BeginTx's transaction
}

func (c *conn) isOpen() bool   { return c.status&mysqlwire.StatusInTransaction != 0 }
func (c *conn) isManual() bool { return c.status&mysqlwire.StatusAutocommit == 0 }

// holdsTransaction reports whether the caller may have writes that are not committed.
func (c *conn) holdsTransaction() bool { return c.transaction.byBeginTx || c.isOpen() || c.isManual() }

// conclude ends the call of a caller's statement, whose reply ended in err. It returns
// the error that tells what became of the statement's writes.
func (c *conn) conclude(err error) error {
	r := c.reply
	// A lone query or DML statement cannot begin or end a transaction, but by failing.
	plain := (r.verb == verbRead || r.verb == verbShow || r.verb == verbWrite) && !c.maySendSeveral()
	if r.results > 0 && c.lost == nil && (!plain || err != nil && mayRollBack(err)) {
		err = c.checkTransaction(r, err)
	}
	lost := err != nil && c.lost != nil && !errors.Is(err, driverkit.ErrTransactionLeftOpen)
	c.finish()
	if lost && r.results > 0 && c.mayHaveCommitted(r, plain, err) {
		return fmt.Errorf("mysql: %w", driverkit.CommitUnknown(err))
	}
	return err
}

// mayHaveCommitted reports whether a statement whose connection was lost with err may be stored.
func (c *conn) mayHaveCommitted(r reply, plain bool, err error) bool {
	cancelled := err == context.Canceled || err == context.DeadlineExceeded
	switch {
	case !cancelled && !keptAnswerAway(err):
		return false
	case !plain && slices.Contains(controlsOf(r.query), controlCommit):
		return true
	case plain && (r.verb != verbWrite || c.holdsTransaction()), r.verb == verbTransaction:
		return false
	}
	return !cancelled || c.unstopped.Load() // programs compare a context's error with ==
}

// keptAnswerAway reports whether err tells of the connection's end, and not of the statement's.
func keptAnswerAway(err error) bool {
	number := errorNumber(err)
	return errors.Is(err, ErrInvalidConn) || errors.Is(err, ErrMalformPkt) || errors.Is(err, ErrPktSync) ||
		number == erConnectionKilled || number == erServerShutdown
}

// mayRollBack reports whether err may have undone a whole transaction, not just its statement.
func mayRollBack(err error) bool {
	e, ok := errors.AsType[*MySQLError](err)
	return ok && (string(e.SQLState[:2]) == "40" || e.Number == erLockWaitTimeout || e.Number == erLockTableFull || e.Number == erRecordChanged)
}

// checkTransaction sees to it that the session is in a transaction only if its caller expects that.
func (c *conn) checkTransaction(r reply, err error) error {
	t, wasOpen := &c.transaction, c.isOpen()
	// An error carries no status.
	if errorNumber(err) != 0 && c.simple(c.begin(mysqlwire.ComPing)) != nil {
		c.close(ErrInvalidConn)
		return err
	}
	switch {
	case !c.isManual():
		t.manualByText, t.manualByPipeline = false, false
	case r.verb != verbCall && !t.manualByText && setsAutocommit(r.query):
		t.manualByText, t.manualByPipeline, t.byText = true, false, c.isOpen()
	}
	switch {
	case t.byBeginTx:
		if err != nil && wasOpen && !c.isOpen() && (r.verb != verbOther || mayRollBack(err)) { // DDL commits
			t.aborted = rolledBack(err)
		}
		return err
	case !c.isOpen():
		t.byText = false
		c.restoreAutocommit()
		return err
	}
	controls := controlsOf(r.query)
	ended, began := false, false
	for i, control := range controls {
		ended, began = control == controlCommit || control == controlRollback, began || control == controlBegin
		// If a last statement did not end the caller's earlier transaction, it failed, never ran or chained another.
		t.byText = control == controlBegin || t.byText && (!ended || !began && i == len(controls)-1)
	}
	if t.byText || c.isManual() && !t.manualByPipeline && (t.manualByDefault || t.manualByText) {
		return err
	}
	c.rollBack()
	if c.restoreAutocommit(); ended && err == nil { // the transaction was an empty one, chained
		return nil
	}
	if err != nil {
		return fmt.Errorf("%w; %w", err, driverkit.ErrTransactionLeftOpen)
	}
	return fmt.Errorf("mysql: %w", driverkit.ErrTransactionLeftOpen)
}

var errRolledBack = errors.New("mysql: the server has rolled this transaction back, so run all of it again")

func rolledBack(cause error) error { return fmt.Errorf("%w: %w", errRolledBack, cause) }

// restoreAutocommit turns autocommit on again, unless the caller turned it off. No transaction may be open.
func (c *conn) restoreAutocommit() {
	t := &c.transaction
	isOurs := t.manualByPipeline || !t.manualByDefault && !t.manualByText
	if t.manualByPipeline = false; c.isManual() && isOurs && c.exec(autocommitOn) != nil {
		c.close(ErrInvalidConn)
	}
}

// forgetAutocommit keeps an earlier user's SET autocommit=0 from the next, who would never commit.
func (c *conn) forgetAutocommit() error {
	c.transaction.manualByText = false
	if c.isManual() && !c.transaction.manualByDefault {
		if c.isOpen() {
			c.rollBack()
		}
		c.restoreAutocommit()
	}
	return c.lost
}
