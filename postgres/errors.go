package postgres

import (
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgconn"
)

// The SQLSTATEs that the driver acts on. Unlike its messages, they are the same in each of the server's languages.
const (
	protocolViolation = "08P01"
	unsupported       = "0A000" // as for a statement whose result has changed
	unknownStatement  = "26000"
	queryCanceled     = "57014"
	internalError     = "XX000" // as for a type that was dropped
)

func codeOf(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// broken describes an error of the socket.
func broken(err error) error {
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return fmt.Errorf("postgres: the server hung up before it had answered in full: %w", io.ErrUnexpectedEOF)
	}
	return fmt.Errorf("postgres: the connection is lost: %w", err)
}

func malformed(format string, args ...any) error {
	return fmt.Errorf("postgres: the server's reply is malformed: %w", fmt.Errorf(format, args...))
}
