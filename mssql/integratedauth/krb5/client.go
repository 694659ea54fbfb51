package krb5

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"github.com/millrace/millrace/mssql/msdsn"
)

const (
	keyConfigFile = "krb5-configfile"
	keyKeytab     = "krb5-keytabfile"
	keyCache      = "krb5-credcachefile"
	keyRealm      = "krb5-realm"
	keyDNSLookup  = "krb5-dnslookupkdc"
	keyUDPLimit   = "krb5-udppreferencelimit"
)

// newClient reads its files anew for each login, so that renewed ones take effect.
func newClient(cfg *msdsn.Config) (*client.Client, error) {
	conf, err := loadConfig(cfg.Parameters)
	if err != nil {
		return nil, err
	}
	user, realm := cfg.User, cfg.Parameters[keyRealm]
	if realm == "" {
		user, realm, _ = strings.Cut(user, "@")
		realm = cmp.Or(realm, conf.LibDefaults.DefaultRealm)
	}
	keytabPath := cfg.Parameters[keyKeytab]
	if user != "" {
		keytabPath = cmp.Or(keytabPath, os.Getenv("KRB5_KTNAME"), existing(conf.LibDefaults.DefaultClientKeytabName), existing(conf.LibDefaults.DefaultKeytabName))
	}
	hasPassword := user != "" && cfg.Password != ""
	noFAST := client.DisablePAFXFAST(true) // Active Directory does not negotiate it

	switch cachePath := cmp.Or(cfg.Parameters[keyCache], os.Getenv("KRB5CCNAME")); {
	case (hasPassword || keytabPath != "") && (user == "" || realm == ""):
		return nil, fmt.Errorf(`a password or a keytab needs a "user id" and a realm: write user@REALM, or set %q`, keyRealm)
	case hasPassword:
		return client.NewWithPassword(user, realm, cfg.Password, conf, noFAST), nil
	case keytabPath != "":
		keys := keytab.New()
		if err := load(keyKeytab, keytabPath, keys.Unmarshal); err != nil {
			return nil, err
		}
		return client.NewWithKeytab(user, realm, keys, conf, noFAST), nil
	case cachePath != "":
		var cache credentials.CCache
		if err := load(keyCache, cachePath, cache.Unmarshal); err != nil {
			return nil, err
		}
		return client.NewFromCCache(&cache, conf, noFAST)
	}
	return nil, fmt.Errorf(`there are no credentials: give a "user id" with a "password" or %q, or give %q`, keyKeytab, keyCache)
}

func loadConfig(params map[string]string) (*config.Config, error) {
	conf, err := config.Load(cmp.Or(params[keyConfigFile], os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if _, skipped := errors.AsType[config.UnsupportedDirective](err); err != nil && !skipped {
		return nil, fmt.Errorf("%q: %w", keyConfigFile, err)
	}
	if conf.LibDefaults.DNSLookupKDC, err = strconv.ParseBool(cmp.Or(params[keyDNSLookup], "true")); err != nil {
		return nil, fmt.Errorf("invalid %q: it must be true or false", keyDNSLookup)
	}
	if conf.LibDefaults.UDPPreferenceLimit, err = strconv.Atoi(cmp.Or(params[keyUDPLimit], "1")); err != nil {
		return nil, fmt.Errorf("invalid %q: it must be a whole number", keyUDPLimit)
	}
	return conf, nil
}

// load reads a file of secrets. It drops parse's error, which may quote them.
func load(key, name string, parse func([]byte) error) error {
	data, err := os.ReadFile(filePath(name))
	if err != nil {
		return fmt.Errorf("%q must name a file: %w", key, err)
	}
	if parse(data) != nil {
		return fmt.Errorf("the %q file is malformed", key)
	}
	return nil
}

// filePath drops the type that Kerberos tools write before a file's name.
func filePath(name string) string { return strings.TrimPrefix(name, "FILE:") }

func existing(name string) string {
	if _, err := os.Stat(filePath(name)); err != nil {
		return ""
	}
	return name
}
