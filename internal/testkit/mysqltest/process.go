package mysqltest

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/testcert"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

// These scripts wait on a pipe from this process, so they clean up after it even
// if it is killed. superviseScript runs its arguments, and sends them the signal
// that it reads, or KILL when the pipe closes.
const (
	superviseScript = `trap '' INT HUP; exec 3<&0
"$@" </dev/null 3<&- & server=$!
(read signal <&3; kill -"${signal:-KILL}" $server) & watcher=$!
wait $server; kill $watcher 2>/dev/null`
	removeScript = `trap '' INT HUP; read line; sleep 1; rm -rf "$1"`
)

const startTimeout = 2 * time.Minute

// A process is a server that we run, through any number of restarts.
type process struct {
	dir     string
	command []string
	private bool

	remove  io.Closer      // closing it removes dir
	signals io.WriteCloser // nil while the server is down
	exited  chan struct{}
}

// launched keeps the pipes of every process from being collected, and so closed.
var launched sync.Map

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
		s.process.private = true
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
	dir, err := os.MkdirTemp("", "millrace-"+kind.Name+"-")
	if err != nil {
		return nil, err
	}
	p := &process{dir: dir}
	if p.remove, _, err = script(removeScript, nil, dir); err != nil {
		return nil, err
	}
	launched.Store(p, nil)
	s := &Server{Kind: kind, Socket: filepath.Join(dir, "socket"), Hostile: slices.Equal(flags, HostileFlags), process: p}
	if err := s.launch(flags); err != nil {
		s.Close()
		return nil, fmt.Errorf("starting %s: %w", kind.program, err)
	}
	return s, nil
}

func (s *Server) launch(flags []string) error {
	p := s.process
	if output, err := s.create(p.dir).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	if err := os.WriteFile(filepath.Join(p.dir, "tls.pem"), testcert.PEM(testcert.Local()), 0o600); err != nil {
		return err
	}
	var err error
	for range 3 { // another program may take the port before the server does
		if s.Addr, err = testenv.FreeAddr(); err != nil {
			return err
		}
		s.RootDSN = "root@tcp(" + s.Addr + ")/"
		_, port, _ := net.SplitHostPort(s.Addr)
		p.command = append(append([]string{s.program}, s.runFlags(p.dir, port)...), flags...)
		if err = s.Restart(); err == nil {
			break
		}
	}
	return err
}

// script starts a shell script, and returns its input and a channel that closes at its end.
func script(text string, output *os.File, args ...string) (io.WriteCloser, chan struct{}, error) {
	cmd := exec.Command("sh", append([]string{"-c", text, "sh"}, args...)...)
	if output != nil {
		cmd.Stdout, cmd.Stderr = output, output
	}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, nil, err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // a killed server's status says nothing
		close(exited)
	}()
	return input, exited, nil
}

// Restart stops the server if it is up, and starts it again with the same data and
// address. Like Stop, Kill and Close, it is for a server from [Start] or [Launch].
func (s *Server) Restart() error {
	s.Stop()
	p := s.process
	log, err := os.Create(filepath.Join(p.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	if p.signals, p.exited, err = script(superviseScript, log, p.command...); err != nil {
		return err
	}
	timeout := time.After(startTimeout)
	for !s.greets() {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-p.exited:
		case <-timeout:
		}
		s.Kill()
		text, _ := os.ReadFile(log.Name())
		return fmt.Errorf("the server did not come up:\n%s", text)
	}
	return nil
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
func (s *Server) Stop() { s.process.signal("TERM") }

// Kill ends the server as a crash would. Committed writes survive.
func (s *Server) Kill() { s.process.signal("KILL") }

// Close kills the server and removes its files.
func (s *Server) Close() {
	s.Kill()
	s.process.remove.Close()
	launched.Delete(s.process)
}

func (p *process) signal(name string) {
	if p.signals == nil {
		return
	}
	fmt.Fprintln(p.signals, name)
	<-p.exited
	p.signals = nil
}
