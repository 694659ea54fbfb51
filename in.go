package millrace

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/millrace/millrace/internal/driverkit"
)

// In makes one argument of a slice, for a placeholder that is all of an IN list:
//
//	millrace.All[Order](ctx, db, "SELECT * FROM orders WHERE id IN (?)", millrace.In(ids))
//
// With no values, IN is false and NOT IN is true. A statement takes 65,535 values on MySQL, 2,098 on
// SQL Server, and any number on PostgreSQL, where they are sent as an array. On millrace's drivers In
// works in every call, such as [sql.DB.Exec]; on others, in this package's own.
func In[T any](values []T) any { return driverkit.NewList(values) }

// withLists runs a statement, and expands its lists for a driver that refuses them.
func withLists[R any](ctx context.Context, run func(context.Context, string, ...any) (R, error), query string, args []any) (R, error) {
	result, err := run(ctx, query, args...)
	if err == nil || !errors.Is(err, driverkit.ErrListUnknown) {
		return result, err
	}
	named := appendNamed(nil, args)
	if !driverkit.HasList(named) {
		return result, err
	}
	if query, named, err = driverkit.ExpandAnyList(query, named); err != nil {
		return result, fmt.Errorf("millrace: %w", err)
	}
	args = make([]any, len(named))
	for i, arg := range named {
		if args[i] = arg.Value; arg.Name != "" {
			args[i] = sql.Named(arg.Name, arg.Value)
		}
	}
	return run(ctx, query, args...)
}

// appendNamed numbers and names arguments as database/sql does for a driver.
func appendNamed(dst []driver.NamedValue, args []any) []driver.NamedValue {
	for i, arg := range args {
		value := driver.NamedValue{Ordinal: i + 1, Value: arg}
		if named, ok := arg.(sql.NamedArg); ok {
			value.Name, value.Value = named.Name, named.Value
		}
		dst = append(dst, value)
	}
	return dst
}
