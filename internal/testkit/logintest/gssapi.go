package logintest

import (
	"bufio"
	"crypto/tls"
	_ "embed"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

//go:embed accept_gssapi.py
var acceptScript string

// GSSAPI is the server's side of integrated security, played by MIT Kerberos's
// library and whichever mechanisms are installed for it.
type GSSAPI struct {
	// Env says where its keys are.
	Env []string
	// OtherChannel makes it expect another TLS session than the client's, as the
	// real server does when a relay stands between.
	OtherChannel bool

	t      testing.TB
	python string
}

// NewGSSAPI ends the test if the machine lacks Python's gssapi module.
func NewGSSAPI(t testing.TB, env ...string) GSSAPI {
	t.Helper()
	for _, python := range []string{"/usr/bin/python3", "python3"} {
		if exec.Command(python, "-c", "import gssapi").Run() == nil {
			return GSSAPI{Env: env, t: t, python: python}
		}
	}
	testenv.Missing(t, "no Python with the gssapi module (Debian: python3-gssapi)")
	return GSSAPI{}
}

// Respond accepts or refuses a login as GSSAPI decides, and gives the name of
// an accepted client as the session's database.
func (g GSSAPI) Respond(client *tdslogin.Accepted) {
	name, last, err := g.judge(client)
	if err != nil {
		g.t.Logf("GSSAPI: %v", err)
		Refuse(client)
		return
	}
	tokens := tds.AppendEnvChange(nil, tds.EnvChange{Type: tds.EnvDatabase, New: name})
	if len(last) > 0 {
		tokens = tds.AppendSSPI(tokens, last)
	}
	Reply(client, tokens, Acceptance())
}

func (g GSSAPI) binding(client *tdslogin.Accepted) []byte {
	if g.OtherChannel {
		return []byte("tls-unique:another")
	}
	if secure, ok := client.Conn.(*tls.Conn); ok {
		return append([]byte("tls-unique:"), secure.ConnectionState().TLSUnique...)
	}
	return nil
}

func (g GSSAPI) judge(client *tdslogin.Accepted) (name string, last []byte, err error) {
	cmd := exec.Command(g.python, "-c", acceptScript)
	cmd.Env, cmd.Stderr = append(os.Environ(), g.Env...), os.Stderr
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		return "", nil, err
	}
	defer func() {
		in.Close()
		_ = cmd.Wait()
	}()
	fmt.Fprintf(in, "%x\n%x\n", g.binding(client), client.Login.SSPI)
	for lines := bufio.NewScanner(out); lines.Scan(); {
		fields := strings.SplitN(lines.Text(), ":", 3)
		token, _ := hex.DecodeString(fields[1])
		switch fields[0] {
		case "done":
			return fields[2], token, nil
		case "failed":
			return "", nil, fmt.Errorf("refused: %s", fields[2])
		}
		Reply(client, tds.AppendSSPI(nil, token))
		if token, err = tdslogin.ReadMessage(client.Conn, tdslogin.TypeSSPI); err != nil {
			return "", nil, err
		}
		fmt.Fprintf(in, "%x\n", token)
	}
	return "", nil, fmt.Errorf("%s ended early", g.python)
}
