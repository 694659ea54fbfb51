// Package testcert makes the self-signed certificates of tests and benchmarks.
package testcert

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

// Serial is the serial number of every certificate.
const Serial = 0x5a5b5c5d

// A Certificate is a server's side of TLS, with the files by which a client trusts it.
type Certificate struct {
	Server           *tls.Config
	PEMFile, DERFile string
}

// New makes a certificate for a subject and some hosts or addresses.
func New(t testing.TB, subject string, hosts ...string) Certificate {
	t.Helper()
	pair := newPair(subject, hosts...)
	return Certificate{
		Server:  &tls.Config{Certificates: []tls.Certificate{pair}},
		PEMFile: testenv.WriteFile(t, "server.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Leaf.Raw})),
		DERFile: testenv.WriteFile(t, "server.der", pair.Leaf.Raw),
	}
}

// Local returns this process's certificate for localhost and 127.0.0.1. The
// servers that mysqltest starts have it.
var Local = sync.OnceValue(func() tls.Certificate { return newPair("localhost", "localhost", "127.0.0.1") })

// PEM returns a certificate and its key as one file.
func PEM(pair tls.Certificate) []byte {
	return append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Leaf.Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: testkit.Must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})...)
}

func newPair(subject string, hosts ...string) tls.Certificate {
	key := testkit.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(Serial),
		Subject:      pkix.Name{CommonName: subject},
		NotBefore:    time.Now().Add(-time.Hour),
		NotAfter:     time.Now().AddDate(1, 0, 0),
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	der := testkit.Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: testkit.Must(x509.ParseCertificate(der))}
}
