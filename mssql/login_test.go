package mssql_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"database/sql/driver"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/logintest"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/internal/testkit/testcert"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/mssql"
	_ "github.com/millrace/millrace/mssql/dropin"
	"github.com/millrace/millrace/mssql/msdsn"
)

// resolveToLoopback has every name resolve to 127.0.0.1, within this process, so
// that a mock can stand for a server on another machine.
func resolveToLoopback(t *testing.T) {
	standard := net.DefaultResolver
	t.Cleanup(func() { net.DefaultResolver = standard })
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			defer server.Close()
			query := make([]byte, 512) // its length, a header of 12 bytes, a name, a type and a class
			if _, err := io.ReadAtLeast(server, query, 14); err != nil {
				return
			}
			end := 14 + slices.Index(query[14:], 0) + 5
			reply := slices.Concat(query[:4], []byte{0x81, 0x80, 0, 1, 0, 0, 0, 0, 0, 0}, query[14:end])
			if isIPv4 := query[end-3] == 1; isIPv4 {
				reply = append(reply, 0xC0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, 127, 0, 0, 1)
				reply[9] = 1
			}
			reply[1] = byte(len(reply) - 2)
			_, _ = server.Write(reply)
		}()
		return client, nil
	}}
}

// wantLogin checks what a connector makes of a server: how much it encrypts, or
// its error, which no credentials may precede.
func wantLogin(t *testing.T, connector driver.Connector, server *logintest.Server, want any) {
	t.Helper()
	before := len(server.Clients())
	conn, err := connector.Connect(t.Context())
	if text, refused := want.(string); refused {
		testkit.WantText(t, err, text)
		testkit.Equal(t, len(server.Clients()), before)
		return
	}
	testkit.Check(t, err)
	conn.Close()
	testkit.Equal[any](t, server.Clients()[before].Scope, want)
}

func configOf(t *testing.T, host string, server *logintest.Server, keys string) msdsn.Config {
	config, err := msdsn.Parse(fmt.Sprintf("server=%s,%d;user id=ann;password=secret;%s", host, server.Port, keys))
	testkit.Check(t, err)
	return config
}

const unverified = "trustservercertificate=true accepts any certificate, and encrypt=disable"

func TestAnotherMachineIsVerifiedUnlessTheStringSaysOtherwise(t *testing.T) {
	resolveToLoopback(t)
	cert := testcert.New(t, "db", "db.test")
	secure, plain := logintest.Serve(t, tdslogin.Policy{TLS: cert.Server}, logintest.Welcome), logintest.Serve(t, tdslogin.Policy{}, logintest.Welcome)
	pem, err := os.ReadFile(cert.PEMFile)
	testkit.Check(t, err)
	roots := "certificate=" + testenv.WriteFile(t, "ca.crt", pem)
	for _, c := range []struct {
		host   string
		server *logintest.Server
		keys   string
		want   any
	}{
		{"db.test", secure, "", unverified},
		{"db.test", secure, "tlsmin=1.2", unverified},
		{"db.test", secure, "encrypt=false", unverified},
		{"localhost.test", secure, "", unverified},
		{"other.test", secure, roots, "not other.test"},
		{"db.test", plain, "", "encrypt=disable"},
		{"db.test", plain, "trustservercertificate=true", "encrypt=disable"},
		{"db.test", secure, roots, tdslogin.Everything},
		{"other.test", secure, roots + ";hostnameincertificate=db.test", tdslogin.Everything},
		{"other.test", secure, "servercertificate=" + cert.DERFile, tdslogin.Everything},
		{"db.test", secure, "trustservercertificate=true", tdslogin.Everything},
		{"db.test", secure, "encrypt=false;" + roots, tdslogin.LoginOnly},
		{"db.test", plain, "encrypt=false;trustservercertificate=true", tdslogin.Plain},
		{"db.test", secure, "encrypt=disable", tdslogin.Plain},
		{"127.0.0.1", secure, "", tdslogin.LoginOnly},
		{"localhost", plain, "", tdslogin.Plain},
		{"localhost", secure, roots, "not localhost"},
	} {
		t.Run(c.host+" "+c.keys, func(t *testing.T) {
			config := configOf(t, c.host, c.server, c.keys)
			wantLogin(t, mssql.NewConnectorConfig(config), c.server, c.want)
			again, err := mssql.NewConnector(config.URL().String())
			testkit.Check(t, err)
			wantLogin(t, again, c.server, c.want)
		})
	}
}

func TestEveryConnectorVerifiesAnotherMachine(t *testing.T) {
	resolveToLoopback(t)
	server := logintest.Serve(t, tdslogin.Policy{TLS: testcert.New(t, "db", "db.test").Server, FedAuth: true}, logintest.Welcome)
	config := configOf(t, "db.test", server, "")
	for _, name := range []string{"millrace-mssql", "sqlserver", "mssql"} {
		db, err := sql.Open(name, config.URL().String())
		testkit.Check(t, err)
		testkit.WantText(t, db.Ping(), unverified)
		db.Close()
	}
	direct, err := mssql.NewSecurityTokenConnector(config, func(context.Context) (string, error) { return "token", nil })
	testkit.Check(t, err)
	federated, err := mssql.NewActiveDirectoryTokenConnector(config, 1, func(context.Context, string, string) (string, error) { return "token", nil })
	testkit.Check(t, err)
	for _, connector := range []driver.Connector{direct, federated, mssql.NewConnectorWithProcessQueryText(config)} {
		wantLogin(t, connector, server, unverified)
	}

	tunnelled := mssql.NewConnectorConfig(config)
	tunnelled.Dialer = &logintest.Network{Routes: map[string]string{fmt.Sprint("tcp db.test:", server.Port): server.Addr}}
	wantLogin(t, tunnelled, server, tdslogin.LoginOnly)
}

func TestConfigChangedInCodeStaysSafe(t *testing.T) {
	resolveToLoopback(t)
	cert := testcert.New(t, "db", "db.test")
	server := logintest.Serve(t, tdslogin.Policy{TLS: cert.Server}, logintest.Welcome)
	roots := x509.NewCertPool()
	roots.AddCert(cert.Server.Certificates[0].Leaf)
	for name, c := range map[string]struct {
		change func(*msdsn.Config)
		want   any
	}{
		"only the host": {func(*msdsn.Config) {}, unverified},
		"required":      {func(c *msdsn.Config) { c.Encryption = msdsn.EncryptionRequired }, unverified},
		"cloned":        {func(c *msdsn.Config) { c.TLSConfig = c.TLSConfig.Clone() }, unverified},
		"roots":         {func(c *msdsn.Config) { c.TLSConfig.RootCAs = roots }, tdslogin.Everything},
		"its own":       {func(c *msdsn.Config) { c.TLSConfig = &tls.Config{InsecureSkipVerify: true} }, tdslogin.Everything},
		"disabled":      {func(c *msdsn.Config) { c.Encryption = msdsn.EncryptionDisabled }, tdslogin.Plain},
		"by hand": {func(c *msdsn.Config) {
			*c = msdsn.Config{Host: c.Host, Port: c.Port, User: "ann", TLSConfig: &tls.Config{RootCAs: roots}}
		}, tdslogin.Everything},
	} {
		t.Run(name, func(t *testing.T) {
			config := configOf(t, "localhost", server, "")
			config.Host = "db.test"
			c.change(&config)
			wantLogin(t, mssql.NewConnectorConfig(config), server, c.want)
		})
	}
}

func TestLeavingLoopbackTurnsVerificationOn(t *testing.T) {
	resolveToLoopback(t)
	far := logintest.Serve(t, tdslogin.Policy{TLS: testcert.New(t, "db", "db.test").Server}, logintest.Welcome)
	gateway := logintest.Serve(t, tdslogin.Policy{}, func(c *tdslogin.Accepted) {
		route := tds.Route{Host: "db.test", Port: uint16(far.Port)}
		logintest.Reply(c, tdsmock.Env(tds.EnvChange{Type: tds.EnvRouting, Route: route}), logintest.Acceptance())
	})
	refusing, partner := logintest.Serve(t, tdslogin.Policy{}, logintest.Refuse), fmt.Sprint("failoverpartner=db.test;failoverport=", far.Port)
	for keys, want := range map[string]any{"": unverified, ";trustservercertificate=true": tdslogin.Everything} {
		wantLogin(t, mssql.NewConnectorConfig(configOf(t, "127.0.0.1", gateway, keys)), far, want)
		wantLogin(t, mssql.NewConnectorConfig(configOf(t, "127.0.0.1", refusing, partner+keys)), far, want)
	}
}

func TestSessionThatLostItsTokenIsReplaced(t *testing.T) {
	for _, number := range []int32{37396, 18456} {
		db := replying(t, tdsmock.Error(number, "The token is expired."), failed)
		_, err := db.Exec("a b")
		wantNumber(t, err, number)
		db.wantConnections(t, 2)
	}
}

func TestConnectionRetiresWhenItsTokenExpires(t *testing.T) {
	dsn := tdsmock.Start(t, func(s *session, _ message) { s.Reply(done) })
	connect := func(token string) *mssql.Conn {
		connector, err := mssql.NewAccessTokenConnector(dsn, func() (string, error) { return token, nil })
		testkit.Check(t, err)
		conn, err := connector.Connect(t.Context())
		testkit.Check(t, err)
		t.Cleanup(func() { conn.Close() })
		return conn.(*mssql.Conn)
	}
	lasting := func(d time.Duration) string {
		return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"aud":"db","exp":%d}`, time.Now().Add(d).Unix())) + ".c2ln"
	}
	for token, retires := range map[string]bool{lasting(time.Hour): true, lasting(3 * time.Hour): false, lasting(-time.Hour): false, "opaque": false} {
		conn := connect(token)
		testkit.Check(t, conn.ResetSession(t.Context()))
		conn.Age(2 * time.Hour)
		testkit.Equal(t, errors.Is(conn.ResetSession(t.Context()), driver.ErrBadConn), retires)
	}
}
