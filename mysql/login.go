package mysql

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/netio"
)

const baseCapabilities = mysqlwire.CapMySQL | mysqlwire.CapLongFlag | mysqlwire.CapProtocol41 |
	mysqlwire.CapTransactions | mysqlwire.CapSecureConn | mysqlwire.CapLocalFiles |
	mysqlwire.CapMultiResults | mysqlwire.CapPluginAuth | mysqlwire.CapConnectAttrs |
	mysqlwire.CapLongAuthData | mysqlwire.CapSessionTrack | mysqlwire.CapDeprecateEOF |
	mysqlwire.CapCacheMetadata

// logIn returns a connection that has logged in and run first, all within the timeout.
func (p *connector) logIn(ctx context.Context, cfg *Config, first func(*conn) error) (*conn, error) {
	timeout := cmp.Or(max(cfg.Timeout, 0), defaultLoginTimeout)
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	c, err := connect(bounded, cfg, first)
	if err == context.DeadlineExceeded && ctx.Err() == nil {
		return nil, fmt.Errorf("mysql: %s has not finished the login after %v; check that it is a MySQL server, or raise timeout in the DSN: %w", cfg.Addr, timeout, err)
	}
	if err == nil {
		c.pool = p
	}
	return c, err
}

func connect(ctx context.Context, cfg *Config, first func(*conn) error) (*conn, error) {
	encryption, err := cfg.encryption()
	if err != nil {
		return nil, err
	}
	if cfg.oidcToken != "" && encryption == nil {
		return nil, ErrOpenIDConnectTLS
	}
	if strings.Contains(cfg.User+cfg.DBName, "\x00") {
		return nil, errors.New("mysql: the user or database name holds a zero byte")
	}
	raw, err := dial(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if tcp, ok := raw.(*net.TCPConn); ok {
		_ = tcp.SetKeepAlive(true) // for a dialer that did not; the connection works without
	}
	c := &conn{
		cfg:       cfg,
		socket:    socket{raw: raw, conn: raw, readTimeout: cfg.ReadTimeout, writeTimeout: cfg.WriteTimeout, sent: true},
		probe:     netio.NewProbe(raw),
		maxPacket: mysqlwire.MaxPayload,
		cache:     statementCache{capacity: cfg.statementCache.get()},
	}
	c.tenure.held.Lock()
	c.watcher = netio.NewWatcher(c.interrupt)
	c.stream.Reset(&c.socket)
	c.stream.Limit, c.stream.Out = maxControlPacket, make([]byte, 0, 512) // room for the login
	err = c.call(ctx, func() error {
		if err := c.login(ctx, encryption); err != nil {
			return err
		}
		return first(c)
	})
	if err == nil {
		err = c.lost
	}
	if err != nil {
		c.close(err)
		return nil, noRetry(err, "during login")
	}
	return c, nil
}

func (c *conn) login(ctx context.Context, encryption *tls.Config) error {
	payload, err := c.read()
	if err != nil {
		return err
	}
	if payload[0] == mysqlwire.MarkError {
		return c.serverError(payload)
	}
	greeting, err := mysqlwire.ParseGreeting(payload)
	if err != nil {
		return c.fail(err)
	}
	c.id, c.vintage = greeting.ConnectionID, vintageOf(greeting.Version)
	if c.caps, err = c.cfg.negotiate(greeting.Capabilities, encryption != nil); err != nil {
		return err
	}
	login := mysqlwire.Login{
		Capabilities: c.caps,
		Collation:    cmp.Or(handshakeCollations[c.cfg.Collation], defaultCollation),
		User:         c.cfg.User,
		Database:     c.cfg.DBName,
		Attributes:   c.cfg.attributes,
		ZstdLevel:    mysqlwire.ZstdLevel,
	}
	if c.caps.Has(mysqlwire.CapSSL) {
		if err := c.startTLS(login, encryption); err != nil {
			return err
		}
	}
	if err := c.authenticate(ctx, greeting, login); err != nil {
		return err
	}
	if c.caps.Has(mysqlwire.CapZstd) {
		c.stream.Compress(mysqlwire.Zstd)
	} else if c.caps.Has(mysqlwire.CapCompress) {
		c.stream.Compress(mysqlwire.Zlib)
	}
	return nil
}

// negotiate picks the capabilities to use from those that the server offers.
func (cfg *Config) negotiate(offered mysqlwire.Capabilities, encrypt bool) (mysqlwire.Capabilities, error) {
	caps := baseCapabilities
	want := func(yes bool, capability mysqlwire.Capabilities) {
		if yes {
			caps |= capability
		}
	}
	zstd := mysqlwire.Zstd != nil && offered.Has(mysqlwire.CapZstd)
	want(cfg.compress && zstd, mysqlwire.CapZstd)
	want(cfg.compress && !zstd, mysqlwire.CapCompress)
	want(cfg.ClientFoundRows, mysqlwire.CapFoundRows)
	want(cfg.MultiStatements, mysqlwire.CapMultiStatements)
	want(cfg.DBName != "", mysqlwire.CapConnectWithDB)
	want(encrypt, mysqlwire.CapSSL)

	oidc := cfg.oidcToken != ""
	if encrypt && !offered.Has(mysqlwire.CapSSL) && (oidc || !cfg.AllowFallbackToPlaintext) {
		return 0, ErrNoTLS
	}
	if oidc && !offered.Has(mysqlwire.CapPluginAuth|mysqlwire.CapLongAuthData) {
		return 0, ErrOpenIDConnectCapabilities
	}
	return caps & offered, nil
}

func (cfg *Config) listAttributes() [][2]string {
	attributes := [][2]string{
		{"_client_name", "millrace"},
		{"_os", runtime.GOOS},
		{"_platform", runtime.GOARCH},
		{"_pid", strconv.Itoa(os.Getpid())},
	}
	if host := cfg.host(); host != "" {
		attributes = append(attributes, [2]string{"_server_host", host})
	}
	for pair := range strings.SplitSeq(cfg.ConnectionAttributes, ",") {
		if key, value, ok := strings.Cut(pair, ":"); ok {
			attributes = append(attributes, [2]string{key, value})
		}
	}
	return attributes
}
