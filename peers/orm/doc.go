// Package orm holds tests that run gorm, sqlx, goose, golang-migrate and otelsql on
// millrace's drivers. It is a module of its own, whose go.mod replaces the old drivers
// as docs/migrating.md says. That page's code stands in recipes_test.go.
package orm
