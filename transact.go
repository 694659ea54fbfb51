package millrace

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"time"
)

// A Beginner is a [*sql.DB], a [*sql.Conn] or something that wraps one.
type Beginner interface {
	BeginTx(ctx context.Context, options *sql.TxOptions) (*sql.Tx, error)
}

const (
	mostAttempts = 20
	// Each pause is random, up to a bound that doubles from the first to the longest.
	firstPause, longestPause = 2 * time.Millisecond, 250 * time.Millisecond
)

// Transact runs work in a transaction, and commits it unless work fails or panics. It
// needs none of millrace's drivers. options may be nil.
//
// After a deadlock or a serialization failure (see [IsRetryable]) it calls work again, up to 20 times
// in all, with pauses of under 4 s together. So work must return the errors that it meets, and should do
// nothing outside the transaction that cannot be repeated. A commit whose outcome
// is unknown is never repeated: on millrace's drivers its error is [ErrCommitUnknown].
func Transact(ctx context.Context, db Beginner, options *sql.TxOptions, work func(tx *sql.Tx) error) error {
	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, min(2*pause, longestPause) {
		err := transactOnce(ctx, db, options, work)
		if err == nil || !IsRetryable(err) {
			return err
		}
		if attempt == mostAttempts {
			return fmt.Errorf("millrace: other transactions stood in the way of all %d attempts: %w", attempt, err)
		}
		select {
		case <-time.After(rand.N(pause)):
		case <-ctx.Done():
			return fmt.Errorf("millrace: %w before the transaction could be tried again: %w", ctx.Err(), err)
		}
	}
}

func transactOnce(ctx context.Context, db Beginner, options *sql.TxOptions, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // a failure costs the connection, and the server rolls back
	if err := work(tx); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil { // which Commit may call ErrTxDone
		return err
	}
	return tx.Commit()
}
