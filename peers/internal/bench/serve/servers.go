package serve

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/examples/tablescan/tables"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
)

// A server is a running process, and how to log in to it.
type server struct {
	config *mysql.Config
	pid    int
}

type kind struct {
	name  string
	side  harness.Side
	start func(*harness.Run, tables.Table) (server, error)
}

func serversOf(t tables.Table) []kind {
	rows := "--rows=" + strconv.Itoa(*rowCount)
	kinds := []kind{{"examples/tablescan", harness.Ours, func(r *harness.Run, _ tables.Table) (server, error) {
		return launch(r, "examples/tablescan", rows, "--listen")
	}}}
	if t.Name == "lineitem" {
		kinds = append(kinds, kind{"millrace demo, in frames", harness.Ours, func(r *harness.Run, _ tables.Table) (server, error) {
			return launch(r, "cmd/millrace", "demo", "--serve", rows, "--mssql=127.0.0.1:0", "--mysql")
		}})
	}
	return append(kinds,
		kind{"MariaDB, InnoDB", harness.Peer, startMariaDB},
		kind{"go-mysql-server, unboxed rows", harness.Peer, startGMS("unboxed")},
		kind{"go-mysql-server, memory tables", harness.Peer, startGMS("boxed")})
}

// launch builds a Go command, and runs it with an address after the given arguments.
func launch(r *harness.Run, folder string, args ...string) (server, error) {
	program, err := r.Build(folder)
	if err != nil {
		return server{}, err
	}
	config := mysql.NewConfig()
	config.Net, config.User, config.Passwd = "tcp", "demo", "demo"
	if config.Addr, err = testenv.FreeAddr(); err != nil {
		return server{}, err
	}
	process := exec.Command(program, append(args, config.Addr)...)
	process.Stderr = os.Stderr
	if err := process.Start(); err != nil {
		return server{}, err
	}
	r.Cleanup(func() { _, _ = process.Process.Kill(), process.Wait() })
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		conn, err := net.Dial("tcp", config.Addr)
		if err == nil {
			return server{config, process.Process.Pid}, conn.Close()
		}
		if time.Now().After(deadline) {
			return server{}, fmt.Errorf("%s did not start: %w", folder, err)
		}
	}
}

func startGMS(database string) func(*harness.Run, tables.Table) (server, error) {
	return func(r *harness.Run, t tables.Table) (server, error) {
		s, err := launch(r, "peers/gms", "--listen")
		if err != nil {
			return s, err
		}
		s.config.User, s.config.Passwd, s.config.DBName = "root", "", "boxed"
		err = s.fill(r, t)
		s.config.DBName = database
		return s, err
	}
}

func startMariaDB(r *harness.Run, t tables.Table) (s server, _ error) {
	live, err := databases.MariaDB(r, "")
	if err != nil {
		return s, err
	}
	var pidFile string
	if err := live.QueryRow("SELECT @@pid_file").Scan(&pidFile); err != nil {
		return s, err
	}
	pid, err := os.ReadFile(pidFile)
	if err == nil {
		s.pid, err = strconv.Atoi(string(bytes.TrimSpace(pid)))
	}
	if err == nil {
		s.config, err = mysql.ParseDSN(live.DSN)
	}
	if err != nil {
		return s, err
	}
	return s, s.fill(r, t)
}

func (s server) fill(r *harness.Run, t tables.Table) error {
	statements, err := t.SQL()
	if err != nil {
		return err
	}
	db, err := databases.GoSQLDriver.Open(r, s.config.FormatDSN(), 1)
	if err != nil {
		return err
	}
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			return fmt.Errorf("%.40s: %w", statement, err)
		}
	}
	return nil
}
