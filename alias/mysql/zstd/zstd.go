// Package zstd stands in for go-sql-driver's, and is imported for its effect.
package zstd

import (
	_ "github.com/millrace/millrace/mysql/dropin"
	_ "github.com/millrace/millrace/mysql/zstd"
)
