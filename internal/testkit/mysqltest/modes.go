package mysqltest

// OddModes lists the values of sql_mode under which this server reads SQL or returns values differently.
func (k Kind) OddModes() []string {
	modes := []string{"ANSI", "NO_BACKSLASH_ESCAPES", "PAD_CHAR_TO_FULL_LENGTH", "HIGH_NOT_PRECEDENCE", "TRADITIONAL"}
	if k.MariaDB {
		modes = append(modes, "EMPTY_STRING_IS_NULL", "ORACLE", "MSSQL", "MAXDB")
	}
	return modes
}
