package mysql

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// dsnError reports a malformed DSN. The reason must quote no part of it that could
// be a password: with a slash or @ out of place, that is nearly any part.
func dsnError(reason string) error { return errors.New("mysql: invalid DSN: " + reason) }

// ParseDSN reads a data source name in either of two forms:
//
//	[user[:password]@][network[(address)]]/[database][?key=value&...]
//	mysql://[user[:password]@][host[:port]][/database][?key=value&...]
//
// In the first the user and password are taken as they stand; in a URL they are
// percent-encoded. A key that is not one of the driver's names a session variable.
// Either form may list several hosts, as in tcp(db1,db2:3307) or mysql://db1,db2:3307.
func ParseDSN(dsn string) (*Config, error) {
	cfg := NewConfig()
	parse := cfg.parsePlain
	if isURL(dsn) {
		parse = cfg.parseURL
	}
	if err := parse(dsn); err != nil {
		return nil, err
	}
	if err := cfg.complete(); err != nil {
		return nil, err
	}
	return cfg, nil
}

// isURL tells a URL from the plain DSN of a user called mysql whose password
// starts with two slashes.
func isURL(dsn string) bool {
	scheme, rest, ok := strings.Cut(dsn, "://")
	if !ok || !strings.EqualFold(scheme, "mysql") && !strings.EqualFold(scheme, "mariadb") {
		return false
	}
	rest, _, _ = strings.Cut(rest, "?")
	return !strings.Contains(rest[strings.LastIndexByte(rest, '@')+1:], ")/")
}

func (cfg *Config) parsePlain(dsn string) error {
	if dsn == "" {
		return nil
	}
	slash := strings.LastIndexByte(dsn, '/')
	if slash < 0 {
		return dsnError("there is no slash before the database name, as in user:password@tcp(host:3306)/database")
	}
	server, path := dsn[:slash], dsn[slash+1:]
	if at := strings.LastIndexByte(server, '@'); at >= 0 {
		cfg.User, cfg.Passwd, _ = strings.Cut(server[:at], ":")
		server = server[at+1:]
	}
	network, addr, hasAddr := strings.Cut(server, "(")
	addr, closed := strings.CutSuffix(addr, ")")
	if hasAddr && !closed {
		if strings.Contains(addr, ")") {
			return dsnError("a slash follows the database name: write it as %2F")
		}
		return dsnError("the address lacks its closing parenthesis")
	}
	cfg.Net, cfg.Addr = network, addr

	database, query, _ := strings.Cut(path, "?")
	var err error
	if cfg.DBName, err = url.PathUnescape(database); err != nil {
		return dsnError("the database name has a bad escape: write % as %25")
	}
	return cfg.parseSettings(query)
}

func (cfg *Config) parseURL(dsn string) error {
	u, err := parseURLOfHosts(dsn)
	// An @ beyond the host may mean that an unescaped password spilled into the rest.
	if err != nil || strings.Contains(dsn, "#") || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return dsnError("not a URL like mysql://user:password@host:3306/database; percent-encode any of @ / ? # % in its parts")
	}
	cfg.User = u.User.Username()
	cfg.Passwd, _ = u.User.Password()
	cfg.Addr = u.Host
	cfg.DBName = strings.TrimPrefix(u.Path, "/")
	if err := cfg.parseSettings(u.RawQuery); err != nil {
		return err
	}
	if socket, ok := cfg.Params["socket"]; ok {
		cfg.Net, cfg.Addr = "unix", socket
		delete(cfg.Params, "socket")
	}
	return nil
}

// parseURLOfHosts is url.Parse for a URL that may list several hosts.
func parseURLOfHosts(dsn string) (*url.URL, error) {
	start := strings.Index(dsn, "://") + len("://")
	end := start + strings.IndexAny(dsn[start:]+"/", "/?")
	start += strings.LastIndexByte(dsn[start:end], '@') + 1
	var u *url.URL
	hosts := strings.Split(dsn[start:end], ",")
	for i, host := range hosts {
		var err error
		if u, err = url.Parse(dsn[:start] + host + dsn[end:]); err != nil {
			return nil, err
		}
		hosts[i] = u.Host
	}
	u.Host = strings.Join(hosts, ",")
	return u, nil
}

func (cfg *Config) parseSettings(query string) error {
	settings := cfg.settings()
	for pair := range strings.SplitSeq(query, "&") {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			continue
		}
		if err := cfg.parseSetting(settings, key, value); err != nil {
			return err
		}
	}
	return nil
}

func (cfg *Config) parseSetting(settings []setting, key, escaped string) error {
	if key == "strict" {
		return dsnError("strict is not supported: set sql_mode instead")
	}
	value, err := url.QueryUnescape(escaped)
	if err != nil {
		return dsnError("a parameter has a bad escape: write % as %25")
	}
	for _, s := range settings {
		if s.key == key {
			if err := s.parse(value); err != nil {
				return dsnError(fmt.Sprintf("%s must be %v", key, err))
			}
			return nil
		}
	}
	cfg.addParam(key, value)
	return nil
}

// FormatDSN returns the configuration, password included, as a DSN. What only code
// can express, such as TLS, DialFunc and Logger, is left out: use [NewConnector].
func (cfg *Config) FormatDSN() string {
	var dsn strings.Builder
	if cfg.User != "" {
		dsn.WriteString(cfg.User)
		if cfg.Passwd != "" {
			dsn.WriteString(":" + cfg.Passwd)
		}
		dsn.WriteByte('@')
	}
	if cfg.Addr != "" {
		dsn.WriteString(cmp.Or(cfg.Net, "tcp") + "(" + cfg.Addr + ")")
	} else if cfg.Net != "tcp" {
		dsn.WriteString(cfg.Net)
	}
	dsn.WriteString("/" + url.PathEscape(cfg.DBName))

	separator := "?"
	add := func(key, escaped string) {
		dsn.WriteString(separator + key + "=" + escaped)
		separator = "&"
	}
	defaults := NewConfig().settings()
	for i, s := range cfg.settings() {
		if value := s.format(); value != defaults[i].format() {
			add(s.key, value)
		}
	}
	for _, name := range cfg.paramNames() {
		add(name, url.QueryEscape(cfg.Params[name]))
	}
	return dsn.String()
}

// A setting ties a DSN key to the field that holds it.
type setting struct {
	key   string
	field any
}

// tlsName is the type of the tls setting, whose keywords have several spellings.
type tlsName string

// opposite is the type of a setting that is on by default, and whose field says that it
// is off, so that a Config literal has it on too.
type opposite bool

// namedLocation is the type of the loc setting, for which UTC is not the same as nothing.
type namedLocation Config

// settings lists the driver's keys, in the order in which FormatDSN writes them.
func (cfg *Config) settings() []setting {
	return []setting{
		{"allowAllFiles", &cfg.AllowAllFiles},
		{"allowCleartextPasswords", &cfg.AllowCleartextPasswords},
		{"allowFallbackToPlaintext", &cfg.AllowFallbackToPlaintext},
		{"allowNativePasswords", &cfg.AllowNativePasswords},
		{"allowOldPasswords", &cfg.AllowOldPasswords},
		{"checkConnLiveness", &cfg.CheckConnLiveness},
		{"clientFoundRows", &cfg.ClientFoundRows},
		{"charset", &cfg.charsets},
		{"collation", &cfg.Collation},
		{"columnsWithAlias", &cfg.ColumnsWithAlias},
		{"connectionAttributes", &cfg.ConnectionAttributes},
		{"compress", &cfg.compress},
		{"interpolateParams", &cfg.InterpolateParams},
		{"loc", (*namedLocation)(cfg)},
		{"multiStatements", &cfg.MultiStatements},
		{"parseTime", &cfg.ParseTime},
		{"timeTruncate", &cfg.timeTruncate},
		{"tinyInt1IsBool", &cfg.tinyInt1IsBool},
		{"readTimeout", &cfg.ReadTimeout},
		{"rejectReadOnly", &cfg.RejectReadOnly},
		{"serverPubKey", &cfg.ServerPubKey},
		{"timeout", &cfg.Timeout},
		{"tls", (*tlsName)(&cfg.TLSConfig)},
		{"writeTimeout", &cfg.WriteTimeout},
		{"maxAllowedPacket", &cfg.MaxAllowedPacket},

		{"killQueryOnCancel", (*opposite)(&cfg.noKill)},
		{"maxColumns", &cfg.maxColumns},
		{"maxLoginRounds", &cfg.maxLoginRounds},
		{"maxRowSize", &cfg.maxRowSize},
		{"pipeline", (*opposite)(&cfg.noPipeline)},
		{"requireWritable", &cfg.requireWritable},
		{"resetConnection", &cfg.resetConnection},
		{"statementCache", &cfg.statementCache},
		{"tlsCA", &cfg.caFile},
	}
}

// parse stores value in the field. Its error completes "the key must be".
func (s setting) parse(value string) (err error) {
	switch field := s.field.(type) {
	case *string:
		*field = value
	case *[]string:
		*field = strings.Split(value, ",")
	case *tlsName:
		*field = tlsName(cmp.Or(tlsKeyword(value), value))
	case *bool:
		if *field, err = parseBool(value); err != nil {
			return errors.New("true, false, 1 or 0")
		}
	case *int:
		if *field, err = strconv.Atoi(value); err != nil || *field < 0 && s.key != "maxAllowedPacket" {
			return errors.New("a whole number, 0 or more")
		}
	case *cacheSize:
		var statements int
		err = setting{s.key, &statements}.parse(value)
		field.set(statements)
		return err
	case *time.Duration:
		if *field, err = time.ParseDuration(value); err != nil {
			return errors.New("a duration with its unit, such as 30s")
		}
	case *opposite:
		var on bool
		err = setting{s.key, &on}.parse(value)
		*field = opposite(!on)
		return err
	case *namedLocation:
		field.locNamed = true
		if field.Loc, err = time.LoadLocation(value); err != nil {
			return errors.New("UTC, Local or a zone that this machine knows, such as Europe%2FParis")
		}
	}
	return nil
}

// format returns the field's value as it stands in a DSN.
func (s setting) format() string {
	switch field := s.field.(type) {
	case *string:
		return url.QueryEscape(*field)
	case *[]string:
		return strings.ReplaceAll(url.QueryEscape(strings.Join(*field, ",")), "%2C", ",")
	case *tlsName:
		return url.QueryEscape(string(*field))
	case *bool:
		return strconv.FormatBool(*field)
	case *int:
		return strconv.Itoa(*field)
	case *cacheSize:
		return strconv.Itoa(field.get())
	case *time.Duration:
		return max(*field, 0).String()
	case *opposite:
		return strconv.FormatBool(!bool(*field))
	case *namedLocation:
		if field.Loc != nil && (*Config)(field).namesLocation() {
			return url.QueryEscape(field.Loc.String())
		}
	}
	return ""
}

// parseBool is strconv.ParseBool without t and f, which may name TLS configurations.
func parseBool(s string) (bool, error) {
	if strings.EqualFold(s, "t") || strings.EqualFold(s, "f") {
		return false, strconv.ErrSyntax
	}
	return strconv.ParseBool(s)
}

// tlsKeyword returns the usual spelling of one of the tls setting's own values, or "".
func tlsKeyword(value string) string {
	if on, err := parseBool(value); err == nil {
		return strconv.FormatBool(on)
	}
	if lower := strings.ToLower(value); lower == "skip-verify" || lower == "preferred" {
		return lower
	}
	return ""
}
