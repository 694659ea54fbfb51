package driverkit

import (
	"errors"
	"reflect"
	"slices"
	"strings"
)

// MySQLNumber returns the number of a MySQL or MariaDB server's error, or 0.
func MySQLNumber(err error) uint16 {
	// Neither our error nor go-sql-driver's can be imported here, and theirs has no method for it.
	if v := reflect.Indirect(reflect.ValueOf(err)); v.Kind() == reflect.Struct && v.Type().Name() == "MySQLError" {
		if number := v.FieldByName("Number"); number.Kind() == reflect.Uint16 {
			return uint16(number.Uint())
		}
	}
	causes := []error{errors.Unwrap(err)}
	if joined, ok := err.(interface{ Unwrap() []error }); ok { //nolint:errorlint // this is the walk itself
		causes = joined.Unwrap()
	}
	for _, cause := range causes {
		if cause != nil {
			if number := MySQLNumber(cause); number != 0 {
				return number
			}
		}
	}
	return 0
}

// PostgresState returns the SQLSTATE of a PostgreSQL server's error, or "".
func PostgresState(err error) string {
	var refusal interface{ SQLState() string }
	if errors.As(err, &refusal) {
		return refusal.SQLState()
	}
	return ""
}

// SQLServerNumber returns the number of a SQL Server's error, or 0.
func SQLServerNumber(err error) int32 {
	var refusal interface{ SQLErrorNumber() int32 }
	if errors.As(err, &refusal) {
		return refusal.SQLErrorNumber()
	}
	return 0
}

// codes are what each database calls one kind of failure.
type codes struct {
	mysql     []uint16
	postgres  []string
	sqlServer []int32
}

func (c codes) match(err error) bool {
	return slices.Contains(c.mysql, MySQLNumber(err)) || slices.Contains(c.postgres, PostgresState(err)) || slices.Contains(c.sqlServer, SQLServerNumber(err))
}

var (
	duplicate  = codes{[]uint16{1022, 1062, 1169, 1586, 1859}, []string{"23505"}, []int32{2601, 2627}}
	foreignKey = codes{[]uint16{1216, 1217, 1451, 1452}, []string{"23001", "23503"}, nil}
	// A deadlock; and a conflict under snapshots, in a cluster, or in a memory-optimized table.
	retryable = codes{[]uint16{1213, 1020, 3101}, []string{"40P01", "40001"}, []int32{1205, 3960, 3961, 41301, 41302, 41305, 41325}}
)

// IsDuplicate is explained in the root package.
func IsDuplicate(err error) bool { return duplicate.match(err) }

// IsRetryable is explained in the root package.
func IsRetryable(err error) bool { return retryable.match(err) && !errors.Is(err, ErrCommitUnknown) }

// IsForeignKey is explained in the root package.
func IsForeignKey(err error) bool {
	const constraintConflict = 547
	var refusal interface{ SQLErrorMessage() string }
	if SQLServerNumber(err) != constraintConflict || !errors.As(err, &refusal) {
		return foreignKey.match(err)
	}
	// A CHECK has the same number. The kind of constraint is its SQL keyword in every
	// language, and stands outside the quoted names.
	for i, part := range strings.Split(strings.ReplaceAll(strings.ToUpper(refusal.SQLErrorMessage()), "'", `"`), `"`) {
		if i%2 == 0 && (strings.Contains(part, "FOREIGN KEY") || strings.Contains(part, "REFERENCE")) {
			return true
		}
	}
	return false
}
