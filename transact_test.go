package millrace_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
)

type sqlState string

func (s sqlState) Error() string    { return "SQLSTATE " + string(s) }
func (s sqlState) SQLState() string { return string(s) }

// A refuser is a driver whose every commit fails.
type refuser struct {
	driver.Conn
	failure error
}

func (r refuser) Connect(context.Context) (driver.Conn, error) { return r, nil }
func (r refuser) Begin() (driver.Tx, error)                    { return r, nil }
func (r refuser) Commit() error                                { return r.failure }
func (refuser) Rollback() error                                { return nil }
func (refuser) Close() error                                   { return nil }
func (refuser) Driver() driver.Driver                          { return nil }

func TestTransactRepeatsOnlyWhatIsKnownToBeUndone(t *testing.T) {
	for failure, want := range map[error]int{
		sqlState("40001"): 20,
		sqlState("40003"): 1, // statement_completion_unknown
		sqlState("55P03"): 1, // lock_not_available
		fmt.Errorf("%w: %w", millrace.ErrCommitUnknown, sqlState("40001")): 1,
	} {
		synctest.Test(t, func(t *testing.T) {
			db, calls, start := sql.OpenDB(refuser{failure: failure}), 0, time.Now()
			defer db.Close()
			testkit.WantIs(t, millrace.Transact(t.Context(), db, nil, func(*sql.Tx) error { calls++; return nil }), failure)
			if calls != want || time.Since(start) > 4*time.Second { // on the test's own clock
				t.Errorf("%v: %d calls in %v", failure, calls, time.Since(start))
			}
		})
	}
}

func TestTransactEndsWithItsContext(t *testing.T) {
	db := sql.OpenDB(refuser{})
	defer db.Close()
	for _, failure := range []error{nil, sqlState("40P01")} {
		ctx, cancel := context.WithCancel(t.Context())
		testkit.WantIs(t, millrace.Transact(ctx, db, nil, func(*sql.Tx) error { cancel(); return failure }), context.Canceled)
	}
}
