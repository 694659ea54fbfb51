package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/mssql/tdslogin"
)

// Encryption is how much of a connection TLS must cover. The zero value means
// EncryptAll on a server that has TLS.
type Encryption uint8

// The levels of encryption. MySQL cannot encrypt a login alone, so there all but
// the first mean EncryptAll.
const (
	EncryptOptional Encryption = iota + 1 // the client chooses
	EncryptLogin                          // at least the login, which holds the password
	EncryptAll                            // the login, requests and replies
	EncryptStrict                         // TLS from the first byte, as in TDS 8.0
)

func (s *Server) requiresTLS() bool { return s.TLS != nil && s.Encryption != EncryptOptional }

var errNoTLS = &Error{Number: 3159, Message: "this server accepts only connections that use TLS; turn it on in the client, as with tls=true or --ssl"}

func (c *conn) tdsPolicy() (policy tdslogin.Policy, err error) {
	s := c.server
	policy = tdslogin.Policy{TLS: s.TLS, Version: tdsVersion}
	peer, isTCP := c.raw.RemoteAddr().(*net.TCPAddr)
	switch {
	case s.Encryption == EncryptLogin:
		policy.Minimum = tdslogin.LoginOnly
	case s.Encryption >= EncryptStrict:
		policy.Minimum = tdslogin.Strict
	case s.requiresTLS():
		policy.Minimum = tdslogin.Everything
	case s.Encryption == 0 && isTCP && !peer.IP.IsLoopback():
		policy.TLS, err = selfSigned()
	}
	return policy, err
}

// selfSigned stands in for a certificate, as in SQL Server: a TDS login holds the
// password itself, which must not cross a network in the clear.
var selfSigned = sync.OnceValues(func() (*tls.Config, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "millrace"}, NotBefore: now.AddDate(0, 0, -1), NotAfter: now.AddDate(30, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}, err
})
