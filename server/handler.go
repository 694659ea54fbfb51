package server

import (
	"context"
	"database/sql"
	"net"
	"strconv"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
)

// A Handler answers the requests of clients that have logged in. It is called
// for one request of a connection at a time, and for many connections at once.
//
// The request and the reply are lent until Serve returns. The context ends if
// the client cancels or hangs up, or the server is closed; it does not end merely
// because Serve returns.
//
// Returning nil tells the client that the request succeeded, so a handler returns
// an error for whatever it does not know. The error follows any results already
// written, and the connection stays usable. A panic closes that one connection.
type Handler interface {
	Serve(ctx context.Context, req *Request, w *Reply) error
}

// HandlerFunc makes a function a [Handler].
type HandlerFunc func(ctx context.Context, req *Request, w *Reply) error

// Serve calls f.
func (f HandlerFunc) Serve(ctx context.Context, req *Request, w *Reply) error { return f(ctx, req, w) }

// A Kind says what a [Request] asks for.
type Kind uint8

// The kinds of request.
const (
	// Statement runs the SQL in Text, whether it came as a query, a batch, a
	// prepared statement, or through sp_executesql or the sp_prepare family.
	Statement Kind = iota
	// Call runs the procedure that Text names: a TDS RPC, or a MySQL CALL whose
	// arguments are all placeholders.
	Call
	// Begin opens a transaction, unless the handler returns an error. While a client
	// has autocommit off, the server asks for one before each transaction's first request.
	Begin
	// Commit ends the transaction, whatever the handler returns.
	Commit
	// Rollback does too. The server also asks for one when a connection is closed
	// or reset with a transaction open.
	Rollback
	// Use makes the database that Text names the session's, unless the handler
	// returns an error.
	Use
	// Load is a TDS bulk load of Rows into the table that Text names.
	Load
)

var kindNames = [...]string{"statement", "call", "begin", "commit", "rollback", "use", "load"}

// String returns the kind's name in lower case.
func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return "kind " + strconv.Itoa(int(k))
	}
	return kindNames[k]
}

// A Request is one thing that a client asks for. Its strings may be kept.
type Request struct {
	Kind Kind
	// Text is the SQL of a Statement, or the name that a Call, Use or Load is about.
	// A procedure's or table's name keeps the client's quoting. For the other kinds
	// it is BEGIN, COMMIT or ROLLBACK.
	Text string
	// Source is the SQL that the request was read from, if it came as SQL. For a
	// Load it is the INSERT BULK statement, with the client's options.
	Source string
	// Params has a column for each parameter, and one row if it has any columns.
	// TDS names a column as its parameter, without the @. See [Request.Scan].
	Params *frame.Frame
	// Rows are the rows of a Load, read from the client as the handler asks for
	// them. The load fails unless the handler reads them to their end.
	Rows frame.Stream
	// Isolation is the level that the client has asked for, if any.
	Isolation sql.IsolationLevel
	// ReadOnly is set on the Begin of a transaction that will not write.
	ReadOnly bool
	Session  *Session

	paramInfo []tds.Param
}

// A Param is what a TDS client says about a parameter, beside its value.
type Param struct {
	// Output is set if the client awaits a value; see [Reply.Output].
	Output bool
	// Default asks for the procedure's default, whatever the value.
	Default bool
	// Table holds the rows of a table-valued parameter, whose value in Params is NULL.
	Table *frame.Frame
}

// Param describes the parameter at index i of Params. For MySQL it is the zero Param.
func (r *Request) Param(i int) Param {
	if i >= len(r.paramInfo) {
		return Param{}
	}
	p := &r.paramInfo[i]
	return Param{p.Output, p.Default, p.Table}
}

// A Protocol is a wire protocol.
type Protocol uint8

// The protocols.
const (
	MySQL Protocol = iota + 1
	TDS
)

// String returns the protocol's name.
func (p Protocol) String() string {
	if p == MySQL {
		return "MySQL"
	}
	return "TDS"
}

// A Session is the state of one connection. Only Data is the handler's to change.
type Session struct {
	ID         uint32
	Protocol   Protocol
	User       string
	Database   string
	RemoteAddr net.Addr
	// Encrypted reports whether TLS covers requests and replies.
	Encrypted bool
	// Data is for the handler's own state, such as its open transaction. A reset
	// of the connection clears it.
	Data any

	depth    int // of nested transactions, as T-SQL counts them
	settings map[string]setting
}

// InTransaction reports whether a transaction is open.
func (s *Session) InTransaction() bool { return s.depth > 0 }

// An Error is a failure with the codes that clients act on. Any other error that
// a handler returns reaches the client as its text, with the defaults below.
type Error struct {
	// Number defaults to 1105 for MySQL and 50000 for TDS. MySQL also gets 1105 for a
	// number that its servers cannot send: 2000 to 2999, 5000 to 5999, or 65535 and up.
	Number int
	// Message is cut to 511 bytes for MySQL.
	Message string
	// SQLState is five characters for MySQL, by default HY000.
	SQLState string
	// Class is the severity for TDS, by default 16. At 20 and above, the server
	// closes the connection after the reply, as SQL Server does.
	Class uint8
	// State tells apart the places that raise one Number in TDS. It defaults to 1.
	State uint8
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }
