package server

import (
	"database/sql"
	"net"
	"slices"
	"strconv"
	"strings"
)

// A mysqlVariable is one that clients set or ask for on connecting.
type mysqlVariable struct {
	initial string
	// honours says which other values, in lower case, the server can take alone. With nil, none.
	honours func(value string) bool
	// ignored says that it may be set to anything, as it changes no result, and stays as it is.
	ignored bool
	// actual, if set, stands for initial.
	actual func(*conn) int
}

const null = "null"

var mysqlVariables = map[string]mysqlVariable{
	autocommit:                 {initial: "1", honours: oneOf("0")},
	"character_set_client":     {initial: "utf8mb4", honours: isServedCharset},
	"character_set_connection": {initial: "utf8mb4", honours: isServedCharset},
	"character_set_results":    {initial: "utf8mb4", honours: isServedCharset},
	"collation_connection":     {initial: "utf8mb4_general_ci", honours: func(v string) bool { return isServedCharset(charsetOf(v)) }},
	"sql_mode":                 {initial: "STRICT_TRANS_TABLES", honours: onlyChecks},
	"time_zone":                {initial: utc, honours: isUTC},
	"transaction_isolation":    {initial: "REPEATABLE-READ", honours: func(v string) bool { return levelNamed(v) != sql.LevelDefault }},

	// There are no warnings, no changes of state are reported, and the server's own limits hold.
	"sql_notes":                      {initial: "1", ignored: true},
	"sql_warnings":                   {initial: "0", ignored: true},
	"session_track_gtids":            {initial: "OFF", ignored: true},
	"session_track_schema":           {initial: "0", ignored: true},
	"session_track_state_change":     {initial: "0", ignored: true},
	"session_track_system_variables": {ignored: true},
	"session_track_transaction_info": {initial: "OFF", ignored: true},
	"wait_timeout":                   {ignored: true, actual: idleSeconds},
	"interactive_timeout":            {ignored: true, actual: idleSeconds},
	"net_read_timeout":               {ignored: true, actual: func(c *conn) int { return int(c.server.limits.ReadTimeout.Seconds()) }},
	"net_write_timeout":              {ignored: true, actual: func(c *conn) int { return int(c.server.limits.WriteTimeout.Seconds()) }},

	"max_allowed_packet": {actual: func(c *conn) int { return c.server.limits.RequestSize }},
	"port":               {actual: localPort},

	"auto_increment_increment": {initial: "1"},
	"character_set_database":   {initial: "utf8mb4"},
	"character_set_server":     {initial: "utf8mb4"},
	"collation_database":       {initial: "utf8mb4_general_ci"},
	"collation_server":         {initial: "utf8mb4_general_ci"},
	"completion_type":          {initial: "NO_CHAIN", honours: oneOf("0")},
	"foreign_key_checks":       {initial: "1"},
	"hostname":                 {initial: "millrace"},
	"init_connect":             {},
	"license":                  {initial: "MIT"},
	"local_infile":             {initial: "0"},
	"lower_case_table_names":   {initial: "0"},
	"max_execution_time":       {initial: "0"},
	"performance_schema":       {initial: "0"},
	"query_cache_size":         {initial: "0"},
	"socket":                   {},
	"sql_auto_is_null":         {initial: "0"},
	"sql_safe_updates":         {initial: "0"},
	"sql_select_limit":         {initial: "18446744073709551615"},
	"system_time_zone":         {initial: "UTC"},
	"transaction_read_only":    {initial: "0"},
	"unique_checks":            {initial: "1"},
	"version":                  {initial: mysqlVersion},
	"version_comment":          {initial: "millrace"},
}

// mysqlName gives one spelling to a variable's name. MariaDB has tx_ for transaction_.
func mysqlName(name string) string {
	name = strings.ToLower(name)
	if rest, ok := strings.CutPrefix(name, "tx_"); ok {
		return "transaction_" + rest
	}
	return name
}

// variable returns the value of one of mysqlVariables.
func (c *conn) variable(name string, global bool) string {
	v := mysqlVariables[name]
	if v.actual != nil {
		return strconv.Itoa(v.actual(c))
	}
	if s, ok := c.session.settings[name]; ok && !global {
		return s.value
	}
	return v.initial
}

func idleSeconds(c *conn) int { return int(c.server.limits.IdleTimeout.Seconds()) }

func localPort(c *conn) int {
	if addr, ok := c.raw.LocalAddr().(*net.TCPAddr); ok {
		return addr.Port
	}
	return 0
}

func oneOf(values ...string) func(string) bool {
	return func(value string) bool { return slices.Contains(values, value) }
}

var (
	// isUTF8 includes the two ways to ask that text be left as it is.
	isUTF8 = oneOf("utf8mb4", "utf8mb3", "utf8", "binary", null)
	// isCheck knows the SQL modes that change neither how a text is read nor what a query returns.
	isCheck = oneOf("", "strict_trans_tables", "strict_all_tables", "traditional", "no_zero_date", "no_zero_in_date",
		"error_for_division_by_zero", "only_full_group_by", "no_engine_substitution", "no_auto_create_user", "no_auto_value_on_zero")
)

func isServedCharset(name string) bool { return isUTF8(name) || name == "ascii" }

func charsetOf(collation string) string {
	charset, _, _ := strings.Cut(collation, "_")
	return charset
}

func onlyChecks(modes string) bool {
	return !slices.ContainsFunc(strings.Split(modes, ","), func(mode string) bool { return !isCheck(mode) })
}

func levelName(level sql.IsolationLevel) string {
	return strings.ToUpper(strings.ReplaceAll(level.String(), " ", "-"))
}

func levelNamed(name string) sql.IsolationLevel {
	for _, level := range levels {
		if strings.EqualFold(levelName(level), name) {
			return level
		}
	}
	return sql.LevelDefault
}
