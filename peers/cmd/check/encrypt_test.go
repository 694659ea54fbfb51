package main

import (
	"net/url"
	"testing"

	theirdsn "github.com/microsoft/go-mssqldb/msdsn"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/testcert"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/mssql/msdsn"
	"github.com/millrace/millrace/mysql"
)

// Nothing is dialed here.
func TestTheIncumbentsVerifyAnotherHost(t *testing.T) {
	for dsn, want := range map[string]bool{
		"app@tcp(db.test)/": true, "app@tcp(db.test)/?tls=false": false, "app@tcp(db.test)/?tls=skip-verify": false,
		"app@tcp(localhost)/": false, "app@unix(/run/socket)/": false, "app@tcp(localhost)/?tls=true": true,
	} {
		ours, err := mysql.ParseDSN(dsn)
		testkit.Check(t, err)
		theirs, err := theirMySQLConfig(ours)
		testkit.Check(t, err)
		if verified := theirs.TLS != nil && !theirs.TLS.InsecureSkipVerify; verified != want {
			t.Errorf("%s: verified is %v", dsn, verified)
		}
	}
	for dsn, want := range map[string]bool{
		"server=db.test": true, "server=localhost;failoverpartner=db.test": true, "server=localhost": false,
		"server=db.test;encrypt=disable": false, "server=db.test;trustservercertificate=true": false,
	} {
		ours, err := msdsn.Parse(dsn)
		testkit.Check(t, err)
		theirs, err := theirSQLServerConfig(dsn, ours)
		testkit.Check(t, err)
		if verified := theirs.Encryption == theirdsn.EncryptionRequired && !theirs.TLSConfig.InsecureSkipVerify && theirs.TLSConfig.ServerName != ""; verified != want {
			t.Errorf("%s: verified is %v", dsn, verified)
		}
	}
}

func TestKeysThatOnlyWeKnowAreUnderstood(t *testing.T) {
	caFile := testenv.WriteFile(t, "ca.pem", testcert.PEM(testcert.Local()))
	dsn := mysqltest.StartMariaDB(t).DSN(t, "statementCache=0", "tlsCA="+url.QueryEscape(caFile))
	const encrypted = "SELECT 1 FROM information_schema.session_status WHERE variable_name = 'Ssl_cipher' AND variable_value <> ''"
	expect(t, dsn, []string{"mysql", encrypted}, exitSame, `the same \(rows: 1,`)
	other := testcert.New(t, "other", "127.0.0.1").PEMFile
	expect(t, mysqltest.WithParams(dsn, "tlsCA="+url.QueryEscape(other)), []string{"mysql", encrypted}, exitTrouble, "certificate")
}
