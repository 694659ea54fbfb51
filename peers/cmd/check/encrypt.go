package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"os"
	"strings"

	theirmysql "github.com/go-sql-driver/mysql"
	theirdsn "github.com/microsoft/go-mssqldb/msdsn"

	"github.com/millrace/millrace/internal/netio"
	"github.com/millrace/millrace/mssql/msdsn"
	"github.com/millrace/millrace/mysql"
)

// The incumbents are given the encryption that millrace would use. At their own
// defaults they would send the password and the rows to any host, unverified.

func theirMySQLConfig(ours *mysql.Config) (*theirmysql.Config, error) {
	theirs, err := theirmysql.ParseDSN(ours.FormatDSN())
	if err != nil {
		return nil, badDSN("go-sql-driver")
	}
	caFile := theirs.Params["tlsCA"]
	// It takes the keys that only we know for the server's variables.
	maps.DeleteFunc(theirs.Params, func(key, _ string) bool { _, isVariable := ours.Params[key]; return !isVariable })
	theirs.Logger = &theirmysql.NopLogger{}
	host, _, _ := net.SplitHostPort(ours.Addr) // a socket's path has none
	if theirs.TLS == nil && (caFile != "" || ours.TLSConfig == "" && ours.Net != "unix" && !netio.IsLocal(host)) {
		theirs.TLS = &tls.Config{ServerName: host}
	}
	if caFile == "" {
		return theirs, nil
	}
	authorities, err := os.ReadFile(caFile)
	if theirs.TLS.RootCAs = x509.NewCertPool(); err != nil || !theirs.TLS.RootCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("the tlsCA of $%s must name a file of certificates in PEM form", dsnVariable)
	}
	return theirs, nil
}

func theirSQLServerConfig(dsn string, ours msdsn.Config) (theirdsn.Config, error) {
	theirs, err := theirdsn.Parse(dsn)
	if err != nil {
		return theirs, badDSN("go-mssqldb")
	}
	partner, _, _ := strings.Cut(ours.FailOverPartner, `\`)
	if !netio.IsLocal(ours.Host) || partner != "" && !netio.IsLocal(partner) {
		ours = ours.Remote()
	}
	theirs.Encryption, theirs.TLSConfig = theirdsn.Encryption(ours.Encryption), ours.TLSConfig.Clone()
	if theirs.TLSConfig != nil && theirs.TLSConfig.ServerName == "" {
		theirs.TLSConfig.ServerName = ours.Host
	}
	return theirs, nil
}
