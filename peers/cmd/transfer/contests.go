package main

import (
	"bufio"
	_ "embed"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/millrace/millrace/peers/internal/replay"
)

//go:embed read.py
var readScript []byte

// contests returns the contests on one table. Millrace comes first in each.
func (b *bench) contests(t table) []contest {
	export := func(format string) contestant { return b.export(*dsn, t.name, format, t.rows) }
	tenth := func(format string) contestant {
		c := b.export(*dsn, fmt.Sprintf("%s LIMIT %d", t.name, t.rows/10), format, t.rows/10)
		c.name, c.target = "millrace, a tenth of the rows", "the same memory"
		return c
	}
	drain := b.player("drain", t, t.rows, "wall 0.83x or more")
	return []contest{
		fixed("csv", export("csv"), b.client(t), b.mydumper(t), drain, tenth("csv")),
		fixed("arrow", export("arrow"), b.connectorX(t, "ConnectorX", "CPU 5x"), drain, tenth("arrow")),
		fixed("parquet", export("parquet"), b.connectorX(t, "ConnectorX with pyarrow", "CPU 2.5x", b.path("peer.parquet")), tenth("parquet")),
		{"load", func() ([]contestant, func(), error) { return b.loaders(t) }},
		fixed("structs", b.loading(t, b.player("structs", t, *inserts, "")), b.loading(t, b.player("prepared", t, *inserts, "wall 10x"))),
		{"tds", func() ([]contestant, func(), error) { return b.fromReplay(t) }},
	}
}

func fixed(name string, contestants ...contestant) contest {
	return contest{name, func() ([]contestant, func(), error) { return contestants, func() {}, nil }}
}

func (b *bench) export(url, from, format string, rows int) contestant {
	out := b.path("out." + format)
	return contestant{
		name: "millrace", rows: rows,
		args:   []string{*command, "export", url, "--query", "SELECT * FROM " + from, "--out", out},
		before: func() error { return os.RemoveAll(out) },
		check: func(output string) error {
			if !strings.Contains(strings.ReplaceAll(output, ",", ""), fmt.Sprintf(": %d rows in", rows)) {
				return fmt.Errorf("it did not export %d rows: %s", rows, output)
			}
			return nil
		},
	}
}

func (b *bench) mariadb(args ...string) []string {
	return append([]string{"mariadb", "--defaults-file=" + b.path("login.cnf"), "--skip-ssl", "--database", b.config.DBName}, args...)
}

func (b *bench) client(t table) contestant {
	out := b.path("peer.tsv")
	return contestant{
		name: "mariadb --batch --quick", rows: t.rows, target: fmt.Sprintf("CPU %gx", t.csvTarget), stdout: out,
		args:   b.mariadb("--batch", "--quick", "--execute", "SELECT * FROM "+t.name),
		before: func() error { return os.RemoveAll(out) },
		check:  func(string) error { return checkLines(out, t.rows+1) },
	}
}

func (b *bench) mydumper(t table) contestant {
	out := b.path("dump")
	return contestant{
		name: "mydumper", rows: t.rows,
		args: []string{"mydumper", "--defaults-file", b.path("login.cnf"), "--database", b.config.DBName, "--tables-list", t.name,
			"--outputdir", out, "--no-schemas", "--no-locks", "--threads", "1"},
		before: func() error { return os.RemoveAll(out) },
		check: func(string) error {
			return checkLines(fmt.Sprintf("%s/%s.%s.sql", out, b.config.DBName, t.name), t.rows)
		},
	}
}

func checkLines(path string, least int) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines, n := bufio.NewScanner(file), 0
	for lines.Scan() {
		n++
	}
	if n < least {
		return fmt.Errorf("%s has %d lines, not %d", path, n, least)
	}
	return lines.Err()
}

func (b *bench) connectorX(t table, name, target string, out ...string) contestant {
	address := url.URL{Scheme: "mysql", User: url.UserPassword(b.config.User, b.config.Passwd), Host: b.config.Addr, Path: b.config.DBName}
	return contestant{
		name: name, rows: t.rows, target: target, timesItself: true,
		args:  append([]string{*python, b.path("read.py"), address.String(), "SELECT * FROM " + t.name, strconv.Itoa(t.rows)}, out...),
		probe: []string{*python, "-c", "import connectorx, pyarrow"},
	}
}

// player returns a contestant that is this program in a role.
func (b *bench) player(role string, t table, rows int, target string) contestant {
	return contestant{
		name: roleNames[role], rows: rows, target: target,
		args: []string{b.self, "-dsn", *dsn, "-role", role, "-inserts", strconv.Itoa(*inserts), t.name},
	}
}

// loading gives a contestant an empty table, and checks that it filled it.
func (b *bench) loading(t table, c contestant) contestant {
	c.before = func() error {
		_, err := b.db.Exec("CREATE OR REPLACE TABLE " + loadTable + " LIKE " + t.name)
		return err
	}
	c.check = func(string) error {
		rows, err := b.count(loadTable)
		if err == nil && rows != c.rows {
			err = fmt.Errorf("it loaded %d rows of %d", rows, c.rows)
		}
		return err
	}
	return c
}

func (b *bench) loaders(t table) ([]contestant, func(), error) {
	file := b.path("load.csv")
	if output, err := exec.Command(*command, "export", *dsn, "--table", t.name, "--out", file).CombinedOutput(); err != nil {
		return nil, nil, fmt.Errorf("%w: %s", err, output)
	}
	statement := fmt.Sprintf(`LOAD DATA LOCAL INFILE %q INTO TABLE %s FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' IGNORE 1 LINES`, file, loadTable)
	return []contestant{
		b.loading(t, contestant{name: "millrace", rows: t.rows, args: []string{*command, "load", *dsn, file, "--table", loadTable}}),
		b.loading(t, contestant{name: "mariadb, LOAD DATA LOCAL", rows: t.rows, target: "wall 0.83x or more", args: b.mariadb("--local-infile", "--execute", statement)}),
	}, func() { os.Remove(file) }, nil
}

func (b *bench) fromReplay(t table) (contestants []contestant, stop func(), err error) {
	const mostRows = 10_000_000 // the reply is held in memory
	rows := min(t.rows, mostRows)
	address, stop, err := replay.Start(fmt.Sprint(t.name, " ", rows))
	for _, format := range []string{"csv", "arrow", "parquet"} {
		c := b.export("sqlserver://user:password@"+address+"?encrypt=disable&packet+size=32767", t.name, format, rows)
		c.name += ", " + format
		contestants = append(contestants, c)
	}
	return contestants, stop, err
}
