package main_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/testkit/logintest"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/internal/testkit/testcert"
)

func TestAccessTokenGoesOnlyToAVerifiedServer(t *testing.T) {
	cert := testcert.New(t, "db", "127.0.0.1")
	trusted := "certificate=" + url.QueryEscape(cert.PEMFile)
	// This server turns every login down, and quotes its token.
	quoting := func(c *tdslogin.Accepted) {
		text := "Login failed."
		if c.Login.FedAuth != nil {
			text = "Bad token " + c.Login.FedAuth.Token
		}
		logintest.Reply(c, tdsmock.Error(18456, text), tdsmock.Done(0, 0))
	}
	secure := tdslogin.Policy{TLS: cert.Server, FedAuth: true}
	t.Setenv("MILLRACE_ACCESS_TOKEN", "eyJ.all\n")
	t.Setenv("MILLRACE_FROM_ACCESS_TOKEN", "eyJ.from")
	t.Setenv("MILLRACE_TO_ACCESS_TOKEN", "eyJ.to")
	other := mariaDB(t, "CREATE TABLE t (id INT)").url
	const query, from, to = "query URL SELECT", "copy URL OTHER --table t", "copy OTHER URL --table t"
	for _, c := range []struct {
		policy           tdslogin.Policy
		line, user, keys string
		code             int
		says, sent       string
	}{
		{secure, query, "", trusted, 3, "Bad token <token>", "eyJ.all"},
		{secure, query, "", "encrypt=false&trustservercertificate=false&" + trusted, 3, "Bad token <token>", "eyJ.all"},
		{secure, from, "", "server" + trusted, 3, "Bad token <token>", "eyJ.from"},
		{secure, to, "", trusted, 3, "Bad token <token>", "eyJ.to"},
		{secure, query, "app:secret@", trusted, 3, "Login failed", ""},
		{secure, query, "", "", 3, "certificate", ""},
		{secure, query, "", "trustservercertificate=true", 2, "only to a verified server", ""},
		{secure, query, "", "encrypt=disable", 2, "only to a verified server", ""},
		{tdslogin.Policy{FedAuth: true}, query, "", trusted, 3, "does not support encryption", ""},
	} {
		server := logintest.Serve(t, c.policy, quoting)
		line := strings.NewReplacer("URL", "sqlserver://"+c.user+server.Addr+"?"+c.keys, "OTHER", other).Replace(c.line)
		o := fail(t, c.code, c.says, strings.Fields(line)...)
		var sent string
		for _, client := range server.Clients() {
			if client.Login.FedAuth != nil {
				sent = client.Login.FedAuth.Token
			}
		}
		if equal(t, sent, c.sent); strings.Contains(o.stdout+o.stderr, "eyJ") || strings.Contains(string(server.Wire()), "e\x00y\x00J\x00.\x00") {
			t.Errorf("%s shows the token: %s", line, o.stderr)
		}
	}
}
