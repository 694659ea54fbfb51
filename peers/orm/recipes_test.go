package orm

import (
	"context"

	"gorm.io/gorm"

	"github.com/millrace/millrace"
)

func titles(ctx context.Context, db *gorm.DB) ([]string, error) {
	return millrace.All[string](ctx, db.Statement.ConnPool, "SELECT title FROM books ORDER BY id")
}
