// Package move times the millrace command's exports and loads beside other tools,
// on a live MariaDB, and its exports from a replayed SQL Server reply.
//
// It makes the tables hits and lineitem unless they exist, and loads into a table
// bench_load, which it drops. Each contender is a process of its own. One that is
// not installed is left out, with a note.
package move

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/millrace/millrace/mysql"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
)

var (
	flags     = flag.NewFlagSet("move", flag.ExitOnError)
	dsn       = databases.DSNFlag(flags)
	command   = flags.String("millrace", "", "the built command; by default it is built now")
	python    = flags.String("python", "python3", "a Python that has connectorx and pyarrow")
	hits      = flags.Int("hits", 5_000_000, "the rows of a new table hits")
	lineitems = flags.Int("lineitems", 1_000_000, "the rows of a new table lineitem")
	inserts   = flags.Int("inserts", 200_000, "the rows that are written from structs")
)

// Benchmark is the subcommand.
var Benchmark = harness.Benchmark{About: "exports, loads and bulk writes, beside other tools", Flags: flags, Rounds: 3, Run: run, Child: play}

// A bench is what the contests share.
type bench struct {
	*harness.Run
	live   databases.Live
	config *mysql.Config
	dir    string
}

func run(r *harness.Run) error {
	b := bench{Run: r}
	if err := b.open(); err != nil {
		return err
	}
	for _, t := range tables() {
		if err := r.HoldAll(b.contests(t)...); err != nil {
			return err
		}
	}
	_, err := b.live.Exec("DROP TABLE IF EXISTS " + loadTable)
	return err
}

func (b *bench) open() (err error) {
	if *command == "" {
		if *command, err = b.Build("cmd/millrace"); err != nil {
			return err
		}
	}
	if b.dir, err = b.TempDir(); err != nil {
		return err
	}
	if b.live, err = databases.MariaDB(b.Run, *dsn); err != nil {
		return err
	}
	if b.config, err = mysql.ParseDSN(b.live.DSN); err != nil {
		return err
	}
	host, port, err := net.SplitHostPort(b.config.Addr)
	if err != nil {
		return fmt.Errorf("-dsn must name a server over TCP: %w", err)
	}
	login := fmt.Sprintf("[client]\nhost=%s\nport=%s\nuser=%q\npassword=%q\nprotocol=tcp\n", host, port, b.config.User, b.config.Passwd)
	return errors.Join(os.WriteFile(b.path("login.cnf"), []byte(login), 0o600), os.WriteFile(b.path("read.py"), readScript, 0o600))
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// A program is a contender that is a process.
type program struct {
	name   string
	side   harness.Side
	rows   int
	args   []string // or else
	job    []string // for this program's own child
	probe  []string // a command that fails if it is not installed
	stdout string   // a file, if it writes there
	before func() error
	// after checks the outcome, and may correct the cost.
	after func(s *harness.Sample, stderr string) error
}

func (p program) contender() harness.Contender {
	return harness.Contender{Name: p.name, Side: p.side, Open: p.find, Turn: p.turn}
}

func (p program) find() error {
	if p.probe == nil {
		return nil
	}
	if err := exec.Command(p.probe[0], p.probe[1:]...).Run(); err != nil {
		return fmt.Errorf("%w, as it is not installed: %w", harness.ErrUnavailable, err)
	}
	return nil
}

func (p program) turn() (s harness.Sample, err error) {
	if p.before != nil {
		if err := p.before(); err != nil {
			return s, err
		}
	}
	cmd := harness.Self(p.job...)
	if p.job == nil {
		cmd = exec.Command(p.args[0], p.args[1:]...)
	}
	if p.stdout != "" {
		file, err := os.Create(p.stdout)
		if err != nil {
			return s, err
		}
		defer file.Close()
		cmd.Stdout = file
	}
	s, stderr, err := harness.MeasureProgram(cmd)
	if s.Units = p.rows; err == nil && p.after != nil {
		err = p.after(&s, stderr)
	}
	return s, err
}
