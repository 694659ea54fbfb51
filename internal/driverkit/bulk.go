package driverkit

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
)

// BulkStatement is the statement that carries a bulk write through ExecContext.
// It is no SQL, so a server refuses it when another driver sends it on.
const BulkStatement = "MILLRACE BULK INSERT"

type bulkKey struct{}

// A Bulk is the context of a bulk write.
//
// The driver matches the frames' fields to the table's columns with names.Match
// and writes all rows or none: in a transaction of its own, or within the
// caller's, which a failure leaves as it was where the server can. The result
// counts the rows.
type Bulk struct {
	context.Context

	// Table is the table's name after its database and schema, if given. The
	// driver quotes each part.
	Table []string
	// Mode is how values are cast to the table's columns.
	Mode convert.Mode
	// WithoutTransactions accepts a table that cannot roll a failure back.
	WithoutTransactions bool
	// Frames is the source. A driver gets it from Take.
	Frames frame.Stream

	seen, taken atomic.Bool
}

// Value implements [context.Context].
func (b *Bulk) Value(key any) any {
	if key == (bulkKey{}) {
		return b
	}
	return b.Context.Value(key)
}

// BulkOf returns the bulk write that a statement carries, or nil. A wrapper may
// have added comments to the statement.
func BulkOf(ctx context.Context, statement string) *Bulk {
	if !strings.Contains(statement, BulkStatement) {
		return nil
	}
	b, _ := ctx.Value(bulkKey{}).(*Bulk)
	if b != nil {
		b.seen.Store(true)
	}
	return b
}

// Seen reports whether one of millrace's drivers got the write.
func (b *Bulk) Seen() bool { return b.seen.Load() }

// Take returns the source, once. After Take a driver must not return
// driver.ErrBadConn, as database/sql would try again with the rows gone.
func (b *Bulk) Take() (frame.Stream, error) {
	if b.taken.Swap(true) {
		return nil, errors.New("the bulk write cannot be tried again, as its rows have been read")
	}
	return b.Frames, nil
}
