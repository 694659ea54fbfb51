package main

import (
	"context"
	"database/sql/driver"
	"errors"
	"strings"

	"github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/mssql/msdsn"
)

// A tokenConnector logs in to SQL Server with an access token, which its errors never hold.
type tokenConnector struct {
	driver.Connector
	token string
}

// newTokenConnector verifies even a server on loopback: whoever gets a token can use it on others.
func newTokenConnector(cfg msdsn.Config, token string) (driver.Connector, error) {
	cfg = cfg.Remote()
	if t := cfg.TLSConfig; cfg.Encryption == msdsn.EncryptionDisabled || t != nil && t.InsecureSkipVerify && t.VerifyConnection == nil {
		return nil, errors.New("an access token goes only to a verified server: take encrypt and trustservercertificate out of the URL, " +
			"and if need be name the server's authority with certificate, or its own certificate with servercertificate")
	}
	connector, err := mssql.NewSecurityTokenConnector(cfg, func(context.Context) (string, error) { return token, nil })
	return tokenConnector{connector, token}, err
}

func (c tokenConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil && strings.Contains(err.Error(), c.token) { // the server has quoted it
		err = errors.New(strings.ReplaceAll(err.Error(), c.token, "<token>"))
	}
	return conn, err
}
