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
