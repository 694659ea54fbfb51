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

// A RowError is a value that does not fit where it was to go: a field when
// reading, or a table's column when writing. Its fields are
//
//	Row    int64  // counted from 1
//	Column string // empty if unknown
//	Err    error  // the cause, which Unwrap returns
type RowError = driverkit.RowError
