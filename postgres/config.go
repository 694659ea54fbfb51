package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/internal/netio"
)

const (
	defaultCacheCapacity = 512
	defaultMaxRowSize    = 1 << 30 // as the server's own
	defaultLoginTimeout  = 20 * time.Second
)

// A Config says how to connect. Get one from [ParseConfig], and then change what a
// connection string cannot say, such as OnNotice or DialFunc.
type Config struct {
	pgconn.Config

	// StatementCacheCapacity is how many statements a connection keeps prepared, or
	// described. With 0 each takes two round trips.
	StatementCacheCapacity int
	// UnnamedStatements leaves nothing prepared on the server. A pooler that is recognised needs no such setting.
	UnnamedStatements bool
	// MaxRowSize is the most bytes that a row, or another message from the server, may have.
	MaxRowSize int
	// Location is where a timestamp without a zone is read as a [time.Time]. Nil means UTC.
	Location *time.Location
	// BeforeConnect may change a copy of the configuration for each new connection, as to give it a fresh token.
	BeforeConnect func(context.Context, *Config) error

	isParsed     bool
	shuffleHosts bool
}

func (cfg *Config) clone() *Config {
	clone := *cfg
	clone.Config = *cfg.Copy()
	return &clone
}

// ParseConfig reads a URL or keywords as libpq does, with its environment variables, service
// file and password file. A key that it does not know is a setting of the session, such as search_path.
//
// Unlike in libpq, sslmode is verify-full by default if any host is not this machine.
func ParseConfig(dsn string) (*Config, error) {
	if hasStrayPassword(dsn) {
		return nil, errors.New("postgres: the URL has an @ after its host; in a password or a name, write @ as %40 and / as %2F")
	}
	base, err := pgconn.ParseConfig(dsn)
	// Brackets can hide one in a host, and our default would then not be read as a setting.
	if err == nil && slices.ContainsFunc(attempts(base), func(a *pgconn.FallbackConfig) bool { return strings.Contains(a.Host, "?") }) {
		return nil, errors.New("postgres: a host has a ? in its name; close its brackets before the settings")
	}
	wouldTrustAnyone := err == nil && os.Getenv("PGSSLMODE") == "" && !isLocal(base) && (mayFallBack(base) || base.SSLNegotiation == "direct")
	if wouldTrustAnyone {
		base, err = pgconn.ParseConfig(withDefault(dsn, "sslmode=verify-full"))
	}
	if err != nil {
		return nil, withoutSecrets(err)
	}
	cfg := &Config{Config: *base, StatementCacheCapacity: defaultCacheCapacity, MaxRowSize: defaultMaxRowSize, isParsed: true}
	cfg.ConnectTimeout = cmp.Or(cfg.ConnectTimeout, defaultLoginTimeout)
	dialer := &net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true}}
	cfg.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		return netio.Pace(conn), err
	}
	if err := cfg.takeKeys(dialer); err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	return cfg, nil
}

// attempts returns each way to connect, in order.
func attempts(cfg *pgconn.Config) []*pgconn.FallbackConfig {
	return append([]*pgconn.FallbackConfig{{Host: cfg.Host, Port: cfg.Port, TLSConfig: cfg.TLSConfig}}, cfg.Fallbacks...)
}

func isLocal(cfg *pgconn.Config) bool {
	hosts := strings.Split(cfg.RuntimeParams["hostaddr"], ",")
	for _, attempt := range attempts(cfg) {
		hosts = append(hosts, attempt.Host)
	}
	return !slices.ContainsFunc(hosts, func(host string) bool {
		network, _ := pgconn.NetworkAddress(host, 0)
		return network != "unix" && !netio.IsLocal(host)
	})
}

// mayFallBack reports whether the mode is prefer, which libpq has by default.
func mayFallBack(cfg *pgconn.Config) bool {
	all := attempts(cfg)
	for i, first := range all[:len(all)-1] {
		if next := all[i+1]; first.TLSConfig != nil && next.TLSConfig == nil && first.Host == next.Host && first.Port == next.Port {
			return true
		}
	}
	return false
}

var urlStart = regexp.MustCompile(`^postgres(?:ql)?://(?:[^@/]*@)?`)

// withDefault puts a setting before the string's own, of which the last counts.
func withDefault(dsn, setting string) string {
	start := urlStart.FindString(dsn)
	if start == "" {
		return setting + " " + dsn
	}
	place, settings, _ := strings.Cut(dsn[len(start):], "?")
	return strings.TrimSuffix(start+place+"?"+setting+"&"+settings, "&")
}

// hasStrayPassword reports whether a password's own @ or / may have left its rest in the host or the database, which errors show.
func hasStrayPassword(dsn string) bool {
	start := urlStart.FindString(dsn)
	beforeValues, _, _ := strings.Cut(dsn[len(start):], "=")
	return start != "" && strings.Contains(beforeValues, "@")
}

var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// withoutSecrets drops the pieces of the string that pgconn's error quotes, as a stray space or @ puts a password among them.
func withoutSecrets(err error) error {
	parseError, ok := errors.AsType[*pgconn.ParseConfigError](err)
	if !ok {
		return errors.New("postgres: the connection string cannot be read")
	}
	bare := *parseError
	bare.ConnString = ""
	why := strings.ReplaceAll(strings.TrimPrefix(bare.Error(), "cannot parse ``: "), `"="`, "=")
	return fmt.Errorf("postgres: the connection string cannot be read: %s", quoted.ReplaceAllString(why, "a part"))
}
