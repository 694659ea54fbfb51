// Package orm holds tests that run gorm, sqlx, goose and otelsql on millrace's
// drivers. The recipes of docs/migrating.md stand in recipes_test.go, and a test
// keeps the page the same as the code.
package orm
