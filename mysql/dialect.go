package mysql

// SQLDialect names the SQL that the driver's servers speak, so that packages
// partition and transfer need neither ask them nor import the driver.
func (MySQLDriver) SQLDialect() string { return "MySQL" }

// ServerCode returns Number and SQLState. It lets a package read the error through
// an interface of its own, without importing the driver.
func (e *MySQLError) ServerCode() (number uint16, state string) {
	return e.Number, string(e.SQLState[:])
}
