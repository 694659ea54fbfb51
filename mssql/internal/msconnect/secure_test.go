package msconnect

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"testing"

	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/mssql/utf16le"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/logintest"
	"github.com/millrace/millrace/internal/testkit/testcert"
)

// passwordOnTheWire is how LOGIN7 spells the start of the password.
var passwordOnTheWire = []byte{0x93, 0xa5, 0x53, 0xa5, 0x82, 0xa5, 0x82, 0xa5}

func welcomeAndEcho(c *tdslogin.Accepted) {
	logintest.Welcome(c)
	_, _ = io.Copy(c.Conn, c.Conn)
}

func TestEncryptionCoversWhatWasAgreed(t *testing.T) {
	cert := testcert.New(t, "db", "db.test")
	roots := ";certificate=" + cert.PEMFile
	for name, c := range map[string]struct {
		keys   string
		policy tdslogin.Policy
		want   tdslogin.Scope
	}{
		"default":             {"", tdslogin.Policy{TLS: cert.Server}, tdslogin.LoginOnly},
		"default, forced":     {"", tdslogin.Policy{TLS: cert.Server, Minimum: tdslogin.Everything}, tdslogin.Everything},
		"default, no TLS":     {"", plainServer, tdslogin.Plain},
		"false":               {"encrypt=false" + roots, tdslogin.Policy{TLS: cert.Server}, tdslogin.LoginOnly},
		"true":                {"encrypt=true" + roots, tdslogin.Policy{TLS: cert.Server}, tdslogin.Everything},
		"strict":              {"encrypt=strict" + roots, tdslogin.Policy{TLS: cert.Server}, tdslogin.Strict},
		"disable":             {"encrypt=disable", tdslogin.Policy{TLS: cert.Server}, tdslogin.Plain},
		"TLS 1.3 inside TDS7": {"encrypt=true;tlsmin=1.3" + roots, tdslogin.Policy{TLS: withMaxVersion(cert.Server, tls.VersionTLS13)}, tdslogin.Everything},
	} {
		t.Run(name, func(t *testing.T) {
			server := logintest.Serve(t, c.policy, welcomeAndEcho)
			session := mustConnect(t, c.keys, reaching(server))
			request := []byte("SELECT salary")
			echo := make([]byte, len(request))
			if _, err := session.Conn.Write(request); err != nil {
				t.Fatal(err)
			}
			if _, err := io.ReadFull(session.Conn, echo); err != nil || !bytes.Equal(echo, request) {
				t.Fatalf("echo %q, %v", echo, err)
			}
			if session.Encryption != c.want {
				t.Errorf("encryption is %v; want %v", session.Encryption, c.want)
			}
			if seen := bytes.Contains(server.Wire(), passwordOnTheWire); seen != (c.want == tdslogin.Plain) {
				t.Errorf("password visible: %v", seen)
			}
			if seen := bytes.Contains(server.Wire(), request); seen != (c.want <= tdslogin.LoginOnly) {
				t.Errorf("request visible: %v", seen)
			}
		})
	}
}

func TestPacketsUnderTLSFitOneRecord(t *testing.T) {
	cert := testcert.New(t, "db", "db.test")
	for mode, want := range map[string]uint32{"false": 32767, "true": 16383, "strict": 16383} {
		server := logintest.Serve(t, tdslogin.Policy{TLS: cert.Server}, logintest.Welcome)
		mustConnect(t, "packet size=32767;encrypt="+mode+";certificate="+cert.PEMFile, reaching(server))
		if got := server.Clients()[0].Login.PacketSize; got != want {
			t.Errorf("encrypt=%s asks for packets of %d bytes; want %d", mode, got, want)
		}
	}
}

func withMaxVersion(config *tls.Config, version uint16) *tls.Config {
	config = config.Clone()
	config.MinVersion, config.MaxVersion = tls.VersionTLS10, version
	return config
}

func TestEncryptionIsNeverDowngraded(t *testing.T) {
	cert := testcert.New(t, "db", "db.test")
	for _, c := range []struct {
		keys   string
		answer tdslogin.Encryption
		want   string
	}{
		{"encrypt=true", tdslogin.EncryptNotSupported, "does not support encryption"},
		{"encrypt=true;trustservercertificate=true", tdslogin.EncryptNotSupported, "does not support encryption"},
		{"encrypt=true", tdslogin.EncryptOff, "does not support encryption"},
		{"encrypt=false", tdslogin.EncryptNotSupported, "encrypt=disable"},
		{"servercertificate=" + cert.PEMFile, tdslogin.EncryptNotSupported, "encrypt=disable"},
		{"certificate=" + cert.PEMFile, tdslogin.EncryptNotSupported, "encrypt=disable"},
		{"tlsmin=1.2", tdslogin.EncryptNotSupported, "encrypt=disable"},
		{"encrypt=disable", tdslogin.EncryptRequired, "requires encryption"},
		{"", 0x42, "unknown encryption value"},
	} {
		after := make(chan []byte, 1)
		server := logintest.Listen(t, func(conn net.Conn) {
			_, _ = tdslogin.ReadMessage(conn, tdslogin.TypePrelogin)
			body, _ := (&tdslogin.Prelogin{Encryption: c.answer}).Marshal()
			_ = tdslogin.WriteMessage(conn, tdslogin.TypeReply, body)
			rest, _ := io.ReadAll(conn)
			after <- rest
		})
		mustFail(t, c.keys, reaching(server), c.want)
		if rest := <-after; len(rest) > 0 {
			t.Errorf("%s: sent %d bytes after PRELOGIN", c.keys, len(rest))
		}
	}
}

func TestStrictStartsWithVerifiedTLS(t *testing.T) {
	cert := testcert.New(t, "db", "db.test")
	server := logintest.Serve(t, tdslogin.Policy{TLS: cert.Server, Minimum: tdslogin.Strict}, logintest.Welcome)
	session := mustConnect(t, "encrypt=strict;certificate="+cert.PEMFile, reaching(server))

	state := session.Conn.(*tls.Conn).ConnectionState()
	if first := server.Wire()[0]; first != 0x16 || state.NegotiatedProtocol != "tds/8.0" || len(state.VerifiedChains) == 0 {
		t.Errorf("first byte %#x, ALPN %q, %d verified chains", first, state.NegotiatedProtocol, len(state.VerifiedChains))
	}
	if version := server.Clients()[0].Login.TDSVersion; version != 0x08000000 {
		t.Errorf("TDS version %#x", version)
	}
	mustFail(t, "encrypt=strict;trustservercertificate=true", reaching(server), "failed to verify")
	mustFail(t, "encrypt=true", reaching(server), "needs encrypt=strict")
	mustFail(t, "encrypt=strict", reaching(replying(t)), "TDS 8.0")
}

func TestCertificateOptions(t *testing.T) {
	right, stranger := testcert.New(t, "db", "db.test"), testcert.New(t, "db", "db.test")
	misnamed := testcert.New(t, "project:instance", "other.test")
	impostor := testcert.New(t, "project:instance")
	for name, c := range map[string]struct {
		server  testcert.Certificate
		keys    string
		failure string
	}{
		"unknown issuer":    {right, "", `"servercertificate"`},
		"trusted blindly":   {right, "trustservercertificate=true", ""},
		"PEM roots":         {right, "certificate=" + right.PEMFile, ""},
		"DER roots":         {right, "certificate=" + right.DERFile, ""},
		"other roots":       {right, "certificate=" + stranger.PEMFile, "failed to verify"},
		"wrong name":        {misnamed, "certificate=" + misnamed.PEMFile, `"hostnameincertificate"`},
		"stated name":       {misnamed, "hostnameincertificate=other.test;certificate=" + misnamed.PEMFile, ""},
		"pinned":            {misnamed, "servercertificate=" + misnamed.DERFile, ""},
		"other pin":         {right, "trustservercertificate=true;servercertificate=" + stranger.PEMFile, "is not the one"},
		"subject":           {misnamed, "hostnameincertificate=project:instance;certificate=" + misnamed.PEMFile, ""},
		"other subject":     {misnamed, "hostnameincertificate=project:other;certificate=" + misnamed.PEMFile, "project:other"},
		"subject, impostor": {impostor, "hostnameincertificate=project:instance;certificate=" + misnamed.PEMFile, "unknown authority"},
	} {
		t.Run(name, func(t *testing.T) {
			server := logintest.Serve(t, tdslogin.Policy{TLS: c.server.Server}, logintest.Welcome)
			if c.failure == "" {
				mustConnect(t, "encrypt=true;"+c.keys, reaching(server))
				return
			}
			mustFail(t, "encrypt=true;"+c.keys, reaching(server), c.failure)
			if len(server.Clients()) > 0 {
				t.Error("the login was sent all the same")
			}
		})
	}
}

func TestOldTLSNeedsConsent(t *testing.T) {
	old := withMaxVersion(testcert.New(t, "db").Server, tls.VersionTLS10)
	server := logintest.Serve(t, tdslogin.Policy{TLS: old}, logintest.Welcome)
	mustFail(t, "", reaching(server), `"tlsmin"`)
	mustConnect(t, "tlsmin=1.0", reaching(server))
}

func TestNegativeSerialNamesItsRemedy(t *testing.T) {
	cert := testcert.New(t, "SSL_Self_Signed_Fallback")
	der := cert.Server.Certificates[0].Certificate[0]
	der[bytes.Index(der, binary.BigEndian.AppendUint32(nil, testcert.Serial))] |= 0x80
	server := logintest.Serve(t, tdslogin.Policy{TLS: cert.Server}, logintest.Welcome)

	t.Setenv("GODEBUG", "x509negativeserial=0")
	mustFail(t, "", reaching(server), "negative serial number", "GODEBUG=x509negativeserial=1")
	t.Setenv("GODEBUG", "x509negativeserial=1")
	mustConnect(t, "", reaching(server))
}

func TestServerThatSignsWithSHA1NamesItsRemedy(t *testing.T) {
	cert := testcert.New(t, "SSL_Self_Signed_Fallback")
	cert.Server.Certificates[0].SupportedSignatureAlgorithms = []tls.SignatureScheme{tls.ECDSAWithSHA1}
	cert.Server.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if !slices.Contains(hello.SignatureSchemes, tls.ECDSAWithSHA1) {
			hello.Conn.Close() // without an alert, as Windows does
		}
		return nil, nil
	}
	server := logintest.Serve(t, tdslogin.Policy{TLS: cert.Server}, logintest.Welcome)

	t.Setenv("GODEBUG", "tlssha1=0")
	mustFail(t, "", reaching(server), "EOF", "GODEBUG=tlssha1=1")
	t.Setenv("GODEBUG", "tlssha1=1")
	mustConnect(t, "", reaching(server))
}

func TestTLSConfigIsLeftAlone(t *testing.T) {
	server := logintest.Serve(t, tdslogin.Policy{TLS: testcert.New(t, "db").Server}, logintest.Welcome)
	cfg := parse(t, baseDSN+"encrypt=strict")
	cfg.TLSConfig = &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"mine"}}
	session, err := Connect(t.Context(), cfg, reaching(server))
	testkit.Check(t, err)
	session.Socket.Close()
	if c := cfg.TLSConfig; c.ServerName != "" || c.DynamicRecordSizingDisabled || !slices.Equal(c.NextProtos, []string{"mine"}) {
		t.Errorf("changed to %+v", c)
	}
}

func visible(s *logintest.Server, text string) bool {
	return bytes.Contains(s.Wire(), utf16le.AppendString(nil, text))
}
