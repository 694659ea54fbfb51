module github.com/millrace/millrace/alias/mssql

go 1.26.0

// Millrace itself is not required here, so that a program gets the version that it
// has chosen, or else the latest. Within a clone, go.work supplies it.
