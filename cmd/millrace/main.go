// Millrace moves rows between MySQL, MariaDB, SQL Server and files.
//
//	millrace demo
//	millrace query  URL SQL
//	millrace export URL (--table T | --query SQL) --out FILE
//	millrace load   URL FILE --table T [--create]
//	millrace copy   FROM-URL TO-URL --table T [--create]
//
// Each command's --help has examples, and docs/command.md is the manual.
package main

import (
	"os"

	"github.com/millrace/millrace/internal/command"
)

func main() { os.Exit(command.Main()) }
