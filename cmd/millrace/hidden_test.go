package main_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/mysql"
)

func TestRowsOfATableThatTheUserCannotSeeAreKept(t *testing.T) {
	t.Parallel()
	const (
		plain   = "CREATE TABLE p (id INT PRIMARY KEY, code INT)"
		twoKeys = "CREATE TABLE p (id INT PRIMARY KEY, code INT UNIQUE)"
	)
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		if s.Hostile {
			return
		}
		t.Parallel()
		url := s.PlainDSN(t)
		user := testkit.Must(mysql.ParseDSN(url)).User
		admin := database{mysqltest.Open(t, s.DSN(t)), t, ""}
		own := database{mysqltest.Open(t, url), t, url}
		grant := func(format string) {
			for _, host := range []string{"%", "localhost"} {
				admin.exec(fmt.Sprintf(format, user+"@'"+host+"'"))
			}
		}
		rows := writeFile(t, "p.csv", "id,code\n1,10\n3,30\n")
		try := func(create, seen, rule string, isSure bool) {
			t.Helper()
			admin.exec("DROP TABLE IF EXISTS hidden, "+user+".seen", "DROP TABLE IF EXISTS "+user+".p", strings.Replace(create, " p ", " "+user+".p ", 1))
			if seen != "" {
				admin.exec("CREATE TABLE " + user + ".seen (p INT, FOREIGN KEY (p) REFERENCES " + user + ".p (id) ON DELETE " + seen + ")")
			}
			if rule != "" {
				admin.exec("CREATE TABLE hidden (p INT, FOREIGN KEY (p) REFERENCES " + user + ".p (id) ON DELETE " + rule + ")")
			}
			for _, mode := range []string{"replace", "upsert --delete"} {
				own.exec("INSERT IGNORE INTO p VALUES (1, 10), (2, 20)")
				if seen != "" {
					own.exec("INSERT INTO seen VALUES (1)")
				}
				if rule != "" {
					admin.exec("DELETE FROM hidden", "INSERT INTO hidden VALUES (1), (2)")
				}
				o := runWithInput(t, "", append([]string{"load", url, rows, "--table", "p", "--mode"}, strings.Fields(mode)...)...)
				code, says, ids := 0, "", "1;3"
				if !isSure {
					code, says, ids = 4, "does not tell this user...PROCESS", "1;2"
				} else if rule != "" {
					code, says, ids = 4, "cannot see...nothing was stored", "1;2"
				}
				if o.code != code || !mentions(o.stderr, says) || isSure && mentions(o.stderr, "does not tell") {
					t.Errorf("%s, with a visible key %q and a hidden one %q, under %s: exit code %d: %s", create, seen, rule, mode, o.code, o.stderr)
				}
				if own.expect("SELECT id FROM p ORDER BY id", ids); rule != "" {
					admin.expect("SELECT p FROM hidden ORDER BY p", "1;2")
				}
			}
		}
		for _, rule := range []string{"", "CASCADE", "RESTRICT"} {
			try(plain, "", rule, true)
		}
		try(twoKeys, "", "", true)
		try(twoKeys, "", "SET NULL", true)
		try(plain, "CASCADE", "RESTRICT", true)
		try(plain, "CASCADE", "", !s.IsOld())
		try(plain, "RESTRICT", "CASCADE", !s.IsOld())

		if s.MariaDB || s.IsOld() { // where a trigger leaves the question open
			try(plain, "", "CASCADE", true)
			replace := []string{"load", url, rows, "--table", "p", "--mode", "replace"}
			admin.exec("CREATE TRIGGER " + user + ".counted AFTER DELETE ON " + user + ".p FOR EACH ROW SET @deleted = 1")
			fail(t, 4, "does not tell this user...PROCESS", replace...)
			own.expect("SELECT id FROM p ORDER BY id", "1;2")
			admin.expect("SELECT p FROM hidden ORDER BY p", "1;2")
			admin.exec("CREATE TRIGGER " + user + ".spread AFTER DELETE ON " + user + ".p FOR EACH ROW CALL anything()")
			fail(t, 4, "does not tell this user...PROCESS", replace...)
			admin.expect("SELECT p FROM hidden ORDER BY p", "1;2")
		}

		grant("GRANT PROCESS ON *.* TO %s")
		try(plain, "RESTRICT", "CASCADE", true)
		try(plain, "RESTRICT", "", true)
		admin.exec("CREATE TRIGGER " + user + ".counted AFTER DELETE ON " + user + ".p FOR EACH ROW SET @deleted = 1")
		succeed(t, "load", url, rows, "--table", "p", "--mode", "replace")
		admin.exec("DROP TRIGGER " + user + ".counted")

		own.Close()
		grant("REVOKE ALL, GRANT OPTION FROM %s")
		grant("GRANT ALL ON " + user + ".p TO %s")
		grant("GRANT ALL ON " + user + ".seen TO %s")
		admin.exec("CREATE TABLE " + user + ".beside (p INT, FOREIGN KEY (p) REFERENCES " + user + ".p (id) ON DELETE CASCADE)")
		fail(t, 4, "cannot see", "load", url, rows, "--table", "p", "--mode", "replace")
	})
}
