package orm

import (
	"crypto/tls"
	"encoding/pem"
	"net/url"
	"testing"
	"testing/fstest"

	"github.com/golang-migrate/migrate/v4"
	_ "github.com/golang-migrate/migrate/v4/database/mysql"
	"github.com/golang-migrate/migrate/v4/source/iofs"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/testcert"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/mysql"
)

// certificateOf returns a file with the one that a server shows.
func certificateOf(t *testing.T, s *mysqltest.Server) string {
	var shown []byte
	testkit.Check(t, mysql.RegisterTLSConfig("look", &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		shown = state.PeerCertificates[0].Raw
		return nil
	}}))
	testkit.Check(t, s.Open(t, "tls=look").Ping())
	return testenv.WriteFile(t, "ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: shown}))
}

// golang-migrate registers its authority with what it takes for go-sql-driver.
func TestGolangMigrateVerifiesItsServer(t *testing.T) {
	s := mysqltest.MariaDB(t)
	dsn := s.DSN(t)
	open := func(authority string) (*migrate.Migrate, error) {
		files := fstest.MapFS{"1_seen.up.sql": {Data: []byte("CREATE TABLE seen (cipher TEXT); " +
			"INSERT INTO seen SELECT VARIABLE_VALUE FROM information_schema.SESSION_STATUS WHERE VARIABLE_NAME = 'Ssl_cipher'")}}
		return migrate.NewWithSourceInstance("files", testkit.Must(iofs.New(files, ".")),
			"mysql://"+mysqltest.WithParams(dsn, "tls=own", "x-tls-ca="+url.QueryEscape(authority)))
	}
	testkit.WantText(t, testkit.ErrorOf(open(testcert.New(t, "other", "127.0.0.1").PEMFile)), "unknown authority", "tlsCA")
	m, err := open(certificateOf(t, s))
	testkit.Check(t, err)
	defer m.Close()
	testkit.Check(t, m.Up())
	equal(t, "encrypted sessions", testkit.Must(millrace.One[int](t.Context(), mysqltest.Open(t, dsn), "SELECT COUNT(*) FROM seen WHERE cipher <> ''")), 1)
}
