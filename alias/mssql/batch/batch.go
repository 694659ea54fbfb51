// Package batch stands in for go-mssqldb's, with the names of [github.com/millrace/millrace/mssql/batch].
package batch

import "github.com/millrace/millrace/mssql/batch"

var Split = batch.Split
