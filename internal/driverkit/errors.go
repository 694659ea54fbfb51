package driverkit

import (
	"database/sql/driver"
	"errors"
	"fmt"
)

// The root package exports and explains these.
var (
	ErrCommitUnknown       = errors.New("the commit may or may not have happened; look at the data before writing it again")
	ErrTransactionLeftOpen = errors.New("the statement left a transaction open, so that was rolled back; " +
		"commit it in the same statement or procedure, or run the statement inside BeginTx")
	ErrCannotRollBack = errors.New("a failed write would leave rows behind: use a table that can roll back, or accept a write without transactions")
)

// CommitUnknown is the error of a commit that was sent, and whose answer cause kept away.
func CommitUnknown(cause error) error {
	if errors.Is(cause, driver.ErrBadConn) { // which would invite a retry
		cause = errors.New(cause.Error())
	}
	return fmt.Errorf("%w: %w", ErrCommitUnknown, cause)
}

// A RowError is a row that a read or a write refused.
type RowError struct {
	Row    int64  // counted from 1 over the whole source
	Column string // empty if unknown
	Err    error
}

func (e *RowError) Error() string {
	if e.Column == "" {
		return fmt.Sprintf("millrace: row %d: %v", e.Row, e.Err)
	}
	return fmt.Sprintf("millrace: row %d, column %q: %v", e.Row, e.Column, e.Err)
}

func (e *RowError) Unwrap() error { return e.Err }
