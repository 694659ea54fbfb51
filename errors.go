package millrace

import "github.com/millrace/millrace/internal/driverkit"

// Any call on one of millrace's drivers may return these, wrapped: use [errors.Is].
var (
	// ErrCommitUnknown says that a commit was sent and its answer never came, as the
	// connection was lost or the context ended. The transaction is stored whole or not at all.
	ErrCommitUnknown = driverkit.ErrCommitUnknown
	// ErrTransactionLeftOpen says that a statement, such as a procedure's, began a
	// transaction that its caller had not asked for and did not end it. It has been rolled back.
	ErrTransactionLeftOpen = driverkit.ErrTransactionLeftOpen
)

// ErrCannotRollBack refuses a bulk write, before it has read or written a row, to a
// table that is not known to undo a failure. [WithoutTransactions] accepts that table.
var ErrCannotRollBack = driverkit.ErrCannotRollBack

// IsDuplicate reports whether a server refused a row because a primary or unique key already has its value.
// Like its two siblings, it knows the errors of all three databases, from millrace's drivers or the usual ones.
func IsDuplicate(err error) bool { return driverkit.IsDuplicate(err) }

// IsForeignKey reports whether a server refused a write for a missing parent row, or for a child row that remains.
func IsForeignKey(err error) bool { return driverkit.IsForeignKey(err) }

// IsRetryable reports whether a deadlock or a serialization failure undid a transaction, so
// that all of it may be run again. That is never so of a lock's timeout, or of [ErrCommitUnknown].
func IsRetryable(err error) bool { return driverkit.IsRetryable(err) }

// A StatementError is the failure of one statement of a [Pipeline]. Its fields are
//
//	Statement int    // counted from 1
//	Query     string
//	Err       error  // the cause, which Unwrap returns
type StatementError = driverkit.StatementError

// A RowError is a value that does not fit where it was to go: a field when
// reading, or a table's column when writing. Its fields are
//
//	Row    int64  // counted from 1
//	Column string // empty if unknown
//	Err    error  // the cause, which Unwrap returns
type RowError = driverkit.RowError
