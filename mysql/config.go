package mysql

import (
	"cmp"
	"context"
	"crypto/rsa"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"
)

const (
	defaultMaxAllowedPacket = 64 << 20
	defaultStatementCache   = 64
	defaultMaxRowSize       = 1 << 30
	defaultMaxColumns       = 1<<16 - 1
	defaultMaxLoginRounds   = 16
	defaultLoginTimeout     = 20 * time.Second
)

// Config says how to reach a server and how a connection behaves. Get one from
// [NewConfig] or [ParseDSN], as some defaults are not zero values. Settings that
// have no field are set with [Config.Apply].
type Config struct {
	User   string
	Passwd string
	Net    string // "tcp" (the default), "tcp6", "unix" or a name given to RegisterDialContext
	Addr   string // by default 127.0.0.1:3306, or /tmp/mysql.sock for "unix"; for TCP, commas separate hosts to fail over to
	DBName string

	// Params are session variables, set on connecting. Each value is SQL: quote strings.
	Params map[string]string

	ConnectionAttributes string         // "key:value,key:value", shown in performance_schema
	Collation            string         // of the connection; by default utf8mb4_general_ci
	Loc                  *time.Location // the zone of the server's dates and times, read or sent; to insist on UTC, apply Location
	MaxAllowedPacket     int            // the largest request that we send, if the server takes it; 0 is the server's limit
	ServerPubKey         string         // a name given to RegisterServerPubKey
	TLSConfig            string         // "true", "false", "skip-verify", "preferred" or a name given to RegisterTLSConfig; by default "true" for another host
	TLS                  *tls.Config    // overrides TLSConfig
	Timeout              time.Duration  // for dialing and logging in; 0 means 20 s
	ReadTimeout          time.Duration  // for each read from the socket
	WriteTimeout         time.Duration  // for each write to the socket
	Logger               Logger         // hears of faults that no call can return

	// DialFunc, if set, opens the network connection.
	DialFunc func(ctx context.Context, network, addr string) (net.Conn, error)

	AllowAllFiles            bool // LOAD DATA LOCAL may name a file that was not registered
	AllowCleartextPasswords  bool // the server may ask for the password itself
	AllowFallbackToPlaintext bool // go on without TLS if the server has none
	AllowNativePasswords     bool // mysql_native_password; on by default
	AllowOldPasswords        bool // the broken hash of MySQL 4.0
	CheckConnLiveness        bool // look at a pooled connection before reusing it; on by default
	ClientFoundRows          bool // UPDATE counts the rows it matched, not those it changed
	ColumnsWithAlias         bool // column names are "table.column"
	InterpolateParams        bool // write arguments into the statement's text instead of preparing it
	MultiStatements          bool // one call may hold several statements
	ParseTime                bool // Scan sees dates as time.Time, not as text
	RejectReadOnly           bool // drop a connection that refuses a write as read-only

	compress        bool
	tinyInt1IsBool  bool
	noKill          bool
	locNamed        bool // Loc is the program's choice even if it is UTC
	noPipeline      bool
	requireWritable bool
	resetConnection bool

	caFile         string
	charsets       []string
	timeTruncate   time.Duration
	statementCache cacheSize
	maxRowSize     int // this limit and the next two: 0 means the default
	maxColumns     int
	maxLoginRounds int

	paramOrder    []string
	beforeConnect func(context.Context, *Config) error
	presumedName  string // TLS.ServerName, if that was taken from Addr
	oidcToken     string
	serverKey     *rsa.PublicKey
	attributes    [][2]string // ours and ConnectionAttributes
}

// A cacheSize is kept as its distance from the default, so that a Config literal has the cache too.
type cacheSize int

func (n cacheSize) get() int            { return int(n) + defaultStatementCache }
func (n *cacheSize) set(statements int) { *n = cacheSize(statements - defaultStatementCache) }

// NewConfig returns the default configuration.
func NewConfig() *Config {
	return &Config{
		Loc:                  time.UTC,
		MaxAllowedPacket:     defaultMaxAllowedPacket,
		Logger:               defaultLogger(),
		AllowNativePasswords: true,
		CheckConnLiveness:    true,
	}
}

// Clone returns a copy that can be changed without affecting cfg.
func (cfg *Config) Clone() *Config {
	clone := *cfg
	clone.TLS = cfg.TLS.Clone()
	clone.Params = maps.Clone(cfg.Params)
	clone.paramOrder = slices.Clone(cfg.paramOrder)
	return &clone
}

// Apply applies the options in order, and stops at the first that fails.
func (cfg *Config) Apply(opts ...Option) error {
	for _, apply := range opts {
		if err := apply(cfg); err != nil {
			return err
		}
	}
	return nil
}

// complete fills in the defaults, looks up registered names and checks the result.
func (cfg *Config) complete() error {
	if err := cfg.checkInterpolation(); err != nil {
		return err
	}
	if err := cfg.completeAddress(); err != nil {
		return err
	}
	if err := cfg.completeTLS(); err != nil {
		return err
	}
	if cfg.ServerPubKey != "" {
		var ok bool
		if cfg.serverKey, ok = serverKeys.get(cfg.ServerPubKey); !ok || cfg.serverKey == nil {
			return fmt.Errorf("mysql: serverPubKey %q is unknown: call RegisterServerPubKey first", cfg.ServerPubKey)
		}
	}
	if cfg.Logger == nil {
		cfg.Logger = defaultLogger()
	}
	cfg.Loc = cmp.Or(cfg.Loc, time.UTC)
	cfg.attributes = cfg.listAttributes()
	return nil
}

func (cfg *Config) checkInterpolation() error {
	if !cfg.InterpolateParams {
		return nil
	}
	for _, charset := range append([]string{charsetOf(cfg.Collation)}, cfg.charsets...) {
		if hidesBackslash(charset) {
			return fmt.Errorf("mysql: interpolateParams is unsafe with character set %s: turn it off, or use utf8mb4", charset)
		}
	}
	return nil
}

func (cfg *Config) completeAddress() error {
	cfg.Net = cmp.Or(cfg.Net, "tcp")
	switch {
	case cfg.Net == "tcp" || len(cfg.addresses()) > 1:
		cfg.Addr = cmp.Or(cfg.Addr, "127.0.0.1")
		addresses := cfg.addresses()
		for i, addr := range addresses {
			if len(addresses) > 1 {
				addr = strings.TrimSpace(addr)
			}
			if addr == "" {
				return dsnError("the list of hosts has an empty one")
			}
			if _, _, err := net.SplitHostPort(addr); err != nil {
				addr = net.JoinHostPort(trimBrackets(addr), "3306")
			}
			if _, _, err := net.SplitHostPort(addr); err != nil {
				return dsnError("the address is not host, host:port or [IPv6]:port")
			}
			addresses[i] = addr
		}
		cfg.Addr = strings.Join(addresses, ",")
	case cfg.Net == "unix":
		cfg.Addr = cmp.Or(cfg.Addr, "/tmp/mysql.sock")
	case cfg.Addr == "":
		// The name is not shown: in a DSN that lacks its @, it holds the password.
		return dsnError("the network needs an address, as in user:password@tcp(host:3306)/database")
	}
	return nil
}

func trimBrackets(host string) string {
	if n := len(host); n >= 2 && host[0] == '[' && host[n-1] == ']' {
		return host[1 : n-1]
	}
	return host
}

// addresses splits Addr. To any network but TCP, a comma may mean something else.
func (cfg *Config) addresses() []string {
	if cfg.Net == "" || cfg.Net != "unix" && isNetwork(cfg.Net) {
		return strings.Split(cfg.Addr, ",")
	}
	return []string{cfg.Addr}
}

// host is the host in Addr, or "" if it has none or several.
func (cfg *Config) host() string {
	if len(cfg.addresses()) > 1 {
		return ""
	}
	host, _, _ := net.SplitHostPort(cfg.Addr)
	return host
}

// paramNames lists the keys of Params: first those whose order is known, then
// those that were put straight into the map, sorted.
func (cfg *Config) paramNames() []string {
	var names []string
	for _, name := range cfg.paramOrder {
		if _, ok := cfg.Params[name]; ok {
			names = append(names, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Params)) {
		if !slices.Contains(cfg.paramOrder, name) {
			names = append(names, name)
		}
	}
	return names
}

func (cfg *Config) addParam(name, value string) {
	others := slices.DeleteFunc(cfg.paramNames(), func(other string) bool { return other == name })
	cfg.paramOrder = append(others, name)
	if cfg.Params == nil {
		cfg.Params = map[string]string{}
	}
	cfg.Params[name] = value
}
