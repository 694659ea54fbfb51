package orm

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"

	"github.com/XSAM/otelsql"
	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
	gormmysql "gorm.io/driver/mysql"
	"gorm.io/driver/sqlserver"
	"gorm.io/gorm"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/mysql"
)

type mysqlDialector struct{ *gormmysql.Dialector }

func (mysqlDialector) Translate(err error) error {
	if e, ok := errors.AsType[*mysql.MySQLError](err); ok {
		switch e.Number {
		case 1062:
			return gorm.ErrDuplicatedKey
		case 1451, 1452:
			return gorm.ErrForeignKeyViolated
		}
	}
	return err
}

func openGormMySQL(dsn string) (*gorm.DB, error) {
	base := gormmysql.New(gormmysql.Config{DriverName: "millrace-mysql", DSN: dsn})
	return gorm.Open(mysqlDialector{base.(*gormmysql.Dialector)}, &gorm.Config{TranslateError: true})
}

type mssqlDialector struct{ *sqlserver.Dialector }

func (mssqlDialector) Translate(err error) error {
	if e, ok := errors.AsType[mssql.Error](err); ok && e.Number == 2627 {
		return gorm.ErrDuplicatedKey
	}
	return err
}

func openGormSQLServer(dsn string) (*gorm.DB, error) {
	base := sqlserver.New(sqlserver.Config{DriverName: "millrace-mssql", DSN: dsn})
	return gorm.Open(mssqlDialector{base.(*sqlserver.Dialector)}, &gorm.Config{TranslateError: true})
}

func titles(ctx context.Context, db *gorm.DB) ([]string, error) {
	return millrace.All[string](ctx, db.Statement.ConnPool, "SELECT title FROM books ORDER BY id")
}

func openSqlxMySQL(dsn string) (*sqlx.DB, error) {
	return sqlx.Connect("millrace-mysql", dsn)
}

func openSqlxSQLServer(dsn string) (*sqlx.DB, error) {
	sqlx.BindDriver("millrace-mssql", sqlx.AT)
	return sqlx.Connect("millrace-mssql", dsn)
}

func migrate(ctx context.Context, db *sql.DB, migrations fs.FS) error {
	provider, err := goose.NewProvider(goose.DialectMySQL, db, migrations)
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

func openTraced(dsn string, options ...otelsql.Option) (*sql.DB, error) {
	return otelsql.Open("millrace-mysql", dsn, options...)
}
