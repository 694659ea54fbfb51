package msdsn

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	defaultAppName     = "go-mssqldb" // what the server's logs and rules already know a migrated program as
	defaultDialTimeout = 15 * time.Second
	defaultKeepAlive   = 30 * time.Second
	defaultAdminPort   = 1434
)

// Parse reads a connection string, and any certificate file that it names.
// An error names the key at fault but never a value, which may be a password
// or, after a misplaced separator, part of one.
func Parse(dsn string) (Config, error) {
	params, err := split(dsn)
	if err != nil {
		return Config{}, fmt.Errorf("mssql: %w", err)
	}
	p := parser{params: params}
	c := Config{Parameters: params, ProtocolParameters: map[string]any{}}
	p.refuseUnsupported()
	p.readAddress(&c)
	p.readLogin(&c)
	p.readSession(&c)
	p.readEncryption(&c)
	if p.err != nil {
		return Config{}, fmt.Errorf("mssql: %w", p.err)
	}
	return c, nil
}

// parser reads typed values out of a connection string and keeps the first error.
type parser struct {
	params map[string]string
	err    error
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *parser) invalid(key, want string) {
	p.fail(fmt.Errorf("invalid %q in the connection string: it must be %s", key, want))
}

func (p *parser) refuseUnsupported() {
	switch strings.ToLower(p.params[keyFedAuth]) {
	case "", "sqlpassword", "sql password":
	default:
		p.fail(errors.New(`"fedauth" ("authentication") is not supported: the driver runs none of Microsoft Entra's flows; remove the key and supply tokens through NewConnectorWithAccessTokenProvider`))
	}
	if p.feature(keyColumnEncryption, false) {
		p.fail(errors.New(`"columnencryption" (Always Encrypted) is not supported: remove the key, and encrypted columns read as their ciphertext`))
	}
	if _, ok := p.params[Pipe]; ok || strings.HasPrefix(p.params[Server], `\\`) {
		p.fail(errors.New(`named pipes ("pipe") are not supported: connect over TCP`))
	}
}

func (p *parser) readAddress(c *Config) {
	for _, key := range []string{Server, FailoverPartner} {
		// The keys that follow, password included, would go to DNS and into errors.
		if strings.Contains(p.params[key], "=") {
			p.invalid(key, "a server's name; a separator may be missing after it")
		}
	}
	c.Host, c.Instance = splitServer(p.params[Server])
	c.Port = p.number(Port, 10, 16)

	switch protocol := p.text(Protocol, "tcp"); protocol {
	case "tcp":
		c.Protocols, c.BrowserMessage = []string{protocol}, BrowserAllInstances
	case "admin":
		c.Protocols, c.BrowserMessage = []string{protocol}, BrowserDAC
		if c.Instance == "" {
			c.Port = cmp.Or(c.Port, defaultAdminPort)
		}
	default:
		p.invalid(Protocol, "tcp or admin; named pipes (np) and shared memory (lpc) are not supported")
	}

	c.FailOverPartner = p.params[FailoverPartner]
	c.FailOverPort = p.number(FailOverPort, 0, 16)
	c.FailOverPartnerSPN = p.params[FailoverPartnerSpn]
	c.MultiSubnetFailover = p.feature(MultiSubnetFailover, true)
	c.DialTimeout = p.seconds(DialTimeout, defaultDialTimeout)
	c.ConnTimeout = p.seconds(ConnectionTimeout, 0)
	c.KeepAlive = p.seconds(KeepAlive, defaultKeepAlive)
	c.ConnectRetryInterval = p.seconds(keyRetryInterval, 0)
	if c.stated(keyRetryCount) {
		c.ConnectRetries = cmp.Or(int(p.number(keyRetryCount, 10, 8)), -1)
	}
}

func splitServer(server string) (host, instance string) {
	host, instance, _ = strings.Cut(server, `\`)
	if host == "" || host == "." || strings.EqualFold(host, "(local)") {
		host = "localhost"
	}
	return host, instance
}

func (p *parser) readLogin(c *Config) {
	c.User, c.Password, c.ChangePassword = p.params[UserID], p.params[Password], p.params[ChangePassword]
	c.Database = p.params[Database]
	c.ServerSPN = p.params[ServerSpn]
	c.AppName = p.text(AppName, defaultAppName)
	hostname, _ := os.Hostname() // only a label
	c.Workstation = p.text(WorkstationID, hostname)

	c.ReadOnlyIntent = p.params[ApplicationIntent] == "ReadOnly"
	if c.ReadOnlyIntent && c.Database == "" {
		p.fail(errors.New(`"applicationintent" ReadOnly needs a "database" to route by`))
	}
	if _, ok := p.params[PacketSize]; ok {
		c.PacketSize = uint16(min(max(p.number(PacketSize, 0, 16), 512), 32767))
	}
	c.ActivityID = make([]byte, 16)
	rand.Read(c.ActivityID)
	c.NoTraceID, _ = parseBool(p.params[NoTraceID]) // go-mssqldb takes anything else for false

	if epa := p.text(EpaEnabled, os.Getenv("MSSQL_USE_EPA")); epa != "" {
		var ok bool
		if c.EpaEnabled, ok = parseBool(epa); !ok {
			p.invalid(EpaEnabled, "true or false, as must MSSQL_USE_EPA, its default")
		}
	}
}

func (p *parser) readSession(c *Config) {
	c.LogFlags = Log(p.number(LogParam, 10, 64))
	c.DisableRetry = p.boolean(DisableRetry, false)
	c.VarCharStrings = p.boolean(keyVarCharStrings, false)
	c.Encoding.GuidConversion = p.boolean(GuidConversion, false)
	var err error
	if c.Encoding.Timezone, err = time.LoadLocation(p.params[Timezone]); err != nil {
		p.invalid(Timezone, "a zone that this system knows, such as Europe/Paris")
	}
	c.Limits = Limits{
		ValueSize:   int(p.number(keyMaxValueSize, 10, 31)),
		RowSize:     int(p.number(keyMaxRowSize, 10, strconv.IntSize-1)),
		Columns:     int(p.number(keyMaxColumns, 10, 31)),
		Redirects:   int(p.number(keyMaxRedirects, 10, 31)),
		LoginRounds: int(p.number(keyMaxLoginRounds, 10, 31)),
	}
}

func (p *parser) readEncryption(c *Config) {
	unasked := !c.stated(Encrypt) && p.params[Certificate] == "" && p.params[HostNameInCertificate] == ""
	c.TrustServerCertificate = p.boolean(TrustServerCertificate, unasked)
	switch strings.ToLower(p.text(Encrypt, "false")) {
	case "false", "f", "0", "no", "optional":
		c.Encryption = EncryptionOff
	case "true", "t", "1", "yes", "mandatory":
		c.Encryption = EncryptionRequired
	case "strict":
		c.Encryption, c.TrustServerCertificate = EncryptionStrict, false
	case "disable":
		c.Encryption = EncryptionDisabled
	default:
		p.invalid(Encrypt, "true, false, strict or disable")
	}

	roots, pin := p.params[Certificate], p.params[ServerCertificate]
	if pin != "" && (roots != "" || p.params[HostNameInCertificate] != "") {
		p.fail(errors.New(`"servercertificate" accepts exactly one certificate, so it cannot go with "certificate" or "hostnameincertificate"`))
	}
	_, c.HostInCertificateProvided = p.params[HostNameInCertificate]
	if c.Encryption != EncryptionDisabled && p.err == nil {
		c.TLSConfig, p.err = SetupTLS(roots, pin, c.TrustServerCertificate, p.text(HostNameInCertificate, c.Host), p.params[TLSMin])
	}
	if c.TLSConfig != nil && unasked && !c.stated(TrustServerCertificate) {
		c.TLSConfig.ClientCAs = presumedTrust
	}
}

func (p *parser) text(key, fallback string) string {
	if s, ok := p.params[key]; ok {
		return s
	}
	return fallback
}

func (p *parser) number(key string, base, bits int) uint64 {
	n, err := strconv.ParseUint(p.text(key, "0"), base, bits)
	if err != nil {
		p.invalid(key, fmt.Sprintf("a whole number up to %d", ^uint64(0)>>(64-bits)))
	}
	return n
}

func (p *parser) seconds(key string, fallback time.Duration) time.Duration {
	if _, ok := p.params[key]; !ok {
		return fallback
	}
	return time.Duration(p.number(key, 10, 32)) * time.Second
}

func (p *parser) boolean(key string, fallback bool) bool {
	b, ok := parseBool(p.text(key, strconv.FormatBool(fallback)))
	if !ok {
		p.invalid(key, "true or false")
	}
	return b
}

// feature reads a boolean that may also be written Enabled or Disabled.
func (p *parser) feature(key string, fallback bool) bool {
	switch strings.ToLower(p.params[key]) {
	case "enabled":
		return true
	case "disabled":
		return false
	}
	return p.boolean(key, fallback)
}

func parseBool(s string) (value, ok bool) {
	switch strings.ToLower(s) {
	case "true", "t", "1", "yes":
		return true, true
	case "false", "f", "0", "no":
		return false, true
	}
	return false, false
}
