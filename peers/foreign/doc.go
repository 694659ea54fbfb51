// Package foreign tests millrace's typed reads on go-sql-driver and go-mssqldb.
package foreign
