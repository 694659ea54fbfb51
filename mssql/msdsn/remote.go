package msdsn

import "crypto/x509"

// presumedTrust marks a TLS configuration that accepts any certificate only because
// the connection string did not say. It stands in ClientCAs, which a client never
// reads, so that it survives Clone and a program's own configuration lacks it.
var presumedTrust = x509.NewCertPool()

// Remote returns c as the driver applies it to a server on another machine: unless
// the connection string says otherwise, all is encrypted and the server is verified.
// A TLSConfig or a verifying function of the program's own is kept.
func (c Config) Remote() Config {
	if c.Encryption == EncryptionOff && !c.stated(Encrypt) {
		c.Encryption = EncryptionRequired
	}
	if t := c.TLSConfig; t != nil && t.ClientCAs == presumedTrust && t.VerifyConnection == nil && t.VerifyPeerCertificate == nil {
		c.TLSConfig, c.TrustServerCertificate = t.Clone(), false
		c.TLSConfig.InsecureSkipVerify = false
		if parsed, _ := splitServer(c.Parameters[Server]); t.ServerName == parsed {
			c.TLSConfig.ServerName = "" // Host may have been changed since
		}
	}
	return c
}
