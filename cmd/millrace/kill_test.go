package main_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/pgtest"
)

var kills = flag.Int("kills", 0, "kill the command and each server so many times in each mode; by default the command is killed once")

// A victim is a database whose server may be killed.
type victim struct {
	open    func(statements ...string) database
	restart func() error
}

// linked makes tables of a generation's rows: a parent, its child, and one without ties.
func linked(generation int) []string {
	rows := fmt.Sprintf("SELECT a.n * 50 + b.n + %[1]d AS id, %[1]d AS v FROM digits a, digits b", generation)
	var digits []string
	for n := range 50 {
		digits = append(digits, fmt.Sprint("SELECT ", n, " AS n"))
	}
	with := "WITH digits AS (" + strings.Join(digits, " UNION ALL ") + ") "
	return []string{
		"CREATE TABLE parent (id int PRIMARY KEY, v int)", "CREATE TABLE child (id int PRIMARY KEY, v int, CONSTRAINT tie FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE)",
		"CREATE TABLE loose (id int PRIMARY KEY, v int)", "CREATE INDEX by_v ON loose (v)",
		"INSERT INTO parent " + with + rows, "INSERT INTO child " + with + rows, "INSERT INTO loose " + with + rows,
	}
}

// Whenever the end comes, each table is wholly old or wholly new, and a rerun ends right.
func TestKilledRunsLeaveWholeTables(t *testing.T) {
	t.Parallel()
	maria, pg := mysqltest.MariaDB(t), pgtest.Newest(t)
	if *kills > 0 {
		maria, pg = mysqltest.StartMariaDB(t, "--innodb-flush-log-at-trx-commit=1"), pgtest.Start(t, "synchronous_commit=on")
	}
	sides := []victim{
		{func(statements ...string) database { return newDatabase(t, maria, statements...) }, maria.Restart},
		{func(statements ...string) database { return postgres(t, pg, statements...) }, pg.Restart},
	}
	r := rand.New(rand.NewPCG(1, 1))
	for i, source := range sides {
		target, from := sides[1-i], source.open(linked(1)...)
		for mode, before := range map[string][]string{
			"--create": nil, "--mode append": linked(0)[:4], "--mode replace": linked(0), "--mode upsert --delete": linked(0), "--incremental v --delete --create": nil,
		} {
			copying := func(to database) []string {
				return append([]string{"copy", from.url, to.url, "--all"}, strings.Fields(mode)...)
			}
			began := time.Now()
			testkit.Check(t, process(t, copying(target.open(before...))...).Run())
			length := time.Since(began)
			for round := range max(3**kills, 1) {
				to := target.open(before...)
				cmd := process(t, copying(to)...)
				testkit.Check(t, cmd.Start())
				time.Sleep(time.Duration(r.Float64() * float64(length)))
				_ = []func() error{cmd.Process.Kill, source.restart, target.restart}[round%3]() // the command may have ended
				ended := cmd.Wait() == nil
				await(t, "the target's sessions to end", func() bool { return to.isQuiet() })
				isDone := true
				for _, table := range []string{"parent", "child", "loose"} {
					state := "missing"
					if strings.Contains(to.tables(), table) {
						state = to.text("SELECT count(*), min(v), max(v) FROM " + table)
					}
					isOld := state == "2500|0|0" || len(before) < 5 && (state == "missing" || state == "0|<null>|<null>")
					if isDone = isDone && !isOld; state != "2500|1|1" && !isOld {
						t.Errorf("%s, round %d: %s is %s", mode, round, table, state)
					}
				}
				if !ended && (!isDone || strings.Contains(to.tables(), "millrace_state")) {
					succeed(t, append(copying(to), "--resume")...)
				}
				succeed(t, "verify", from.url, to.url, "--all")
				to.refuses("INSERT INTO child VALUES (-1, 0)")
				to.refuses("CREATE INDEX " + map[bool]string{true: "loose_by_v_idx", false: "by_v"}[to.isPostgres() && before == nil] + " ON loose (v)")
				if equal(t, strings.Replace(to.tables(), "millrace_state;", "", strings.Count(mode, "incremental")), "child;loose;parent"); t.Failed() {
					t.Fatalf("%s to %s, round %d", mode, to.url, round)
				}
			}
		}
	}
}

// isQuiet reports whether the database has only the pool's one session, which is new if the server is.
func (db database) isQuiet() bool {
	db.SetMaxIdleConns(0)
	if db.isPostgres() {
		return db.text("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'millrace'") == "0"
	}
	return strings.Count(db.text("SHOW PROCESSLIST"), "|"+db.text("SELECT DATABASE()")+"|") == 1
}
