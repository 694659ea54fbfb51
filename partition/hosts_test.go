package partition_test

import (
	"context"
	"database/sql"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/partition"
)

func TestPartsStayOnOneOfSeveralHosts(t *testing.T) {
	t.Parallel()
	s := mysqltest.MariaDB(t)
	dsn := s.DSN(t)
	testkit.Must(mysqltest.Open(t, dsn).Exec("CREATE TABLE t (id INT PRIMARY KEY) SELECT seq AS id FROM seq_1_to_10"))
	for _, limit := range []int{0, 1} {
		first, second := s.Door(t), s.Door(t)
		second.IsShut.Store(true)
		db := mysqltest.Open(t, s.WithHosts(dsn, first.Addr, second.Addr))
		db.SetMaxOpenConns(limit)
		plan := testkit.Must(partition.Split(t.Context(), db, partition.Source{Table: "t"}, 2))
		options := partition.Options{Connections: 1, PreferSpeed: true, Retry: func(_ partition.Part, attempt int, _ error) bool { return attempt < 2 }}
		err := plan.Read(t.Context(), db, options, func(ctx context.Context, conn *sql.Conn, part partition.Part) error {
			if part.Index == 1 && !first.IsShut.Load() {
				first.Crash()
				second.IsShut.Store(false)
				if limit == 0 {
					testkit.Check(t, db.Ping()) // which leaves a connection to the second host in the pool
				}
			}
			return testkit.ErrorOf(conn.ExecContext(ctx, part.Query))
		})
		testkit.WantText(t, err, "began on "+first.Addr)
		testkit.Check(t, db.Ping())
	}
}
