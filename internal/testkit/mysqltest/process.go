package mysqltest

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/daemon"
	"github.com/millrace/millrace/internal/testkit/testcert"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

// Start starts a server for this test alone. Flags such as "--local-infile=0" are
// added to its command line. The kind is one of [Installed], or a [Server]'s.
func Start(t testing.TB, kind Kind, flags ...string) *Server {
	t.Helper()
	for _, candidate := range Installed() {
		if candidate.Name != kind.Name {
			continue
		}
		s, err := Launch(candidate, flags...)
		testkit.Check(t, err)
		s.private = true
		t.Cleanup(s.Close)
		return s
	}
	testenv.Missing(t, "%s is not installed", kind.Name)
	return nil
}

// StartMariaDB is [Start] for MariaDB, which starts fastest.
func StartMariaDB(t testing.TB, flags ...string) *Server {
	t.Helper()
	return Start(t, Kind{Name: "mariadb"}, flags...)
}

// Launch is [Start] for programs. The server runs until [Server.Close], or until
// this process ends.
func Launch(kind Kind, flags ...string) (*Server, error) {
	p, err := daemon.New(kind.Name)
	if err != nil {
		return nil, err
	}
	s := &Server{Kind: kind, Socket: filepath.Join(p.Dir, "socket"), Hostile: slices.Equal(flags, HostileFlags), process: p}
	if err := s.launch(flags); err != nil {
		s.Close()
		return nil, fmt.Errorf("starting %s: %w", kind.program, err)
	}
	return s, nil
}

func (s *Server) launch(flags []string) error {
	p := s.process
	if output, err := s.create(p.Dir).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	if err := os.WriteFile(filepath.Join(p.Dir, "tls.pem"), testcert.PEM(testcert.Local()), 0o600); err != nil {
		return err
	}
	var err error
	for range 3 { // another program may take the port before the server does
		if s.Addr, err = testenv.FreeAddr(); err != nil {
			return err
		}
		s.RootDSN = "root@tcp(" + s.Addr + ")/"
		_, port, _ := net.SplitHostPort(s.Addr)
		p.Command = append(append([]string{s.program}, s.runFlags(p.Dir, port)...), flags...)
		if err = s.Restart(); err == nil {
			break
		}
	}
	return err
}

// Restart stops the server if it is up, and starts it again with the same data and
// address. Like Stop, Kill and Close, it is for a server from [Start] or [Launch].
func (s *Server) Restart() error {
	s.Stop()
	return s.process.Start(s.greets)
}

// greets reports whether the server takes connections. It asks the Unix socket,
// which unlike the port cannot be another server's.
func (s *Server) greets() bool {
	conn, err := net.Dial("unix", s.Socket)
	if err != nil {
		return false
	}
	defer conn.Close()
	if conn.SetDeadline(time.Now().Add(time.Second)) != nil {
		return false
	}
	_, err = conn.Read(make([]byte, 256))
	return err == nil
}

// Stop shuts the server down cleanly, and waits until it has gone.
func (s *Server) Stop() { s.process.Signal("TERM") }

// Kill ends the server as a crash would. Committed writes survive.
func (s *Server) Kill() { s.process.Crash() }

// Close kills the server and removes its files.
func (s *Server) Close() { s.process.Close() }
