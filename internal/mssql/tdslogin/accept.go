package tdslogin

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
)

// Policy is what a server offers and demands before a login.
type Policy struct {
	// TLS holds the server's certificate; nil offers no encryption.
	TLS *tls.Config
	// Minimum is the least encryption that a client may log in with.
	Minimum Scope
	// Version is the server's, for its Prelogin.
	Version [6]byte
	// FedAuth tells clients that ask that access tokens are accepted.
	FedAuth bool
}

// Accepted is a client that has sent its login and awaits the reply.
type Accepted struct {
	// Conn is where the reply and all later messages go.
	Conn     net.Conn
	Scope    Scope
	Prelogin *Prelogin
	Login    *Login
}

// Accept runs a server's side of a new connection, TDS 7 or 8, until it has
// read the login, whose credentials the caller must check. It is bounded by
// conn's deadline, and leaves closing conn to the caller.
func Accept(conn net.Conn, policy Policy) (*Accepted, error) {
	a := &Accepted{}
	if err := a.open(conn, policy); err != nil {
		return nil, err
	}
	if err := a.exchangePrelogin(policy); err != nil {
		return nil, err
	}
	secure := a.Conn
	if a.Scope == LoginOnly || a.Scope == Everything {
		var err error
		if secure, err = tunnelHandshake(conn, policy.TLS, tls.Server); err != nil {
			return nil, fmt.Errorf("TLS handshake: %w", err)
		}
		if a.Scope == Everything {
			a.Conn = secure
		}
	}
	body, err := readMessage(secure, a.Conn, TypeLogin)
	if err != nil {
		return nil, fmt.Errorf("reading LOGIN7: %w", err)
	}
	if a.Login, err = ParseLogin(body); err != nil {
		return nil, err
	}
	return a, nil
}

// open tells TDS 8.0 from 7 by the first byte, and reads the client's PRELOGIN.
func (a *Accepted) open(conn net.Conn, policy Policy) error {
	const tlsHandshakeRecord = 0x16
	first := make([]byte, 1)
	if _, err := io.ReadFull(conn, first); err != nil {
		return err
	}
	var from net.Conn = &rewound{conn, first}
	switch strict := first[0] == tlsHandshakeRecord; {
	case policy.TLS == nil && (strict || policy.Minimum > Plain):
		return errors.New("encryption is needed, and the server has no certificate")
	case strict:
		from = tls.Server(from, strictConfig(policy.TLS))
		a.Conn, a.Scope = from, Strict
	case policy.Minimum == Strict:
		return errors.New("the client did not use strict encryption, which the server requires")
	default:
		a.Conn = conn
	}
	body, err := ReadMessage(from, TypePrelogin)
	if err != nil {
		return fmt.Errorf("reading PRELOGIN: %w", err)
	}
	a.Prelogin, err = ParsePrelogin(body)
	return err
}

func (a *Accepted) exchangePrelogin(policy Policy) error {
	answer := Prelogin{Version: policy.Version, Encryption: EncryptNotSupported, FedAuth: policy.FedAuth && a.Prelogin.FedAuth}
	answer.FedAuthRequired = answer.FedAuth
	agreed := true
	if a.Scope != Strict {
		answer.Encryption = policy.answer(a.Prelogin.Encryption)
		a.Scope, agreed = Agree(a.Prelogin.Encryption, answer.Encryption)
	}
	body, err := answer.Marshal()
	if err != nil {
		return err
	}
	// A client that cannot go on still gets the answer, to tell its user why.
	if err := WriteMessage(a.Conn, TypeReply, body); err != nil {
		return err
	}
	if !agreed {
		return errors.New("the client and the server cannot agree on encryption")
	}
	return nil
}

func (p Policy) answer(offer Encryption) Encryption {
	switch {
	case p.TLS == nil, offer == EncryptNotSupported && p.Minimum == Plain:
		return EncryptNotSupported
	case offer == EncryptOn, offer == EncryptRequired:
		return EncryptOn
	case offer == EncryptOff && p.Minimum <= LoginOnly:
		return EncryptOff
	}
	return EncryptRequired
}

// rewound is a connection whose first bytes, already read, are read again.
type rewound struct {
	net.Conn
	seen []byte
}

func (r *rewound) Read(b []byte) (int, error) {
	if len(r.seen) == 0 {
		return r.Conn.Read(b)
	}
	n := copy(b, r.seen)
	r.seen = r.seen[n:]
	return n, nil
}
