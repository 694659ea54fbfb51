package mysql_test

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/testcert"
	"github.com/millrace/millrace/mysql"
)

// account makes a user, and returns a function that logs in as that user.
func account(t *testing.T, s *mysqltest.Server, identified string) func(password, params string) error {
	root, user := mysqltest.Open(t, s.RootDSN), "u"+rand.Text()[:12]
	for _, host := range []string{"%", "localhost"} {
		exec(t, root, fmt.Sprintf("CREATE USER %s@'%s' IDENTIFIED %s", user, host, identified))
		t.Cleanup(func() { exec(t, root, fmt.Sprintf("DROP USER %s@'%s'", user, host)) })
	}
	return func(password, params string) error {
		return ping(user + ":" + password + "@tcp(" + s.Addr + ")/?" + params)
	}
}

func ping(dsn string) error {
	db, err := sql.Open("millrace-mysql", dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	return db.Ping()
}

func TestLoginByEachPlugin(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		t.Parallel()
		root := s.Open(t)
		for _, plugin := range []string{"mysql_native_password", "caching_sha2_password", "sha256_password", "ed25519", "parsec"} {
			if get[int](t, root, "SELECT COUNT(*) FROM information_schema.PLUGINS WHERE PLUGIN_NAME = ? AND PLUGIN_STATUS = 'ACTIVE'", plugin) == 0 {
				continue
			}
			// The lengths lie around the nonce's, which masks the password for RSA.
			for _, password := range []string{"", "p@:/ é", strings.Repeat("a", 19), strings.Repeat("b", 20), strings.Repeat("c", 41)} {
				identified := "WITH " + plugin + " BY '" + password + "'"
				if s.MariaDB {
					identified = "VIA " + plugin + " USING PASSWORD('" + password + "')"
				}
				if password == "" && plugin == "ed25519" {
					continue
				}
				for _, params := range []string{"", "tls=skip-verify"} {
					if s.IsOld() && (params != "" || plugin == "sha256_password") {
						continue // conda-forge's build has neither RSA nor a TLS that Go accepts
					}
					login := account(t, s, identified)
					// caching_sha2_password's cache is cold, and then warm.
					if err := errors.Join(login(password, params), login(password, params)); err != nil {
						t.Errorf("%s, %q, %s: %v", plugin, password, params, err)
					}
					err := login("wrong-secret", params)
					wantNumber(t, err, 1045)
					testkit.Equal(t, strings.Contains(fmt.Sprint(err), "wrong-secret"), false, "the error holds the password")
				}
			}
		}
	})
}

func TestLoginWithAPinnedKey(t *testing.T) {
	for _, s := range mysqltest.MySQL(t) {
		if s.IsOld() {
			continue
		}
		var name, key string
		testkit.Check(t, s.Open(t).QueryRow("SHOW STATUS LIKE 'Caching_sha2_password_rsa_public_key'").Scan(&name, &key))
		public := testkit.Must(mysqlwire.ParsePublicKey([]byte(key)))
		mysql.RegisterServerPubKey("pinned", public)
		testkit.Check(t, account(t, s, "WITH caching_sha2_password BY 'pw'")("pw", "serverPubKey=pinned&allowNativePasswords=false"))

		public.E = 3
		wantNumber(t, account(t, s, "WITH caching_sha2_password BY 'pw'")("pw", "serverPubKey=pinned"), 1045)
		mysql.DeregisterServerPubKey("pinned")
		testkit.WantText(t, ping("/?serverPubKey=pinned"), "RegisterServerPubKey")
	}
}

func TestLoginOptionsOnAServerOfOurOwn(t *testing.T) {
	t.Parallel()
	s := mysqltest.StartMariaDB(t, "--skip-secure-auth", "--performance-schema=1")
	roots := x509.NewCertPool()
	roots.AddCert(testcert.Local().Leaf)

	t.Run("TLS", func(t *testing.T) {
		testkit.Check(t, mysql.RegisterTLSConfig("ours", &tls.Config{RootCAs: roots}))
		testkit.Check(t, mysql.RegisterTLSConfig("misnamed", &tls.Config{RootCAs: roots, ServerName: "other.invalid"}))
		defer mysql.DeregisterTLSConfig("ours")
		defer mysql.DeregisterTLSConfig("misnamed")
		for setting, encrypted := range map[string]bool{"ours": true, "preferred": true, "skip-verify&compress=true": true, "false": false} {
			version := testkit.Must(dump(t.Context(), s.Open(t, "tls="+setting), "SHOW STATUS LIKE 'Ssl_version'"))
			testkit.Equal(t, strings.Contains(version, "TLS"), encrypted, "encrypted with tls="+setting)
		}
		testkit.WantText(t, ping(s.RootDSN+"?tls=true"), "TLS", "certificate")
		testkit.WantText(t, ping(s.RootDSN+"?tls=true&allowFallbackToPlaintext=true"), "certificate")
		testkit.WantText(t, ping(s.RootDSN+"?tls=misnamed"), "other.invalid")
		testkit.WantText(t, mysql.RegisterTLSConfig("Preferred", nil), "another name")
	})
	t.Run("addresses", func(t *testing.T) {
		testkit.Check(t, ping("root@unix("+s.Socket+")/"))
		testkit.Check(t, ping("mysql://root@/mysql?socket="+s.Socket))
		testkit.Check(t, ping("mysql://root@"+s.Addr))
		mysql.RegisterDialContext("custom", func(ctx context.Context, addr string) (net.Conn, error) {
			testkit.Equal(t, addr, "any:thing", "address")
			return new(net.Dialer).DialContext(ctx, "tcp", s.Addr)
		})
		testkit.Check(t, ping("root@custom(any:thing)/"))
		mysql.DeregisterDialContext("custom")
		testkit.WantText(t, ping("root@custom(any:thing)/"), "RegisterDialContext")
		wantNumber(t, ping(s.RootDSN+"nonesuch"), 1049)
	})
	t.Run("weak plugins", func(t *testing.T) {
		hash := get[string](t, s.Open(t), "SELECT OLD_PASSWORD('a secret')")
		old := account(t, s, "BY PASSWORD '"+hash+"'")
		testkit.WantIs(t, old("a secret", ""), mysql.ErrOldPassword)
		testkit.Check(t, old("a secret", "allowOldPasswords=true"))
		wantNumber(t, old("another", "allowOldPasswords=true"), 1045)
		testkit.WantIs(t, account(t, s, "BY 'pw'")("pw", "allowNativePasswords=false"), mysql.ErrNativePassword)
	})
	t.Run("BeforeConnect", func(t *testing.T) {
		db := openConfig(t, "nobody@tcp("+s.Addr+")/", func(cfg *mysql.Config) {
			testkit.Check(t, cfg.Apply(mysql.BeforeConnect(func(_ context.Context, cfg *mysql.Config) error {
				cfg.User, cfg.ConnectionAttributes = "root", "app:a:b,ignored"
				return nil
			})))
		})
		expect(t, db, "millrace;a:b", "SELECT ATTR_VALUE FROM performance_schema.session_connect_attrs "+
			"WHERE PROCESSLIST_ID = CONNECTION_ID() AND ATTR_NAME IN ('_client_name', 'app', 'ignored') ORDER BY ORDINAL_POSITION")
	})
}
