package msconnect

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/mssql/msdsn"
)

// negotiate does all that comes before the login: PRELOGIN, and TLS in
// whichever order is due. It returns the server's PRELOGIN.
func (a *attempt) negotiate() (*tdslogin.Prelogin, error) {
	cfg := *a.cfg
	if a.at.remote {
		cfg = cfg.Remote()
	}
	config := a.tlsConfig(&cfg)
	var err error
	if a.cfg.Encryption == msdsn.EncryptionStrict {
		if a.secure, err = tdslogin.StrictClientTLS(a.Socket, config); err != nil {
			return nil, a.explainTLS(err)
		}
		a.Conn, a.Encryption = a.secure, tdslogin.Strict
		return a.exchangePrelogin(tdslogin.EncryptNotSupported) // no second layer
	}

	offer := a.offer(cfg.Encryption)
	answer, err := a.exchangePrelogin(offer)
	if err != nil {
		return nil, fmt.Errorf("%w (a server that forces strict encryption needs encrypt=strict)", err)
	}
	if a.Encryption, err = settle(offer, answer.Encryption, config); err != nil || a.Encryption == tdslogin.Plain {
		return answer, err
	}
	if a.secure, err = tdslogin.ClientTLS(a.Socket, config); err != nil {
		return nil, a.explainTLS(err)
	}
	if a.Encryption == tdslogin.Everything {
		a.Conn = a.secure
	}
	return answer, nil
}

func (a *attempt) offer(wanted msdsn.Encryption) tdslogin.Encryption {
	switch {
	case wanted == msdsn.EncryptionDisabled:
		return tdslogin.EncryptNotSupported
	// An access token does not fit the one packet that login-only TLS covers.
	case wanted == msdsn.EncryptionRequired, a.usesToken():
		return tdslogin.EncryptOn
	}
	return tdslogin.EncryptOff
}

// settle decides whether to go on with what the server answered. The answer
// came in the clear, so anyone on the path may have written it.
func settle(offer, answer tdslogin.Encryption, config *tls.Config) (tdslogin.Scope, error) {
	scope, agreed := tdslogin.Agree(offer, answer)
	switch {
	case answer > tdslogin.EncryptRequired:
		return 0, fmt.Errorf("the server's PRELOGIN has the unknown encryption value %d", answer)
	case offer == tdslogin.EncryptNotSupported && !agreed:
		return 0, errors.New("the server requires encryption: remove encrypt=disable")
	case offer == tdslogin.EncryptNotSupported:
		return scope, nil
	case !agreed, scope == tdslogin.Plain && demandsTLS(config):
		return 0, errors.New("the server does not support encryption, so no credentials were sent: give it a certificate, or allow a login in the clear with encrypt=disable")
	}
	return scope, nil
}

// demandsTLS reports whether config sets any condition for the server. Such a
// condition would be worthless if the server could escape it by declining TLS.
func demandsTLS(config *tls.Config) bool {
	return !config.InsecureSkipVerify || config.VerifyConnection != nil || config.VerifyPeerCertificate != nil ||
		config.RootCAs != nil || config.MinVersion != 0
}

func (a *attempt) exchangePrelogin(offer tdslogin.Encryption) (*tdslogin.Prelogin, error) {
	request := tdslogin.Prelogin{
		Version:         [6]byte{clientMajor},
		Encryption:      offer,
		Instance:        a.at.instance,
		ThreadID:        make([]byte, 4),
		FedAuth:         a.usesToken(),
		FedAuthRequired: a.usesToken(),
	}
	rand.Read(a.ConnectionID[:])
	if !a.cfg.NoTraceID {
		request.TraceID = make([]byte, 36)
		copy(request.TraceID, a.ConnectionID[:])
		copy(request.TraceID[16:32], a.cfg.ActivityID)
	}
	body, err := request.Marshal()
	if err != nil {
		return nil, err
	}
	if err = tdslogin.WriteMessage(a.Conn, tdslogin.TypePrelogin, body); err == nil {
		body, err = tdslogin.ReadMessage(a.Conn, tdslogin.TypeReply)
	}
	if err != nil {
		return nil, fmt.Errorf("PRELOGIN: %w", err)
	}
	return tdslogin.ParsePrelogin(body)
}

func (a *attempt) tlsConfig(cfg *msdsn.Config) *tls.Config {
	config := cfg.TLSConfig.Clone()
	if config == nil {
		config = &tls.Config{}
	}
	if config.ServerName == "" || a.at.moved && !cfg.HostInCertificateProvided {
		config.ServerName = a.at.host
	}
	if a.bindsChannel() && config.MaxVersion == 0 && config.MinVersion < tls.VersionTLS13 {
		config.MaxVersion = tls.VersionTLS12 // the last with tls-unique
	}
	return config
}

func (a *attempt) bindsChannel() bool { return a.cfg.EpaEnabled && a.integrated != nil }

// channelBinding returns what ties integrated security to this TLS session, or nil.
func (a *attempt) channelBinding() ([]byte, error) {
	if !a.bindsChannel() || a.secure == nil {
		return nil, nil
	}
	unique := a.secure.ConnectionState().TLSUnique
	if unique == nil {
		return nil, errors.New(`"epa enabled" needs a full TLS 1.2 handshake: lower "tlsmin" to 1.2`)
	}
	return append([]byte("tls-unique:"), unique...), nil
}

// explainTLS adds the remedy to a failed handshake. crypto/tls has no error
// types for most of the causes.
func (a *attempt) explainTLS(err error) error {
	var remedy string
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, hungUp := errors.AsType[*net.OpError](err) // a reset, or an alert
	hungUp = hungUp || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	switch text := err.Error(); {
	case strings.Contains(text, "negative serial number"):
		remedy = "SQL Server sometimes generates such a certificate for itself: give the server a proper one, or let Go accept it with GODEBUG=x509negativeserial=1"
	case unverified:
		remedy = `no credentials were sent: name the issuer's file with "certificate", the certificate's own with "servercertificate", ` +
			`or the name in it with "hostnameincertificate"`
		if a.cfg.Encryption != msdsn.EncryptionStrict {
			remedy += "; on a network that you trust, trustservercertificate=true accepts any certificate, and encrypt=disable does without TLS"
		}
	case strings.Contains(text, "protocol version"):
		remedy = `the server lacks the TLS versions allowed: update it, or lower "tlsmin"`
	case a.cfg.Encryption == msdsn.EncryptionStrict && !strings.Contains(text, "certificate"):
		remedy = "encrypt=strict needs a server with TDS 8.0, such as SQL Server 2022; older ones take encrypt=true"
	case hungUp, strings.Contains(text, "signature algorithm"):
		remedy = "an old server does this if it can sign only with SHA-1, or lacks TLS 1.2: update it and give it a proper certificate, " +
			"or allow those with GODEBUG=tlssha1=1 and tlsmin=1.0"
	default:
		return fmt.Errorf("TLS Handshake failed: %w", err)
	}
	return fmt.Errorf("TLS Handshake failed: %w (%s)", err, remedy)
}
