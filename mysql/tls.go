package mysql

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/netio"
)

const tlsChoices = "name the file of the server's certificate authority with tlsCA, " +
	"encrypt without verifying the server with tls=skip-verify, or do without encryption with tls=false"

// completeTLS makes TLS what TLSConfig names.
func (cfg *Config) completeTLS() error {
	if cfg.TLS == nil {
		switch cfg.TLSConfig {
		case "", "false":
		case "true":
			cfg.TLS = new(tls.Config)
		case "skip-verify", "preferred":
			cfg.TLS = &tls.Config{InsecureSkipVerify: true}
			cfg.AllowFallbackToPlaintext = cfg.AllowFallbackToPlaintext || cfg.TLSConfig == "preferred"
		default:
			registered, _ := tlsConfigs.get(cfg.TLSConfig)
			if registered == nil {
				return fmt.Errorf("mysql: tls=%q is not true, false, skip-verify, preferred or a name given to RegisterTLSConfig", cfg.TLSConfig)
			}
			cfg.TLS = registered.Clone()
		}
	}
	if cfg.TLS != nil && cfg.TLS.ServerName == "" && !cfg.TLS.InsecureSkipVerify {
		cfg.TLS.ServerName, cfg.presumedName = cfg.host(), cfg.host()
	}
	if cfg.caFile != "" && (cfg.TLS == nil && cfg.TLSConfig == "false" || cfg.TLS != nil && cfg.TLS.InsecureSkipVerify) {
		return dsnError("tlsCA is for verifying the server, which its tls turns off: leave one of them out")
	}
	return nil
}

// encryption returns the settings for a new connection, or nil for none. The default
// is chosen this late because a program may change the address of a parsed DSN.
func (cfg *Config) encryption() (*tls.Config, error) {
	settings := cfg.TLS
	if settings == nil && (cfg.caFile != "" || cfg.TLSConfig == "" && cfg.leavesMachine()) {
		settings = &tls.Config{ServerName: cfg.host()}
	}
	if cfg.caFile == "" {
		return settings, nil
	}
	authorities, err := os.ReadFile(cfg.caFile)
	if err != nil {
		return nil, fmt.Errorf("mysql: tlsCA: %w", err)
	}
	settings = settings.Clone()
	if settings.RootCAs = x509.NewCertPool(); !settings.RootCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("mysql: tlsCA: %s holds no certificate in PEM form, which starts with -----BEGIN CERTIFICATE-----", cfg.caFile)
	}
	return settings, nil
}

// leavesMachine reports whether the driver itself dials what may be another host.
func (cfg *Config) leavesMachine() bool {
	_, registered := dialers.get(cfg.Net)
	return cfg.DialFunc == nil && !registered && cfg.Net != "unix" && !netio.IsLocal(cfg.host())
}

func (c *conn) startTLS(login mysqlwire.Login, settings *tls.Config) error {
	if c.stream.HasUnread() { // it must not pass for something that came inside TLS
		return c.fail(malformed("more than a greeting came before TLS"))
	}
	if err := c.send(login.AppendTLSRequest(c.stream.Begin())); err != nil {
		return err
	}
	c.socket.conn = tls.Client(c.socket.raw, settings)
	_, err := c.socket.Read(nil) // the handshake, under the read timeout
	if err == nil {
		return nil
	}
	if _, unverified := errors.AsType[*tls.CertificateVerificationError](err); unverified || c.cfg.TLS == nil {
		err = fmt.Errorf("%w; %s", err, tlsChoices)
	}
	return c.hangUp(fmt.Errorf("mysql: TLS with %s: %w", c.cfg.Addr, err))
}
