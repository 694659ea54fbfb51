package server_test

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/servertest"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/server"
)

const byDefault server.Encryption = 0

func TestAClientThatEncryptsTooLittleIsRefusedBeforeItsPasswordCounts(t *testing.T) {
	for _, c := range []struct {
		client       servertest.Client
		least        server.Encryption
		params, told string
	}{
		{mysqlClient, byDefault, "tls=false", "use TLS"},
		{mysqlClient, server.EncryptLogin, "tls=false", "use TLS"},
		{tdsClient, byDefault, "encrypt=disable", "encrypt"},
		{tdsClient, server.EncryptLogin, "encrypt=disable", "encrypt"},
		{tdsClient, server.EncryptAll, "encrypt=disable", "encrypt"},
		{tdsClient, server.EncryptStrict, "encrypt=true&TrustServerCertificate=true", ""},
	} {
		secure, _ := withTLS(t, c.least)
		e := servertest.Start(t, secure, func(s *server.Server) {
			s.Password = func(string) (string, bool) {
				t.Errorf("%s: the login was looked at", c.params)
				return servertest.Password, true
			}
		})
		testkit.WantText(t, c.client.Open(t, e, c.params).Ping(), c.told)
	}
}

func TestTheMariaDBClientShowsThatTLSIsRequired(t *testing.T) {
	secure, _ := withTLS(t, byDefault)
	args := mariadbArgs(servertest.Start(t, secure), "--skip-ssl", "-e", "SCAN")
	out, err := exec.CommandContext(t.Context(), testenv.Program(t, "mariadb"), args...).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "only connections that use TLS") {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestOptionalEncryptionLetsAPlainClientIn(t *testing.T) {
	secure, _ := withTLS(t, server.EncryptOptional)
	e := servertest.Start(t, secure)
	testkit.Check(t, mysqlClient.Open(t, e, "tls=false").Ping())
	testkit.Check(t, tdsClient.Open(t, e, "encrypt=disable").Ping())
}

// afar is a loopback listener whose clients seem to be on another host.
type afar struct{ net.Listener }

type connFromAfar struct{ net.Conn }

func (l afar) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return connFromAfar{conn}, err
}

func (connFromAfar) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)} }

func serveAfar(t *testing.T, e *servertest.Engine) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(t, err)
	go func() { _ = e.ServeTDS(afar{l}) }() // it ends with e
	e.TDSAddr = l.Addr().String()
}

func TestWhatPreloginTellsAClient(t *testing.T) {
	const off, never, required = tdslogin.EncryptOff, tdslogin.EncryptNotSupported, tdslogin.EncryptRequired
	for _, c := range []struct {
		hasTLS, isAfar bool
		least          server.Encryption
		offer, answer  tdslogin.Encryption
	}{
		{true, false, byDefault, never, required},
		{true, false, byDefault, off, required},
		{true, false, server.EncryptLogin, off, off},
		{false, false, byDefault, off, never},
		{false, true, byDefault, off, off},
		{false, true, byDefault, never, never},
		{false, true, server.EncryptOptional, off, never},
	} {
		secure, _ := withTLS(t, c.least)
		e := servertest.Start(t, secure, func(s *server.Server) {
			if !c.hasTLS {
				s.TLS = nil
			}
		})
		if c.isAfar {
			serveAfar(t, e)
		}
		conn := dial(t, e.TDSAddr)
		body, err := (&tdslogin.Prelogin{Encryption: c.offer}).Marshal()
		testkit.Check(t, err)
		testkit.Check(t, tdslogin.WriteMessage(conn, tdslogin.TypePrelogin, body))
		body, err = tdslogin.ReadMessage(conn, tdslogin.TypeReply)
		testkit.Check(t, err)
		answer, err := tdslogin.ParsePrelogin(body)
		if testkit.Check(t, err); answer.Encryption != c.answer {
			t.Errorf("%+v: got %v", c, answer.Encryption)
		}
		if c.offer == never && c.answer == required {
			wantClosed(t, conn)
		}
	}
}

func TestFreeTDSUnderEachEncryption(t *testing.T) {
	for _, c := range []struct {
		asked string
		least server.Encryption
	}{{"request", server.EncryptLogin}, {"require", server.EncryptAll}, {"request", byDefault}} {
		secure, _ := withTLS(t, c.least)
		e := servertest.Start(t, secure)
		freeTDS(t, e, c.asked, "TEST session\ngo\n", "tsql", "-D", "shop")
		e.Expect(t, fmt.Sprintf("app in shop, encrypted %v, transaction false, data <nil>", c.least != server.EncryptLogin))
	}
}

func TestWithoutACertificateAnotherHostCanStillEncrypt(t *testing.T) {
	e := servertest.Start(t)
	serveAfar(t, e)
	for asked, all := range map[string]bool{"request": false, "require": true} {
		freeTDS(t, e, asked, "TEST session\ngo\n", "tsql", "-D", "shop")
		e.Expect(t, fmt.Sprintf("app in shop, encrypted %v, transaction false, data <nil>", all))
	}
}
