package mysql_test

import (
	"database/sql/driver"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/mysql"
)

const everySetting = "u:p@tcp(h:1)/d?allowAllFiles=true&allowCleartextPasswords=true&allowFallbackToPlaintext=true" +
	"&allowNativePasswords=false&allowOldPasswords=true&checkConnLiveness=false&clientFoundRows=true&charset=utf8mb4,utf8" +
	"&collation=utf8mb4_bin&columnsWithAlias=true&connectionAttributes=a%3Ab&compress=true&interpolateParams=true" +
	"&loc=Asia%2FTokyo&multiStatements=true&parseTime=true&timeTruncate=1ms&tinyInt1IsBool=true&readTimeout=1s" +
	"&rejectReadOnly=true&timeout=2s&tls=skip-verify&writeTimeout=3s&maxAllowedPacket=0&killQueryOnCancel=false" +
	"&maxColumns=4&maxLoginRounds=5&maxRowSize=6&pipeline=false&requireWritable=true&resetConnection=true&statementCache=0&z=%271%27&a=2"

// goodDSNs maps each DSN to its usual spelling.
var goodDSNs = map[string]string{
	everySetting:                           everySetting,
	"":                                     "tcp(127.0.0.1:3306)/",
	"@/":                                   "tcp(127.0.0.1:3306)/",
	"unix/":                                "unix(/tmp/mysql.sock)/",
	"u@unix(/a/b.sock)/d":                  "u@unix(/a/b.sock)/d",
	"u:p@:/?(x)@tcp(host)/a%2Fb":           "u:p@:/?(x)@tcp(host:3306)/a%2Fb",
	"tcp(a, b:1,::1)/":                     "tcp(a:3306,b:1,[::1]:3306)/",
	"unix(/a,b)/":                          "unix(/a,b)/",
	"mysql://u:p,q@a:1,[::1],b/d,e":        "u:p,q@tcp(a:1,[::1]:3306,b:3306)/d%2Ce",
	"tcp(::1)/":                            "tcp([::1]:3306)/",
	"tcp([::1])/":                          "tcp([::1]:3306)/",
	"/?parseTime=1&tls=0&flag&a=1&b=2&a=3": "tcp(127.0.0.1:3306)/?parseTime=true&tls=false&b=2&a=3",
	"/?tls=Preferred":                      "tcp(127.0.0.1:3306)/?allowFallbackToPlaintext=true&tls=preferred",
	"/?parsetime=true":                     "tcp(127.0.0.1:3306)/?parsetime=true",
	"mysql://p@tcp(h:1)/d":                 "mysql://p@tcp(h:1)/d",
	"/?loc=UTC&tlsCA=a%2Fca.pem":           "tcp(127.0.0.1:3306)/?loc=UTC&tlsCA=a%2Fca.pem",
	"mysql://h":                            "tcp(h:3306)/",
	"mariadb://u:p%40%2F@[::1]:1/a%20b?loc=Asia/Tokyo": "u:p@/@tcp([::1]:1)/a%20b?loc=Asia%2FTokyo",
	"mysql://u@/d?socket=/a/b.sock":                    "u@unix(/a/b.sock)/d",
}

func TestParseDSN(t *testing.T) {
	for dsn, want := range goodDSNs {
		cfg, err := mysql.ParseDSN(dsn)
		testkit.Check(t, err)
		testkit.Equal(t, cfg.FormatDSN(), want, dsn)
	}
	cfg := testkit.Must(mysql.ParseDSN(everySetting))
	testkit.Equal(t, [3]time.Duration{cfg.ReadTimeout, cfg.Timeout, cfg.WriteTimeout}, [3]time.Duration{1e9, 2e9, 3e9}, "timeouts")
	testkit.Equal(t, cfg.Params["z"], "'1'", "variable")
	testkit.Equal(t, testkit.Must(mysql.ParseDSN("tcp(db.example)/?tls=true")).TLS.ServerName, "db.example", "verified name")
}

func TestBadDSNNamesItsCauseAndNotThePassword(t *testing.T) {
	for dsn, cause := range map[string]string{
		"u:secret@tcp(h)":               "no slash",
		"u:secret@tcp(h/d":              "closing parenthesis",
		"u:secret@tcp(h)/d?loc=A/B":     "%2F",
		"u:secret@h:3306/d":             "needs an address",
		"u:secret@tcp(a]b)/":            "the address is not",
		"u:secret@tcp(a,)/":             "an empty one",
		"mysql://u:secret@a,,b":         "an empty one",
		"mysql://u:1,secret/b@h/d":      "percent-encode",
		"mysql://u:secret@a:x,b/d":      "percent-encode",
		"u:secret/d":                    "needs an address",
		"u:secret(h)/d":                 "the network is not",
		"u:/%secret@tcp(h)":             "bad escape",
		"u:secret@/%zz":                 "bad escape",
		"u:secret@/?a=%secret":          "bad escape",
		"u:secret@/?parseTime=yes":      "parseTime must be true",
		"u:secret@/?timeout=30":         "timeout must be a duration",
		"u:secret@/?loc=Nowhere":        "loc must be",
		"u:secret@/?statementCache=-1":  "statementCache must be",
		"u:secret@/?tls=false&tlsCA=a":  "leave one of them out",
		"u:secret@/?tlsCA=nonesuch.pem": "nonesuch.pem",
		"u:secret@/?tlsCA=doc.go":       "no certificate",
		"u:secret@/?strict=true":        "strict is not supported",
		"u:secret@/?tls=nonesuch":       "RegisterTLSConfig",
		"mysql://u:secret%@h/d":         "percent-encode",
		"mysql://u:1/secret@h/d":        "percent-encode",
		"mysql://u:1?secret@h/d":        "percent-encode",
		"mysql://u:a@secret#@h/d":       "percent-encode",
		"mysql://u:a@secret/b@h/d":      "percent-encode",
		"mysql://u:a@secret?b@h/d":      "percent-encode",
	} {
		err := ping(dsn)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want an error that says %q", dsn, err, cause)
		}
	}
}

func TestOptionsAndClone(t *testing.T) {
	cfg := mysql.NewConfig()
	cfg.Params = map[string]string{"b": "1", "a": "2"}
	testkit.Check(t, cfg.Apply(mysql.AddParam("c", "3"), mysql.AddParam("a", "4"), mysql.Charset("latin1", "latin1_bin"),
		mysql.EnableCompression(true), mysql.TimeTruncate(time.Second), mysql.TinyInt1IsBool(true), mysql.OIDCToken("jwt"),
		mysql.KillQueryOnCancel(false), mysql.MaxColumns(1), mysql.MaxLoginRounds(2), mysql.MaxRowSize(3),
		mysql.Pipeline(false), mysql.ResetConnection(true), mysql.StatementCache(4)))
	const want = "/?charset=latin1&collation=latin1_bin&compress=true&timeTruncate=1s&tinyInt1IsBool=true&killQueryOnCancel=false" +
		"&maxColumns=1&maxLoginRounds=2&maxRowSize=3&pipeline=false&resetConnection=true&statementCache=4&b=1&c=3&a=4"
	testkit.Check(t, cfg.Clone().Apply(mysql.AddParam("b", "5")))
	testkit.Equal(t, cfg.FormatDSN(), want, "DSN")
	testkit.WantText(t, cfg.Apply(mysql.MaxRowSize(-1)), "negative")

	// A literal cannot mention the cache, so it must not turn that off.
	if dsn := (&mysql.Config{User: "u"}).FormatDSN(); strings.Contains(dsn, "statementCache") {
		t.Errorf("a Config literal gives %s", dsn)
	}
}

func TestNullTime(t *testing.T) {
	at := time.Date(2024, 1, 2, 3, 4, 5, 6000, time.UTC)
	for _, c := range []struct {
		from any
		want driver.Value
	}{{nil, nil}, {at, at}, {"2024-01-02 03:04:05.000006", at}, {[]byte("0000-00-00"), time.Time{}}} {
		var nt mysql.NullTime
		testkit.Check(t, nt.Scan(c.from))
		testkit.Equal(t, testkit.Must(nt.Value()), c.want, "value")
	}
	testkit.WantText(t, new(mysql.NullTime).Scan("2024-02-30"), "2024-02-30")
	testkit.WantText(t, new(mysql.NullTime).Scan(1), "int")
}

func FuzzParseDSN(f *testing.F) {
	for dsn := range goodDSNs {
		f.Add(dsn)
	}
	f.Fuzz(func(t *testing.T, dsn string) {
		cfg, err := mysql.ParseDSN(dsn)
		// The plain form has no escapes for these.
		if err != nil || cfg.User == "" && cfg.Passwd != "" || strings.ContainsAny(cfg.User+cfg.Net, ":") || strings.Contains(cfg.Addr, "@") {
			return
		}
		for name := range cfg.Params {
			if strings.Contains(name, "/") {
				return
			}
		}
		again, err := mysql.ParseDSN(cfg.FormatDSN())
		if err != nil || again.FormatDSN() != cfg.FormatDSN() || again.Passwd != cfg.Passwd || len(cfg.Params) > 0 && !reflect.DeepEqual(again.Params, cfg.Params) {
			t.Fatalf("%q was written as %q, which reads as %+v, %v", dsn, cfg.FormatDSN(), again, err)
		}
	})
}
