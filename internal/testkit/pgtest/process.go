package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/internal/testkit/daemon"
	"github.com/millrace/millrace/internal/testkit/testcert"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

const programsVariable = "MILLRACE_POSTGRES"

// Installed lists the postgres programs that can be started here.
func Installed() []string { return installed() }

var installed = sync.OnceValue(func() []string {
	if runtime.GOOS == "windows" { // servers are supervised by a shell script
		return nil
	}
	programs, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if onPath, err := exec.LookPath("postgres"); err == nil && programs == nil {
		programs = []string{onPath}
	}
	return append(programs, filepath.SplitList(os.Getenv(programsVariable))...)
})

// nobody runs the servers for root, whom they refuse.
const nobody = 65534

func unprivileged(command ...string) []string {
	if os.Geteuid() != 0 {
		return command
	}
	return append([]string{"setpriv", fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups"}, command...)
}

// newProcess makes a server's directory, with some files.
func newProcess(name string, files map[string]string) (*daemon.Process, error) {
	p, err := daemon.New(name)
	if err != nil {
		return nil, err
	}
	paths := []string{p.Dir}
	for file, text := range files {
		paths = append(paths, filepath.Join(p.Dir, file))
		err = errors.Join(err, os.WriteFile(paths[len(paths)-1], []byte(text), 0o600))
	}
	for i := 0; i < len(paths) && os.Geteuid() == 0; i++ {
		err = errors.Join(err, os.Chown(paths[i], nobody, nobody))
	}
	return p, err
}

var majorVersion = regexp.MustCompile(`\) (\d+)`)

// Launch starts a server on loopback, with settings such as "work_mem=1MB". It runs until
// [Server.Close], or until this process ends. The user postgres needs no password, and all others do.
func Launch(program string, settings ...string) (*Server, error) {
	version, err := exec.Command(program, "--version").Output()
	major := majorVersion.FindSubmatch(version)
	if err != nil || major == nil {
		return nil, fmt.Errorf("%s does not tell its version: %w", program, err)
	}
	s := &Server{Name: "postgres" + string(major[1])}
	s.Major, _ = strconv.Atoi(string(major[1]))
	s.process, err = newProcess(s.Name, map[string]string{
		"tls.pem":  string(testcert.PEM(testcert.Local())),
		"hba.conf": "local all all trust\nhost all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n",
	})
	if err != nil {
		return nil, err
	}
	dir := s.process.Dir
	s.process.CrashSignal, s.SocketDir = "QUIT", dir
	create := unprivileged(filepath.Join(filepath.Dir(program), "initdb"), "-D", dir+"/data", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync")
	if output, err := exec.Command(create[0], create[1:]...).CombinedOutput(); err != nil {
		s.Close()
		return nil, fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return s, s.startOnFreePort(func(port string) error {
		// LANGUAGE counts only where a test asks for lc_messages=C.UTF-8.
		s.process.Command = unprivileged("env", "LANGUAGE=de", program, "-D", dir+"/data", "-p", port, "-k", dir, "-h", "127.0.0.1")
		for _, setting := range slices.Concat([]string{
			"hba_file=" + dir + "/hba.conf", "ssl=on", "ssl_cert_file=" + dir + "/tls.pem", "ssl_key_file=" + dir + "/tls.pem",
			"fsync=off", "max_connections=200", "timezone=UTC", "dynamic_shared_memory_type=mmap", "jit=off",
		}, settings) {
			s.process.Command = append(s.process.Command, "-c", setting)
		}
		return nil
	})
}

// launchPooler starts PgBouncer in transaction mode, before a server.
func launchPooler(program string, behind *Server) (*Server, error) {
	p, err := newProcess("pgbouncer", map[string]string{"users": `"postgres" ""`, "ini": ""})
	if err != nil {
		return nil, err
	}
	s := &Server{Name: "pgbouncer", Major: behind.Major, SocketDir: p.Dir, behind: behind, process: p}
	host, behindPort, _ := net.SplitHostPort(behind.Addr)
	p.Command = unprivileged(program, p.Dir+"/ini")
	return s, s.startOnFreePort(func(port string) error {
		return os.WriteFile(p.Dir+"/ini", fmt.Appendf(nil, `[databases]
* = host=%s port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir = %s
auth_type = trust
auth_file = %[4]s/users
pool_mode = transaction
server_round_robin = 1
max_client_conn = 500
log_connections = 0
log_disconnections = 0
`, host, behindPort, port, p.Dir), 0o600)
	})
}

func (s *Server) startOnFreePort(configure func(port string) error) (err error) {
	for range 3 { // another program may take the port before the server does
		if s.Addr, err = testenv.FreeAddr(); err != nil {
			break
		}
		_, port, _ := net.SplitHostPort(s.Addr)
		if err = configure(port); err == nil {
			err = s.process.Start(s.isUp)
		}
		if err == nil {
			return nil
		}
	}
	s.Close()
	return fmt.Errorf("starting %s: %w", s.Name, err)
}

// isUp asks the Unix socket, which unlike the port cannot be another server's.
func (s *Server) isUp() bool {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_, port, _ := net.SplitHostPort(s.Addr)
	conn, err := pgconn.Connect(ctx, "user=postgres dbname=postgres host="+s.SocketDir+" port="+port)
	return err == nil && conn.Close(ctx) == nil
}

// Restart ends the server as a crash would, and starts it again with the same data and
// address. Like Close, it is for a server from [Start] or [Launch].
func (s *Server) Restart() error {
	s.process.Crash()
	return s.process.Start(s.isUp)
}

// Close ends the server and removes its files.
func (s *Server) Close() { s.process.Close() }
