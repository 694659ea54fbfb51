package tdslogin_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/testkit/logintest"
	"github.com/millrace/millrace/internal/testkit/testcert"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

func TestAcceptFreeTDS(t *testing.T) {
	tsql := testenv.Program(t, "tsql")
	cert := testcert.New(t, "db")
	const refused = tdslogin.Scope(-1)
	for _, c := range []struct {
		encryption string
		minimum    tdslogin.Scope
		want       tdslogin.Scope
	}{
		{"off", tdslogin.Plain, tdslogin.Plain},
		{"request", tdslogin.Plain, tdslogin.LoginOnly},
		{"request", tdslogin.Everything, tdslogin.Everything},
		{"require", tdslogin.LoginOnly, tdslogin.Everything},
		{"off", tdslogin.LoginOnly, refused},
		{"require", tdslogin.Strict, refused},
	} {
		t.Run(fmt.Sprintf("%s to %v", c.encryption, c.minimum), func(t *testing.T) {
			server := logintest.Serve(t, tdslogin.Policy{TLS: cert.Server, Minimum: c.minimum}, logintest.Refuse)
			conf := fmt.Appendf(nil, "[db]\nhost = 127.0.0.1\nport = %d\ntds version = 7.4\nencryption = %s\n", server.Port, c.encryption)
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			cmd := exec.CommandContext(ctx, tsql, "-S", "db", "-U", "ann", "-P", "secret", "-D", "shop")
			cmd.Env = append(os.Environ(), "FREETDSCONF="+testenv.WriteFile(t, "freetds.conf", conf))
			out, _ := cmd.CombinedOutput() // it fails, as the login is refused

			clients := server.Clients()
			if c.want == refused {
				if len(clients) > 0 || len(server.Wire()) == 0 {
					t.Errorf("%d logins, %d bytes read: %s", len(clients), len(server.Wire()), out)
				}
				return
			}
			if len(clients) == 0 || !bytes.Contains(out, []byte("Login failed.")) {
				t.Fatalf("%d logins: %s", len(clients), out)
			}
			if got := clients[0]; got.Scope != c.want || got.Login.User != "ann" || got.Login.Password != "secret" || got.Login.Database != "shop" {
				t.Errorf("encryption %v, login %+v", got.Scope, got.Login)
			}
		})
	}
}

type playback struct {
	net.Conn
	from io.Reader
}

func (p playback) Read(b []byte) (int, error)  { return p.from.Read(b) }
func (p playback) Write(b []byte) (int, error) { return len(b), nil }

func FuzzAccept(f *testing.F) {
	for _, offer := range []tdslogin.Encryption{tdslogin.EncryptNotSupported, tdslogin.EncryptOn} {
		var wire bytes.Buffer
		prelogin, _ := (&tdslogin.Prelogin{Encryption: offer}).Marshal()
		login, _ := (&tdslogin.Login{User: "ann", UTF8: true}).Marshal()
		_ = tdslogin.WriteMessage(&wire, tdslogin.TypePrelogin, prelogin)
		_ = tdslogin.WriteMessage(&wire, tdslogin.TypeLogin, login)
		f.Add(wire.Bytes(), true)
		f.Add(wire.Bytes(), false)
	}
	f.Add([]byte{0x16, 3, 1, 0, 0}, true)
	cert := testcert.New(f, "db")
	f.Fuzz(func(t *testing.T, wire []byte, encrypted bool) {
		policy := tdslogin.Policy{TLS: cert.Server}
		if encrypted {
			policy.Minimum = tdslogin.LoginOnly
		}
		// No recording can complete a handshake, so only a plain login may pass.
		client, err := tdslogin.Accept(playback{from: bytes.NewReader(wire)}, policy)
		if err == nil && (encrypted || client.Scope != tdslogin.Plain) {
			t.Errorf("accepted with encryption %v", client.Scope)
		}
	})
}
