package mysql

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// An AuthPlugin is the client's half of one login by one of the server's
// authentication methods. The driver deals with success, failure and requests to
// switch methods. A plugin must not change or keep the slices that it is given.
type AuthPlugin interface {
	// InitAuth answers the server's challenge, authData. A plugin that needs a
	// secure transport checks auth for it here.
	InitAuth(ctx context.Context, authData []byte, auth *AuthContext) ([]byte, error)
	// ContinuationAuth answers a further message, which has lost its leading 0x01.
	// A nil answer sends nothing; an empty one sends an empty packet.
	ContinuationAuth(ctx context.Context, packet, authData []byte, auth *AuthContext) (nextPacket []byte, err error)
}

var authPlugins registry[func() AuthPlugin]

// RegisterAuthPlugin has factory make a plugin for each login by the named method,
// in place of any that is built in. Settings such as AllowCleartextPasswords still
// apply. The factory may be called from several goroutines at once.
func RegisterAuthPlugin(name string, factory func() AuthPlugin) {
	if factory == nil {
		panic("mysql: RegisterAuthPlugin needs a factory")
	}
	authPlugins.set(name, factory)
}

// An AuthContext tells an [AuthPlugin] about the login.
type AuthContext struct {
	user, password string
	key            *rsa.PublicKey
	tls, unix      bool
}

// User returns the account's name.
func (a *AuthContext) User() string { return a.user }

// Password returns the account's password.
func (a *AuthContext) Password() string { return a.password }

// TLS reports whether the driver encrypts the connection, with or without having
// verified the server.
func (a *AuthContext) TLS() bool { return a.tls }

// UnixSocket reports whether the connection's network is "unix".
func (a *AuthContext) UnixSocket() bool { return a.unix }

// ServerPublicKey returns a copy of the key that [Config.ServerPubKey] names, or nil.
func (a *AuthContext) ServerPublicKey() *rsa.PublicKey {
	if a.key == nil {
		return nil
	}
	return &rsa.PublicKey{N: new(big.Int).Set(a.key.N), E: a.key.E}
}

// plugin returns the named method, if the configuration allows it.
func (cfg *Config) plugin(name string) (AuthPlugin, error) {
	switch {
	case name == mysqlwire.PluginNative && !cfg.AllowNativePasswords:
		return nil, ErrNativePassword
	case name == mysqlwire.PluginOld && !cfg.AllowOldPasswords:
		return nil, ErrOldPassword
	case name == mysqlwire.PluginCleartext && !cfg.AllowCleartextPasswords:
		return nil, ErrCleartextPassword
	}
	plugin := builtInPlugin(name)
	if factory, ok := authPlugins.get(name); ok {
		plugin = factory()
	}
	if plugin == nil {
		return nil, fmt.Errorf("%w %q: give the account another, or call RegisterAuthPlugin", ErrUnknownPlugin, name)
	}
	return plugin, nil
}

// firstPlugin picks the method to open with. The greeting names the server's default,
// which need not be the account's: if we cannot use it we try another, and the
// server then says which it wants.
func (cfg *Config) firstPlugin(suggested string) (name string, plugin AuthPlugin, err error) {
	if cfg.oidcToken != "" {
		return mysqlwire.PluginOIDC, oneAnswer{answer: func(string, []byte) []byte {
			return mysqlwire.AppendCounted([]byte{1}, cfg.oidcToken)
		}}, nil
	}
	for _, name = range []string{suggested, mysqlwire.PluginNative, mysqlwire.PluginCachingSHA2} {
		if plugin, err = cfg.plugin(name); err == nil {
			break
		}
	}
	return name, plugin, err
}

// An authentication is the state of a login between the server's messages.
type authentication struct {
	plugin    AuthPlugin
	challenge []byte
	about     AuthContext
}

func (c *conn) authenticate(ctx context.Context, greeting mysqlwire.Greeting, login mysqlwire.Login) (err error) {
	cfg := c.cfg
	a := authentication{challenge: greeting.Nonce, about: AuthContext{
		user: cfg.User, password: cfg.Passwd, key: cfg.serverKey,
		tls: c.caps.Has(mysqlwire.CapSSL), unix: cfg.Net == "unix",
	}}
	if login.Plugin, a.plugin, err = cfg.firstPlugin(greeting.Plugin); err != nil {
		return err
	}
	if login.AuthData, err = a.plugin.InitAuth(ctx, a.challenge, &a.about); err != nil {
		return err
	}
	if err := c.send(login.Append(c.stream.Begin())); err != nil {
		return err
	}
	rounds := cmp.Or(cfg.maxLoginRounds, defaultMaxLoginRounds)
	for range rounds {
		payload, err := c.read()
		if err != nil {
			return err
		}
		switch payload[0] {
		case mysqlwire.MarkOK:
			return c.takeOK(mysqlwire.ParseOK(payload, c.caps))
		case mysqlwire.MarkError:
			return cfg.withoutToken(c.serverError(payload))
		}
		answer, err := a.answer(ctx, cfg, payload)
		if err == nil && answer != nil {
			err = c.send(append(c.stream.Begin(), answer...))
		}
		if err != nil {
			return err
		}
	}
	return fmt.Errorf("mysql: the login has not ended after %d messages from the server: raise maxLoginRounds if it should take more", rounds)
}

// answer returns what to send in reply to payload, or nil to wait for the next.
func (a *authentication) answer(ctx context.Context, cfg *Config, payload []byte) ([]byte, error) {
	if payload[0] != mysqlwire.MarkEOF {
		payload = bytes.TrimPrefix(payload, []byte{mysqlwire.MarkMoreAuth})
		return a.plugin.ContinuationAuth(ctx, payload, a.challenge, &a.about)
	}
	if cfg.oidcToken != "" {
		return nil, ErrOpenIDConnectSwitch
	}
	request, err := mysqlwire.ParseAuthSwitch(payload)
	if err != nil {
		return nil, publicError(err)
	}
	if a.plugin, err = cfg.plugin(request.Plugin); err != nil {
		return nil, err
	}
	if request.Data != nil {
		a.challenge = bytes.Clone(request.Data)
	}
	answer, err := a.plugin.InitAuth(ctx, a.challenge, &a.about)
	return append([]byte{}, answer...), err
}

// withoutToken removes the OpenID Connect token from a refusal that quotes it.
func (cfg *Config) withoutToken(err error) error {
	if refusal, ok := errors.AsType[*MySQLError](err); ok && cfg.oidcToken != "" {
		refusal.Message = strings.ReplaceAll(refusal.Message, cfg.oidcToken, "[token]")
	}
	return err
}
