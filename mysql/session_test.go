package mysql_test

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/mysql"
)

// checkKnownState holds a pool to what a program takes for granted, by what another connection sees.
func checkKnownState(t *testing.T, db, witness *sql.DB) {
	t.Helper()
	exec(t, witness, "CREATE OR REPLACE VIEW many AS SELECT n FROM "+series(2))
	exec(t, witness, "CREATE TABLE IF NOT EXISTS t (v VARCHAR(10))")
	exec(t, witness, "DELETE FROM t")
	exec(t, db, "INSERT INTO t VALUES ('é日本😀')")
	tx := testkit.Must(db.Begin())
	exec(t, tx, "INSERT INTO t VALUES (?)", "ü")
	testkit.Check(t, tx.Commit())
	exec(t, db, "INSERT INTO t VALUES (?)", "z")
	expect(t, witness, "7A;C3A9E697A5E69CACF09F9880;C3BC", "SELECT HEX(v) h FROM t ORDER BY h")
	expect(t, db, "é日本😀", "SELECT v FROM t WHERE CHAR_LENGTH(v) = 4")
	testkit.Equal(t, len(testkit.Must(millrace.All[int](t.Context(), db, "SELECT n FROM many"))), 100, "rows")
}

func TestSessionIsKnownWhateverTheDefaults(t *testing.T) {
	mysqltest.EachHostile(t, func(t *testing.T, s *mysqltest.Server) {
		dsn := s.PlainDSN(t)
		witness := single(t, dsn)
		for _, params := range []string{"", "resetConnection=true", "compress=true", "charset=nonesuch,utf8mb4", "collation=utf8mb4_bin", "@v='é'"} {
			checkKnownState(t, single(t, mysqltest.WithParams(dsn, params)), witness)
		}
		checkKnownState(t, openTapped(t, dsn, &tap{classic: true}), witness)
		expect(t, single(t, mysqltest.WithParams(dsn, "@v='é'")), "C3A9", "SELECT HEX(@v)")
		expect(t, single(t, mysqltest.WithParams(dsn, "collation=utf8mb4_bin")), "utf8mb4_bin", "SELECT @@collation_connection")
	})
}

func TestSessionIsKnownAfterAnyInitConnect(t *testing.T) {
	t.Parallel()
	s := mysqltest.StartMariaDB(t)
	root, dsn := single(t, s.RootDSN), s.PlainDSN(t)
	witness := single(t, dsn)
	testkit.Check(t, witness.Ping())
	for _, init := range []string{
		"SET character_set_results = utf16", "SET character_set_results = NULL", "SET character_set_connection = ascii",
		"SET sql_select_limit = 0", "SET autocommit = 0", "SET completion_type = 2", "START TRANSACTION",
	} {
		exec(t, root, "SET GLOBAL init_connect = ?", init)
		db := single(t, dsn)
		checkKnownState(t, db, witness)
		testkit.Check(t, db.Close())
	}
}

func TestDSNKeepsWhatItSets(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		db := single(t, s.DSN(t, "charset=latin1", "@@session.autocommit=0", "COMPLETION_TYPE=1", "sql_select_limit=3"))
		expect(t, db, "latin1,0,CHAIN,3", "SELECT @@character_set_client, @@autocommit, @@completion_type, @@sql_select_limit")
	})
}

func TestSettingUpTakesOneQuestionAndAtMostOneSet(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		sets := 0
		if s.Hostile {
			sets = 1
		}
		dsn := s.PlainDSN(t)
		for params, want := range map[string]int{"": sets, "charset=utf8mb4&sql_mode=''": 1} {
			link := &tap{}
			testkit.Check(t, openTapped(t, mysqltest.WithParams(dsn, params), link).Ping())
			testkit.Equal(t, link.queries.Load(), int64(1+want), "queries")
		}
	})
}

// A refuser is a proxy that turns down any statement that holds a word.
type refuser struct {
	net.Conn
	word    string
	refusal []byte
}

func (r *refuser) Write(p []byte) (int, error) {
	if p[mysqlwire.HeaderSize-1] == 0 && bytes.Contains(p, []byte(r.word)) {
		r.refusal = packets(1, mysqlwire.Error{Number: 1193, Message: "unknown"}.Append(nil))
		return len(p), nil
	}
	return r.Conn.Write(p)
}

func (r *refuser) Read(p []byte) (int, error) {
	if len(r.refusal) == 0 {
		return r.Conn.Read(p)
	}
	n := copy(p, r.refusal)
	r.refusal = r.refusal[n:]
	return n, nil
}

func openRefusing(t *testing.T, dsn, word string) *sql.DB {
	return openConfig(t, dsn, func(cfg *mysql.Config) {
		cfg.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			return &refuser{Conn: conn, word: word}, err
		}
	})
}

func TestProxyThatLacksASettingStaysUsable(t *testing.T) {
	mysqltest.EachHostile(t, func(t *testing.T, s *mysqltest.Server) {
		dsn := s.PlainDSN(t)
		for _, word := range []string{"completion_type", "completion_type = ", "@@hostname", "UNIX_TIMESTAMP", "@@"} {
			checkKnownState(t, openRefusing(t, dsn, word), single(t, dsn))
		}
		testkit.WantText(t, testkit.ErrorOf(openRefusing(t, dsn, "UNIX_TIMESTAMP").Exec("DO ?", time.Now())), "+09:00")
		testkit.WantText(t, openRefusing(t, dsn, "autocommit = ").Ping(), "needs SET autocommit = 1", "server's default")
	})
}

func TestLoginHasATimeout(t *testing.T) {
	for params, want := range map[string]time.Duration{"": 20 * time.Second, "timeout=3s": 3 * time.Second} {
		for _, messages := range [][][]byte{{nil}, loggedIn()[:1], loggedIn()[:2]} {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				err := (&script{messages: messages, stall: true}).open(t, params).Ping()
				testkit.WantText(t, err, "has not finished the login", "raise timeout")
				testkit.Equal(t, time.Since(start), want, "time waited")
			})
		}
	}
}

var noon = time.Date(2024, 7, 1, 12, 0, 0, 0, time.UTC)

func wantAmbiguous(t *testing.T, err error) {
	t.Helper()
	testkit.WantText(t, err, "ambiguous", "loc", "time_zone")
}

func TestTimeIsAmbiguousOutsideUTC(t *testing.T) {
	mysqltest.EachHostile(t, func(t *testing.T, s *mysqltest.Server) {
		dsn := s.PlainDSN(t, "parseTime=true")
		db := single(t, dsn)
		exec(t, db, "CREATE TABLE t AS SELECT CAST('2024-07-01 21:00:00' AS DATETIME) wall")
		exec(t, db, "ALTER TABLE t ADD at TIMESTAMP NULL")
		exec(t, db, "UPDATE t SET at = FROM_UNIXTIME(?)", noon.Unix())
		expect(t, db, "+09:00", "SELECT @@time_zone")

		wantAmbiguous(t, testkit.ErrorOf(db.Exec("UPDATE t SET at = ?", noon)))
		wantAmbiguous(t, testkit.ErrorOf(testkit.Must(db.Prepare("DO ?")).Exec(sql.NullTime{Time: noon, Valid: true})))
		wantAmbiguous(t, testkit.ErrorOf(single(t, dsn+"&interpolateParams=true").Exec("DO ?", noon)))
		wantAmbiguous(t, db.QueryRow("SELECT at FROM t").Scan(new(time.Time)))
		wantAmbiguous(t, testkit.ErrorOf(millrace.One[time.Time](t.Context(), db, "SELECT at FROM t")))
		testkit.Equal(t, testkit.Must(millrace.One[string](t.Context(), db, "SELECT at FROM t")), "2024-07-01 21:00:00", "as text")
		testkit.Equal(t, get[time.Time](t, db, "SELECT wall FROM t"), noon.Add(9*time.Hour), "DATETIME")

		for _, params := range []string{"loc=Asia%2FTokyo", "time_zone=%27%2B00:00%27", "time_zone=%27-03:30%27", "time_zone=%27SYSTEM%27&loc=Local"} {
			named := single(t, dsn+"&"+params)
			testkit.Equal(t, get[time.Time](t, named, "SELECT at FROM t").UTC(), noon, params)
			testkit.Equal(t, testkit.Must(millrace.One[time.Time](t.Context(), named, "SELECT at FROM t")).UTC(), noon, params)
			expect(t, named, "1", "SELECT COUNT(*) FROM t WHERE at = ?", noon)
		}
		asUTC := openConfig(t, dsn, func(cfg *mysql.Config) { testkit.Check(t, cfg.Apply(mysql.Location(time.UTC))) })
		expect(t, asUTC, "1", "SELECT COUNT(*) FROM t WHERE wall = ?", noon.Add(9*time.Hour))
	})
}

func TestZoneFollowsTheSession(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		for _, link := range []*tap{{}, {classic: true}} {
			db := openTapped(t, s.PlainDSN(t, "multiStatements=true", "parseTime=true"), link)
			exec(t, db, "SET time_zone = '+02:00'")
			wantAmbiguous(t, testkit.ErrorOf(db.Exec("DO ?", noon)))
			exec(t, db, "DO 1; SET TIME_ZONE = '+00:00'")
			exec(t, db, "CREATE TABLE t (at TIMESTAMP NULL)")
			exec(t, db, "INSERT INTO t VALUES (?)", noon)
			wantAmbiguous(t, db.QueryRow("SET time_zone = '-05:00'; SELECT at FROM t").Scan(new(time.Time)))
			if !link.classic {
				exec(t, db, "CREATE PROCEDURE p() SET time_zone = '+00:00'")
				exec(t, db, "CALL p()")
				testkit.Equal(t, get[time.Time](t, db, "SELECT at FROM t"), noon, "time")
			}
		}
	})
}

func TestZoneThatIsAtUTCOnlyInWinterIsAmbiguous(t *testing.T) {
	t.Setenv("TZ", "GMT0BST,M3.5.0/1,M10.5.0")
	db := mysqltest.StartMariaDB(t).Open(t)
	wantAmbiguous(t, testkit.ErrorOf(db.Exec("DO ?", noon)))
}

func TestBytesThatAreNotTextStayAsTheyAre(t *testing.T) {
	const query = "INSERT INTO t SELECT * FROM (SELECT ? UNION ALL SELECT ?) x"
	odd, long := "\xff\xfe\x00\x80", strings.Repeat("\xff", 100<<10)
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		for _, params := range []string{"maxAllowedPacket=200000", "interpolateParams=true"} {
			db := single(t, s.DSN(t, params))
			exec(t, db, "CREATE TABLE t (v LONGBLOB)")
			for _, pair := range [][2]string{{"é", "a"}, {odd, odd}, {"é", odd}, {"😀", "b"}, {long, "c"}, {"d", strings.Repeat("é", 40000)}} {
				for _, args := range [][]any{{[]byte(pair[0]), []byte(pair[1])}, {pair[0], pair[1]}} {
					exec(t, db, "DELETE FROM t")
					exec(t, db, query, args...)
					expect(t, db, pair[0]+";"+pair[1], "SELECT v FROM t")
					expect(t, db, pair[0]+","+pair[1], "SELECT ?, CONCAT(?)", args...)
				}
			}
			exec(t, db, "CREATE TABLE texts (doc JSON, latin VARCHAR(5) CHARSET latin1)")
			exec(t, db, "INSERT INTO texts VALUES (?, ?)", json.RawMessage(`"é"`), "é")
			expect(t, db, `"é",E9`, "SELECT doc, HEX(latin) FROM texts")
			if !s.IsOld() {
				expect(t, db, odd+",?\\", `WITH x AS (SELECT CONCAT(?) a, '?\\' b LIMIT 1) SELECT * FROM x`, odd)
			}
			var echo string
			testkit.Check(t, testkit.Must(db.Prepare("SELECT * FROM (SELECT ? LIMIT 1) x")).QueryRow(odd).Scan(&echo))
			testkit.Equal(t, echo, odd, "echo")
			var refusal *mysql.MySQLError
			testkit.Equal(t, errors.As(testkit.ErrorOf(db.Exec("INSERT INTO texts (doc) VALUES (?)", odd)), &refusal), true, "bad text is refused")
		}
	})
}
