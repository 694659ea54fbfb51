package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/internal/netio"
)

// maxLoginMessage bounds what pgconn reads, as it allocates whatever length a message claims.
const maxLoginMessage = 1 << 20

// logIn has pgconn connect, and then takes the socket over.
func (p *connector) logIn(ctx context.Context, cfg *Config) (*conn, error) {
	cfg.MaxProtocolMessageBodyLen = cmp.Or(cfg.MaxProtocolMessageBodyLen, maxLoginMessage)
	if !cfg.sets("client_encoding") {
		cfg.RuntimeParams["client_encoding"] = "UTF8"
	}
	if cfg.shuffleHosts {
		hosts := byHost(&cfg.Config)
		mathrand.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
		all := slices.Concat(hosts...)
		cfg.Host, cfg.Port, cfg.TLSConfig, cfg.Fallbacks = all[0].Host, all[0].Port, all[0].TLSConfig, all[1:]
	}
	login, err := pgconn.ConnectConfig(ctx, &cfg.Config)
	if err != nil {
		return nil, loginError(ctx, cfg, err)
	}
	c := &conn{cfg: cfg, pool: p, login: login, socket: login.Conn(), raw: login.Conn(), status: login.TxStatus()}
	if secure, ok := c.socket.(*tls.Conn); ok {
		c.raw = secure.NetConn()
	}
	c.watcher, c.probe = netio.NewWatcher(c.interrupt), netio.NewProbe(c.raw)
	c.in.Reset(c.socket)
	bounded, cancel := context.WithTimeout(ctx, cmp.Or(cfg.ConnectTimeout, defaultLoginTimeout))
	defer cancel()
	if err = login.SyncConn(bounded); err == nil {
		err = c.call(bounded, c.learnSession)
	}
	if err = cmp.Or(err, c.lost); err != nil {
		c.close(err)
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("postgres: asking for the session's settings: %w", err))
	}
	return c, nil
}

func loginError(ctx context.Context, cfg *Config, err error) error {
	_, refused := errors.AsType[*pgconn.PgError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	isStrict := cfg.TLSConfig != nil && !cfg.TLSConfig.InsecureSkipVerify
	switch {
	case ctx.Err() != nil && !refused:
		return ctx.Err()
	case untrusted:
		return fmt.Errorf("postgres: %w; name the issuer's certificate with sslrootcert, or accept any server with sslmode=require", err)
	case refused || pgconn.Timeout(err):
	case cfg.SSLNegotiation == "direct" && !isDialError(err):
		return fmt.Errorf("postgres: %w; sslnegotiation=direct needs PostgreSQL 17 or later, with TLS on", err)
	case isStrict && !isDialError(err):
		return fmt.Errorf("postgres: %w; the connection must be encrypted, unless sslmode=disable allows plain text", err)
	}
	return fmt.Errorf("postgres: %w", err)
}

func isDialError(err error) bool {
	_, inNetwork := errors.AsType[*net.OpError](err)
	_, inLookup := errors.AsType[*net.DNSError](err)
	return inNetwork || inLookup
}

// sets reports whether the program chooses a setting of the session.
func (cfg *Config) sets(name string) bool {
	for key, value := range cfg.RuntimeParams {
		if strings.EqualFold(key, name) || key == "options" && strings.Contains(strings.ToLower(strings.ReplaceAll(value, "-", "_")), strings.ToLower(name)) {
			return true
		}
	}
	return false
}

// learnSession asks what the server does not report by itself. A pooler gives out a key
// of its own for cancelling, and so a number that is not its server process's.
func (c *conn) learnSession() error {
	for _, name := range []string{dateStyle, intervalStyle, conformingStrings} {
		c.styles.note(name, c.login.ParameterStatus(name))
	}
	answer, err := c.askPlainly("SELECT pg_catalog.pg_backend_pid(), pg_catalog.current_setting('" + floatDigits + "'), pg_catalog.current_setting('" + bytesStyle + "')")
	if err == nil && len(answer) == 1 && len(answer[0]) == 3 {
		c.isDirect = answer[0][0] == strconv.FormatUint(uint64(c.login.PID()), 10)
		c.styles.note(floatDigits, answer[0][1])
		c.styles.note(bytesStyle, answer[0][2])
	}
	c.styles.settle(c.cfg)
	if c.isDirect && !c.cfg.UnnamedStatements && c.cfg.StatementCacheCapacity > 0 {
		c.cache.prefix = "millrace_" + strings.ToLower(rand.Text()[:8]) + "_" // so that no pooler could mistake one client's for another's
	}
	if c.reply.isDue { // a server that merely refuses, such as a pooler's console, still serves
		return err
	}
	return c.ctx.Err()
}
