package msdsn

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// split reads a connection string of any form into lower-case keys and their
// values. Its errors quote nothing from dsn: where the syntax is wrong, any part
// may be a piece of the password.
func split(dsn string) (map[string]string, error) {
	if strings.HasPrefix(dsn, "sqlserver://") {
		return splitURL(dsn)
	}
	if pairs, ok := strings.CutPrefix(dsn, "odbc:"); ok {
		return splitODBC(pairs)
	}
	return splitADO(dsn)
}

var errBadURL = errors.New("the connection URL is malformed: check the port, separate parameters with &, and percent-encode characters such as @ / # ; % in the password and other values")

func splitURL(dsn string) (map[string]string, error) {
	u, err := url.Parse(dsn)
	// A bare / or # in a value moves what follows it, encrypt=true perhaps,
	// into a part of the URL where it would be lost.
	if err != nil || strings.Contains(u.Path, "@") || strings.ContainsAny(u.Fragment, "@=") {
		return nil, errBadURL
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, errBadURL
	}

	params := map[string]string{Server: u.Host}
	if host, port, err := net.SplitHostPort(u.Host); err == nil {
		params[Server] = host
		if port != "" {
			params[Port] = port
		}
	}
	if u.Path != "" {
		params[Server] += `\` + u.Path[1:]
	}
	if u.User != nil {
		params[UserID] = u.User.Username()
		if password, ok := u.User.Password(); ok {
			params[Password] = password
		}
	}
	for key, values := range query {
		key = strings.ToLower(key)
		if _, seen := params[key]; seen || len(values) > 1 {
			return nil, fmt.Errorf("the connection URL gives %s more than once", describeKey(key))
		}
		params[key] = values[0]
	}
	return params, nil
}

// describeKey names a key only if it cannot be a piece of a password.
func describeKey(key string) string {
	if _, known := ownKeys[key]; known {
		return fmt.Sprintf("%q", key)
	}
	return "a parameter"
}

func splitODBC(rest string) (map[string]string, error) {
	params := map[string]string{}
	for {
		rest = strings.TrimLeftFunc(rest, func(r rune) bool { return r == ';' || unicode.IsSpace(r) })
		if rest == "" {
			return params, nil
		}
		end := strings.IndexAny(rest, "=;")
		if end == 0 {
			return nil, errors.New("the ODBC connection string has a value with no key")
		}
		if end < 0 {
			end = len(rest)
		}
		key := strings.ToLower(strings.TrimSpace(rest[:end]))
		params[key] = ""
		var hasValue bool
		if rest, hasValue = strings.CutPrefix(rest[end:], "="); hasValue {
			var err error
			if params[key], rest, err = cutODBCValue(rest); err != nil {
				return nil, fmt.Errorf("in the ODBC connection string, the value of %s %w", describeKey(key), err)
			}
		}
	}
}

func cutODBCValue(s string) (value, rest string, err error) {
	rest, braced := strings.CutPrefix(strings.TrimLeftFunc(s, unicode.IsSpace), "{")
	if !braced {
		value, rest, _ = strings.Cut(rest, ";")
		return strings.TrimSpace(value), rest, nil
	}
	var unescaped strings.Builder
	for {
		part, after, closed := strings.Cut(rest, "}")
		if !closed {
			return "", "", errors.New("lacks its closing brace")
		}
		unescaped.WriteString(part)
		var doubled bool
		if rest, doubled = strings.CutPrefix(after, "}"); !doubled {
			break
		}
		unescaped.WriteByte('}')
	}
	if trailing, _, _ := strings.Cut(rest, ";"); strings.TrimSpace(trailing) != "" {
		return "", "", errors.New("goes on after its closing brace: write a brace inside it as }}")
	}
	return unescaped.String(), rest, nil
}

// adoSynonyms lists the other spellings that ADO.NET has for each key.
var adoSynonyms = map[string][]string{
	AppName:                {"app", "application name"},
	ApplicationIntent:      {"application intent"},
	ConnectionTimeout:      {"connect timeout", "timeout"},
	Database:               {"initial catalog"},
	FailoverPartner:        {"failover partner"},
	FailoverPartnerSpn:     {"failover partner spn"},
	HostNameInCertificate:  {"host name in certificate"},
	MultiSubnetFailover:    {"multi subnet failover"},
	Password:               {"pwd"},
	Server:                 {"addr", "address", "data source", "network address"},
	ServerCertificate:      {"server certificate"},
	ServerSpn:              {"server spn"},
	TrustServerCertificate: {"trust server certificate"},
	UserID:                 {"uid", "user"},
	WorkstationID:          {"wsid"},
	keyColumnEncryption:    {"column encryption setting"},
	keyFedAuth:             {"authentication"},
	keyRetryCount:          {"connect retry count"},
	keyRetryInterval:       {"connect retry interval"},
}

func adoKey(written string) string {
	written = strings.ToLower(strings.TrimSpace(written))
	for key, synonyms := range adoSynonyms {
		if slices.Contains(synonyms, written) {
			return key
		}
	}
	return written
}

func splitADO(rest string) (map[string]string, error) {
	params := map[string]string{}
	for rest != "" {
		pair, after, err := cutADOPair(rest)
		if err != nil {
			return nil, err
		}
		rest = after
		key, value, _ := strings.Cut(pair, "=")
		key, value = adoKey(key), strings.TrimSpace(value)
		if last := len(value) - 1; last > 0 && value[0] == '"' && value[last] == '"' {
			value = strings.ReplaceAll(value[1:last], `""`, `"`)
		}
		if key == Server {
			setADOServer(params, value)
		} else if key != "" {
			params[key] = value
		}
	}
	return params, nil
}

// cutADOPair cuts s at its first semicolon outside quotes. A doubled quote
// closes and reopens, so it needs no rule of its own.
func cutADOPair(s string) (pair, rest string, err error) {
	quoted := false
	for i := range len(s) {
		if s[i] == '"' {
			quoted = !quoted
		} else if s[i] == ';' && !quoted {
			return s[:i], s[i+1:], nil
		}
	}
	if quoted && strings.Contains(s[strings.LastIndexByte(s, '"'):], ";") {
		return "", "", errors.New(`a quote in the connection string is never closed, and hides the keys after it: put the whole value in quotes and write a quote inside it as ""`)
	}
	return s, "", nil
}

// setADOServer takes apart [protocol:]host[\instance][,port].
func setADOServer(params map[string]string, server string) {
	if protocol, rest := cutProtocol(server); protocol != "" {
		params[Protocol], server = protocol, rest
	}
	if name, port, _ := strings.Cut(server, ","); port != "" && !strings.Contains(port, ",") {
		params[Port], server = port, name
	}
	params[Server] = server
}

func cutProtocol(server string) (protocol, rest string) {
	switch protocol, rest, found := strings.Cut(server, ":"); protocol {
	case "tcp", "admin", "np", "lpc":
		if found {
			return protocol, rest
		}
	}
	return "", server
}
