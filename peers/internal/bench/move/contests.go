package move

import (
	"bufio"
	_ "embed"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
)

//go:embed read.py
var readScript []byte

// contests returns the contests on one table.
func (b *bench) contests(t table) []harness.Contest {
	contest := func(name string, programs func() ([]program, error)) harness.Contest {
		return harness.Contest{
			Name: t.name + "/" + name, Unit: "row",
			Columns: []harness.Column{harness.CPU.Compared(), harness.Wall.Compared(), harness.PeakMiB},
			Start: func() (contenders []harness.Contender, err error) {
				// The server makes the rows, as this process's peak would count in its children's.
				if t.rows, err = b.live.Table(t.name, t.create, b.live.Executing(t.fill(t.rows))); err != nil {
					return nil, err
				}
				all, err := programs()
				for _, p := range all {
					contenders = append(contenders, p.contender())
				}
				return contenders, err
			},
		}
	}
	exports := func(format string, peers ...func(table) program) harness.Contest {
		return contest(format, func() ([]program, error) {
			all := []program{b.export("millrace", b.live.DSN, t.name, format, t.rows)}
			for _, peer := range peers {
				all = append(all, peer(t))
			}
			return append(all, b.export("millrace, a tenth of the rows", b.live.DSN, fmt.Sprintf("%s LIMIT %d", t.name, t.rows/10), format, t.rows/10)), nil
		})
	}
	reloads := func(format string) harness.Contest {
		return contest("reload-"+format, func() ([]program, error) { return b.reloaders(t, format), nil })
	}
	return []harness.Contest{
		exports("csv", b.client, b.mydumper, b.draining),
		exports("arrow", b.connectorX("ConnectorX"), b.draining),
		exports("parquet", b.connectorX("ConnectorX with pyarrow", b.path("peer.parquet"))),
		contest("load", func() ([]program, error) { return b.loaders(t) }),
		reloads("csv"), reloads("parquet"),
		contest("structs", func() ([]program, error) { return b.inserters(t), nil }),
		contest("tds", func() ([]program, error) { return b.fromReplay(t) }),
	}
}

func removing(path string) func() error { return func() error { return os.RemoveAll(path) } }

func (b *bench) export(name, url, from, format string, rows int) program {
	out := b.path("out." + format)
	return program{
		name: name, rows: rows, before: removing(out),
		args: []string{*command, "export", url, "--query", "SELECT * FROM " + from, "--out", out},
		after: func(_ *harness.Sample, stderr string) error {
			if !strings.Contains(strings.ReplaceAll(stderr, ",", ""), fmt.Sprintf(": %d row", rows)) {
				return fmt.Errorf("it did not export %d rows: %s", rows, stderr)
			}
			return nil
		},
	}
}

func (b *bench) mariadb(name string, t table, args ...string) program {
	return program{
		name: name, side: harness.Peer, rows: t.rows, probe: []string{"mariadb", "--version"},
		args: append([]string{"mariadb", "--defaults-file=" + b.path("login.cnf"), "--skip-ssl", "--database", b.config.DBName}, args...),
	}
}

func (b *bench) client(t table) program {
	p := b.mariadb("mariadb --batch --quick", t, "--batch", "--quick", "--execute", "SELECT * FROM "+t.name)
	p.stdout = b.path("peer.tsv")
	p.before, p.after = removing(p.stdout), hasLines(p.stdout, t.rows+1)
	return p
}

func (b *bench) mydumper(t table) program {
	out := b.path("dump")
	return program{
		name: "mydumper", side: harness.Peer, rows: t.rows, probe: []string{"mydumper", "--version"},
		args: []string{"mydumper", "--defaults-file", b.path("login.cnf"), "--database", b.config.DBName, "--tables-list", t.name,
			"--outputdir", out, "--no-schemas", "--no-locks", "--threads", "1"},
		before: removing(out), after: hasLines(fmt.Sprintf("%s/%s.%s.sql", out, b.config.DBName, t.name), t.rows),
	}
}

func hasLines(path string, least int) func(*harness.Sample, string) error {
	return func(*harness.Sample, string) error {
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
}

func (b *bench) connectorX(name string, out ...string) func(table) program {
	address := url.URL{Scheme: "mysql", User: url.UserPassword(b.config.User, b.config.Passwd), Host: b.config.Addr, Path: b.config.DBName}
	return func(t table) program {
		return b.script(name, "connectorx, pyarrow", t.rows, append([]string{b.path("read.py"), address.String(), "SELECT * FROM " + t.name, strconv.Itoa(t.rows)}, out...)...)
	}
}

// script is a peer in Python. It times itself, which leaves out Python's start-up.
func (b *bench) script(name, imports string, rows int, args ...string) program {
	times := b.path("times")
	return program{
		name: name, side: harness.Peer, rows: rows, probe: []string{*python, "-c", "import " + imports}, stdout: times,
		args: append([]string{*python}, args...),
		after: func(s *harness.Sample, _ string) error {
			printed, err := os.ReadFile(times)
			if err == nil {
				_, err = fmt.Sscan(string(printed), &s.CPU, &s.Wall)
			}
			return err
		},
	}
}

func (b *bench) draining(t table) program {
	return program{name: "draining the reply", side: harness.Reference, rows: t.rows, job: []string{"drain", t.name, b.live.DSN}}
}

// loading gives each program an empty table, and checks that it filled it.
func (b *bench) loading(t table, programs ...program) []program {
	for i := range programs {
		programs[i].before = b.live.Executing("CREATE OR REPLACE TABLE " + loadTable + " LIKE " + t.name)
		programs[i].after = func(s *harness.Sample, _ string) error {
			rows, err := b.live.Count(loadTable)
			if err == nil && rows != s.Units {
				err = fmt.Errorf("it loaded %d rows of %d", rows, s.Units)
			}
			return err
		}
	}
	return programs
}

func (b *bench) loaders(t table) ([]program, error) {
	file := b.path("out.csv")
	_, err := b.export("", b.live.DSN, t.name, "csv", t.rows).turn()
	statement := fmt.Sprintf(`LOAD DATA LOCAL INFILE %q INTO TABLE %s FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' IGNORE 1 LINES`, file, loadTable)
	return b.loading(t,
		program{name: "millrace", rows: t.rows, args: []string{*command, "load", b.live.DSN, file, "--table", loadTable}},
		b.mariadb("mariadb, LOAD DATA LOCAL", t, "--local-infile", "--execute", statement),
	), err
}

// reloaders sets a load beside the export that wrote its file.
func (b *bench) reloaders(t table, format string) []program {
	export := b.export("millrace export", b.live.DSN, t.name, format, t.rows)
	load := program{name: "millrace load", side: harness.Reference, rows: t.rows, args: []string{*command, "load", b.live.DSN, b.path("out." + format), "--table", loadTable}}
	return append([]program{export}, b.loading(t, load)...)
}

func (b *bench) inserters(t table) []program {
	inserter := func(name string, side harness.Side, role string) program {
		return program{name: name, side: side, rows: *inserts, job: []string{role, t.name, b.live.DSN}}
	}
	return b.loading(t,
		inserter("millrace.Insert", harness.Ours, "structs"),
		inserter("go-sql-driver, prepared, a row at a time", harness.Peer, "singly"),
		inserter("go-sql-driver, prepared, 1,000 at a time", harness.Peer, "in batches"))
}

func (b *bench) fromReplay(t table) (programs []program, _ error) {
	const mostRows = 10_000_000 // the reply is held in memory
	rows := min(t.rows, mostRows)
	address, err := b.Start("replay", t.name, strconv.Itoa(rows))
	if err != nil {
		return nil, err
	}
	for _, format := range []string{"csv", "arrow", "parquet"} {
		programs = append(programs, b.export("millrace, "+format, databases.TDSAt(address), t.name, format, rows))
	}
	_, err = programs[0].turn() // the server encodes its reply when it is first asked
	return programs, err
}
