// Package msauth is SQL Server's integrated security: the client and the
// server trade opaque tokens, made by a [Provider], until the server accepts.
//
// NTLM is built in everywhere and SSPI on Windows. Kerberos registers itself
// from a package of its own, so that only programs that want it link it.
package msauth

import (
	"context"
	"crypto/md5"
	"encoding/binary"
	"errors"
	"strings"

	"github.com/millrace/millrace/mssql/msdsn"
)

// A Provider begins an exchange, and returns the token that goes in the login.
type Provider func(ctx context.Context, target Target) (Exchange, []byte, error)

// An Exchange is the client's side of one login.
type Exchange interface {
	// Answer returns the reply to a server's token, or nothing if none is due.
	Answer(challenge []byte) ([]byte, error)
	Close()
}

// Target is who logs in, and to what.
type Target struct {
	Config *msdsn.Config
	// SPN is the service principal of the server that was reached.
	SPN string
	// ChannelBinding identifies the TLS session for Extended Protection, as
	// RFC 5929 writes it, or is nil.
	ChannelBinding []byte
}

// BindingHash returns the form of ChannelBinding that NTLM and Kerberos send:
// the MD5 of a gss_channel_bindings_struct with no addresses, or zeros for none.
func (t Target) BindingHash() [md5.Size]byte {
	if t.ChannelBinding == nil {
		return [md5.Size]byte{}
	}
	b := binary.LittleEndian.AppendUint32(make([]byte, 16), uint32(len(t.ChannelBinding)))
	return md5.Sum(append(b, t.ChannelBinding...))
}

var providers = map[string]Provider{"ntlm": startNTLM}

// Register makes p a value of the "authenticator" key. Call it from init.
func Register(name string, p Provider) { providers[name] = p }

// Choose returns the provider that cfg calls for, or nil for a SQL login.
func Choose(cfg *msdsn.Config) (Provider, error) {
	name, named := cfg.Parameters["authenticator"]
	if !named {
		domainUser := strings.Contains(cfg.User, `\`)
		if sspi := providers["winsspi"]; sspi != nil && (domainUser || cfg.User == "") {
			return sspi, nil
		}
		if !domainUser {
			return nil, nil
		}
		name = "ntlm"
	}
	switch p := providers[name]; {
	case p != nil:
		return p, nil
	case name == "krb5":
		return nil, errors.New(`"authenticator" krb5 needs the program to import _ "github.com/millrace/millrace/mssql/integratedauth/krb5"`)
	}
	return nil, errors.New(`invalid "authenticator": it must be ntlm, krb5 or, on Windows, winsspi`)
}

var errNoDomain = errors.New(`integrated security needs the "user id" as DOMAIN\user`)
