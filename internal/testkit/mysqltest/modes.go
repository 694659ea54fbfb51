package mysqltest

// IsOld reports whether this is MySQL 5.7, which lacks WITH, CHECK, roles and much else.
func (k Kind) IsOld() bool { return !k.MariaDB && k.Major < 8 }

// OddModes lists the values of sql_mode under which this server reads SQL or returns values differently.
func (k Kind) OddModes() []string {
	modes := []string{"ANSI", "NO_BACKSLASH_ESCAPES", "PAD_CHAR_TO_FULL_LENGTH", "HIGH_NOT_PRECEDENCE", "TRADITIONAL"}
	if k.MariaDB {
		modes = append(modes, "EMPTY_STRING_IS_NULL", "ORACLE", "MSSQL", "MAXDB")
	}
	return modes
}
