package mssql

// SQLDialect names the SQL that the driver's servers speak, so that packages
// partition and transfer need neither ask them nor import the driver.
func (*Driver) SQLDialect() string { return "SQL Server" }
