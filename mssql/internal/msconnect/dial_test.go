package msconnect

import (
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/logintest"
	"github.com/millrace/millrace/internal/testkit/testcert"
	"github.com/millrace/millrace/mssql/msdsn"
)

func wantDialed(t *testing.T, network *logintest.Network, want ...string) {
	t.Helper()
	if got := network.Dialed(); !slices.Equal(got, want) {
		t.Errorf("dialed %q; want %q", got, want)
	}
}

func TestDefaultDialer(t *testing.T) {
	server := replying(t, logintest.Acceptance())
	session := mustConnect(t, fmt.Sprintf("server=127.0.0.1,%d", server.Port), Options{})
	if _, ok := session.Socket.(syscall.Conn); !ok { // which the check of an idle connection needs
		t.Errorf("the socket is a %T", session.Socket)
	}
}

func TestAddresses(t *testing.T) {
	for keys, want := range map[string]string{
		"server=.":                     "tcp localhost:1433",
		"server=[::1],5":               "tcp [::1]:5",
		"server=admin:db.test":         "tcp db.test:1434",
		`server=db.test\sales,50000`:   "tcp db.test:50000", // a stated port needs no Browser
		`server=db.test\sales;port=77`: "tcp db.test:77",
	} {
		network := &logintest.Network{Routes: map[string]string{want: replying(t, logintest.Acceptance()).Addr, "udp db.test:1434": logintest.Silent}}
		mustConnect(t, keys, Options{Dialer: network})
		wantDialed(t, network, want)
	}
}

// browser starts a SQL Server Browser that ignores its first lost questions.
func browser(t *testing.T, lost int, answers map[string][]byte) string {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	testkit.Check(t, err)
	t.Cleanup(func() { conn.Close() })
	go func() {
		for question := make([]byte, 512); ; lost-- {
			n, from, err := conn.ReadFrom(question)
			if err != nil {
				return
			}
			if lost <= 0 {
				_, _ = conn.WriteTo(answers[string(question[:n])], from)
			}
		}
	}()
	return conn.LocalAddr().String()
}

func browserList(text string) []byte {
	return append([]byte{5, byte(len(text)), byte(len(text) >> 8)}, text...)
}

var instances = browserList(`ServerName;DB;InstanceName;PIPES;IsClustered;No;Version;16.0.1000.6;np;\\DB\pipe\sql\query;;` +
	`ServerName;DB;InstanceName;SALES;IsClustered;No;Version;16.0.1000.6;tcp;57137;;` +
	"ServerName;DB;InstanceName;V\xc5R;IsClustered;No;Version;16.0.1000.6;tcp;57139;;" +
	`ServerName;DB;InstanceName;BROKEN;IsClustered;No;Version;16.0.1000.6;tcp;0;;`)

func TestNamedInstances(t *testing.T) {
	server := replying(t, logintest.Acceptance())
	answers := map[string][]byte{"\x03": instances, "\x0f\x01sales\x00": {5, 6, 0, 1, 0x32, 0xdf}}
	for _, c := range []struct {
		server, want string
		lost         int
	}{
		{`db.test\vår`, "tcp db.test:57139", 0},
		{`admin:db.test\sales`, "tcp db.test:57138", 0},
		{`db.test\sales`, "tcp db.test:57137", 1},
	} {
		network := &logintest.Network{Routes: map[string]string{"udp db.test:1434": browser(t, c.lost, answers), c.want: server.Addr}}
		mustConnect(t, "server="+c.server, Options{Dialer: network})
		wantDialed(t, network, "udp db.test:1434", c.want)
	}
	if c := server.Clients()[2]; c.Prelogin.Instance != "sales" || c.Login.ServerName != `db.test\sales` {
		t.Errorf("instance %q, server name %q", c.Prelogin.Instance, c.Login.ServerName)
	}

	opt := Options{Dialer: &logintest.Network{Routes: map[string]string{"udp db.test:1434": browser(t, 0, answers)}}}
	mustFail(t, `server=db.test\pipes`, opt, "does not listen on TCP")
	mustFail(t, `server=db.test\broken`, opt, "malformed")
	mustFail(t, `server=db.test\missing`, opt, `"missing"`, "no such instance")
	mustFail(t, `server=admin:db.test\missing`, opt, "malformed")
}

func TestSilentBrowserIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := parse(t, `server=db.test\sales`)
		cfg.DialTimeout = 5 * browserWait / 2
		_, err := Connect(t.Context(), cfg, Options{Dialer: listening{}})
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "state the instance's port") {
			t.Errorf("got %v", err)
		}
	})
}

func FuzzBrowserReply(f *testing.F) {
	f.Add(instances, "sales")
	f.Add([]byte{5, 6, 0, 1, 0x32, 0xdf}, "")
	f.Fuzz(func(t *testing.T, reply []byte, instance string) {
		if port, err := instancePort(reply, instance); (err == nil) == (port == 0) {
			t.Errorf("instance port %d, error %v", port, err)
		}
		if port, err := adminPort(reply); (err == nil) == (port == 0) {
			t.Errorf("admin port %d, error %v", port, err)
		}
	})
}

type dialerFunc func(ctx context.Context, addr string) (net.Conn, error)

func (f dialerFunc) DialContext(ctx context.Context, _, addr string) (net.Conn, error) {
	return f(ctx, addr)
}

// dialSubnets dials a name whose first address is silent, second answers, and
// third answers late. It returns the time taken and the sockets left open.
func dialSubnets(t *testing.T, multiSubnet bool) (took time.Duration, open int32) {
	var sockets atomic.Int32
	c := &connector{
		cfg:    &msdsn.Config{MultiSubnetFailover: multiSubnet},
		lookup: func(context.Context, string) ([]string, error) { return []string{"silent", "live", "late"}, nil },
	}
	c.Dialer = dialerFunc(func(ctx context.Context, addr string) (net.Conn, error) {
		switch addr {
		case "silent:1433":
			<-ctx.Done()
			return nil, ctx.Err()
		case "late:1433":
			time.Sleep(time.Second)
		}
		sockets.Add(1)
		return counted{open: &sockets}, nil
	})
	start := time.Now()
	if _, err := c.dial(t.Context(), &endpoint{host: "listener.test"}); err != nil {
		t.Fatal(err)
	}
	took = time.Since(start)
	time.Sleep(time.Minute)
	return took, sockets.Load()
}

type counted struct {
	net.Conn
	open *atomic.Int32
}

func (c counted) Close() error { c.open.Add(-1); return nil }

func TestSilentSubnetDoesNotBlockTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if took, open := dialSubnets(t, true); took != 0 || open != 1 {
			t.Errorf("at once: took %v, %d sockets open", took, open)
		}
		if took, open := dialSubnets(t, false); took != defaultDialTimeout/3 || open != 1 {
			t.Errorf("in turn: took %v, %d sockets open", took, open)
		}
	})
}

func TestFailoverPartner(t *testing.T) {
	cert := testcert.New(t, "mirror", "mirror.test")
	mirror := logintest.Serve(t, tdslogin.Policy{TLS: cert.Server}, logintest.Welcome)
	for keys, want := range map[string][]string{
		"port=5;failoverpartner=mirror.test":                {"tcp db.test:5", "tcp mirror.test:5"},
		"port=5;failoverpartner=mirror.test;failoverport=6": {"tcp db.test:5", "tcp mirror.test:6"},
		`port=5;failoverpartner=mirror.test\sales`:          {"tcp db.test:5", "udp mirror.test:1434", "tcp mirror.test:57137"},
	} {
		network := &logintest.Network{Routes: map[string]string{
			"udp mirror.test:1434": browser(t, 0, map[string][]byte{"\x03": instances}),
			want[len(want)-1]:      mirror.Addr,
		}}
		mustConnect(t, keys+";encrypt=true;certificate="+cert.PEMFile, Options{Dialer: network})
		wantDialed(t, network, want...)
	}
	mustFail(t, "failoverpartner=mirror.test", reaching(logintest.Serve(t, plainServer, logintest.Refuse)), "18456", "mirror.test:1433")
}

func redirectTo(host string, port uint16) func(*tdslogin.Accepted) {
	return func(c *tdslogin.Accepted) {
		logintest.Reply(c, tds.AppendEnvChange(nil, tds.EnvChange{Type: tds.EnvRouting, Route: tds.Route{Host: host, Port: port}}), logintest.Acceptance())
	}
}

func TestRedirectLogsInAgainWithTheSameOptions(t *testing.T) {
	cert := testcert.New(t, "db", "db.test", "replica.test")
	policy := tdslogin.Policy{TLS: cert.Server}
	gateway, replica := logintest.Serve(t, policy, redirectTo(`replica.test\ro`, 11000)), logintest.Serve(t, policy, logintest.Welcome)
	network := &logintest.Network{Routes: map[string]string{"tcp db.test:1433": gateway.Addr, "tcp replica.test:11000": replica.Addr}}

	session := mustConnect(t, "database=shop;applicationintent=ReadOnly;encrypt=true;certificate="+cert.PEMFile, Options{Dialer: network})
	wantDialed(t, network, "tcp db.test:1433", "tcp replica.test:11000")
	want := *gateway.Clients()[0].Login
	want.ServerName = `replica.test\ro`
	if got := *replica.Clients()[0].Login; !reflect.DeepEqual(got, want) || session.Encryption != tdslogin.Everything {
		t.Errorf("encryption %v, login\n got %+v\nwant %+v", session.Encryption, got, want)
	}
}

func TestRedirectVerifiesTheNewHost(t *testing.T) {
	cert := testcert.New(t, "db", "db.test")
	policy := tdslogin.Policy{TLS: cert.Server}
	opt := Options{Dialer: &logintest.Network{Routes: map[string]string{
		"tcp db.test:1433":   logintest.Serve(t, policy, redirectTo("replica.test", 1)).Addr,
		"tcp replica.test:1": logintest.Serve(t, policy, logintest.Welcome).Addr,
	}}}
	keys := "encrypt=true;certificate=" + cert.PEMFile
	mustFail(t, keys, opt, "not replica.test")
	mustConnect(t, keys+";hostnameincertificate=db.test", opt)
}

func TestRedirectsAreLimited(t *testing.T) {
	loop := logintest.Serve(t, plainServer, redirectTo("db.test", 1433))
	mustFail(t, "max redirects=3", reaching(loop), `"max redirects"`)
	if logins := len(loop.Clients()); logins != 4 {
		t.Errorf("%d logins", logins)
	}
	mustFail(t, "", reaching(logintest.Serve(t, plainServer, redirectTo("db.test", 0))), "port")
}
