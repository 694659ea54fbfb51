// Package servercompat tests package server against go-sql-driver and go-mssqldb.
package servercompat
