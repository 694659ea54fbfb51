package main_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testkit/pgtest"
)

func TestIncrementalMissesNothingWhenAWallClockIsSetBack(t *testing.T) {
	t.Parallel()
	stamp := func(ago time.Duration) string { return time.Now().UTC().Add(-ago).Format("'2006-01-02 15:04:05'") }
	for _, behindUTC := range []time.Duration{0, 8 * time.Hour} {
		from := postgres(t, pgtest.Newest(t), "CREATE TABLE t (id int PRIMARY KEY, at timestamp)", "INSERT INTO t VALUES (1, '2020-01-01 10:00'), (2, '2020-01-01 10:01')")
		to := mariaDB(t)
		sync := func() {
			t.Helper()
			succeed(t, "copy", from.url, to.url, "--table", "t", "--incremental", "at", "--create", "--verify")
		}
		sync()
		from.exec(fmt.Sprintf("INSERT INTO t VALUES (3, %s)", stamp(behindUTC+time.Minute)))
		sync()
		from.exec(fmt.Sprintf("INSERT INTO t VALUES (4, %s)", stamp(behindUTC+time.Hour)))
		sync()
		to.expect("SELECT COUNT(*) FROM t", "4")
	}
}
