package msdsn

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// URL returns c as a sqlserver:// URL, password included, that [Parse] reads
// back to the same settings. The certificate settings come from Parameters:
// a TLSConfig made by hand has no place in a URL.
func (c Config) URL() *url.URL {
	protocol, host := cutProtocol(c.Host)
	if strings.Contains(host, ":") && !strings.HasPrefix(host, "[") {
		host = "[" + host + "]"
	}
	if c.Port != 0 {
		host += ":" + strconv.FormatUint(c.Port, 10)
	}

	query := url.Values{}
	for key, value := range c.Parameters {
		if ownKeys[key] == nil {
			query.Set(key, value)
		}
	}
	for key, format := range ownKeys {
		if format == nil {
			continue
		}
		if value := format(&c); value != "" {
			query.Set(key, value)
		}
	}
	if protocol != "" {
		query.Set(Protocol, protocol)
	}
	return &url.URL{
		Scheme:   "sqlserver",
		User:     url.UserPassword(c.User, c.Password),
		Host:     host,
		Path:     c.Instance,
		RawQuery: query.Encode(),
	}
}

// ownKeys holds every key that Parse reads, with the function that gives its
// value in a URL's query, or "" to leave it out. A key with no function is
// copied from Parameters.
var ownKeys = map[string]func(*Config) string{
	Certificate:           nil,
	HostNameInCertificate: nil,
	ServerCertificate:     nil,
	TLSMin:                nil,
	Pipe:                  nil,
	keyFedAuth:            nil,

	Server:   notInQuery,
	Port:     notInQuery,
	UserID:   notInQuery,
	Password: notInQuery,

	ChangePassword:     func(c *Config) string { return c.ChangePassword },
	Database:           func(c *Config) string { return c.Database },
	FailoverPartner:    func(c *Config) string { return c.FailOverPartner },
	FailoverPartnerSpn: func(c *Config) string { return c.FailOverPartnerSPN },
	ServerSpn:          func(c *Config) string { return c.ServerSPN },
	AppName:            func(c *Config) string { return onlyIf(c.AppName != defaultAppName, c.AppName) },
	ApplicationIntent:  func(c *Config) string { return onlyIf(c.ReadOnlyIntent, "ReadOnly") },
	Timezone: func(c *Config) string {
		zone := c.Encoding.GetTimezone()
		return onlyIf(zone != time.UTC, zone.String())
	},
	Protocol: func(c *Config) string {
		return cmp.Or(onlyIf(slices.Contains(c.Protocols, "admin"), "admin"), c.Parameters[Protocol])
	},

	FailOverPort:      func(c *Config) string { return positive(c.FailOverPort) },
	LogParam:          func(c *Config) string { return positive(c.LogFlags) },
	PacketSize:        func(c *Config) string { return positive(c.PacketSize) },
	keyMaxColumns:     func(c *Config) string { return positive(c.Limits.Columns) },
	keyMaxLoginRounds: func(c *Config) string { return positive(c.Limits.LoginRounds) },
	keyMaxRedirects:   func(c *Config) string { return positive(c.Limits.Redirects) },
	keyMaxRowSize:     func(c *Config) string { return positive(c.Limits.RowSize) },
	keyMaxValueSize:   func(c *Config) string { return positive(c.Limits.ValueSize) },
	ConnectionTimeout: func(c *Config) string { return wholeSeconds(c.ConnTimeout) },
	DialTimeout:       func(c *Config) string { return cmp.Or(wholeSeconds(c.DialTimeout), "0") },
	keyRetryInterval:  func(c *Config) string { return wholeSeconds(c.ConnectRetryInterval) },
	keyRetryCount:     func(c *Config) string { return cmp.Or(onlyIf(c.ConnectRetries < 0, "0"), positive(c.ConnectRetries)) },
	KeepAlive:         func(c *Config) string { return onlyIf(c.KeepAlive != defaultKeepAlive, wholeSeconds(c.KeepAlive)) },

	DisableRetry:        func(c *Config) string { return strconv.FormatBool(c.DisableRetry) },
	GuidConversion:      func(c *Config) string { return onlyIf(c.Encoding.GuidConversion, "true") },
	NoTraceID:           func(c *Config) string { return onlyIf(c.NoTraceID, "true") },
	keyColumnEncryption: func(c *Config) string { return onlyIf(c.ColumnEncryption, "true") },
	keyVarCharStrings:   func(c *Config) string { return onlyIf(c.VarCharStrings, "true") },

	// These have a default that is not the field's zero value, or that depends
	// on the host, so they are written where the connection string had them.
	WorkstationID:          func(c *Config) string { return onlyIf(c.stated(WorkstationID), c.Workstation) },
	MultiSubnetFailover:    func(c *Config) string { return c.statedBool(MultiSubnetFailover, c.MultiSubnetFailover) },
	TrustServerCertificate: func(c *Config) string { return c.statedBool(TrustServerCertificate, c.TrustServerCertificate) },
	EpaEnabled: func(c *Config) string {
		return cmp.Or(onlyIf(c.EpaEnabled, "true"), c.statedBool(EpaEnabled, false))
	},
	Encrypt: func(c *Config) string {
		return map[Encryption]string{
			EncryptionOff:      c.statedBool(Encrypt, false), // stating it turns verification on
			EncryptionRequired: "true",
			EncryptionDisabled: "DISABLE",
			EncryptionStrict:   "strict",
		}[c.Encryption]
	},
}

func notInQuery(*Config) string { return "" }

func (c *Config) stated(key string) bool {
	_, ok := c.Parameters[key]
	return ok
}

func (c *Config) statedBool(key string, value bool) string {
	return onlyIf(c.stated(key), strconv.FormatBool(value))
}

func onlyIf(condition bool, s string) string {
	if condition {
		return s
	}
	return ""
}

func positive[N ~int | ~int64 | ~uint16 | ~uint64](n N) string {
	return onlyIf(n > 0, strconv.FormatUint(uint64(n), 10))
}

// wholeSeconds rounds up, so that a short timeout does not become none.
func wholeSeconds(d time.Duration) string {
	return positive((d + time.Second - 1) / time.Second)
}
