// Package clienttest has Python's and Java's clients read from `millrace demo --serve`.
package clienttest

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/testenv"
	_ "github.com/millrace/millrace/server" // so that a change to it runs this test again
)

const rows = 1500

var statements = []string{"SELECT * FROM lineitem", "SELECT * FROM hits", "SELECT COUNT(*) FROM hits"}

// wantedLines returns the rows of the statements, which have not been through a server.
func wantedLines(t *testing.T) (lines []string) {
	for _, table := range []frame.Stream{workload.Lineitem(rows), workload.Hits(rows)} {
		for f, err := range table {
			testkit.Check(t, err)
			for row := range f.Len() {
				values := make([]string, f.Width())
				for i := range values {
					values[i] = string(f.Column(i).AppendText(nil, row))
				}
				lines = append(lines, strings.Join(values, "\t"))
			}
		}
	}
	return append(lines, fmt.Sprint(rows))
}

func output(t *testing.T, name string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, &complaints)
	}
	return string(out)
}

// serveDemo builds and starts the command.
func serveDemo(t *testing.T) (mysqlPort, tdsPort string) {
	program := filepath.Join(t.TempDir(), "millrace")
	output(t, "go", "build", "-o", program, "github.com/millrace/millrace/cmd/millrace")
	cmd := exec.CommandContext(t.Context(), program, "demo", "--serve", "--rows", fmt.Sprint(rows), "--mysql", "0", "--mssql", "0")
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	testkit.Check(t, err)
	t.Cleanup(func() { _ = cmd.Wait() })
	address, ports := regexp.MustCompile(`@127\.0\.0\.1:(\d+)`), []string{}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if match := address.FindStringSubmatch(lines.Text()); match != nil {
			if ports = append(ports, match[1]); len(ports) == 2 {
				return ports[0], ports[1]
			}
		}
	}
	t.Fatal("the demo did not print its addresses")
	return "", ""
}

func python(client, port string, modules ...string) func(*testing.T) string {
	return func(t *testing.T) string {
		interpreter := testenv.Variable(t, "MILLRACE_PYTHON")
		if exec.CommandContext(t.Context(), interpreter, "-c", "import "+strings.Join(modules, ", ")).Run() != nil {
			testenv.Missing(t, "%s lacks one of the modules %s", interpreter, modules)
		}
		return output(t, interpreter, append([]string{"testdata/read.py", client, port}, statements...)...)
	}
}

func java(jar, url string) func(*testing.T) string {
	return func(t *testing.T) string {
		folder := testenv.Variable(t, "MILLRACE_JARS")
		path := filepath.Join(folder, jar+".jar")
		if _, err := os.Stat(path); err != nil {
			testenv.Missing(t, "%v", err)
		}
		return output(t, testenv.Program(t, "java"), append([]string{"-cp", path, "testdata/Read.java", url}, statements...)...)
	}
}

func TestClientsReadTheDemoWithTheirDefaultSettings(t *testing.T) {
	mysql, tds := serveDemo(t)
	want := wantedLines(t)
	for name, read := range map[string]func(*testing.T) string{
		"PyMySQL":                python("pymysql", mysql, "pymysql"),
		"mysql-connector-python": python("mysql.connector", mysql, "mysql.connector"),
		"SQLAlchemy on PyMySQL":  python("mysql+pymysql", mysql, "sqlalchemy", "pymysql"),
		"SQLAlchemy on pymssql":  python("mssql+pymssql", tds, "sqlalchemy", "pymssql"),
		"MariaDB's JDBC driver":  java("mariadb-java-client", "jdbc:mariadb://127.0.0.1:"+mysql+"/demo"),
		"MySQL's JDBC driver":    java("mysql-connector-j", "jdbc:mysql://127.0.0.1:"+mysql+"/demo"),
		// Its default demands a certificate, which the demo lacks.
		"mssql-jdbc": java("mssql-jdbc", "jdbc:sqlserver://127.0.0.1:"+tds+";encrypt=false"),
	} {
		t.Run(name, func(t *testing.T) {
			got := strings.Split(strings.TrimSpace(read(t)), "\n")
			for i := range min(len(got), len(want)) {
				if got[i] != want[i] {
					t.Fatalf("line %d is %q, want %q", i+1, got[i], want[i])
				}
			}
			if len(got) != len(want) {
				t.Errorf("got %d lines, want %d", len(got), len(want))
			}
		})
	}
}
