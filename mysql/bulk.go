package mysql

import (
	"database/sql/driver"
	"errors"

	"github.com/millrace/millrace/internal/link"
)

func (c *conn) bulkWrite(*link.Bulk) (driver.Result, error) {
	return nil, errors.New("mysql: bulk writes are not supported")
}
