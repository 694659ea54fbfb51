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
)

// CommitUnknown is the error of a commit that was sent, and whose answer cause kept away.
func CommitUnknown(cause error) error {
	if errors.Is(cause, driver.ErrBadConn) { // which would invite a retry
		cause = errors.New(cause.Error())
	}
	return fmt.Errorf("%w: %w", ErrCommitUnknown, cause)
}
