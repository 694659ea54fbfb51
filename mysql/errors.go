package mysql

import (
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// Errors of the driver itself. Most come wrapped with their cause: test for them
// with [errors.Is].
var (
	// ErrInvalidConn means that the connection was lost. A statement that had been
	// sent may or may not have run.
	ErrInvalidConn = errors.New("invalid connection")
	// ErrMalformPkt means that the server's reply broke the protocol.
	ErrMalformPkt = mysqlwire.ErrMalformed
	// ErrPktSync means that a packet of the reply was missing or out of order.
	ErrPktSync = mysqlwire.ErrSequence
	// ErrPktSyncMul is never returned; [ErrPktSync] covers its cases.
	ErrPktSyncMul = errors.New("commands out of sync within a large packet")
	// ErrPktTooLarge means that a request exceeded [Config.MaxAllowedPacket] or the server's limit, and was not sent.
	ErrPktTooLarge = errors.New("mysql: the request is too large: raise maxAllowedPacket in the DSN and max_allowed_packet on the server")
	// ErrBusyBuffer means that a statement was sent while rows were open on its connection.
	ErrBusyBuffer = errors.New("mysql: the connection is busy with an earlier query: read its rows to the end, or close them, first")

	ErrOldProtocol       = errors.New("mysql: the server speaks a protocol older than MySQL 4.1")
	ErrNoTLS             = errors.New("mysql: the server offers no TLS, which the DSN or its being another host requires: turn it on there, or do without encryption with tls=false or tls=preferred (tls=skip-verify and tlsCA are for a server that has TLS)")
	ErrCleartextPassword = errors.New("mysql: the server wants the password in clear text: allow that with allowCleartextPasswords=true, and use TLS")
	ErrNativePassword    = errors.New("mysql: the account uses mysql_native_password: allow that with allowNativePasswords=true")
	ErrOldPassword       = errors.New("mysql: the account uses the insecure mysql_old_password: set a new password, or allow it with allowOldPasswords=true")
	ErrUnknownPlugin     = errors.New("mysql: unknown authentication plugin")

	ErrOpenIDConnectToken        = errors.New("mysql: the OpenID Connect token is empty")
	ErrOpenIDConnectTLS          = errors.New("mysql: an OpenID Connect token is sent only over TLS: set tls")
	ErrOpenIDConnectSwitch       = errors.New("mysql: the server asked for another kind of login than OpenID Connect")
	ErrOpenIDConnectCapabilities = errors.New("mysql: the server's handshake cannot carry an OpenID Connect token")
)

func malformed(what string) error { return fmt.Errorf("mysql: %w: %s", ErrMalformPkt, what) }

// publicError gives one of the codec's errors, or nil, the form that callers know.
func publicError(err error) error {
	switch err {
	case nil:
		return nil
	case mysqlwire.ErrOldProtocol:
		return ErrOldProtocol
	}
	return fmt.Errorf("mysql: %w", err)
}

// noRetry hides a driver.ErrBadConn in err from database/sql, which would try the
// call again. It may be the caller's own, from a source that reads another database.
func noRetry(err error, during string) error {
	if errors.Is(err, driver.ErrBadConn) {
		return fmt.Errorf("mysql: %w %s: %s", ErrInvalidConn, during, err.Error())
	}
	return err
}

// MySQLError is an error that the server reported.
type MySQLError struct {
	Number   uint16
	SQLState [5]byte // all zero if the server sent none
	Message  string
}

func (e *MySQLError) Error() string {
	state := ""
	if e.SQLState != [5]byte{} {
		state = " (" + string(e.SQLState[:]) + ")"
	}
	return fmt.Sprintf("Error %d%s: %s", e.Number, state, e.Message)
}

// Is reports whether target is a *MySQLError with the same Number.
func (e *MySQLError) Is(target error) bool {
	other, ok := target.(*MySQLError)
	return ok && other != nil && other.Number == e.Number
}

// The server's error numbers that the driver acts on.
const (
	erRecordChanged       = 1020
	erUnknownCommand      = 1047
	erBadNull             = 1048
	erServerShutdown      = 1053
	erParse               = 1064
	erNoSuchThread        = 1094
	erTableDenied         = 1142
	erNotAllowedCommand   = 1148
	erLockWaitTimeout     = 1205
	erLockTableFull       = 1206
	erDeadlock            = 1213
	erUnknownStatement    = 1243
	erOptionPrevents      = 1290
	erUnsupportedPS       = 1295
	erTooManyPlaceholders = 1390
	erTooManyStatements   = 1461
	erNeedReprepare       = 1615
	erReadOnlyTransaction = 1792
	erReadOnlyMode        = 1836
	erConnectionKilled    = 1927
	erLocalFilesDisabled  = 3948
	erIdleTimeout         = 4031
	erClashingTypes       = 4078 // on MariaDB
	erLoadInfileDisabled  = 4166
)

// errorNumber is the number of the server's error in err, or 0.
func errorNumber(err error) uint16 {
	if e, ok := errors.AsType[*MySQLError](err); ok {
		return e.Number
	}
	return 0
}
