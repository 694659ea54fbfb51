package msconnect

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/mssql/utf16le"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/logintest"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/mssql/msdsn"
)

func TestCapturedLoginReplies(t *testing.T) {
	dir := testenv.Variable(t, "MILLRACE_TDS_CAPTURES")
	replay := func(name string) (*Session, error) {
		reply, err := os.ReadFile(filepath.Join(dir, name+".tds"))
		testkit.Check(t, err)
		return Connect(t.Context(), parse(t, baseDSN), Options{Dialer: &scripted{from: bytes.NewReader(conversation(t, reply))}})
	}
	for name, want := range map[string]string{
		"pytds-login-2008": "10 SubmissionPortal 1252",
		"r2dbc-login-2017": "14 master 1252",
		"beats-login-2019": "15 master 1252",
		"beats-login-2022": "16 master 1252",
		"spec-login-azure": "12 testdb 1252",
	} {
		if s, err := replay(name); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := fmt.Sprint(s.ServerVersion[0], " ", s.Database, " ", s.Collation.CodePage()); got != want {
			t.Errorf("%s: version, database and code page are %s; want %s", name, got, want)
		}
	}
	_, err := replay("mclap-login-failed")
	if refusal, ok := errors.AsType[*LoginError](err); !ok || refusal.Errors[0].Number != 18456 {
		t.Errorf("got %v", err)
	}
}

// TestLiveServer needs a server that offers TLS and does not force it.
func TestLiveServer(t *testing.T) {
	dsn := os.Getenv("MILLRACE_MSSQL_DSN")
	if dsn == "" {
		t.Skip("MILLRACE_MSSQL_DSN names no server")
	}
	for mode, want := range map[msdsn.Encryption]tdslogin.Scope{
		msdsn.EncryptionDisabled: tdslogin.Plain,
		msdsn.EncryptionOff:      tdslogin.LoginOnly,
		msdsn.EncryptionRequired: tdslogin.Everything,
	} {
		t.Run(want.String(), func(t *testing.T) {
			cfg := parse(t, dsn)
			cfg.Encryption, cfg.PacketSize, cfg.ConnTimeout = mode, 8192, 10*time.Second
			if cfg.TLSConfig == nil && mode != msdsn.EncryptionDisabled {
				t.Skip("the DSN disables encryption")
			}
			session, err := Connect(t.Context(), cfg, Options{})
			testkit.Check(t, err)
			defer session.Socket.Close()
			if session.Encryption != want || session.PacketSize != 8192 || session.Collation.CodePage() == 0 || session.Database == "" {
				t.Errorf("session %+v", session)
			}
			wantAnswer(t, session)

			cfg.Password += "wrong"
			if _, err := Connect(t.Context(), cfg, Options{}); !errors.As(err, new(*LoginError)) {
				t.Errorf("with a wrong password: %v", err)
			}
		})
	}
}

// wantAnswer checks that both sides agree on what carries the first request.
func wantAnswer(t *testing.T, session *Session) {
	t.Helper()
	headers := []byte{22, 0, 0, 0, 18, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0}
	batch := utf16le.AppendString(headers, "SELECT N'mill' + N'race'")
	testkit.Check(t, tdslogin.WriteMessage(session.Conn, tdslogin.MessageType(tds.PacketBatch), batch))
	reply, err := tdslogin.ReadMessage(session.Conn, tdslogin.TypeReply)
	if err != nil || !bytes.Contains(reply, utf16le.AppendString(nil, "millrace")) {
		t.Errorf("reply %q, error %v", reply, err)
	}
}

func TestWiresharkReadsTheLogin(t *testing.T) {
	tshark, text2pcap := testenv.Program(t, "tshark"), testenv.Program(t, "text2pcap")
	server := replying(t, logintest.Acceptance())
	mustConnect(t, "encrypt=disable;database=shop;app name=till;wsid=desk;packet size=8192", reaching(server))

	wire := server.Wire()
	prelogin := int(wire[2])<<8 | int(wire[3])
	dump := testenv.WriteFile(t, "dump.txt", fmt.Appendf(nil, "000000 % x\n000000 % x\n", wire[:prelogin], wire[prelogin:]))
	if out, err := exec.Command(text2pcap, "-T", "50000,1433", dump, dump+".pcap").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	out, err := exec.Command(tshark, "-n", "-r", dump+".pcap", "-O", "tds").Output()
	testkit.Check(t, err)
	for _, want := range []string{
		"Encryption is not available", "TDS version: 0x74000004", "Packet Size: 8192", "Client name: desk", "Username: ann",
		"Password: " + password, "App name: till", "Server name: db.test", "Library name: millrace", "Database name: shop",
	} {
		if !strings.Contains(string(out), want) {
			t.Errorf("tshark does not show %q", want)
		}
	}
	if t.Failed() || strings.Contains(string(out), "Malformed") {
		t.Errorf("tshark shows:\n%s", out)
	}
}
