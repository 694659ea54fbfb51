package msconnect

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/logintest"
	"github.com/millrace/millrace/mssql/msdsn"
)

const (
	password = "correct horse"
	baseDSN  = "server=db.test;user id=ann;password=" + password + ";"
)

// plainServer offers no encryption.
var plainServer = tdslogin.Policy{}

func parse(t testing.TB, dsn string) *msdsn.Config {
	t.Helper()
	cfg, err := msdsn.Parse(dsn)
	testkit.Check(t, err)
	return &cfg
}

// reaching returns options under which db.test's default port is s.
func reaching(s *logintest.Server) Options {
	return Options{Dialer: &logintest.Network{Routes: map[string]string{"tcp db.test:1433": s.Addr}}}
}

func mustConnect(t *testing.T, keys string, opt Options) *Session {
	t.Helper()
	session, err := Connect(t.Context(), parse(t, baseDSN+keys), opt)
	testkit.Check(t, err)
	t.Cleanup(func() { session.Socket.Close() })
	return session
}

func mustFail(t *testing.T, keys string, opt Options, want ...string) {
	t.Helper()
	_ = failure(t, keys, opt, want...)
}

// failure returns the error of a login, which must hold each wanted text and not the password.
func failure(t *testing.T, keys string, opt Options, want ...string) error {
	t.Helper()
	session, err := Connect(t.Context(), parse(t, baseDSN+keys), opt)
	if err == nil {
		session.Socket.Close()
		t.Fatalf("logged in; want an error with %q", want)
	}
	for _, part := range want {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
	if strings.Contains(err.Error(), password) {
		t.Errorf("the error holds the password: %v", err)
	}
	return err
}

func replying(t *testing.T, tokens ...[]byte) *logintest.Server {
	return logintest.Serve(t, plainServer, func(c *tdslogin.Accepted) { logintest.Reply(c, tokens...) })
}

func TestLoginCarriesTheSettings(t *testing.T) {
	server := replying(t,
		tds.AppendEnvChange(nil, tds.EnvChange{Type: tds.EnvDatabase, New: "shop"}),
		tds.AppendEnvChange(nil, tds.EnvChange{Type: tds.EnvCollation, Collation: tdstype.Latin1}),
		tds.AppendEnvChange(nil, tds.EnvChange{Type: tds.EnvPacketSize, PacketSize: 16383}),
		logintest.Acceptance())
	session := mustConnect(t, "database=Shop;app name=till 🛒;wsid=desk;packet size=32767;applicationintent=ReadOnly;change password=new", reaching(server))

	want := &tdslogin.Login{
		TDSVersion: tdslogin.Version74, PacketSize: 32767, ClientVersion: 1 << 24, ClientPID: uint32(os.Getpid()),
		Workstation: "desk", User: "ann", Password: password, NewPassword: "new", AppName: "till 🛒",
		ServerName: "db.test", Library: "millrace", Database: "Shop", ReadOnlyIntent: true, UTF8: true, Vectors: true,
	}
	client := server.Clients()[0]
	if !reflect.DeepEqual(client.Login, want) {
		t.Errorf("login\n got %+v\nwant %+v", client.Login, want)
	}
	if !bytes.HasPrefix(client.Prelogin.TraceID, session.ConnectionID[:]) {
		t.Errorf("trace id %x does not start with the connection id %x", client.Prelogin.TraceID, session.ConnectionID)
	}
	if session.Database != "shop" || session.Collation != tdstype.Latin1 || session.PacketSize != 16383 || session.ServerVersion != [4]byte{16} {
		t.Errorf("session %+v", session)
	}

	mustConnect(t, "notraceid=true", reaching(server))
	if id := server.Clients()[1].Prelogin.TraceID; id != nil {
		t.Errorf("trace id %x despite notraceid", id)
	}
}

func TestRefusalHoldsTheServersErrors(t *testing.T) {
	err := failure(t, "", reaching(logintest.Serve(t, plainServer, logintest.Refuse)), "login error: Login failed. (18456)")
	if refusal, ok := errors.AsType[*LoginError](err); !ok || refusal.Errors[0].Class != 14 {
		t.Errorf("got %#v", err)
	}
}

func TestLandingInAnotherDatabaseIsAFailure(t *testing.T) {
	fallback := tds.AppendMessage(nil, tds.TokenError, tds.Message{Number: 4063, Class: 11, Text: "Using the default database instead."})
	mustFail(t, "database=gone", reaching(replying(t, fallback, logintest.Acceptance())), "(4063)")
}

func TestBadReplies(t *testing.T) {
	ack := func(version uint32) []byte { return tds.AppendLoginAck(nil, tds.LoginAck{TDSVersion: version}) }
	for want, tokens := range map[string][]byte{
		"gave no reason":       tds.AppendDone(ack(tdslogin.Version74), tds.Done{Token: tds.TokenDone, Status: tds.DoneError}),
		"ends too soon":        ack(tdslogin.Version74),
		"SQL Server 2005":      ack(0x71000001),
		"malformed":            {0x01, 0x02},
		"is not in use":        tds.AppendSSPI(nil, []byte("who are you?")),
		"did not offer":        tds.AppendFedAuthInfo(nil, tds.FedAuthInfo{STSURL: "u", SPN: "s"}),
		"limit of 131071 byte": make([]byte, 1<<20),
	} {
		t.Run(want, func(t *testing.T) { mustFail(t, "", reaching(replying(t, tokens)), want) })
	}
}

func TestLoginRoundsAreLimited(t *testing.T) {
	server := logintest.Serve(t, plainServer, func(c *tdslogin.Accepted) {
		for range 3 {
			logintest.Reply(c, tds.AppendDone(nil, tds.Done{Token: tds.TokenDone}))
		}
		logintest.Welcome(c)
	})
	mustConnect(t, "max login rounds=4", reaching(server))
	mustFail(t, "max login rounds=3", reaching(server), `"max login rounds"`)
}

func TestOverlongCredentialsAreRefused(t *testing.T) {
	mustFail(t, "password="+strings.Repeat(password, 10), reaching(replying(t)), "password is longer than the 128")
}

// listening is a dialer whose server reads and never answers.
type listening struct{}

func (listening) HostName() string { return "" }

func (listening) DialContext(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	go func() { _, _ = io.Copy(io.Discard, server) }()
	return client, nil
}

func TestSilentServerIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := Connect(ctx, parse(t, baseDSN), Options{Dialer: listening{}}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("under a context: %v", err)
		}
		for keys, want := range map[string]time.Duration{
			"":                            30 * time.Second,
			"connection timeout=0":        30 * time.Second,
			"connection timeout=90":       90 * time.Second,
			"timeout=2;failoverpartner=m": 4 * time.Second,
		} {
			start := time.Now()
			err := failure(t, keys, Options{Dialer: listening{}}, `"connection timeout"`)
			if took := time.Since(start); !errors.Is(err, os.ErrDeadlineExceeded) || took != want {
				t.Errorf("%q: after %v, %v", keys, took, err)
			}
		}
		start := time.Now()
		mustFail(t, "timeout=2", Options{Dialer: &logintest.Network{Routes: map[string]string{"tcp db.test:1433": logintest.Silent}}}, "unable to open")
		if took := time.Since(start); took != 2*time.Second {
			t.Errorf("dialed for %v", took)
		}
	})
}

// scripted is a dialer whose one connection plays back bytes.
type scripted struct {
	net.Conn
	from   io.Reader
	closed bool
}

func (s *scripted) DialContext(context.Context, string, string) (net.Conn, error) { return s, nil }
func (s *scripted) HostName() string                                              { return "" }
func (s *scripted) Read(b []byte) (int, error)                                    { return s.from.Read(b) }
func (s *scripted) Write(b []byte) (int, error)                                   { return len(b), nil }
func (s *scripted) Close() error                                                  { s.closed = true; return nil }

// conversation returns all that a server without TLS sends, given its reply to the login.
func conversation(t testing.TB, reply []byte) []byte {
	var b bytes.Buffer
	body, err := (&tdslogin.Prelogin{Encryption: tdslogin.EncryptNotSupported}).Marshal()
	if err != nil || tdslogin.WriteMessage(&b, tdslogin.TypeReply, body) != nil {
		t.Fatal(err)
	}
	return append(b.Bytes(), reply...)
}

func acceptance(t testing.TB) []byte {
	var b bytes.Buffer
	testkit.Check(t, tdslogin.WriteMessage(&b, tdslogin.TypeReply, logintest.Acceptance()))
	return conversation(t, b.Bytes())
}

func TestSessionIsHandedOverClean(t *testing.T) {
	conn := &scripted{from: bytes.NewReader(slices.Concat(acceptance(t), []byte("next")))}
	ctx, cancel := context.WithCancel(t.Context())
	session, err := Connect(ctx, parse(t, baseDSN+"connection timeout=5"), Options{Dialer: conn})
	cancel()
	testkit.Check(t, err)
	if rest, _ := io.ReadAll(session.Conn); string(rest) != "next" || conn.closed {
		t.Errorf("unread %q, closed %v", rest, conn.closed)
	}
}

func TestEveryCutFailsAndClosesTheSocket(t *testing.T) {
	whole, cfg := acceptance(t), parse(t, baseDSN)
	for n := range len(whole) {
		conn := &scripted{from: bytes.NewReader(whole[:n])}
		if _, err := Connect(t.Context(), cfg, Options{Dialer: conn}); !errors.Is(err, io.ErrUnexpectedEOF) || !conn.closed {
			t.Fatalf("cut at %d: error %v, closed %v", n, err, conn.closed)
		}
	}
}

func FuzzServerBytes(f *testing.F) {
	f.Add(acceptance(f))
	cfg := parse(f, `server=db.test;user id=CORP\ann;password=x`)
	f.Fuzz(func(t *testing.T, data []byte) {
		conn := &scripted{from: bytes.NewReader(data)}
		if _, err := Connect(t.Context(), cfg, Options{Dialer: conn}); err != nil && !conn.closed {
			t.Errorf("the socket stays open after: %v", err)
		}
	})
}

func TestHandWrittenConfig(t *testing.T) {
	network := &logintest.Network{}
	for want, cfg := range map[string]*msdsn.Config{
		"Always Encrypted": {ColumnEncryption: true},
		"use tcp or admin": {Protocols: []string{"np"}},
		"at most 65535":    {Port: 1<<16 + 1433},
		"Encryption 2":     {Encryption: 2},
	} {
		if _, err := Connect(t.Context(), cfg, Options{Dialer: network}); !testkit.Says(err, want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
	if dialed := network.Dialed(); len(dialed) > 0 {
		t.Errorf("dialed %v", dialed)
	}

	cfg := &msdsn.Config{Host: "db.test", User: "ann", Encryption: msdsn.EncryptionDisabled}
	session, err := Connect(t.Context(), cfg, reaching(replying(t, logintest.Acceptance())))
	if err != nil || session.PacketSize != 4096 {
		t.Fatalf("session %+v, error %v", session, err)
	}
	session.Socket.Close()
}

func TestLogFollowsTheFlags(t *testing.T) {
	opt := reaching(replying(t, tds.AppendMessage(nil, tds.TokenInfo, tds.Message{Text: "100% ready"}), logintest.Acceptance()))
	var lines []string
	opt.Log = func(_ context.Context, _ msdsn.Log, line string) { lines = append(lines, line) }
	mustConnect(t, "log=2", opt)
	if !slices.Equal(lines, []string{"100% ready"}) {
		t.Errorf("logged %q", lines)
	}
}
