package dialect

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// mysqlSettings selects every variable that this package sets. Its table has MariaDB
// forget the warnings of an earlier statement, which would pass for the next one's.
const mysqlSettings = "SELECT @@character_set_client, @@character_set_results, @@collation_connection, @@time_zone, " +
	"@@autocommit, @@sql_select_limit, @@max_error_count, @@wait_timeout, @@net_write_timeout, @@net_read_timeout, @@lock_wait_timeout " +
	"/*!50720 , @@transaction_isolation AS `@@transaction_isolation` */ /*M! , @@tx_isolation AS `@@tx_isolation` */ " +
	"/*M!100300 , @@idle_transaction_timeout, @@idle_readonly_transaction_timeout, @@idle_write_transaction_timeout AS `@@idle_write_transaction_timeout` */ " +
	"FROM (SELECT 1) AS one LIMIT 1"

func (mysql) ready(ctx context.Context, conn *sql.Conn, asIs bool) (func(context.Context, *sql.Conn) error, error) {
	was, err := mysqlVariables(ctx, conn)
	if err := unlessAlive(ctx, conn, err); err != nil {
		return nil, err
	}
	const day = " = 86400"
	settings := []string{
		"max_error_count = 65535", "wait_timeout" + day, "net_write_timeout" + day,
		"net_read_timeout" + day + " /*M!100300 , idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0, idle_write_transaction_timeout = 0 */",
	}
	if asIs {
		delete(was, "autocommit") // setting it could commit
	} else {
		settings = append(settings, "sql_select_limit = 18446744073709551615", "autocommit = 1")
	}
	// A collation that has all of Unicode stays, as the user's conditions depend on it.
	if !strings.HasPrefix(was["collation_connection"], "'utf8mb4_") {
		settings = append(settings, "NAMES utf8mb4")
	} else if was["character_set_client"]+was["character_set_results"] != "'utf8mb4''utf8mb4'" {
		settings = append(settings, "character_set_client = utf8mb4", "character_set_results = utf8mb4")
	}
	all := "SET " + strings.Join(settings, ", ")
	for i := range settings {
		settings[i] = "SET " + settings[i]
	}
	if err := setWhatCan(ctx, conn, all, settings); err != nil || len(was) == 0 {
		return nil, err
	}
	var earlier []string
	for _, name := range slices.Sorted(maps.Keys(was)) {
		earlier = append(earlier, name+" = "+was[name])
	}
	return run("SET SESSION " + strings.Join(earlier, ", ")), nil
}

var (
	variableName = regexp.MustCompile(`^@@\w+$`)
	plainNumber  = regexp.MustCompile(`^\d+$`)
	plainValue   = regexp.MustCompile(`^[\w+:/-]+$`)
)

// mysqlVariables returns the values of mysqlSettings as SQL, or none if any is not plain.
func mysqlVariables(ctx context.Context, conn *sql.Conn) (map[string]string, error) {
	rows, err := conn.QueryContext(ctx, mysqlSettings)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil || !rows.Next() {
		return nil, cmp.Or(err, rows.Err())
	}
	texts, targets := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range texts {
		targets[i] = &texts[i]
	}
	if err := rows.Scan(targets...); err != nil {
		return nil, err
	}
	values := map[string]string{}
	for i, text := range texts {
		switch {
		case !variableName.MatchString(names[i]):
			return nil, nil
		case !text.Valid:
			text.String = "NULL"
		case plainNumber.MatchString(text.String):
		case plainValue.MatchString(text.String):
			text.String = "'" + text.String + "'"
		default:
			return nil, nil
		}
		values[names[i][2:]] = text.String
	}
	return values, rows.Close()
}

func (mysql) selectPlace() string {
	return "SELECT CONCAT(@@hostname, ':', @@port) AS server, DATABASE() AS name LIMIT 1"
}
