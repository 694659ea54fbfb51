package server_test

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/servertest"
	"github.com/millrace/millrace/internal/testkit/testcert"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/server"
)

// runProgram returns what an installed client prints.
func runProgram(t *testing.T, env []string, input, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, name), args...)
	var complaints bytes.Buffer
	cmd.Env, cmd.Stdin, cmd.Stderr = append(append(os.Environ(), "LC_ALL=C.UTF-8"), env...), strings.NewReader(input), &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%.2000s%.2000s", name, err, out, &complaints)
	}
	return string(out)
}

func withTLS(t *testing.T, least server.Encryption) (change func(*server.Server), pemFile string) {
	certificate := testcert.New(t, "localhost", "127.0.0.1", "localhost")
	return func(s *server.Server) { s.TLS, s.Encryption = certificate.Server, least }, certificate.PEMFile
}

func mariadb(t *testing.T, e *servertest.Engine, input string, args ...string) string {
	return runProgram(t, nil, input, "mariadb", mariadbArgs(e, args...)...)
}

func mariadbArgs(e *servertest.Engine, args ...string) []string {
	_, port, _ := net.SplitHostPort(e.MySQLAddr)
	return append([]string{"--no-defaults", "-h127.0.0.1", "-P" + port, "-u" + servertest.User,
		"-p" + servertest.Password, "-Dshop", "--batch", "--raw", "--skip-column-names", "--default-character-set=utf8mb4"}, args...)
}

func TestTheMariaDBClientShowsAnErrorThatHasAClientsNumber(t *testing.T) {
	e := servertest.Start(t, func(s *server.Server) {
		s.Handler = server.HandlerFunc(func(context.Context, *server.Request, *server.Reply) error {
			return &server.Error{Number: 2013, Message: "the upstream is gone"}
		})
	})
	out, err := exec.CommandContext(t.Context(), testenv.Program(t, "mariadb"), mariadbArgs(e, "--skip-ssl", "-e", "SCAN")...).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "the upstream is gone") {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestTheMariaDBClientReadsEveryType(t *testing.T) {
	var script, want strings.Builder
	for _, s := range servertest.Samples {
		fmt.Fprintf(&script, "SAMPLE %s;\n", s.Name)
		fmt.Fprintf(&want, "%s\nNULL\n", strings.Join(s.MySQLText(), "\n"))
	}
	got := mariadb(t, servertest.Start(t), script.String()+"TEST huge;\n", "--skip-ssl", "--max-allowed-packet=64M")
	sameLines(t, got, want.String()+servertest.Huge()+"\nafter\n")
}

func sameLines(t *testing.T, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Errorf("line %d is %.80q, want %.80q", i+1, gotLines[i], wantLines[i])
		}
	}
	if len(gotLines) != len(wantLines) {
		t.Errorf("got %d lines, want %d", len(gotLines), len(wantLines))
	}
}

func TestTheMariaDBClientLogsInEitherWayOverTLS(t *testing.T) {
	secure, pemFile := withTLS(t, server.EncryptAll)
	for _, native := range []bool{false, true} {
		e := servertest.Start(t, secure, func(s *server.Server) { s.NativePassword = native })
		mariadb(t, e, "TEST session;\nuse other\n", "--ssl-ca="+pemFile, "--ssl-verify-server-cert")
		e.Expect(t, "app in shop, encrypted true, transaction false, data <nil>", "use other")
	}
}

const sysbenchScript = `
function event()
  local db = sysbench.sql.driver():connect()
  local function show(text) return text and (text:gsub(".", function(c) return ("%%02x"):format(c:byte()) end)) or "NULL" end
  for name in ("%s"):gmatch("%%S+") do
    local result = db:query("SAMPLE " .. name)
    for _ = 1, result.nrows do print(show(result:fetch_row()[1])) end
  end
  local statement = db:prepare("SCAN lineitem WHERE a = ? AND b = ?")
  local number, text = statement:bind_create(sysbench.sql.type.INT), statement:bind_create(sysbench.sql.type.CHAR, 10)
  statement:bind_param(number, text)
  number:set(7); text:set("seven")
  print(statement:execute().nrows)
end`

func TestSysbenchReadsEveryType(t *testing.T) {
	var names []string
	var want strings.Builder
	for _, s := range servertest.Samples {
		names = append(names, s.Name)
		for _, value := range s.MySQLText() {
			fmt.Fprintf(&want, "%x\n", value)
		}
		want.WriteString("NULL\n")
	}
	_, port, _ := net.SplitHostPort(servertest.Start(t).MySQLAddr)
	script := testenv.WriteFile(t, "read.lua", fmt.Appendf(nil, sysbenchScript, strings.Join(names, " ")))
	sameLines(t, runProgram(t, nil, "", "sysbench", script, "--db-driver=mysql", "--mysql-host=127.0.0.1", "--mysql-port="+port,
		"--mysql-user="+servertest.User, "--mysql-password="+servertest.Password, "--events=1", "--verbosity=1", "run"), want.String()+"1000\n")
}

// freeTDS runs one of FreeTDS's programs against a server that it knows as "ours".
func freeTDS(t *testing.T, e *servertest.Engine, encryption, input, name string, args ...string) string {
	_, port, _ := net.SplitHostPort(e.TDSAddr)
	config := fmt.Appendf(nil, "[ours]\nhost = 127.0.0.1\nport = %s\ntds version = 7.4\nclient charset = UTF-8\nencryption = %s\n", port, encryption)
	env := []string{"FREETDSCONF=" + testenv.WriteFile(t, "freetds.conf", config)}
	return runProgram(t, env, input, name, append(args, "-S", "ours", "-U", servertest.User, "-P", servertest.Password)...)
}

// inFreeTDS has the samples that freebcp spells in another way than a frame does. It
// prints times to the millisecond, and a datetimeoffset without its offset.
var inFreeTDS = map[string][]string{
	"date":      {"2024-02-29 00:00:00.000", "1900-02-28 00:00:00.000", "2100-03-01 00:00:00.000", "1-01-01 00:00:00.000", "9999-12-31 00:00:00.000"},
	"time":      {"1900-01-01 00:00:00.000", "1900-01-01 23:59:59.999"},
	"time7":     {"1900-01-01 12:34:56.123"},
	"datetime":  {"2024-01-02 03:04:05.000", "1969-12-31 00:00:00.000"},
	"datetime6": {"1-01-01 00:00:00.000", "9999-12-31 23:59:59.999"},
	"datetime7": {"9999-12-31 23:59:59.999"},
	"timestamp": {"2038-01-19 03:14:07.999"},
	"offset":    {"2024-01-02 03:04:05.123"},
}

func TestFreeTDSReadsEveryType(t *testing.T) {
	e := servertest.Start(t)
	for _, s := range servertest.Samples {
		if s.TDS == "" {
			continue
		}
		values, ok := inFreeTDS[s.Name]
		if !ok {
			values = slices.Clone(s.Values)
		}
		for i := range values {
			if s.Kind == frame.Bytes {
				values[i] = hex.EncodeToString([]byte(values[i]))
			}
		}
		want := strings.Join(values, "\n")
		if !strings.Contains(s.TDS, "DATE") && s.TDS != "TIME" {
			sameLines(t, freeTDS(t, e, "off", "SAMPLE "+s.Name+"\ngo\n", "tsql", "-o", "fhq"), want+"\nNULL\n")
			continue
		}
		// tsql prints times only to the minute.
		file := filepath.Join(t.TempDir(), s.Name)
		freeTDS(t, e, "off", "", "freebcp", "SAMPLE "+s.Name, "queryout", file, "-c")
		got, err := os.ReadFile(file)
		testkit.Check(t, err)
		sameLines(t, string(got), want+"\n\n")
	}
}

func TestFreeTDSBulkLoads(t *testing.T) {
	e := servertest.Start(t)
	freeTDS(t, e, "off", "", "freebcp", "people", "in", testenv.WriteFile(t, "people.tsv", []byte("1\tné 1\n2\t\n3\tné 3\n")), "-c")
	e.Expect(t, "load people: 3 rows, sum 6, 1 NULL")
}
