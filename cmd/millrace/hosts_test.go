package main_test

import (
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

func TestURLListsSeveralHosts(t *testing.T) {
	t.Parallel()
	s := mysqltest.MariaDB(t)
	from, to, down, alsoDown := mariaDB(t, numbers(9)), mariaDB(t), s.Door(t), s.Door(t)
	down.Crash()
	alsoDown.Crash()
	url := func(db database, hosts ...string) string {
		return "mysql://root@" + strings.Join(hosts, ",") + "/" + db.text("SELECT DATABASE()") + "?requireWritable=true"
	}
	succeed(t, "copy", url(from, down.Addr, s.Addr), url(to, down.Addr, s.Addr), "--all", "--create", "--verify")
	to.expect("SELECT COUNT(*) FROM t", "9")
	fail(t, 3, "["+down.Addr+"] ...["+alsoDown.Addr+"] ", "query", url(from, down.Addr, alsoDown.Addr), "DO 1")
}
