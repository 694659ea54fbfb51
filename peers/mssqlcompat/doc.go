// Package mssqlcompat holds the tests that run millrace's SQL Server driver
// beside go-mssqldb: what each sends for the same call, what Wireshark makes of
// ours, and what each reads from the recordings.
package mssqlcompat
