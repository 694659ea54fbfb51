package call

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
)

// A caller calls a procedure from a pool, and returns the checksum of what comes back.
type caller func(ctx context.Context, customer int64) (int64, error)

type client struct {
	name string
	side harness.Side
	open func(r *harness.Run, address string, size, rows int) (caller, error)
}

var clients = []client{
	onDriver("millrace Scan", databases.OurMSSQL, scanLoop),
	onDriver("millrace Query", databases.OurMSSQL, queryLoop),
	onDriver("go-mssqldb", databases.GoMSSQLDB, scanLoop),
	{"bare exchange", harness.Reference, openBare},
}

var since = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

func onDriver(name string, driver databases.Driver, read func(ctx context.Context, db *sql.DB, procedure string, args ...any) (int64, error)) client {
	return client{name, driver.Side, func(r *harness.Run, address string, size, rows int) (caller, error) {
		dsn := strings.Replace(databases.TDSAt(address), "encrypt=disable", "encrypt=true&trustservercertificate=true", 1)
		db, err := driver.Open(r, dsn, size)
		return func(ctx context.Context, customer int64) (int64, error) {
			var output int64
			sum, err := read(ctx, db, procedures[rows],
				sql.Named("customer", customer), sql.Named("region", "north-west"), sql.Named("since", since),
				sql.Named("least", 9.99), sql.Named("open", true), sql.Named("total", sql.Out{Dest: &output}))
			return sum + output, err
		}, err
	}}
}

func scanLoop(ctx context.Context, db *sql.DB, procedure string, args ...any) (sum int64, err error) {
	rows, err := db.QueryContext(ctx, procedure, args...)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	var o order
	for rows.Next() {
		if err := rows.Scan(&o.ID, &o.Quantity, &o.Customer, &o.Status, &o.Price, &o.Placed); err != nil {
			return 0, err
		}
		sum += o.checksum()
	}
	return sum, rows.Err()
}

func queryLoop(ctx context.Context, db *sql.DB, procedure string, args ...any) (sum int64, err error) {
	for o, err := range millrace.Query[order](ctx, db, procedure, args...) {
		if err != nil {
			return 0, err
		}
		sum += o.checksum()
	}
	return sum, nil
}
