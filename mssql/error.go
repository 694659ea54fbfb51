package mssql

import (
	"database/sql/driver"
	"errors"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/mssql/tds"
)

// Error is an error or a notice from the server. It is returned as a value, so
// match it with
//
//	if e, ok := errors.AsType[mssql.Error](err); ok && e.Number == 2627 { ... }
//
// When a statement raises several errors, the fields describe the last.
type Error struct {
	Number     int32
	State      uint8
	Class      uint8 // the severity
	Message    string
	ServerName string
	ProcName   string
	LineNo     int32
	// All holds every error of the statement in order, the last one included.
	All []Error
}

// Error gives one line, "mssql: text (number)", for each entry of All.
func (e Error) Error() string {
	if len(e.All) == 0 {
		return e.line()
	}
	lines := make([]string, len(e.All))
	for i := range e.All {
		lines[i] = e.All[i].line()
	}
	return strings.Join(lines, "\n")
}

func (e Error) line() string {
	return "mssql: " + e.Message + " (" + strconv.Itoa(int(e.Number)) + ")"
}

// String returns Message.
func (e Error) String() string { return e.Message }

// SQLErrorNumber returns Number. It and its kin let a package read the error
// through an interface of its own, without importing the driver.
func (e Error) SQLErrorNumber() int32 { return e.Number }

// SQLErrorState returns State.
func (e Error) SQLErrorState() uint8 { return e.State }

// SQLErrorClass returns Class.
func (e Error) SQLErrorClass() uint8 { return e.Class }

// SQLErrorMessage returns Message.
func (e Error) SQLErrorMessage() string { return e.Message }

// SQLErrorServerName returns ServerName.
func (e Error) SQLErrorServerName() string { return e.ServerName }

// SQLErrorProcName returns ProcName.
func (e Error) SQLErrorProcName() string { return e.ProcName }

// SQLErrorLineNo returns LineNo.
func (e Error) SQLErrorLineNo() int32 { return e.LineNo }

func errorOf(m tds.Message) Error {
	return Error{
		Number: m.Number, State: m.State, Class: m.Class, Message: m.Text,
		ServerName: m.Server, ProcName: m.Procedure, LineNo: m.Line,
	}
}

// joinErrors makes one Error of those that a statement raised.
func joinErrors(all []Error) Error {
	if len(all) == 0 {
		return Error{Message: "the server reported a failure and gave no reason"}
	}
	last := all[len(all)-1]
	last.All = all
	return last
}

// ServerError is a failure after which the server gave up the session. The
// connection is discarded. It unwraps to the [Error] that the server sent.
type ServerError struct {
	cause Error
}

func (e ServerError) Error() string {
	return "SQL Server had internal error: " + e.cause.Error()
}

// Unwrap returns the server's [Error].
func (e ServerError) Unwrap() error { return e.cause }

// StreamError is a reply that breaks the protocol, passes a limit or stops
// short. The connection is discarded, and the statement may have run.
type StreamError struct {
	InnerError error
}

func (e StreamError) Error() string { return "Invalid TDS stream: " + e.InnerError.Error() }

// Unwrap returns InnerError.
func (e StreamError) Unwrap() error { return e.InnerError }

// RetryableError is a failure to send a statement that the server therefore
// cannot have run. It matches [driver.ErrBadConn], so database/sql tries other
// connections, and a program sees it only if those fail too.
type RetryableError struct {
	cause error
}

func (e RetryableError) Error() string { return e.cause.Error() }

// Unwrap returns the failure.
func (e RetryableError) Unwrap() error { return e.cause }

// Is reports whether target is [driver.ErrBadConn].
func (e RetryableError) Is(target error) bool { return target == driver.ErrBadConn }

var (
	errRowsOpen = errors.New("mssql: the connection is still reading an earlier statement's rows: close them first, or use another connection")
	errBulkOpen = errors.New("mssql: the connection is in the middle of a bulk copy: finish it first, or use another connection")
	errPanicked = errors.New("mssql: a Valuer, Scanner or logger panicked in the middle of an earlier statement: use another connection")

	errTransactionGone = Error{Message: "server does not have an active transaction: it ended on the server, " +
		"as it does after a deadlock or an error under XACT_ABORT; call Rollback and start again"}
)
