// Package msdsn compares how millrace and go-mssqldb read a SQL Server
// connection string, and what each then sends to log in. It has only tests.
package msdsn
