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
	"sync/atomic"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/netio"
)

const baseCapabilities = mysqlwire.CapMySQL | mysqlwire.CapLongFlag | mysqlwire.CapProtocol41 |
	mysqlwire.CapTransactions | mysqlwire.CapSecureConn | mysqlwire.CapLocalFiles |
	mysqlwire.CapMultiResults | mysqlwire.CapPluginAuth | mysqlwire.CapConnectAttrs |
	mysqlwire.CapLongAuthData | mysqlwire.CapSessionTrack | mysqlwire.CapDeprecateEOF |
	mysqlwire.CapCacheMetadata

// connect returns a connection that is logged in and has its session set up.
func connect(ctx context.Context, cfg *Config, refusals *atomic.Uint32) (*conn, error) {
	if cfg.oidcToken != "" && cfg.TLS == nil {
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
		cache:     statementCache{capacity: cfg.statementCache.get(), refusals: refusals, seen: refusals.Load()},
	}
	c.watcher = netio.NewWatcher(c.interrupt)
	c.stream.Reset(&c.socket)
	c.stream.Limit, c.stream.Out = maxControlPacket, make([]byte, 0, 512) // room for the login
	err = c.call(ctx, func() error {
		if err := c.login(ctx); err != nil {
			return err
		}
		return c.learnServer()
	})
	if err == nil {
		err = c.lost
	}
	if err != nil {
		c.close(err)
		return nil, noRetry(err, "during login")
	}
	c.killable = cfg.killQueryOnCancel
	return c, nil
}

func (c *conn) login(ctx context.Context) error {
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
	c.id = greeting.ConnectionID
	if c.caps, err = c.cfg.negotiate(greeting.Capabilities); err != nil {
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
		if err := c.startTLS(login); err != nil {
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
func (cfg *Config) negotiate(offered mysqlwire.Capabilities) (mysqlwire.Capabilities, error) {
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
	want(cfg.TLS != nil, mysqlwire.CapSSL)

	oidc := cfg.oidcToken != ""
	if cfg.TLS != nil && !offered.Has(mysqlwire.CapSSL) && (oidc || !cfg.AllowFallbackToPlaintext) {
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

func (c *conn) startTLS(login mysqlwire.Login) error {
	if c.stream.HasUnread() { // it must not pass for something that came inside TLS
		return c.fail(malformed("more than a greeting came before TLS"))
	}
	if err := c.send(login.AppendTLSRequest(c.stream.Begin())); err != nil {
		return err
	}
	secured := tls.Client(c.socket.raw, c.cfg.TLS)
	c.socket.conn = secured
	_, err := c.socket.Read(nil) // the handshake, under the read timeout
	if err != nil {
		return c.hangUp(fmt.Errorf("mysql: TLS with %s: %w", c.cfg.Addr, err))
	}
	return nil
}

// learnServer asks what the configuration needs to know, and sets the session up.
func (c *conn) learnServer() error {
	if c.cfg.MaxAllowedPacket > 0 {
		c.maxPacket = c.cfg.MaxAllowedPacket
	} else {
		answer, err := c.askRow("SELECT @@max_allowed_packet")
		if err != nil {
			return err
		}
		size, err := strconv.Atoi(answer[0])
		if err != nil {
			return fmt.Errorf("mysql: the server's max_allowed_packet is %q: set maxAllowedPacket in the DSN", answer[0])
		}
		c.maxPacket = size - 1
	}
	if c.cfg.killQueryOnCancel {
		var err error
		if c.serverName, err = c.askServerName(); err != nil {
			return err
		}
	}
	_, asked := handshakeCollations[c.cfg.Collation]
	return c.setUpSession(!asked || len(c.cfg.charsets) > 0)
}

// setUpSession applies the configured variables, after the character set if names is set.
func (c *conn) setUpSession(names bool) error {
	if names {
		if err := c.setNames(); err != nil {
			return err
		}
	}
	var assignments []string
	for _, name := range c.cfg.paramNames() {
		assignments = append(assignments, name+" = "+c.cfg.Params[name])
	}
	if len(assignments) > 0 {
		if err := c.exec("SET " + strings.Join(assignments, ", ")); err != nil {
			return err
		}
	}
	c.used, c.moved = false, false
	return nil
}

// setNames takes the first of the configured character sets that the server has.
func (c *conn) setNames() (err error) {
	charsets, collation := c.cfg.charsets, c.cfg.Collation
	if len(charsets) == 0 {
		collation = cmp.Or(collation, "utf8mb4_general_ci")
		charsets = []string{charsetOf(collation)}
	}
	for _, charset := range charsets {
		statement := "SET NAMES " + quoteName(strings.Trim(charset, " '\"`"))
		if strings.EqualFold(charset, "default") {
			statement = "SET NAMES DEFAULT"
		}
		if collation != "" {
			statement += " COLLATE " + quoteName(strings.Trim(collation, " '\"`"))
		}
		if err = c.exec(statement); errorNumber(err) == 0 {
			break
		}
	}
	return err
}
