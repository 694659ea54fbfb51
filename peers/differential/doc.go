// Package differential holds tests that give millrace's drivers and the ones they
// replace the same random tables, arguments and Scan destinations, and require the
// same outcome. MariaDB, MySQL and PostgreSQL are live; package server stands in for SQL Server.
//
// The random cases allow no difference. Each intended one is a named case of its
// own, which states both outcomes and must be on a migration page. On a server with
// hostile defaults, only the incumbent is given settings that undo them.
//
//	go test ./differential -seed 7 -rounds 10
package differential
