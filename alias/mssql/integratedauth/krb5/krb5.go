// Package krb5 stands in for go-mssqldb's, and is imported for its effect.
package krb5

import _ "github.com/millrace/millrace/mssql/integratedauth/krb5"
