package krb5

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/logintest"
	"github.com/millrace/millrace/internal/testkit/testcert"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/mssql/internal/msconnect"
	"github.com/millrace/millrace/mssql/msdsn"
)

const password = "correct horse"

// configure points this process and its children at a realm whose files are all
// in one folder and whose KDC is at addr, with no use of DNS. It returns the folder.
func configure(t *testing.T, addr string) string {
	conf := testenv.WriteFile(t, "krb5.conf", nil)
	dir := filepath.Dir(conf)
	text := strings.NewReplacer("ADDR", addr, "DIR", dir).Replace(`[libdefaults]
  default_realm = MILL.TEST
  default_keytab_name = FILE:DIR/absent
  default_client_keytab_name = FILE:DIR/absent
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_canonicalize_hostname = false
  rdns = false
  udp_preference_limit = 1
[realms]
  MILL.TEST = {
    kdc = ADDR
    kdc_listen = ADDR
    kdc_tcp_listen = ADDR
    database_name = DIR/principals
    key_stash_file = DIR/stash
  }
[logging]
  default = FILE:DIR/log
`)
	testkit.Check(t, os.WriteFile(conf, []byte(text), 0o600))
	for name, value := range map[string]string{"KRB5_CONFIG": conf, "KRB5_KDC_PROFILE": conf, "KRB5RCACHEDIR": dir, "KRB5_KTNAME": "", "KRB5CCNAME": ""} {
		t.Setenv(name, value)
	}
	return dir
}

func run(t *testing.T, input, program string, args ...string) {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, program), args...)
	cmd.Stdin = strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

// startRealm runs MIT's KDC with the user ann and a SQL Server at db.test. The
// folder it returns has ann.keytab, ann.cache and server.keytab.
func startRealm(t *testing.T) string {
	addr, err := testenv.FreeAddr()
	testkit.Check(t, err)
	dir := configure(t, addr)
	run(t, "", "kdb5_util", "create", "-s", "-P", "master")
	run(t, fmt.Sprintf(`addprinc +requires_preauth -pw %q ann
addprinc -randkey MSSQLSvc/db.test:1433
ktadd -norandkey -k %[2]s/ann.keytab ann
ktadd -k %[2]s/server.keytab MSSQLSvc/db.test:1433
`, password, dir), "kadmin.local")

	kdc := exec.CommandContext(t.Context(), testenv.Program(t, "krb5kdc"), "-n")
	testkit.Check(t, kdc.Start())
	t.Cleanup(func() { _ = kdc.Wait() })
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("tcp", addr)
		if err == nil {
			conn.Close()
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("the KDC did not start: %v", err)
		}
	}
	run(t, password+"\n", "kinit", "-c", dir+"/ann.cache", "ann")
	return dir
}

func serve(t *testing.T, respond func(*tdslogin.Accepted)) *logintest.Server {
	return logintest.Serve(t, tdslogin.Policy{TLS: testcert.New(t, "db").Server, Minimum: tdslogin.Everything}, respond)
}

// login returns the name that the server took the client for.
func login(ctx context.Context, server *logintest.Server, keys string) (string, error) {
	cfg, err := msdsn.Parse("server=db.test;authenticator=krb5;krb5-dnslookupkdc=false;" + keys)
	if err != nil {
		return "", err
	}
	network := &logintest.Network{Routes: map[string]string{"tcp db.test:1433": server.Addr}}
	session, err := msconnect.Connect(ctx, &cfg, msconnect.Options{Dialer: network})
	if err != nil {
		return "", err
	}
	return session.Database, session.Socket.Close()
}

func wantFailure(t *testing.T, server *logintest.Server, keys, want string) {
	t.Helper()
	if _, err := login(t.Context(), server, keys); !testkit.Says(err, want) || strings.Contains(err.Error(), password) {
		t.Errorf("%s: got %v; want %q and no password", keys, err, want)
	}
}

func TestAgainstMITKerberos(t *testing.T) {
	dir := startRealm(t)
	judge := logintest.NewGSSAPI(t, "KRB5_KTNAME="+dir+"/server.keytab")
	server := serve(t, judge.Respond)
	for name, c := range map[string]struct{ keys, variable, value string }{
		"password":        {keys: "user id=ann@MILL.TEST;password=" + password},
		"default realm":   {keys: "user id=ann;password=" + password},
		"keytab":          {keys: "user id=ann;krb5-realm=MILL.TEST;krb5-keytabfile=" + dir + "/ann.keytab"},
		"keytab variable": {"user id=ann", "KRB5_KTNAME", dir + "/ann.keytab"},
		"cache":           {keys: "krb5-credcachefile=" + dir + "/ann.cache"},
		"cache variable":  {"", "KRB5CCNAME", "FILE:" + dir + "/ann.cache"},
		"stated SPN":      {keys: "serverspn=MSSQLSvc/db.test:1433@MILL.TEST;krb5-credcachefile=" + dir + "/ann.cache"},
		"channel binding": {keys: "epa enabled=true;krb5-credcachefile=" + dir + "/ann.cache"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.variable != "" {
				t.Setenv(c.variable, c.value)
			}
			if who, err := login(t.Context(), server, c.keys); err != nil || who != "ann@MILL.TEST" {
				t.Errorf("logged in as %q, error %v", who, err)
			}
		})
	}
	wantFailure(t, server, "user id=ann;password=not "+password, "KDC_ERR_PREAUTH_FAILED")
	wantFailure(t, server, "serverspn=MSSQLSvc/other.test:1;user id=ann;password="+password, `"serverspn"`)

	judge.OtherChannel = true
	wantFailure(t, serve(t, judge.Respond), "epa enabled=true;user id=ann;password="+password, "18456")
}

func TestBadSettings(t *testing.T) {
	dir := configure(t, logintest.Listen(t, func(net.Conn) {}).Addr)
	cut := testenv.WriteFile(t, "cut", []byte("\x05\x02\x00\x00\x7f\xff"+password))
	server := serve(t, logintest.Welcome)
	for keys, want := range map[string]string{
		"":                                   "no credentials",
		"krb5-keytabfile=" + cut:             `"user id"`,
		"user id=ann;krb5-keytabfile=" + cut: "malformed",
		"krb5-credcachefile=" + cut:          "malformed",
		"krb5-credcachefile=KEYRING:x":       "must name a file",
		"krb5-configfile=" + dir + "/absent": "krb5-configfile",
		"krb5-udppreferencelimit=x":          "whole number",
		"krb5-dnslookupkdc=x":                "true or false",
	} {
		wantFailure(t, server, keys, want)
	}
}

func TestCancelDoesNotWaitForTheKDC(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	configure(t, logintest.Listen(t, func(conn net.Conn) {
		cancel()
		<-t.Context().Done()
	}).Addr)
	if _, err := login(ctx, serve(t, logintest.Welcome), "user id=ann;password="+password); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestServersVerdict(t *testing.T) {
	for token, accepted := range map[string]bool{
		"\xa1\x07\x30\x05\xa0\x03\x0a\x01\x00": true,
		"\xa1\x07\x30\x05\xa0\x03\x0a\x01\x02": false,
		"\xa1\x07":                             false,
	} {
		if _, err := (exchange{}).Answer([]byte(token)); (err == nil) != accepted {
			t.Errorf("%x: %v", token, err)
		}
	}
}
