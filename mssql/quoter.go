package mssql

import (
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/sqltext"
)

// TSQLQuoter quotes text for the places in a statement that take no parameter.
type TSQLQuoter struct{}

// ID returns name as one bracketed identifier.
func (TSQLQuoter) ID(name string) string { return sqltext.SQLServer.Quote(name) }

// Value returns v as a string literal, without the N prefix. It panics unless v
// is a string or one of this package's string types.
func (TSQLQuoter) Value(v any) string {
	switch v.(type) {
	case string, VarChar, VarCharMax, NVarCharMax, NChar:
		return "'" + strings.ReplaceAll(fmt.Sprint(v), "'", "''") + "'"
	}
	panic(fmt.Sprintf("mssql: TSQLQuoter cannot quote a %T", v))
}
