package dialect

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace"
)

// mysqlSettings selects every variable that this package sets.
const mysqlSettings = "SELECT @@character_set_client, @@character_set_results, @@collation_connection, @@time_zone, " +
	"@@autocommit, @@sql_select_limit, @@max_error_count, @@group_concat_max_len, @@wait_timeout, @@net_write_timeout, @@net_read_timeout, @@lock_wait_timeout " +
	"/*!50720 , @@transaction_isolation AS `@@transaction_isolation` */ /*M! , @@tx_isolation AS `@@tx_isolation` */ " +
	"/*M!100300 , @@idle_transaction_timeout, @@idle_readonly_transaction_timeout, @@idle_write_transaction_timeout AS `@@idle_write_transaction_timeout` */ " +
	"LIMIT 1"

func (mysql) ready(ctx context.Context, conn *sql.Conn, n needs) (func(context.Context, *sql.Conn) error, error) {
	was, err := mysqlVariables(ctx, conn)
	if err := unlessAlive(ctx, conn, err); err != nil {
		return nil, err
	}
	const day = " = 86400"
	settings := []string{
		"wait_timeout" + day, "net_write_timeout" + day,
		"net_read_timeout" + day + " /*M!100300 , idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0, idle_write_transaction_timeout = 0 */",
	}
	if n.asIs {
		delete(was, "autocommit") // setting it could commit
	} else {
		settings = append(settings, "sql_select_limit = 18446744073709551615", "autocommit = 1")
	}
	// A collation that has all of Unicode stays, as the user's conditions depend on it.
	if n.unicode && !strings.HasPrefix(was["collation_connection"], "'utf8mb4_") {
		settings = append(settings, "NAMES utf8mb4")
	} else if n.unicode && was["character_set_client"]+was["character_set_results"] != "'utf8mb4''utf8mb4'" {
		settings = append(settings, "character_set_client = utf8mb4", "character_set_results = utf8mb4")
	}
	// Only MariaDB keeps so few warnings by default. On MySQL, setting this takes a privilege.
	if kept, _ := strconv.Atoi(was["max_error_count"]); kept >= 1024 || Execute(ctx, conn, "SET max_error_count = 1024") != nil {
		delete(was, "max_error_count")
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
	plainList    = regexp.MustCompile(`^[\w,]*$`)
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

// mysqlSetFor gives a session's variable the value of an expression, until undo.
func mysqlSetFor(ctx context.Context, conn *sql.Conn, name, expression string) (undo func(), err error) {
	was, err := millrace.One[sql.NullString](ctx, conn, "SELECT @@"+name+" LIMIT 1")
	switch {
	case err != nil:
		return nil, err
	case was.String == "": // under EMPTY_STRING_IS_NULL, '' would not do
		was.String = "0"
	case !plainList.MatchString(was.String):
		return nil, fmt.Errorf("the server's %s makes no sense", name)
	case !plainNumber.MatchString(was.String):
		was.String = "'" + was.String + "'"
	}
	if err := Execute(ctx, conn, "SET "+name+" = "+expression); err != nil {
		return nil, err
	}
	return func() { tidy(ctx, conn, "SET "+name+" = "+was.String) }, nil
}

// AdmitDates takes out the modes that stand for others too, and would bring them back.
func (mysql) AdmitDates(ctx context.Context, conn *sql.Conn, all bool) (func(), error) {
	modes, err := mysqlModes(ctx, conn)
	if err != nil {
		return func() {}, unlessAlive(ctx, conn, err)
	}
	modes = slices.DeleteFunc(modes, func(mode string) bool {
		return mode == "" || mode == "TRADITIONAL" || mode == "NO_ZERO_DATE" || mode == "NO_ZERO_IN_DATE"
	})
	if modes = append(modes, "STRICT_TRANS_TABLES"); all {
		modes = append(modes, "ALLOW_INVALID_DATES")
	}
	return mysqlSetFor(ctx, conn, "sql_mode", "'"+strings.Join(modes, ",")+"'")
}

func mysqlModes(ctx context.Context, db millrace.Querier) ([]string, error) {
	modes, err := millrace.One[sql.NullString](ctx, db, "SELECT @@sql_mode LIMIT 1")
	if err == nil && !plainList.MatchString(modes.String) {
		err = errors.New("the server's sql_mode makes no sense")
	}
	return strings.Split(modes.String, ","), err
}

func (mysql) selectPlace() string {
	return "SELECT CONCAT(@@hostname, ':', @@port) AS server, DATABASE() AS name LIMIT 1"
}

// mysqlCuts are the warnings of a value that was shortened or made NULL for its
// size, or of rows left out, with their remedies.
var mysqlCuts = map[int]string{
	1256: "raise the server's max_allowed_packet", 1301: "raise the server's max_allowed_packet",
	1260: "raise group_concat_max_len, which the DSN can set",
	1264: "cast to a wider type", 1265: "cast to a wider type", 1406: "cast to a wider type",
	1931: "raise the limit that it names",
}

// Warning 1292 is also of text that was compared as a number. In every language it names the type.
var shortenedTo = regexp.MustCompile(`\b(CHAR\(\d+\)|BINARY\(\d+\)|time|seconds) `)

var (
	mayCut      = regexp.MustCompile(`(?i)GROUP_CONCAT|AGG\s*\(`)
	runsProgram = regexp.MustCompile(`(?i)\bCALL[\s\x60]|\bNOT\s+ATOMIC\b`)
)

// AgainstCuts is for stored programs: the server keeps no warning of any but their last statement.
func (mysql) AgainstCuts(query string) []string {
	if !runsProgram.MatchString(query) {
		return nil
	}
	return []string{"SET group_concat_max_len = 1073741824"}
}

func (mysql) Warnings(ctx context.Context, conn *sql.Conn, query string) (remarks []string, err error) {
	counted := -1 // unknown, with another driver
	_ = conn.Raw(func(c any) error {
		if counter, ok := c.(interface{ WarningCount() int }); ok {
			counted = counter.WarningCount()
		}
		return nil
	})
	if counted == 0 { // MariaDB might list those of an earlier statement
		return nil, nil
	}
	remarks, listed, err := listWarnings(ctx, conn)
	if means(err, unsupported) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// The server lists only the first warnings of its last statement, and a cut may be among the rest.
	switch {
	case mayCut.MatchString(query) && counted > listed:
		return remarks, fmt.Errorf("%w, or may have: it lists only %d of its warnings; mend their cause, or run the statement that has them alone", ErrCut, listed)
	case listed == 0 && counted > 0:
		return []string{"there were notes or warnings, which it has not kept"}, nil
	}
	return remarks, nil
}

// listWarnings fails at the first warning of a cut.
func listWarnings(ctx context.Context, conn *sql.Conn) (remarks []string, listed int, err error) {
	// Typed reads prepare their statement, which may replace the warnings.
	rows, err := conn.QueryContext(ctx, "SHOW WARNINGS"+everyRow)
	if err != nil {
		return nil, 0, fmt.Errorf("asking whether the server cut a value: %w", err)
	}
	defer rows.Close()
	for ; rows.Next(); listed++ {
		var level, message string
		var code int
		if err := rows.Scan(&level, &code, &message); err != nil {
			return nil, 0, err
		}
		remedy, isCut := mysqlCuts[code]
		if beforeValue, _, _ := strings.Cut(message, "'"); code == 1292 && shortenedTo.MatchString(beforeValue) {
			remedy, isCut = "cast to a wider type, or shorten it with LEFT or LEAST", true
		}
		if isCut && level == "Warning" {
			return nil, 0, fmt.Errorf("%w: %s (%d); %s", ErrCut, message, code, remedy)
		} else if level == "Warning" {
			remarks = append(remarks, fmt.Sprintf("%s (%d)", message, code))
		}
	}
	return remarks, listed, rows.Err()
}
