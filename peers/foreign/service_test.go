package foreign

import (
	"database/sql"
	"os"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/pgtest"
	"github.com/millrace/millrace/internal/testkit/servicetest"
)

func TestPipelinesListsAndTransactions(t *testing.T) {
	run := func(t *testing.T, driver, dsn, mark string) {
		db := testkit.Must(sql.Open(driver, dsn))
		t.Cleanup(func() { db.Close() })
		(&servicetest.Site{DB: db, Mark: mark, Foreign: true}).Run(t)
	}
	t.Run("go-sql-driver", func(t *testing.T) { run(t, "mysql", mysqltest.MariaDB(t).PlainDSN(t), "?") })
	t.Run("pgx", func(t *testing.T) { run(t, "pgx", pgtest.Newest(t).DSN(t, "deadlock_timeout=20"), "$") })
	if dsn := os.Getenv("MILLRACE_MSSQL_DSN"); dsn != "" {
		t.Run("go-mssqldb", func(t *testing.T) { run(t, "sqlserver", dsn, "@p") })
	}
}
