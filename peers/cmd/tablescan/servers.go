package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/examples/tablescan/tables"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

type server struct {
	name   string
	config *mysql.Config
	pid    int
	only   string // the one table that it has, if not all
}

// A fleet is the servers under test.
type fleet struct {
	dir     string
	tables  []tables.Table
	servers []server
	stops   []func()
}

func (f *fleet) start(ctx context.Context) error {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/millrace/millrace").Output()
	if err != nil {
		return fmt.Errorf("run this in the folder peers: %w", err)
	}
	root, rows := strings.TrimSpace(string(module)), "--rows="+strconv.Itoa(*rowCount)
	s, err := f.launch(ctx, filepath.Join(root, "examples", "tablescan"), rows, "--listen")
	if err != nil {
		return err
	}
	f.add(s, "examples/tablescan", "")
	if *withDemo {
		if s, err = f.launch(ctx, filepath.Join(root, "cmd", "millrace"), "demo", "--serve", rows, "--mssql=127.0.0.1:0", "--mysql"); err != nil {
			return err
		}
		s.only = "lineitem"
		f.add(s, "millrace demo, in frames", "")
	}
	if err := f.startMariaDB(); err != nil || !*withGMS {
		return err
	}
	if s, err = f.launch(ctx, filepath.Join(root, "peers", "gms"), "--listen"); err != nil {
		return err
	}
	s.config.User, s.config.Passwd = "root", ""
	f.add(s, "go-mysql-server, unboxed rows", "unboxed")
	f.add(s, "go-mysql-server, memory tables", "boxed")
	return fill(s, f.tables, "USE boxed")
}

func (f *fleet) add(s server, name, database string) {
	s.name, s.config = name, s.config.Clone()
	s.config.DBName = database
	f.servers = append(f.servers, s)
}

func (f *fleet) serving(table string) []server {
	return slices.DeleteFunc(slices.Clone(f.servers), func(s server) bool { return s.only != "" && s.only != table })
}

func (f *fleet) stop() {
	for _, stop := range f.stops {
		stop()
	}
}

// launch builds a Go command, and runs it with an address after the given arguments.
func (f *fleet) launch(ctx context.Context, source string, args ...string) (server, error) {
	program := filepath.Join(f.dir, filepath.Base(source))
	build := exec.CommandContext(ctx, "go", "build", "-tags=gms_pure_go", "-o", program)
	build.Dir, build.Stderr = source, os.Stderr
	if err := build.Run(); err != nil {
		return server{}, fmt.Errorf("building %s: %w", source, err)
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return server{}, err
	}
	l.Close()
	config := mysql.NewConfig()
	config.Net, config.Addr, config.User, config.Passwd = "tcp", l.Addr().String(), "demo", "demo"
	process := exec.Command(program, append(args, config.Addr)...)
	process.Stderr = os.Stderr
	if err := process.Start(); err != nil {
		return server{}, err
	}
	f.stops = append(f.stops, func() { _, _ = process.Process.Kill(), process.Wait() })
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		conn, err := net.Dial("tcp", config.Addr)
		if err == nil {
			return server{config: config, pid: process.Process.Pid}, conn.Close()
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return server{}, fmt.Errorf("%s did not start: %w", source, err)
		}
	}
}

func (f *fleet) startMariaDB() error {
	kinds := mysqltest.Installed()
	if len(kinds) == 0 || !kinds[0].MariaDB {
		return errors.New("mariadbd is not installed")
	}
	live, err := mysqltest.Launch(kinds[0], "--default-time-zone=+00:00")
	if err != nil {
		return err
	}
	f.stops = append(f.stops, live.Close)
	var s server
	if s.config, err = mysql.ParseDSN(live.RootDSN); err != nil {
		return err
	}
	if s.pid, err = processOf(s); err != nil {
		return err
	}
	f.add(s, "MariaDB, InnoDB", "scan")
	return fill(s, f.tables, "CREATE DATABASE scan", "USE scan")
}
