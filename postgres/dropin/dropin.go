// Package dropin registers millrace's PostgreSQL driver under the names "pgx" and "pgx/v5"
// too, for programs and libraries in which those are fixed.
//
//	import _ "github.com/millrace/millrace/postgres/dropin"
//
// github.com/jackc/pgx/v5/stdlib takes the same names, and database/sql panics when a
// name is taken twice. If a dependency imports that package, give it "millrace-postgres",
// or a *sql.DB that was opened under that name.
package dropin

import (
	"database/sql"

	"github.com/millrace/millrace/postgres"
)

func init() {
	sql.Register("pgx", postgres.Driver{})
	sql.Register("pgx/v5", postgres.Driver{})
}
