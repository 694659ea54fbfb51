package postgres_test

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testkit/logintest"
	"github.com/millrace/millrace/internal/testkit/pgtest"
	"github.com/millrace/millrace/internal/testkit/testcert"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/postgres"
	_ "github.com/millrace/millrace/postgres/dropin"

	. "github.com/millrace/millrace/internal/testkit"
)

func TestEveryWayToSayWhereToConnect(t *testing.T) {
	s := pgtest.Newest(t)
	user, _ := s.NewUser(t, "")
	host, port, _ := net.SplitHostPort(s.Addr)
	_, closed, _ := net.SplitHostPort(Must(testenv.FreeAddr()))
	t.Setenv("PGPASSFILE", testenv.WriteFile(t, "pgpass", []byte("*:*:*:"+user+":secret\n")))
	t.Setenv("PGSERVICEFILE", testenv.WriteFile(t, "services", fmt.Appendf(nil, "[shop]\nhost=%s\nport=%s\n", host, port)))
	t.Setenv("PGUSER", user)
	t.Setenv("PGDATABASE", "postgres")
	for _, dsn := range []string{
		"postgresql://" + s.Addr + "?channel_binding=require&keepalives=1&keepalives_idle=30&gssencmode=disable&ssl_min_protocol_version=TLSv1.3",
		"postgres://" + host + ":" + closed + "," + s.Addr + "/postgres?target_session_attrs=read-write&load_balance_hosts=random",
		"host=" + s.SocketDir + " port=" + port,
		"host=localhost hostaddr=" + host + " port=" + port + " fallback_application_name='a b'",
		"service=shop",
	} {
		Equal(t, one[string](t, pgtest.Open(t, dsn), "SELECT current_user"), user, dsn)
	}
	Equal(t, one[string](t, pgtest.Open(t, "service=shop search_path=a,b"), "SHOW search_path"), "a,b")
	WantText(t, pgtest.Open(t, "service=shop target_session_attrs=standby").Ping(), "standby")
	wantCode(t, pgtest.Open(t, "service=shop password=wrong").Ping(), "28P01")
	WantText(t, ErrorOf(sql.Open("millrace-postgres", "max_row_size=big")), "max_row_size")

	rotating := openWith(t, "service=shop password=old", func(cfg *postgres.Config) {
		cfg.BeforeConnect = func(_ context.Context, cfg *postgres.Config) error {
			cfg.Password = "secret"
			return nil
		}
	})
	Check(t, rotating.Ping())
	for _, name := range []string{"pgx", "pgx/v5"} {
		db := Must(sql.Open(name, "service=shop"))
		Equal(t, db.Driver(), driver.Driver(postgres.Driver{}))
		Check(t, errors.Join(db.Ping(), db.Close()))
	}
}

// ping connects to an address on loopback, under another host's name.
func ping(t *testing.T, dsn, address string) error {
	return openWith(t, dsn, func(cfg *postgres.Config) {
		cfg.LookupFunc = func(context.Context, string) ([]string, error) { return []string{"127.0.0.1"}, nil }
		cfg.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
	}).Ping()
}

func TestAnotherHostIsVerifiedUnlessSSLModeSaysOtherwise(t *testing.T) {
	s := pgtest.Newest(t)
	const url, keywords = "postgres://postgres@db.test/postgres", "host=db.test user=postgres"
	root := "sslrootcert=" + testenv.WriteFile(t, "root.pem", testcert.PEM(testcert.Local()))
	for _, dsn := range []string{url, url + "?", url + "?application_name=sslmode", keywords, "host=localhost,db.test user=postgres", url + "?" + root} {
		WantText(t, ping(t, dsn, s.Addr), "certificate", "sslrootcert")
	}
	remedy := "sslrootcert"
	if one[int](t, s.Open(t), "SELECT current_setting('server_version_num')::int") < 170000 {
		remedy = "PostgreSQL 17"
	}
	WantText(t, ping(t, url+"?sslnegotiation=direct", s.Addr), remedy)
	for _, dsn := range []string{
		url + "?sslmode=require", url + "?sslmode=prefer", keywords + " sslmode=prefer", url + "?sslmode=disable", url + "?sslmode=verify-ca&" + root,
		"host=localhost user=postgres", "host=localhost user=postgres sslmode=verify-full " + root,
	} {
		Equal(t, ping(t, dsn, s.Addr), nil, dsn)
	}

	heard := make(chan []byte, 1)
	plain := logintest.Listen(t, func(conn net.Conn) {
		defer conn.Close()
		_, _ = conn.Write([]byte("N")) // no TLS
		all, _ := io.ReadAll(conn)
		heard <- all
	})
	WantText(t, ping(t, keywords+" password=secret", plain.Addr), "sslmode=disable")
	if sent := <-heard; bytes.Contains(sent, []byte("postgres")) {
		t.Errorf("sent %q in the clear", sent)
	}
	t.Setenv("PGSSLMODE", "prefer")
	Check(t, ping(t, url, s.Addr))
}

func TestNoErrorHoldsThePassword(t *testing.T) {
	address := Must(testenv.FreeAddr())
	for _, dsn := range []string{
		"postgres://u:hunter@two@" + address + "/d", "postgres://localhost:1/hunter@" + address, "postgres://u:hunter%zz@" + address,
		"postgres://u:hunter@" + address + "?sslmode=x", "postgres://u:hunter@" + address + "?hunter", "postgres://" + address + "?password=x&hunter",
		"password=x hunter host=localhost", "password='hunter", "password=hunter port=x", "mysql://u:hunter@" + address, "postgres://u:hunter@" + address,
	} {
		db, err := sql.Open("millrace-postgres", dsn)
		if err == nil {
			err = errors.Join(db.Ping(), db.Close())
		}
		if err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: %v", dsn, err)
		}
	}
}

func TestALoginThatGetsNoAnswerEnds(t *testing.T) {
	silent := logintest.Listen(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	WantText(t, pgtest.Open(t, "postgres://u@"+silent.Addr+"?connect_timeout=1").Ping(), "timeout")
	Equal(t, Must(postgres.ParseConfig("")).ConnectTimeout, 20*time.Second)
}
