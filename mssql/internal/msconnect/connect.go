// Package msconnect takes a SQL Server configuration to a connection that is
// logged in.
//
// [Connect] tries the primary server and then its failover partner. Each try
// finds the port, dials, agrees on encryption and logs in, and starts over at
// another host if the server routes it there. The messages are package
// tdslogin's and package tds's; the policy is here.
package msconnect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/netio"
	"github.com/millrace/millrace/mssql/internal/msauth"
	"github.com/millrace/millrace/mssql/msdsn"
)

// A Dialer opens connections to IP addresses: TCP, and UDP for the SQL Server
// Browser, for which it is given the host's name.
type Dialer interface {
	DialContext(ctx context.Context, network, addr string) (net.Conn, error)
}

// A HostDialer is a Dialer that resolves names itself, as a proxy does.
type HostDialer interface {
	Dialer
	HostName() string
}

// Options is what a program can supply and a connection string cannot.
type Options struct {
	Dialer Dialer
	// AccessToken gives a token to log in with, in place of a password.
	AccessToken func(ctx context.Context) (string, error)
	// FederatedToken does the same after the server has said which tokens it takes.
	FederatedToken func(ctx context.Context, serverSPN, stsURL string) (string, error)
	// Workflow tells the server how FederatedToken gets its token.
	Workflow byte
	// Log receives what the configuration's LogFlags ask for.
	Log func(ctx context.Context, category msdsn.Log, message string)
}

// Session is a connection that is ready for its first request.
type Session struct {
	// Conn carries the packets. It has no deadline, and no byte past the login
	// has been read from it.
	Conn net.Conn
	// Socket is what the dialer returned: Conn, or the connection under its TLS.
	Socket     net.Conn
	Encryption tdslogin.Scope

	Limits        msdsn.Limits // with the defaults filled in
	PacketSize    int
	Collation     tdstype.Collation
	Database      string
	Program       string    // the server's name for itself
	ServerVersion [4]byte   // major, minor, and the build's high and low bytes
	ConnectionID  [16]byte  // as the server's traces show it
	Expiry        time.Time // of the access token, if it tells
}

// LoginError is a server's refusal of a login.
type LoginError struct {
	Errors []tds.Message // at least one
}

func (e *LoginError) Error() string {
	lines := make([]string, len(e.Errors))
	for i, m := range e.Errors {
		lines[i] = fmt.Sprintf("%s (%d)", m.Text, m.Number)
	}
	return "login error: " + strings.Join(lines, "; ")
}

// Connect dials the server that cfg describes and logs in. ctx bounds that
// work, as cfg's timeouts do, and has no hold on the Session. cfg is not modified.
func Connect(ctx context.Context, cfg *msdsn.Config, opt Options) (*Session, error) {
	c := &connector{cfg: cfg, Options: opt, limits: withDefaults(cfg.Limits), lookup: net.DefaultResolver.LookupHost}
	session, err := c.persist(ctx)
	if err != nil {
		return nil, fmt.Errorf("mssql: %w", err)
	}
	return session, nil
}

// withDefaults returns l with the default in place of each field that is not positive.
func withDefaults(l msdsn.Limits) msdsn.Limits {
	or := func(n, fallback int) int {
		if n > 0 {
			return n
		}
		return fallback
	}
	return msdsn.Limits{
		ValueSize:   or(l.ValueSize, 1<<31-1),
		RowSize:     or(l.RowSize, min(4<<30, math.MaxInt)),
		Columns:     or(l.Columns, 32768),
		Redirects:   or(l.Redirects, 10),
		LoginRounds: or(l.LoginRounds, 16),
	}
}

type connector struct {
	Options
	cfg        *msdsn.Config
	limits     msdsn.Limits
	lookup     func(ctx context.Context, host string) ([]string, error)
	integrated msauth.Provider // nil unless integrated security is in use
}

// An endpoint is one server to try.
type endpoint struct {
	host     string
	instance string
	port     uint16 // 0 until it is known
	spn      string // "" to derive it
	moved    bool   // it is not the configuration's Host
	remote   bool   // it, or a server that redirected to it, is reached over a network that others share
}

func (c *connector) connect(ctx context.Context) (*Session, error) {
	if err := c.prepare(); err != nil {
		return nil, err
	}
	cfg := c.cfg
	primary := endpoint{host: bareHost(cmp.Or(cfg.Host, "localhost")), instance: cfg.Instance, port: uint16(cfg.Port), spn: cfg.ServerSPN}
	session, err := c.follow(ctx, primary)
	if err == nil || cfg.FailOverPartner == "" || ctx.Err() != nil {
		return session, err
	}
	c.logf(ctx, msdsn.LogErrors, "trying the failover partner after: %v", err)
	session, partnerErr := c.follow(ctx, c.partnerOf(primary))
	if partnerErr != nil {
		return nil, fmt.Errorf("failover partner: %w (primary: %w)", partnerErr, err)
	}
	return session, nil
}

// prepare refuses, before anything is dialed, what a Config written by hand can
// ask for and Parse would not have let through.
func (c *connector) prepare() (err error) {
	cfg := c.cfg
	switch {
	case cfg.ColumnEncryption:
		return errors.New("ColumnEncryption (Always Encrypted) is not supported")
	case len(cfg.Protocols) > 0 && !slices.Contains(cfg.Protocols, "tcp") && !slices.Contains(cfg.Protocols, "admin"):
		return fmt.Errorf("the protocols %q are not supported: use tcp or admin", cfg.Protocols)
	case cfg.Port > 65535 || cfg.FailOverPort > 65535:
		return errors.New("a port must be at most 65535")
	case !slices.Contains([]msdsn.Encryption{msdsn.EncryptionOff, msdsn.EncryptionRequired, msdsn.EncryptionDisabled, msdsn.EncryptionStrict}, cfg.Encryption):
		return fmt.Errorf("the Encryption %d is none of msdsn's constants", cfg.Encryption)
	}
	if !c.usesToken() {
		c.integrated, err = msauth.Choose(cfg)
	}
	return err
}

func (c *connector) usesToken() bool { return c.AccessToken != nil || c.FederatedToken != nil }

// partnerOf gives the failover partner whatever it does not state itself.
func (c *connector) partnerOf(primary endpoint) endpoint {
	host, instance, named := strings.Cut(c.cfg.FailOverPartner, `\`)
	partner := endpoint{host: bareHost(host), instance: instance, spn: cmp.Or(c.cfg.FailOverPartnerSPN, primary.spn), moved: true}
	if !named {
		partner.instance, partner.port = primary.instance, primary.port
	}
	partner.port = cmp.Or(uint16(c.cfg.FailOverPort), partner.port)
	return partner
}

// follow logs in at a server, or wherever its redirects lead.
func (c *connector) follow(ctx context.Context, at endpoint) (*Session, error) {
	for redirects := 0; ; redirects++ {
		at.remote = at.remote || c.Dialer == nil && !netio.IsLocal(at.host)
		session, route, err := c.visit(ctx, at)
		if route == nil {
			return session, err
		}
		if redirects == c.limits.Redirects {
			return nil, fmt.Errorf(`the login was redirected more than %d times: check the servers' routing for a loop, or raise "max redirects"`, redirects)
		}
		host, instance, _ := strings.Cut(route.Host, `\`)
		if host == "" || route.Port == 0 {
			return nil, errors.New("the server redirected the login without naming a host and a port")
		}
		at = endpoint{host: bareHost(host), instance: instance, port: route.Port, spn: at.spn, moved: true, remote: at.remote}
		c.logf(ctx, msdsn.LogDebug, "the login is redirected to %s", at.address())
	}
}

// visit returns a session, a route or an error.
func (c *connector) visit(ctx context.Context, at endpoint) (*Session, *tds.Route, error) {
	socket, err := c.dial(ctx, &at)
	if err != nil {
		return nil, nil, err
	}
	a := &attempt{connector: c, at: at, Session: Session{Conn: socket, Socket: socket, Limits: c.limits}}
	err = a.runInTime(ctx)
	if err != nil {
		socket.Close()
		return nil, nil, fmt.Errorf("connecting to %s: %w", at.address(), err)
	}
	if a.route != nil {
		socket.Close()
		return nil, a.route, nil
	}
	session := a.Session // a copy, so that the rest of the attempt can be collected
	return &session, nil, nil
}

func (c *connector) logf(ctx context.Context, category msdsn.Log, format string, args ...any) {
	if c.Log != nil && c.cfg.LogFlags&category != 0 {
		c.Log(ctx, category, fmt.Sprintf(format, args...))
	}
}
