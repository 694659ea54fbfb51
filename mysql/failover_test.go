package mysql_test

import (
	"context"
	"crypto/x509"
	"database/sql"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/mysql"
)

// scriptedHosts opens a pool whose hosts a, b and so on are the scripts, and which keeps no connection.
func scriptedHosts(t *testing.T, params string, hosts ...*script) *sql.DB {
	names := strings.Split("abc"[:len(hosts)], "")
	db := openConfig(t, "user:secret@tcp("+strings.Join(names, ",")+")/?"+params, func(cfg *mysql.Config) {
		cfg.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
			return hosts[addr[0]-'a'].dial(ctx, network, addr)
		}
	})
	db.SetMaxIdleConns(0)
	return db
}

func silentHost() *script { return &script{messages: [][]byte{nil}, stall: true} }

func TestSilentHostCostsOneConnectionItsHeadStart(t *testing.T) {
	for deadline, want := range map[time.Duration]time.Duration{time.Hour: 4 * time.Second, 900 * time.Millisecond: 600 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			first := silentHost()
			db := scriptedHosts(t, "", first, silentHost(), &script{messages: loggedIn(packets(1, okPayload))})
			for _, want := range []time.Duration{want, 0} {
				ctx, cancel := context.WithTimeout(t.Context(), deadline)
				began := time.Now()
				testkit.Check(t, db.PingContext(ctx))
				cancel()
				testkit.Equal(t, time.Since(began), want, "the wait")
			}
			testkit.Check(t, db.Close())
			testkit.Equal(t, first.dials, 1, "tries of the silent host")
		})
	}
}

func TestErrorNamesEachHostsCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		full := &script{messages: [][]byte{packets(0, mysqlwire.Error{Number: 1040, Message: "Too many connections"}.Append(nil))}}
		db := scriptedHosts(t, "", silentHost(), full, &script{messages: [][]byte{nil}})
		err := db.Ping()
		testkit.WantText(t, err, "[a:3306] mysql: a:3306 has not finished the login after 20s", "[b:3306] Error 1040", "[c:3306] mysql: invalid connection")
		wantNumber(t, err, 1040)

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		testkit.Equal(t, db.PingContext(ctx), context.Canceled)
	})
}

func TestEachHostHasItsOwnEncryption(t *testing.T) {
	t.Parallel()
	s := mysqltest.MariaDB(t)
	isEncrypted := func(db *sql.DB) bool {
		return testkit.Must(dump(t.Context(), db, "SHOW STATUS LIKE 'Ssl_cipher'")) != "Ssl_cipher,"
	}
	remote := strings.Replace(s.Addr, "127.0.0.1", "db.test", 1) // for which the certificate is not
	testkit.Equal(t, isEncrypted(single(t, s.WithHosts(s.RootDSN, remote, s.Addr))), false, "loopback is encrypted")
	shut := s.Door(t)
	shut.Crash()
	testkit.WantText(t, single(t, s.WithHosts(s.RootDSN, shut.Addr, remote)).Ping(), "TLS with db.test")

	var mu sync.Mutex
	var names []string
	err := openConfig(t, s.WithHosts(s.RootDSN, remote)+"?tls=true", func(cfg *mysql.Config) {
		cfg.Addr += "," + s.Addr
		cfg.TLS.RootCAs = x509.NewCertPool()
		testkit.Check(t, cfg.Apply(mysql.BeforeConnect(func(_ context.Context, cfg *mysql.Config) error {
			mu.Lock()
			defer mu.Unlock()
			names = append(names, cfg.TLS.ServerName)
			return nil
		})))
	}).Ping()
	testkit.WantText(t, err, "TLS with db.test", "TLS with 127.0.0.1")
	testkit.Equal(t, strings.Join(names, " "), "db.test 127.0.0.1", "the verified names")
}

func TestCancellingKillsOnTheStatementsOwnHost(t *testing.T) {
	t.Parallel()
	s := mysqltest.MariaDB(t)
	first, second := s.Door(t), s.Door(t)
	second.IsShut.Store(true)
	db, admin := mysqltest.Open(t, s.WithHosts(s.RootDSN, first.Addr, second.Addr)), s.Open(t)
	conn := testkit.Must(db.Conn(t.Context()))
	defer conn.Close()
	id := connectionID(t, conn)
	second.IsShut.Store(false)
	first.IsShut.Store(true)
	testkit.Check(t, db.Ping()) // the pool goes on to the second
	first.IsShut.Store(false)
	second.Crash()

	const slow = "DO SLEEP(600)"
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- testkit.ErrorOf(conn.ExecContext(ctx, slow)) }()
	testkit.Eventually(t, "the statement runs", func() bool { return isRunning(t, admin, id, slow) })
	before := first.Knocks.Load()
	cancel()
	testkit.Equal(t, <-ended, context.Canceled) // and not that it may still be running
	testkit.Equal(t, first.Knocks.Load(), before+1, "connections to its host")
	testkit.Eventually(t, "the session ends", func() bool { return hasGone(t, admin, id) })
}

func TestRequireWritableReadsEachSetting(t *testing.T) {
	host := func(readOnly, ofInnoDB string) *script {
		text := column("fact", mysqlrow.TypeVarString)
		return &script{messages: loggedIn(packets(1, []byte{2}, text, text, textRow(readOnly, ofInnoDB), endOfRows), packets(1, okPayload))}
	}
	err := scriptedHosts(t, "requireWritable=true", host("1", "0"), host("0", "1"), host("NO_LOCK", "OFF")).Ping()
	testkit.WantIs(t, err, mysql.ErrReadOnly)
	testkit.WantText(t, err, "a:3306 has read_only on", "b:3306 has innodb_read_only on", "c:3306 has read_only on")
	testkit.Check(t, scriptedHosts(t, "requireWritable=true", host("ON", "OFF"), host("OFF", "OFF")).Ping())
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		testkit.Check(t, single(t, s.PlainDSN(t, "requireWritable=true")).Ping())
	})
}

func TestPoolLeavesADemotedPrimary(t *testing.T) {
	mysql.SetWritableFor(t, time.Hour)
	old, next := mysqltest.StartMariaDB(t), mysqltest.MariaDB(t)
	dsn := next.PlainDSN(t, "requireWritable=true")
	name := testkit.Must(mysql.ParseDSN(dsn)).DBName
	oldAdmin, nextAdmin := single(t, old.RootDSN), single(t, dsn)
	for _, statement := range []string{"CREATE DATABASE " + name, "USE " + name, "GRANT ALL ON " + name + ".* TO " + name + "@localhost IDENTIFIED BY 'secret'"} {
		exec(t, oldAdmin, statement)
	}
	exec(t, oldAdmin, "CREATE TABLE t (n INT)")
	exec(t, nextAdmin, "CREATE TABLE t (n INT)")
	door := next.Door(t)
	// demoted returns a pool whose idle connections lead to a server that has just become read-only.
	demoted := func() *sql.DB {
		exec(t, oldAdmin, "SET GLOBAL read_only = 0")
		door.IsShut.Store(true)
		db := mysqltest.Open(t, next.WithHosts(dsn, old.Addr, door.Addr))
		db.SetMaxIdleConns(5)
		var conns []*sql.Conn
		for range 5 {
			conns = append(conns, testkit.Must(db.Conn(t.Context())))
		}
		for _, conn := range conns {
			conn.Close()
		}
		door.IsShut.Store(false)
		exec(t, oldAdmin, "SET GLOBAL read_only = 1")
		return db
	}
	exec(t, demoted(), "INSERT INTO t VALUES (?)", 1)

	db := demoted()
	for _, isRefused := range []bool{true, false} {
		tx := testkit.Must(db.Begin())
		if _, err := tx.Exec("INSERT INTO t VALUES (2)"); isRefused {
			wantNumber(t, err, 1290)
			testkit.Check(t, tx.Rollback())
		} else {
			testkit.Check(t, tx.Commit())
		}
	}
	expect(t, nextAdmin, "1;2", "SELECT n FROM t ORDER BY n")
	expect(t, oldAdmin, "0", "SELECT COUNT(*) FROM t")

	db = demoted()
	mysql.SetWritableFor(t, 0)
	// A reader is refused nothing, and work that keeps to one host must not choose the old one.
	testkit.Equal(t, testkit.Must(dump(driverkit.OnOneHost(t.Context()), db, "SELECT COUNT(*) FROM t")), "2")
}
