package mysqltest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
)

const mysqldVariable = "MILLRACE_MYSQLD"

// A Kind is a make and version of server.
type Kind struct {
	Name    string // "mariadb", "mysql57", "mysql80", "mysql8" (8.4), "mysql9"
	MariaDB bool
	Major   int

	program string
}

var versionNumber = regexp.MustCompile(`(?:^|Ver )(\d+)\.(\d+)\.\d+`)

func kindOf(version string) Kind {
	kind := Kind{Name: "mariadb", MariaDB: strings.Contains(version, "MariaDB")}
	match := versionNumber.FindStringSubmatch(version)
	if match == nil {
		match = make([]string, 3)
	}
	kind.Major, _ = strconv.Atoi(match[1])
	if !kind.MariaDB {
		kind.Name = "mysql" + match[1]
		if kind.Major < 8 || kind.Major == 8 && match[2] == "0" {
			kind.Name += match[2]
		}
	}
	return kind
}

// Installed lists the servers that can be started here, MariaDB first.
func Installed() []Kind { return installed() }

var installed = sync.OnceValue(func() []Kind {
	if runtime.GOOS == "windows" { // servers are supervised by a shell script
		return nil
	}
	var kinds []Kind
	for _, name := range []string{"mariadbd", "/usr/sbin/mariadbd"} {
		if kind, ok := identify(name); ok {
			kinds = append(kinds, kind)
			break
		}
	}
	listed := filepath.SplitList(os.Getenv(mysqldVariable))
	for _, name := range listed {
		kind, _ := identify(name) // one that is listed but broken fails when it is started
		kinds = append(kinds, kind)
	}
	if len(listed) == 0 {
		if kind, ok := identify("mysqld"); ok && !kind.MariaDB {
			kinds = append(kinds, kind)
		}
	}
	return kinds
})

func identify(program string) (Kind, bool) {
	cmd := exec.Command(program, "--no-defaults", "--version")
	version, err := cmd.Output()
	kind := kindOf(string(version))
	kind.program = cmd.Path
	return kind, err == nil
}

// flags are the settings for both creating and running a server whose files are in dir.
func (k Kind) flags(dir string) []string {
	flags := []string{
		"--no-defaults",
		"--datadir=" + filepath.Join(dir, "data"),
		"--tmpdir=" + dir,
		"--innodb-doublewrite=0",
		"--innodb-use-native-aio=0",
		"--innodb-flush-method=nosync",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	if k.MariaDB {
		return append(flags, "--innodb-log-file-size=32M")
	}
	if k.Major < 8 { // conda-forge's build looks for its messages where it was built
		flags = append(flags, "--lc-messages-dir="+filepath.Join(filepath.Dir(k.program), "..", "share", "mysql"))
	}
	return append(flags, "--skip-log-bin", "--performance-schema=0")
}

// create returns the command that makes a new server's system tables.
func (k Kind) create(dir string) *exec.Cmd {
	if k.MariaDB {
		return exec.Command("mariadb-install-db", append(k.flags(dir), "--auth-root-authentication-method=normal", "--skip-test-db")...)
	}
	return exec.Command(k.program, append(k.flags(dir), "--initialize-insecure")...)
}

// runFlags are the settings of a running server.
func (k Kind) runFlags(dir, port string) []string {
	flags := append(k.flags(dir),
		"--bind-address=127.0.0.1",
		"--port="+port,
		"--socket="+filepath.Join(dir, "socket"),
		"--pid-file="+filepath.Join(dir, "pid"),
		"--ssl-cert="+filepath.Join(dir, "tls.pem"),
		"--ssl-key="+filepath.Join(dir, "tls.pem"),
		"--character-set-server=utf8mb4",
		"--local-infile=1",
		"--max-allowed-packet=256M",
		"--max-connections=500",
		"--connect-timeout=60",
	)
	if k.MariaDB {
		return append(flags, "--loose-plugin-load-add=auth_ed25519")
	}
	return append(flags, "--loose-mysqlx=0", "--loose-mysql-native-password=ON")
}
