package tdstype

import (
	"errors"
	"fmt"
	"math"
)

var (
	// ErrMalformed is wrapped by errors about bytes that break the protocol.
	ErrMalformed = errors.New("malformed TDS stream")
	// ErrLimit is wrapped by errors about input that is too large.
	ErrLimit = errors.New("limit exceeded")
)

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
}

// A LimitError is an [ErrLimit] that says what was too large.
type LimitError struct {
	What  string // such as "a value", "a row" or "a result"
	Limit int
	Unit  string
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("%v: %s has more than %d %s", ErrLimit, e.What, e.Limit, e.Unit)
}

func (e *LimitError) Unwrap() error { return ErrLimit }

func checkColumnSize(data []byte) error {
	if int64(len(data)) > math.MaxInt32 {
		return fmt.Errorf("%w: a frame cannot hold 2 GiB in one column", ErrLimit)
	}
	return nil
}
