package tdslogin

import (
	"crypto/tls"
	"io"
	"net"
)

// alpn is the protocol name in the TLS handshake of TDS 8.0.
const alpn = "tds/8.0"

// ClientTLS runs the client's side of the TLS handshake that follows PRELOGIN.
// It is bounded by conn's deadline.
func ClientTLS(conn net.Conn, config *tls.Config) (*tls.Conn, error) {
	return tunnelHandshake(conn, config, tls.Client)
}

// StrictClientTLS runs the client's side of the handshake that opens TDS 8.0.
func StrictClientTLS(conn net.Conn, config *tls.Config) (*tls.Conn, error) {
	secure := tls.Client(conn, strictConfig(config))
	return secure, secure.Handshake()
}

// WriteLogin sends a LOGIN7 body. Under [LoginOnly] its first packet goes to
// secure and any others to next, the connection that the session goes on with;
// otherwise the two are the same.
func WriteLogin(secure, next io.Writer, body []byte) error {
	return writeMessage(secure, next, TypeLogin, body)
}

func baseConfig(config *tls.Config) *tls.Config {
	config = config.Clone()
	config.DynamicRecordSizingDisabled = true // SQL Server wants each packet in one record
	return config
}

func strictConfig(config *tls.Config) *tls.Config {
	config = baseConfig(config)
	config.NextProtos = []string{alpn}
	return config
}

func tunnelHandshake(conn net.Conn, config *tls.Config, role func(net.Conn, *tls.Config) *tls.Conn) (*tls.Conn, error) {
	config = baseConfig(config)
	// TLS 1.3 lets a server go on with handshake messages after the client is
	// done, so the two cannot agree where the packets stop. SQL Server offers it
	// under TDS 8.0 only.
	if config.MaxVersion == 0 && config.MinVersion < tls.VersionTLS13 {
		config.MaxVersion = tls.VersionTLS12
	}
	config.SessionTicketsDisabled = true

	t := &tunnel{Conn: conn}
	secure := role(t, config)
	err := secure.Handshake()
	if flushErr := t.flush(); err == nil { // the last flight, or an alert
		err = flushErr
	}
	t.done = true
	return secure, err
}

// tunnel carries a TLS handshake in PRELOGIN messages, one for each flight,
// and once done is the bare connection.
type tunnel struct {
	net.Conn
	flight []byte // written and not yet sent
	unread int    // payload left in the current packet
	done   bool
}

func (t *tunnel) Write(b []byte) (int, error) {
	if t.done {
		return t.Conn.Write(b)
	}
	t.flight = append(t.flight, b...)
	return len(b), nil
}

func (t *tunnel) Read(b []byte) (int, error) {
	if t.done {
		return t.Conn.Read(b)
	}
	if err := t.flush(); err != nil {
		return 0, err
	}
	if t.unread == 0 {
		// Some servers mark their flights as replies, as those before TDS 7.2 did.
		h, err := readHeader(t.Conn, TypePrelogin, TypeReply)
		if err != nil {
			return 0, err
		}
		if h.size == 0 {
			return 0, io.ErrNoProgress
		}
		t.unread = h.size
	}
	n, err := t.Conn.Read(b[:min(len(b), t.unread)])
	t.unread -= n
	return n, err
}

func (t *tunnel) flush() error {
	flight := t.flight
	if t.flight = nil; flight == nil {
		return nil
	}
	return WriteMessage(t.Conn, TypePrelogin, flight)
}
