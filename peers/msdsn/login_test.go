package msdsn

import (
	"context"
	"database/sql/driver"
	"reflect"
	"strings"
	"testing"

	theirs "github.com/microsoft/go-mssqldb"
	theirdsn "github.com/microsoft/go-mssqldb/msdsn"

	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/logintest"
	"github.com/millrace/millrace/internal/testkit/testcert"
	ours "github.com/millrace/millrace/mssql"
	ourdsn "github.com/millrace/millrace/mssql/msdsn"
)

// connectors returns ours and theirs, each able to reach only server, as db.test.
func connectors(server *logintest.Server, dsn, token string) [2]driver.Connector {
	network := &logintest.Network{Routes: map[string]string{"tcp db.test:1433": server.Addr}}
	ourConfig, theirConfig := testkit.Must(ourdsn.Parse(dsn)), testkit.Must(theirdsn.Parse(dsn))
	our, their := ours.NewConnectorConfig(ourConfig), theirs.NewConnectorConfig(theirConfig)
	if token != "" {
		provide := func(context.Context) (string, error) { return token, nil }
		our, their = testkit.Must(ours.NewSecurityTokenConnector(ourConfig, provide)), testkit.Must(theirs.NewSecurityTokenConnector(theirConfig, provide))
	}
	our.Dialer, their.Dialer = network, network
	return [2]driver.Connector{our, their}
}

func TestBothSendTheSameLogin(t *testing.T) {
	cert := testcert.New(t, "db", "db.test")
	for name, c := range map[string]struct{ keys, token string }{
		"default":    {},
		"disable":    {keys: "encrypt=disable"},
		"false":      {keys: "encrypt=false;notraceid=true"},
		"true":       {keys: "encrypt=true;packet size=16383;change password=n"},
		"strict":     {keys: "encrypt=strict"},
		"read-only":  {keys: `server=db.test\sales,1433;database=shop;applicationintent=ReadOnly;app name=Жук;wsid=w`},
		"token":      {"encrypt=true", strings.Repeat("token", 2000)},
		"integrated": {keys: `user id=CORP\ann;authenticator=ntlm`},
	} {
		t.Run(name, func(t *testing.T) {
			server := logintest.Serve(t, tdslogin.Policy{TLS: cert.Server, FedAuth: true}, logintest.Welcome)
			for _, connector := range connectors(server, "server=db.test;user id=ann;password=pässword;certificate="+cert.PEMFile+";"+c.keys, c.token) {
				conn, err := connector.Connect(t.Context())
				if err != nil {
					t.Fatalf("%T: %v", connector, err)
				}
				conn.Close()
			}
			got, want := withoutIdentity(server.Clients()[0]), withoutIdentity(server.Clients()[1])
			if got.Scope != want.Scope || !reflect.DeepEqual(got.Prelogin, want.Prelogin) || !reflect.DeepEqual(got.Login, want.Login) {
				t.Errorf("\n  ours: %v %+v %+v\ntheirs: %v %+v %+v", got.Scope, got.Prelogin, got.Login, want.Scope, want.Prelogin, want.Login)
			}
		})
	}
}

// withoutIdentity blanks what is meant to differ between the drivers.
func withoutIdentity(c *tdslogin.Accepted) *tdslogin.Accepted {
	c.Prelogin.Version, c.Login.ClientVersion, c.Login.Library = [6]byte{}, 0, ""
	clear(c.Prelogin.TraceID)
	c.Login.UTF8, c.Login.Vectors = false, false             // only we ask for them
	c.Login.SSPI = c.Login.SSPI[:min(len(c.Login.SSPI), 12)] // the kind of NTLM message
	if c.Scope == tdslogin.Strict {
		c.Prelogin.Encryption = 0 // the server ignores it
	}
	return c
}
