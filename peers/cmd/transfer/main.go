// Transfer times the millrace command's exports and loads beside other tools, on
// a live MariaDB, and its exports from a replayed SQL Server reply.
//
//	pip install connectorx pyarrow
//	go run ./cmd/transfer -dsn 'root@tcp(127.0.0.1:3306)/bench'
//
// It creates the tables hits and lineitem in that database unless they exist, and
// loads into a table transfer_load, which it drops. Each contestant is a process
// of its own, and they take turns. One that is not installed is left out, with a note.
package main

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/millrace/millrace/mysql"
	"github.com/millrace/millrace/peers/internal/replay"
)

var (
	dsn       = flag.String("dsn", "", "a MariaDB database, over TCP")
	command   = flag.String("millrace", "", "the built command; by default it is built now")
	python    = flag.String("python", "python3", "a Python that has connectorx and pyarrow")
	parent    = flag.String("dir", "", "where files are written; by default the temporary directory")
	hits      = flag.Int("hits", 5_000_000, "the rows of a new table hits")
	lineitems = flag.Int("lineitems", 1_000_000, "the rows of a new table lineitem")
	inserts   = flag.Int("inserts", 200_000, "the rows that are written from structs")
	rounds    = flag.Int("rounds", 3, "how often each contestant runs")
	only      = flag.String("only", "", "a pattern for the contests to run, such as hits/csv")
	role      = flag.String("role", "", "internal: the contestant that this process is")
)

func main() {
	flag.Parse()
	var err error
	switch job := replay.Job(); {
	case job != "":
		err = replay.Serve(func(l net.Listener) error { return serveReplay(l, job) })
	case *role != "":
		err = play(*role, tableNamed(flag.Arg(0)))
	default:
		err = run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "transfer:", err)
		os.Exit(1)
	}
}

// A bench is what the contests share.
type bench struct {
	db     *sql.DB
	config *mysql.Config
	dir    string
	self   string // this program
}

func run() (err error) {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	if *dsn == "" || *rounds < 1 {
		return errors.New("give a -dsn, and at least one round; see -help")
	}
	var b bench
	if b.dir, err = os.MkdirTemp(*parent, "transfer"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if err := b.open(); err != nil {
		return err
	}
	defer b.db.Close()
	for _, t := range tables() {
		if err := b.fill(&t); err != nil {
			return err
		}
		for _, c := range b.contests(t) {
			if c.name = t.name + "/" + c.name; wanted.MatchString(c.name) {
				if err := c.hold(os.Stdout); err != nil {
					return fmt.Errorf("%s: %w", c.name, err)
				}
			}
		}
	}
	_, err = b.db.Exec("DROP TABLE IF EXISTS " + loadTable)
	return err
}

func (b *bench) open() (err error) {
	if b.self, err = os.Executable(); err != nil {
		return err
	}
	if *command == "" {
		*command = b.path("millrace")
		build := exec.Command("go", "build", "-C", "..", "-o", *command, "./cmd/millrace")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building the command, which works from the folder peers: %w\n%s", err, output)
		}
	}
	if b.config, err = mysql.ParseDSN(*dsn); err != nil {
		return err
	}
	host, port, err := net.SplitHostPort(b.config.Addr)
	if err != nil {
		return err
	}
	login := fmt.Sprintf("[client]\nhost=%s\nport=%s\nuser=%q\npassword=%q\nprotocol=tcp\n", host, port, b.config.User, b.config.Passwd)
	if err := errors.Join(os.WriteFile(b.path("login.cnf"), []byte(login), 0o600), os.WriteFile(b.path("read.py"), readScript, 0o600)); err != nil {
		return err
	}
	b.db, err = sql.Open("millrace-mysql", *dsn)
	return err
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }
