package databases

import (
	"errors"
	"flag"
	"net/url"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/internal/testkit/pgtest"
	"github.com/millrace/millrace/peers/internal/harness"
)

// PostgreSQL's drivers. pgx's defaults are its best.
var (
	OurPostgres = Driver{"millrace-postgres", harness.Ours, ""}
	PgxStdlib   = Driver{"pgx", harness.Peer, ""}
)

// The statements that create the workload's tables on PostgreSQL.
var (
	CreatePostgresHits     = strings.ReplaceAll(workload.CreateHits, " UNSIGNED", "")
	CreatePostgresLineitem = strings.TrimSuffix(workload.CreateLineitem, " CHARACTER SET utf8mb4")
	CreatePostgresOrders   = strings.NewReplacer(" CHARACTER SET utf8mb4", "", "CHAR(36)", "UUID", "JSON", "JSONB", "DATETIME", "TIMESTAMP").Replace(workload.CreateOrders)
)

// PostgresFlag declares the flag whose value [PostgreSQL] takes.
func PostgresFlag(flags *flag.FlagSet) *string {
	return flags.String("postgres", "", "the `URL` of a PostgreSQL database, in which missing tables are made and left; by default a server is started")
}

// PostgreSQL is [MariaDB] for PostgreSQL. A server that it starts is the newest, without TLS.
func PostgreSQL(r *harness.Run, dsn string) (l Live, err error) {
	if programs := pgtest.Installed(); dsn == "" && len(programs) == 0 {
		return l, errors.New("PostgreSQL is not installed: install it, or give -postgres")
	} else if dsn == "" {
		s, err := pgtest.Launch(programs[len(programs)-1], "shared_buffers=512MB", "max_wal_size=4GB", "autovacuum=off")
		if err != nil {
			return l, err
		}
		r.Cleanup(s.Close)
		dsn = s.URL("postgres", "sslmode=disable")
	}
	db, err := OurPostgres.Open(r, dsn, 1)
	return Live{db, dsn}, err
}

// Proxied starts a child with a job and the database's address, and returns the URL that leads through it.
func (l Live) Proxied(r *harness.Run, job string) (dsn string, err error) {
	through, err := url.Parse(l.DSN)
	if err != nil {
		return "", errors.New("-postgres must be a URL")
	}
	through.Host, err = r.Start(job, through.Host)
	through.RawQuery = "sslmode=disable"
	return through.String(), err
}
