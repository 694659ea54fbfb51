package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// takeKeys heeds the keys of libpq, of pgx and of our own that pgconn would send to the server.
func (cfg *Config) takeKeys(dialer *net.Dialer) error {
	alive := &dialer.KeepAliveConfig
	seconds := func(to *time.Duration) func(string) error {
		return number(func(n int) { *to = time.Duration(n) * time.Second })
	}
	capacity := number(func(n int) { cfg.StatementCacheCapacity = n })
	keys := map[string]func(string) error{
		"max_row_size":               number(func(n int) { cfg.MaxRowSize = n }),
		"statement_cache_capacity":   capacity,
		"description_cache_capacity": capacity,
		"default_query_exec_mode": oneOf(func(at int) { cfg.UnnamedStatements = at > 0 },
			"cache_statement", "cache_describe", "describe_exec", "exec", "simple_protocol"),
		"load_balance_hosts": oneOf(func(at int) { cfg.shuffleHosts = at > 0 }, "disable", "random"),
		"gssencmode":         oneOf(func(int) {}, "disable", "prefer"),
		"sslcompression":     oneOf(func(int) {}, "0", "1"), // no server still offers it
		"keepalives": number(func(n int) {
			if n == 0 {
				alive.Enable, dialer.KeepAlive = false, -1
			}
		}),
		"keepalives_idle":          seconds(&alive.Idle),
		"keepalives_interval":      seconds(&alive.Interval),
		"keepalives_count":         number(func(n int) { alive.Count = n }),
		"ssl_min_protocol_version": cfg.tlsVersion(func(c *tls.Config, version uint16) { c.MinVersion = version }),
		"ssl_max_protocol_version": cfg.tlsVersion(func(c *tls.Config, version uint16) { c.MaxVersion = version }),
		"loc": func(name string) (err error) {
			if cfg.Location, err = time.LoadLocation(name); err != nil {
				return errors.New("must be a zone such as Local or Asia/Shanghai")
			}
			return nil
		},
		"hostaddr": cfg.useAddresses,
		"fallback_application_name": func(name string) error {
			if cfg.RuntimeParams["application_name"] == "" {
				cfg.RuntimeParams["application_name"] = name
			}
			return nil
		},
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if value, given := cfg.RuntimeParams[key]; given {
			if err := keys[key](value); err != nil {
				return fmt.Errorf("%s %w", key, err)
			}
			delete(cfg.RuntimeParams, key)
		}
	}
	return nil
}

func number(set func(int)) func(string) error {
	return func(value string) error {
		n, err := strconv.ParseUint(value, 10, 31)
		if err != nil {
			return errors.New("must be a whole number below 2^31")
		}
		set(int(n))
		return nil
	}
}

func oneOf(set func(at int), choices ...string) func(string) error {
	return func(value string) error {
		at := slices.Index(choices, value)
		if at < 0 {
			return fmt.Errorf("must be one of %s", strings.Join(choices, ", "))
		}
		set(at)
		return nil
	}
}

func (cfg *Config) tlsVersion(set func(*tls.Config, uint16)) func(string) error {
	return oneOf(func(at int) {
		for _, attempt := range attempts(&cfg.Config) {
			if attempt.TLSConfig != nil {
				set(attempt.TLSConfig, tls.VersionTLS10+uint16(at))
			}
		}
	}, "TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3")
}

// useAddresses spares the hosts' names a lookup. They still are what a certificate must show.
func (cfg *Config) useAddresses(list string) error {
	hosts, addresses := byHost(&cfg.Config), strings.Split(list, ",")
	known := map[string][]string{}
	for i, address := range addresses {
		_, err := netip.ParseAddr(address)
		if err != nil || len(addresses) != len(hosts) || strings.HasPrefix(hosts[i][0].Host, "/") {
			return errors.New("must have an IP address for each name in host; or give the address as host")
		}
		known[hosts[i][0].Host] = append(known[hosts[i][0].Host], address)
	}
	cfg.LookupFunc = func(_ context.Context, host string) ([]string, error) { return known[host], nil }
	return nil
}

// byHost groups the attempts at each host, with TLS and without.
func byHost(cfg *pgconn.Config) (hosts [][]*pgconn.FallbackConfig) {
	for _, attempt := range attempts(cfg) {
		if n := len(hosts); n == 0 || hosts[n-1][0].Host != attempt.Host || hosts[n-1][0].Port != attempt.Port {
			hosts = append(hosts, nil)
		}
		hosts[len(hosts)-1] = append(hosts[len(hosts)-1], attempt)
	}
	return hosts
}
