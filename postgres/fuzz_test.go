package postgres_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/postgres"
)

func message(kind byte, body string) string {
	return string(binary.BigEndian.AppendUint32([]byte{kind}, uint32(4+len(body)))) + body
}

// A script is a server that says its part whatever it is asked, a reply for each read.
type script struct {
	net.Conn
	mu     sync.Mutex
	unread []byte
}

func (s *script) Read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.unread) == 0 {
		return 0, io.EOF
	}
	size := len(s.unread)
	if end := bytes.Index(s.unread, []byte("Z\x00\x00\x00\x05")); end >= 0 {
		size = min(size, end+6)
	}
	n := copy(p, s.unread[:size])
	s.unread = s.unread[n:]
	return n, nil
}

func (*script) Write(p []byte) (int, error)      { return len(p), nil }
func (*script) Close() error                     { return nil }
func (*script) SetDeadline(time.Time) error      { return nil }
func (*script) SetWriteDeadline(time.Time) error { return nil }
func (*script) RemoteAddr() net.Addr             { return &net.TCPAddr{} }

// FuzzReplies requires that no reply makes a call panic or hang.
func FuzzReplies(f *testing.F) {
	ready, done := message('Z', "I"), message('C', "SELECT 1\x00")
	column := func(format string) string {
		return message('T', "\x00\x01v\x00"+"\x00\x00\x00\x00\x00\x00"+"\x00\x00\x00\x17\x00\x04\xff\xff\xff\xff\x00"+format)
	}
	row := func(values ...string) string {
		body := binary.BigEndian.AppendUint16(nil, uint16(len(values)))
		for _, v := range values {
			body = append(binary.BigEndian.AppendUint32(body, uint32(len(v))), v...)
		}
		return message('D', string(body))
	}
	described := message('t', "\x00\x01\x00\x00\x40\x00") + column("\x00") + ready
	aside := message('S', "DateStyle\x00German\x00") + message('N', "Mhello\x00\x00") + message('A', "\x00\x00\x00\x01c\x00p\x00")
	f.Add(uint8(0), []byte(described+row("23", "d")+done+ready+message('2', "")+strings.Repeat(row("\x00\x00\x00\x07"), 30)+aside+done+ready))
	f.Add(uint8(1), []byte(column("\x00")+row("7")+done+message('H', "")+message('d', "x")+done+column("\x00")+message('E', "C22012\x00\x00")+ready))
	f.Add(uint8(2), []byte(done+column("\x00")+row("v", "f", "t", "f", "f", "t", "f", "f")+done+message('Z', "T")+message('G', "")+
		message('E', "C23505\x00WCOPY t, line 1, column v\x00\x00")+message('Z', "E")+done+ready))
	f.Fuzz(func(t *testing.T, call uint8, replies []byte) {
		login := message('R', "\x00\x00\x00\x00") + message('K', "\x00\x00\x00\x07key!") + ready + row([]string{"7", "8"}[call/3%2], "1", "hex") + done + ready
		server := &script{unread: append([]byte(login), replies...)}
		db := openWith(t, "host=127.0.0.1 sslmode=disable", func(cfg *postgres.Config) {
			cfg.DialFunc = func(context.Context, string, string) (net.Conn, error) { return server, nil }
		})
		conn := session(t, db)
		for range 2 {
			switch call % 3 {
			case 0:
				_, _ = millrace.All[any](t.Context(), conn, "SELECT $1", 1)
			case 1:
				rows, err := conn.QueryContext(t.Context(), "SELECT 1; SELECT 2")
				for more := err == nil; more; more = rows.NextResultSet() {
					for _, _ = rows.ColumnTypes(); rows.Next(); {
						_ = rows.Scan(new([]string))
					}
				}
			default:
				_, _ = millrace.Insert(t.Context(), conn, "t", millrace.Slice([]struct{ V int }{{0}, {1}}))
			}
		}
	})
}

var namesAFile = regexp.MustCompile(`%|file|cert|sslkey`)

func FuzzConnectionStrings(f *testing.F) {
	f.Add("postgres://u:p@db.test:1,[::1]/d?application_name=x&hostaddr=127.0.0.1,::1")
	f.Add("postgres://u:p@db.test:1,[a?b:1]/d")
	f.Add("host=db.test port=1 options='-c a=b' keepalives_idle=3 ssl_min_protocol_version=TLSv1.3")
	f.Fuzz(func(t *testing.T, dsn string) {
		if namesAFile.MatchString(dsn) {
			return
		}
		cfg, err := postgres.ParseConfig(dsn)
		if err == nil && cfg.Host == "db.test" && !strings.Contains(dsn, "ssl") && (cfg.TLSConfig == nil || cfg.TLSConfig.InsecureSkipVerify) {
			t.Errorf("%q would trust any server", dsn)
		}
	})
}
