package msconnect

import (
	"bytes"
	"context"
	"errors"
	"net"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/logintest"
)

// waking is a dialer whose server refuses logins with some errors, until a time.
type waking struct {
	t      *testing.T
	errors []int32
	start  time.Time
	after  time.Duration
	logins []int // seconds from the start
}

func (*waking) HostName() string { return "" }

func (w *waking) DialContext(context.Context, string, string) (net.Conn, error) {
	w.logins = append(w.logins, int(time.Since(w.start).Seconds()))
	if time.Since(w.start) >= w.after {
		return playing(w.t, logintest.Acceptance()), nil
	}
	var tokens []byte
	for _, number := range w.errors {
		tokens = tds.AppendMessage(tokens, tds.TokenError, tds.Message{Number: number, Class: 17})
	}
	return playing(w.t, tokens), nil
}

// playing returns a connection to a server that answers the login with tokens.
func playing(t *testing.T, tokens ...[]byte) *scripted {
	var reply bytes.Buffer
	testkit.Check(t, tdslogin.WriteMessage(&reply, tdslogin.TypeReply, slices.Concat(tokens...)))
	return &scripted{from: bytes.NewReader(conversation(t, reply.Bytes()))}
}

func TestLoginIsRepeatedWhileTheDatabaseIsUnavailable(t *testing.T) {
	for name, c := range map[string]struct {
		keys     string
		errors   []int32
		seconds  time.Duration // until the server takes logins
		logins   []int
		succeeds bool
	}{
		"paused":                {"", []int32{40613}, 12, []int{0, 1, 3, 7, 15}, true},
		"paused for long":       {"", []int32{40613}, 60, []int{0, 1, 3, 7, 15, 25}, false},
		"with a longer timeout": {"connection timeout=90", []int32{42109}, 40, []int{0, 1, 3, 7, 15, 25, 35, 45}, true},
		"wrong password":        {"", []int32{18456}, 1, []int{0}, false},
		"wrong database":        {"", []int32{4060, 18456}, 60, []int{0, 1}, false},
		"as stated":             {"ConnectRetryCount=2;ConnectRetryInterval=5", []int32{4060, 18456}, 60, []int{0, 5, 10}, false},
		"never":                 {"ConnectRetryCount=0", []int32{40501}, 1, []int{0}, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := &waking{t: t, errors: c.errors, start: time.Now(), after: c.seconds * time.Second}
			_, err := Connect(t.Context(), parse(t, baseDSN+c.keys), Options{Dialer: server})
			if _, refused := errors.AsType[*LoginError](err); refused == c.succeeds || err != nil && !refused || !slices.Equal(server.logins, c.logins) {
				t.Errorf("%s: logins at %v, and %v", name, server.logins, err)
			}
		})
	}
}

func TestContextEndsTheWaitForADatabase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &waking{t: t, errors: []int32{40613}, start: time.Now(), after: time.Hour}
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		_, err := Connect(ctx, parse(t, baseDSN), Options{Dialer: server})
		if _, refused := errors.AsType[*LoginError](err); !refused || time.Since(server.start) != 3*time.Second {
			t.Errorf("after %v: %v", time.Since(server.start), err)
		}
		time.AfterFunc(time.Millisecond, cancel)
		if _, err = Connect(ctx, parse(t, baseDSN), Options{Dialer: server}); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestWaitForAnAccessTokenIsNotTheLogins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ack := tds.AppendFeatureExtAck(nil, []tds.Feature{{ID: tdslogin.FeatureFedAuth}})
		mustConnect(t, "encrypt=disable", Options{
			Dialer: playing(t, ack, logintest.Acceptance()),
			AccessToken: func(context.Context) (string, error) {
				time.Sleep(time.Hour)
				return "token", nil
			},
		})
	})
}
