package msdsn_test

import (
	"crypto/tls"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/mssql/msdsn"
)

func ExampleParse() {
	cfg, err := msdsn.Parse(`Server=tcp:db.example.com,1444;Initial Catalog=shop;UID=ann;PWD="a;b";Encrypt=strict`)
	if err != nil {
		fmt.Println(err)
		return
	}
	cfg.Database = "archive"
	fmt.Println(cfg.Host, cfg.Port, cfg.Password)
	fmt.Println(cfg.URL().Redacted())
	// Output:
	// db.example.com 1444 a;b
	// sqlserver://ann:xxxxx@db.example.com:1444?database=archive&dial+timeout=15&disableretry=false&encrypt=strict&protocol=tcp
}

func parse(t testing.TB, dsn string) msdsn.Config {
	t.Helper()
	cfg, err := msdsn.Parse(dsn)
	if err != nil {
		t.Fatalf("%s: %v", dsn, err)
	}
	return cfg
}

// settings leaves out what differs between two readings of the same settings.
func settings(c msdsn.Config) msdsn.Config {
	c.Parameters, c.ActivityID, c.TLSConfig = nil, nil, nil
	return c
}

func TestSyntax(t *testing.T) {
	for dsn, want := range map[string]map[string]string{
		"sqlserver://a%40b:p%2F%3B@h:1/i?App+Name=x+y": {"user id": "a@b", "password": "p/;", "server": `h\i`, "port": "1", "app name": "x y"},
		"sqlserver://[::1]:5?mine=1":                   {"server": "::1", "port": "5", "mine": "1"},
		"odbc: Server = h ;password={ a;}}{ } ;flag":   {"server": "h", "password": " a;}{ ", "flag": ""},
		"odbc:pwd=a}b;x=":                              {"pwd": "a}b", "x": ""},
		`Data Source=tcp:h\i,2;PWD=" a;""b";;uid = u `: {"server": `h\i`, "port": "2", "protocol": "tcp", "password": ` a;"b`, "user id": "u"},
		`password=1;pwd=a"b=c`:                         {"password": `a"b=c`},
	} {
		if got := parse(t, dsn).Parameters; !maps.Equal(got, want) {
			t.Errorf("%s: got %q", dsn, got)
		}
	}
}

func TestDefaults(t *testing.T) {
	t.Setenv("MSSQL_USE_EPA", "")
	want := msdsn.Config{
		Host: "localhost", AppName: "go-mssqldb", Workstation: "w", TrustServerCertificate: true, MultiSubnetFailover: true,
		DialTimeout: 15 * time.Second, KeepAlive: 30 * time.Second, Encoding: msdsn.EncodeParameters{Timezone: time.UTC},
		Protocols: []string{"tcp"}, ProtocolParameters: map[string]any{}, BrowserMessage: msdsn.BrowserAllInstances,
	}
	if got := settings(parse(t, "wsid=w")); !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
	t.Setenv("MSSQL_USE_EPA", "yes")
	if !parse(t, "").EpaEnabled || parse(t, "epa enabled=no").EpaEnabled {
		t.Error("MSSQL_USE_EPA is not the default of epa enabled")
	}
}

const everyKey = `server=admin:h\i,5;user id=u;password=p@/#;change password=n;database=d;encrypt=false;tlsmin=1.2;` +
	`hostnameincertificate=c;connection timeout=1;dial timeout=2;keepalive=3;packet size=99;app name=a;workstation id=w;` +
	`applicationintent=ReadOnly;failoverpartner=f;failoverport=6;failoverpartnerspn=fs;serverspn=s;multisubnetfailover=Disabled;` +
	`disableretry=yes;notraceid=1;guid conversion=true;epa enabled=true;log=3;krb5-realm=R;connect retry count=0;connectretryinterval=4;` +
	`varchar strings=true;max value size=7;max row size=11;max columns=8;max redirects=9;max login rounds=10`

func TestEveryKey(t *testing.T) {
	want := msdsn.Config{
		Host: "h", Instance: "i", Port: 5, User: "u", Password: "p@/#", ChangePassword: "n", Database: "d",
		HostInCertificateProvided: true, ConnTimeout: time.Second, DialTimeout: 2 * time.Second, KeepAlive: 3 * time.Second,
		ConnectRetries: -1, ConnectRetryInterval: 4 * time.Second,
		PacketSize: 512, AppName: "a", Workstation: "w", ReadOnlyIntent: true, FailOverPartner: "f", FailOverPort: 6,
		FailOverPartnerSPN: "fs", ServerSPN: "s", DisableRetry: true, NoTraceID: true, EpaEnabled: true, LogFlags: 3,
		Encoding:  msdsn.EncodeParameters{GuidConversion: true, Timezone: time.UTC},
		Protocols: []string{"admin"}, ProtocolParameters: map[string]any{}, BrowserMessage: msdsn.BrowserDAC,
		VarCharStrings: true, Limits: msdsn.Limits{ValueSize: 7, RowSize: 11, Columns: 8, Redirects: 9, LoginRounds: 10},
	}
	for _, dsn := range []string{everyKey, parse(t, everyKey).URL().String()} {
		got := parse(t, dsn)
		if !reflect.DeepEqual(settings(got), want) || got.Parameters["krb5-realm"] != "R" {
			t.Errorf("%s\n got %+v\nwant %+v", dsn, got, want)
		}
		if c := got.TLSConfig; c.ServerName != "c" || c.MinVersion != tls.VersionTLS12 || c.InsecureSkipVerify {
			t.Errorf("%s: TLS %+v", dsn, c)
		}
	}
}

func TestWhenALocalServerIsVerified(t *testing.T) {
	for dsn, want := range map[string]bool{
		"":                             false,
		"trustservercertificate=false": true,
		"hostnameincertificate=db":     true,
		"encrypt=false":                true,
		"encrypt=mandatory":            true,
		"encrypt=true;trustservercertificate=yes":    false,
		"encrypt=STRICT;trustservercertificate=true": true,
	} {
		cfg := parse(t, dsn)
		for _, cfg := range []msdsn.Config{cfg, parse(t, cfg.URL().String())} {
			if cfg.TLSConfig.InsecureSkipVerify == want || cfg.TrustServerCertificate == want {
				t.Errorf("%q: verified is not %v", dsn, want)
			}
		}
	}
}

func TestErrorsNameTheKeyAndNoValue(t *testing.T) {
	const secret = "hunter2"
	cases := map[string]string{
		"sqlserver://u:hunter2%zz@h":                  "percent-encode",
		"sqlserver://u:1/hunter2@h":                   "percent-encode",
		"sqlserver://u:1#hunter2@h":                   "percent-encode",
		"sqlserver://h?password=hunter2#&encrypt=1":   "percent-encode",
		"sqlserver://h?password=hunter2;encrypt=true": "separate parameters with &",
		"sqlserver://u:hunter2@h?PASSWORD=hunter2":    `"password" more than once`,
		"sqlserver://h?hunter2&hunter2":               "more than once",
		"odbc:password={hunter2":                      "closing brace",
		"odbc:password={a}hunter2}":                   "}}",
		"odbc:password=a;=hunter2":                    "no key",
		`password=hunter2";encrypt=true`:              "never closed",
		"applicationintent=ReadOnly":                  `"database"`,
		"certificate=hunter2.pem":                     `"certificate"`,
		"servercertificate=a.pem;certificate=b.pem":   "cannot go with",
		"server=h password=hunter2":                   "separator",
		"port=65536":                                  "up to 65535",
		"dial timeout=99999999999999":                 `"dial timeout"`,
		"Authentication=Active Directory Password":    "Entra",
		"sqlserver://h?fedauth=ActiveDirectoryMSI":    "Entra",
		"Column Encryption Setting=Enabled":           "Always Encrypted",
		"server=np:h":                                 "named pipes",
		`server=\\h\pipe\sql\query`:                   "named pipes",
		"server=lpc:h":                                "shared memory",

		"certificate=" + testenv.WriteFile(t, "a.pem", []byte(secret)):     "no certificate",
		"certificate=" + testenv.WriteFile(t, "a.der", []byte("0"+secret)): "x509",
	}
	for key := range strings.SplitSeq("port,failoverport,log,packet size,keepalive,connection timeout,encrypt,trustservercertificate,"+
		"tlsmin,certificate,servercertificate,timezone,protocol,pipe,disableretry,guid conversion,epa enabled,multisubnetfailover,"+
		"columnencryption,fedauth,varchar strings,max value size,max row size,max columns,max redirects,max login rounds,"+
		"connectretrycount,connectretryinterval", ",") {
		cases[key+"="+secret] = `"` + key + `"`
	}
	for dsn, want := range cases {
		if _, err := msdsn.Parse(dsn); !testkit.Says(err, want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v; want %q and no value", dsn, err, want)
		}
	}
}

func TestURLOfAHandWrittenConfig(t *testing.T) {
	cfg := msdsn.Config{Host: "tcp:::1", Instance: "i", User: "u", Password: "p w", ConnTimeout: time.Millisecond}
	const want = "sqlserver://u:p%20w@[::1]/i?connection+timeout=1&dial+timeout=0&disableretry=false&protocol=tcp"
	if got := cfg.URL().String(); got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzParse(f *testing.F) {
	for _, dsn := range []string{everyKey, "sqlserver://u:p@h:1/i?encrypt=strict", "odbc:server=h;password={a}};}", `pwd="a"";"`} {
		f.Add(dsn)
	}
	f.Fuzz(func(t *testing.T, dsn string) {
		if lower := strings.ToLower(dsn); strings.Contains(lower, "certificate=") {
			t.Skip("it may name a file")
		}
		cfg, err := msdsn.Parse(dsn)
		if err != nil {
			return
		}
		again, err := msdsn.Parse(cfg.URL().String())
		if err != nil {
			return // not every host can be written in a URL
		}
		if again.User != cfg.User || again.Password != cfg.Password || again.Database != cfg.Database ||
			again.Encryption != cfg.Encryption || again.TrustServerCertificate != cfg.TrustServerCertificate {
			t.Errorf("%+v came back from %s as %+v", cfg, cfg.URL(), again)
		}
	})
}
