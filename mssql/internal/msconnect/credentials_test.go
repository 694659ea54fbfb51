package msconnect

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/testkit/logintest"
	"github.com/millrace/millrace/internal/testkit/testcert"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

func withToken(s *logintest.Server, token string, err error) Options {
	opt := reaching(s)
	opt.AccessToken = func(context.Context) (string, error) { return token, err }
	return opt
}

func TestAccessTokenIsEncryptedWhole(t *testing.T) {
	server := logintest.Serve(t, tdslogin.Policy{TLS: testcert.New(t, "db").Server, FedAuth: true}, logintest.Welcome)
	token := strings.Repeat("eyJhbGciOi", 1000) // several packets
	mustConnect(t, "", withToken(server, token, nil))

	login := server.Clients()[0].Login
	if *login.FedAuth != (tdslogin.FedAuth{Token: token, Echo: true}) || login.User != "" || login.Password != "" {
		t.Errorf("login %+v", login)
	}
	if visible(server, token[:10]) {
		t.Error("part of the token went in the clear")
	}
	mustFail(t, "", withToken(replying(t), token, nil), "does not support encryption")
}

func TestAccessTokenFailures(t *testing.T) {
	expired := errors.New("expired")
	if err := failure(t, "encrypt=disable", withToken(replying(t), "", expired)); !errors.Is(err, expired) {
		t.Errorf("got %v", err)
	}
	mustFail(t, "encrypt=disable", withToken(replying(t), "", nil), "token is empty")
}

func TestAnAccessTokenMustBeAcknowledged(t *testing.T) {
	mustFail(t, "encrypt=disable", withToken(replying(t, logintest.Acceptance()), "token", nil), "without acknowledging its access token")
}

func TestFederatedTokenFollowsTheServersHint(t *testing.T) {
	policy := tdslogin.Policy{TLS: testcert.New(t, "db").Server, FedAuth: true}
	server := logintest.Serve(t, policy, func(c *tdslogin.Accepted) {
		logintest.Reply(c, tds.AppendFedAuthInfo(nil, tds.FedAuthInfo{SPN: "s", STSURL: "u"}))
		body, _ := tdslogin.ReadMessage(c.Conn, tdslogin.TypeFedAuthToken)
		if want := []byte{8, 0, 0, 0, 4, 0, 0, 0, 's', 0, 'u', 0}; !bytes.Equal(body, want) || c.Login.FedAuth.Workflow != 3 {
			t.Errorf("token message %x, login %+v", body, c.Login.FedAuth)
		}
		logintest.Welcome(c)
	})
	opt := reaching(server)
	opt.Workflow = 3
	opt.FederatedToken = func(_ context.Context, spn, url string) (string, error) { return spn + url, nil }
	mustConnect(t, "", opt)

	opt.Dialer = reaching(replying(t)).Dialer
	mustFail(t, "encrypt=disable", opt, "does not support federated")
}

func TestNTLMAgainstGSSAPI(t *testing.T) {
	if found, _ := filepath.Glob("/etc/gss/mech.d/*ntlm*"); len(found) == 0 {
		testenv.Missing(t, "GSSAPI has no NTLM mechanism (Debian: gss-ntlmssp)")
	}
	judge := logintest.NewGSSAPI(t, "NTLM_USER_FILE="+testenv.WriteFile(t, "users", []byte("CORP:ann:"+password+"\n")))
	policy := tdslogin.Policy{TLS: testcert.New(t, "db").Server, Minimum: tdslogin.Everything}
	server := logintest.Serve(t, policy, judge.Respond)
	const user = `user id=CORP\ann;authenticator=ntlm;`

	for _, keys := range []string{"epa enabled=false", "epa enabled=true"} {
		if name := mustConnect(t, user+keys, reaching(server)).Database; name != `CORP\ann` {
			t.Errorf("%s: logged in as %q", keys, name)
		}
	}
	if login := server.Clients()[0].Login; login.User != "" || login.Password != "" {
		t.Errorf("the login holds the credentials: %+v", login)
	}
	mustFail(t, user+"password=wrong", reaching(server), "18456")

	judge.OtherChannel = true
	mustFail(t, user+"epa enabled=true", reaching(logintest.Serve(t, policy, judge.Respond)), "18456")
}

func TestChannelBindingIsNotDroppedSilently(t *testing.T) {
	cert := testcert.New(t, "db")
	server := logintest.Serve(t, tdslogin.Policy{TLS: cert.Server}, logintest.Welcome)
	mustFail(t, `user id=CORP\ann;epa enabled=true;encrypt=strict;tlsmin=1.3;servercertificate=`+cert.PEMFile, reaching(server), `"epa enabled"`)
}

func TestAuthenticatorMustBeLinked(t *testing.T) {
	opt := Options{Dialer: &logintest.Network{}}
	mustFail(t, "authenticator=krb5", opt, "integratedauth/krb5")
	mustFail(t, "authenticator=magic", opt, `"authenticator"`)
}

func TestServicePrincipal(t *testing.T) {
	self, _ := os.Hostname()
	for want, at := range map[string]endpoint{
		"MSSQLSvc/db.test:1433":     {host: "db.test", port: 1433},
		"MSSQLSvc/db.test:50000":    {host: "db.test", instance: "sales", port: 50000},
		"MSSQLSvc/" + self + ":777": {host: "127.0.0.1", port: 777},
		"stated":                    {host: "db.test", spn: "stated"},
	} {
		if got := at.principal(); got != want {
			t.Errorf("got %q; want %q", got, want)
		}
	}
}
