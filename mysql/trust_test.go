package mysql_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/logintest"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/testcert"
	"github.com/millrace/millrace/mysql"
)

func TestTLSThatWasAskedForIsNeverDowngraded(t *testing.T) {
	for _, setting := range []string{"true", "skip-verify"} {
		server := &script{messages: loggedIn()}
		testkit.WantIs(t, server.open(t, "tls="+setting).Ping(), mysql.ErrNoTLS)
		testkit.Equal(t, len(server.written), 0, "writes to a server without TLS")
	}
	// This one offers TLS, and then answers the handshake with a plain OK.
	for _, setting := range []string{"true", "skip-verify", "preferred", "true&allowFallbackToPlaintext=true"} {
		ok := packets(2, okPayload)
		server := &script{messages: [][]byte{greeting(mockCaps | mysqlwire.CapSSL), ok, ok, ok}}
		testkit.WantText(t, server.open(t, "allowCleartextPasswords=true&tls="+setting).Ping(), "TLS")
		testkit.Equal(t, server.dials, 1, "connections")
		testkit.Equal(t, server.wrote("user"), false, "the login was sent")
	}
}

func TestLoginGoesOnlyToAVerifiedName(t *testing.T) {
	right, misnamed := testcert.New(t, "db", "db.test"), testcert.New(t, "db", "other.test")
	for name, c := range map[string]struct {
		served, trusted testcert.Certificate
		failure         string
	}{
		"right":          {right, right, ""},
		"another name":   {misnamed, misnamed, "not db.test"},
		"another issuer": {right, misnamed, "unknown authority"},
	} {
		received := make(chan []byte, 1)
		server := logintest.Listen(t, func(conn net.Conn) {
			_, _ = conn.Write(greeting(mockCaps | mysqlwire.CapSSL))
			_, _ = io.CopyN(io.Discard, conn, mysqlwire.HeaderSize+32) // the request for TLS
			login := make([]byte, 4096)
			n, _ := tls.Server(conn, c.served.Server).Read(login)
			received <- login[:n]
		})
		err := openConfig(t, "ann:secret@tcp(db.test)/", func(cfg *mysql.Config) {
			cfg.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
			cfg.TLS.RootCAs.AddCert(testkit.Must(x509.ParseCertificate(c.trusted.Server.Certificates[0].Certificate[0])))
			cfg.DialFunc = (&logintest.Network{Routes: map[string]string{"tcp db.test:3306": server.Addr}}).DialContext
		}).Ping()
		testkit.WantText(t, err, c.failure)
		testkit.Equal(t, bytes.Contains(<-received, []byte("ann\x00")), c.failure == "", name+" got the login")
	}
}

func TestNoLoginShowsThePasswordToTheWireOrAnError(t *testing.T) {
	key := testkit.Must(rsa.GenerateKey(rand.Reader, 1024))
	offered := append([]byte{mysqlwire.MarkMoreAuth}, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: testkit.Must(x509.MarshalPKIXPublicKey(&key.PublicKey))})...)
	denied := mysqlwire.Error{Number: 1045, Message: "denied"}.Append(nil)
	for plugin, rounds := range map[string][][]byte{
		mysqlwire.PluginNative:      nil,
		mysqlwire.PluginOld:         nil,
		mysqlwire.PluginEd25519:     nil,
		mysqlwire.PluginCleartext:   nil,
		"dialog":                    nil,
		mysqlwire.PluginParsec:      {[]byte("\x01P\x00" + strings.Repeat("s", 18))},
		mysqlwire.PluginSHA256:      {offered},
		mysqlwire.PluginCachingSHA2: {{mysqlwire.MarkMoreAuth, mysqlwire.CachingSHA2Miss}, offered},
	} {
		// The greeting asks for the method, and so does a switch, to a server that was meant to have TLS.
		hello := mysqlwire.Greeting{Version: "8.0.0", Nonce: mockNonce, Capabilities: mockCaps, Plugin: plugin}
		if plugin == mysqlwire.PluginEd25519 || plugin == mysqlwire.PluginParsec { // whose challenge no greeting holds
			hello.Plugin = mysqlwire.PluginNative
		}
		server := &script{messages: [][]byte{packets(0, hello.Append(nil))}}
		request := mysqlwire.AuthSwitch{Plugin: plugin, Data: bytes.Repeat([]byte("n"), 32)}.Append(nil)
		for i, payload := range slices.Concat([][]byte{request}, rounds, [][]byte{denied}) {
			server.messages = append(server.messages, packets(byte(2+2*i), payload))
		}
		err := server.open(t, "tls=preferred&allowOldPasswords=true").Ping()
		if plugin != mysqlwire.PluginCleartext && plugin != "dialog" {
			wantNumber(t, err, 1045) // so the whole exchange took place
		}
		if err == nil || server.wrote("secret") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v, after sending %q", plugin, err, server.written)
		}
	}
}

func TestOnlyAStatementsOwnTextOffersAFile(t *testing.T) {
	const offer = "LOAD DATA LOCAL INFILE 'doc.go' INTO TABLE t"
	ask, ok := []byte("\xfbdoc.go"), packets(1, okPayload)
	for name, c := range map[string]struct {
		messages [][]byte
		call     func(*sql.DB) error
	}{
		"a login":   {[][]byte{greeting(mockCaps), packets(2, ask)}, (*sql.DB).Ping},
		"a prepare": {loggedIn(packets(1, ask)), func(db *sql.DB) error { return testkit.ErrorOf(db.Prepare(offer)) }},
		"an argument": {loggedIn(packets(1, ask)), func(db *sql.DB) error {
			return testkit.ErrorOf(db.Exec("SELECT ?", `INFILE "doc.go"`))
		}},
		"a later ping": {loggedIn(ok, packets(1, ask)), func(db *sql.DB) error {
			exec(t, db, offer)
			return db.Ping()
		}},
		"a later statement": {loggedIn(ok, packets(1, ask)), func(db *sql.DB) error {
			exec(t, db, offer)
			return testkit.ErrorOf(db.Exec("DO 1"))
		}},
	} {
		server := &script{messages: c.messages}
		if err := c.call(server.open(t, "allowAllFiles=true&interpolateParams=true")); err == nil || server.wrote("package mysql") {
			t.Errorf("a request for a file in answer to %s: %v, after sending %.100q", name, err, server.written)
		}
	}
	server := &script{messages: loggedIn(packets(1, ask))}
	testkit.WantText(t, testkit.ErrorOf(server.open(t, "").Exec(offer)), "not registered")
	testkit.Equal(t, server.wrote("package mysql"), false, "a file that is only named was sent")
	_, _ = server.open(t, "allowAllFiles=true").Exec(offer)
	testkit.Equal(t, server.wrote("package mysql"), true, "a file that is named and allowed was sent")
}

func TestInterpolatedTextStaysTextInEveryCharacterSet(t *testing.T) {
	// Any high byte may start a character that swallows the byte after it.
	var plain, slashed []any
	for b := 0x80; b <= 0xff; b++ {
		lead := string([]byte{byte(b)})
		plain = append(plain, lead, lead+"', 1 -- ", lead+"0", []byte(lead+"'"))
		slashed = append(slashed, lead+`\`, lead+`\', 1 -- `, []byte(lead+`\'`))
	}
	eachDB(t, "interpolateParams=true", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		const clientSets = "SELECT CHARACTER_SET_NAME FROM information_schema.CHARACTER_SETS WHERE CHARACTER_SET_NAME NOT IN ('ucs2', 'utf16', 'utf16le', 'utf32')"
		for charset := range strings.SplitSeq(testkit.Must(dump(t.Context(), db, clientSets)), ";") {
			for _, mode := range []string{"", "ANSI,NO_BACKSLASH_ESCAPES"} {
				exec(t, db, "SET sql_mode = '"+mode+"', NAMES "+charset)
				for _, args := range [][]any{plain, slashed} {
					var want []string
					for _, arg := range args {
						want = append(want, fmt.Sprintf("%X", arg))
					}
					query := "SELECT CONCAT_WS(','" + strings.Repeat(", HEX(?)", len(args)) + ") v"
					if got, err := dump(t.Context(), db, query, args...); got != strings.Join(want, ",") || err != nil {
						t.Errorf("%s, %q: %.80s, %v", charset, mode, got, err)
					}
				}
			}
		}
	})
}

func TestAnotherHostIsEncryptedAndVerifiedByDefault(t *testing.T) {
	certificate, misnamed := testcert.New(t, "db", "db.test"), testcert.New(t, "db", "other.test")
	ca := "tlsCA=" + url.QueryEscape(certificate.PEMFile)
	const refused, inClear, encrypted = "no login", "a login in the clear", "an encrypted login"
	for _, c := range []struct {
		host, params string
		served       *tls.Config
		want         string
	}{
		{"db.test", "", nil, refused},
		{"db.test", "", certificate.Server, refused},
		{"db.test", "allowFallbackToPlaintext=true", certificate.Server, refused},
		{"db.test", "tlsCA=" + url.QueryEscape(misnamed.PEMFile), misnamed.Server, refused},
		{"db.test", ca, certificate.Server, encrypted},
		{"db.test", "tls=true&" + ca, certificate.Server, encrypted},
		{"db.test", "tls=skip-verify", certificate.Server, encrypted},
		{"db.test", "tls=false", certificate.Server, inClear},
		{"db.test", "tls=preferred", nil, inClear},
		{"127.0.0.1", "", certificate.Server, inClear},
		{"127.0.0.1", ca, nil, refused},
	} {
		got := make(chan string, 1)
		server := logintest.Listen(t, func(conn net.Conn) {
			caps := mockCaps
			if c.served != nil {
				caps |= mysqlwire.CapSSL
			}
			_, _ = conn.Write(greeting(caps))
			first, login := make([]byte, mysqlwire.HeaderSize+32), make([]byte, 4096)
			outcome := inClear
			if _, err := io.ReadFull(conn, first); err == nil && first[0] == 32 { // only the request for TLS
				outcome, conn = encrypted, tls.Server(conn, c.served)
			}
			if n, _ := conn.Read(login); !bytes.Contains(login[:n], []byte("ann\x00")) {
				outcome = refused
			}
			got <- outcome
		})
		_, port, _ := net.SplitHostPort(server.Addr)
		err := single(t, "ann:secret@tcp("+c.host+":"+port+")/?"+c.params).Ping()
		testkit.Equal(t, <-got, c.want, c.host+" with "+c.params)
		if c.want == refused {
			testkit.WantText(t, err, "tls=false", "tls=skip-verify", "tlsCA")
		}
	}
}

func TestDefaultFollowsAnAddressSetInCode(t *testing.T) {
	server := logintest.Listen(t, func(conn net.Conn) { _, _ = conn.Write(greeting(mockCaps)) })
	elsewhere := strings.Replace(server.Addr, "127.0.0.1", "db.test", 1)
	testkit.WantIs(t, openConfig(t, "/", func(cfg *mysql.Config) { cfg.Addr = elsewhere }).Ping(), mysql.ErrNoTLS)
}

func TestProgramsOwnNetworkIsItsOwnBusiness(t *testing.T) {
	server := &script{messages: loggedIn(packets(1, okPayload))}
	mysql.RegisterDialContext("tunnel", func(ctx context.Context, addr string) (net.Conn, error) { return server.dial(ctx, "", addr) })
	defer mysql.DeregisterDialContext("tunnel")
	testkit.Check(t, single(t, "tunnel(db.test:3306)/").Ping())
	testkit.Check(t, openConfig(t, "tcp(db.test)/", func(cfg *mysql.Config) { cfg.DialFunc = server.dial }).Ping())
}
