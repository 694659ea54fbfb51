// Package dropin registers millrace's MySQL driver under the name "mysql" too, for
// programs and libraries in which that name is fixed.
//
//	import _ "github.com/millrace/millrace/mysql/dropin"
//
// github.com/go-sql-driver/mysql takes the same name, and database/sql panics when
// a name is taken twice. If a dependency imports that driver, replace its module with
// github.com/millrace/millrace/alias/mysql.
package dropin

import (
	"database/sql"

	"github.com/millrace/millrace/mysql"
)

func init() { sql.Register("mysql", &mysql.MySQLDriver{}) }
