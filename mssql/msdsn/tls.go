package msdsn

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
)

// SetupTLS builds the TLS configuration for these keys of a connection string:
// "certificate", a file of trusted roots; "servercertificate", a file with the
// one certificate to accept, whatever its name, issuer or dates;
// "trustservercertificate"; "hostnameincertificate"; and "tlsmin".
// Files are PEM or DER. Any of the strings may be empty.
func SetupTLS(certificate, serverCertificate string, insecureSkipVerify bool, hostInCertificate, minTLSVersion string) (*tls.Config, error) {
	config := &tls.Config{
		ServerName:                  hostInCertificate,
		InsecureSkipVerify:          insecureSkipVerify,
		MinVersion:                  TLSVersionFromString(minTLSVersion),
		DynamicRecordSizingDisabled: true, // SQL Server wants each packet in one record
	}
	if config.MinVersion == 0 && minTLSVersion != "" {
		return nil, errors.New(`invalid "tlsmin": it must be 1.0, 1.1, 1.2 or 1.3`)
	}
	var err error
	switch {
	case serverCertificate != "":
		if err = pinCertificate(config, serverCertificate); err != nil {
			return nil, fmt.Errorf("the %q file: %w", ServerCertificate, err)
		}
	case certificate != "":
		if err = trustRoots(config, certificate); err != nil {
			return nil, fmt.Errorf("the %q file: %w", Certificate, err)
		}
	}
	return config, nil
}

// TLSVersionFromString returns crypto/tls's constant for "1.0" to "1.3", else 0.
func TLSVersionFromString(minTLSVersion string) uint16 {
	return map[string]uint16{
		"1.0": tls.VersionTLS10,
		"1.1": tls.VersionTLS11,
		"1.2": tls.VersionTLS12,
		"1.3": tls.VersionTLS13,
	}[minTLSVersion]
}

func pinCertificate(config *tls.Config, path string) error {
	certs, err := readCertificates(path)
	if err != nil {
		return err
	}
	config.InsecureSkipVerify = true
	// Unlike VerifyPeerCertificate, this also runs for a resumed session.
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if !bytes.Equal(state.PeerCertificates[0].Raw, certs[0]) {
			return errors.New(`the server's certificate is not the one in the "servercertificate" file`)
		}
		return nil
	}
	return nil
}

func trustRoots(config *tls.Config, path string) error {
	certs, err := readCertificates(path)
	if err != nil {
		return err
	}
	// A bundle stays usable if Go rejects some of its members.
	config.RootCAs = x509.NewCertPool()
	var rejected []error
	for _, der := range certs {
		if cert, err := x509.ParseCertificate(der); err != nil {
			rejected = append(rejected, err)
		} else {
			config.RootCAs.AddCert(cert)
		}
	}
	if len(rejected) == len(certs) {
		return rejected[0]
	}
	name := config.ServerName
	if !config.InsecureSkipVerify && strings.Contains(name, ":") && net.ParseIP(strings.Trim(name, "[]")) == nil {
		config.InsecureSkipVerify = true
		config.VerifyConnection = verifyCommonName(name, config.RootCAs)
	}
	return nil
}

// verifyCommonName serves names such as Cloud SQL's "project:instance", which
// are no host names and appear only in a certificate's subject.
func verifyCommonName(name string, roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		leaf := state.PeerCertificates[0]
		if leaf.Subject.CommonName != name {
			return fmt.Errorf("the server's certificate is for %q, not %q", leaf.Subject.CommonName, name)
		}
		intermediates := x509.NewCertPool()
		for _, cert := range state.PeerCertificates[1:] {
			intermediates.AddCert(cert)
		}
		_, err := leaf.Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates})
		return err
	}
}

// readCertificates returns the DER of each certificate in a file, at least one.
func readCertificates(path string) ([][]byte, error) {
	data, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // a missing separator would put the password in the path
	}
	if err != nil {
		return nil, err
	}
	var certs [][]byte
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certs = append(certs, block.Bytes)
		}
	}
	const derSequence = 0x30
	switch {
	case len(certs) > 0:
		return certs, nil
	case len(data) > 0 && data[0] == derSequence:
		return [][]byte{data}, nil
	}
	return nil, errors.New("it holds no certificate, in PEM or DER")
}
