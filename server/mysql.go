package server

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

const mysqlCapabilities = mysqlwire.CapMySQL | mysqlwire.CapLongFlag | mysqlwire.CapConnectWithDB |
	mysqlwire.CapProtocol41 | mysqlwire.CapTransactions | mysqlwire.CapSecureConn | mysqlwire.CapMultiResults |
	mysqlwire.CapPSMultiResults | mysqlwire.CapPluginAuth | mysqlwire.CapLongAuthData | mysqlwire.CapDeprecateEOF

// A mysqlConn serves a connection in the MySQL protocol.
type mysqlConn struct {
	*conn
	stream   mysqlwire.Stream
	caps     mysqlwire.Capabilities
	prepared registry[*mysqlPrepared]
	mysqlReply

	loginCollation byte
}

func newMySQLConn(c *conn) *mysqlConn {
	m := &mysqlConn{conn: c}
	m.stream.Reset(&c.socket)
	m.stream.Limit = maxLoginSize
	return m
}

// turnAway sends an error in place of the greeting, and hangs up.
func turnAway(socket net.Conn, e *Error) {
	defer socket.Close()
	var s mysqlwire.Stream
	s.Reset(socket)
	s.End(mysqlwire.Error{Number: uint16(e.Number), Message: e.Message}.Append(s.Begin()))
	_ = socket.SetDeadline(time.Now().Add(time.Second)) // under TLS, a write reads too
	_ = s.Flush()
}

func (m *mysqlConn) login() error {
	greeting := mysqlwire.Greeting{
		Version: mysqlVersion, ConnectionID: m.session.ID, Nonce: []byte(rand.Text()[:mysqlwire.NonceSize]),
		Capabilities: mysqlCapabilities, Collation: mysqlrow.CharsetUTF8, Status: mysqlwire.StatusAutocommit,
		Plugin: mysqlwire.PluginCachingSHA2,
	}
	if m.server.NativePassword {
		greeting.Plugin = mysqlwire.PluginNative
	}
	if m.server.TLS != nil {
		greeting.Capabilities |= mysqlwire.CapSSL
	}
	login, err := m.greet(greeting)
	if err != nil {
		return m.refuse(err)
	}
	if m.server.requiresTLS() && !m.session.Encrypted {
		return m.refuse(errNoTLS)
	}
	m.caps, m.loginCollation = login.Capabilities, login.Collation
	m.applyLoginCharset()
	if err := m.checkPassword(login, greeting); err != nil {
		return m.refuse(err)
	}
	if err := m.openSession(login.User, login.Database); err != nil {
		return m.refuse(err)
	}
	m.stream.Limit = m.server.limits.RequestSize
	return m.finish(nil)
}

// greet sends the greeting, starts TLS if the client asks, and reads its login.
func (m *mysqlConn) greet(greeting mysqlwire.Greeting) (login mysqlwire.Login, err error) {
	payload, err := m.exchange(greeting.Append(m.stream.Begin()))
	if err == nil && m.server.TLS != nil && mysqlwire.IsTLSRequest(payload) {
		// The start of the handshake may have been read with the request.
		early, _ := m.stream.Peek()
		secure := tls.Server(&replayed{m.raw, io.MultiReader(bytes.NewReader(bytes.Clone(early)), m.raw)}, m.server.TLS)
		m.socket.Conn, m.session.Encrypted = secure, true
		m.stream.Reset(&m.socket)
		payload, err = m.stream.Read()
	}
	if err != nil {
		return login, err
	}
	return mysqlwire.ParseLogin(payload, greeting.Capabilities)
}

// replayed is a connection that is read through another reader.
type replayed struct {
	net.Conn
	from io.Reader
}

func (r *replayed) Read(p []byte) (int, error) { return r.from.Read(p) }

func (m *mysqlConn) exchange(packet []byte) ([]byte, error) {
	m.stream.End(packet)
	if err := m.stream.Flush(); err != nil {
		return nil, err
	}
	return m.stream.Read()
}

func (m *mysqlConn) checkPassword(login mysqlwire.Login, greeting mysqlwire.Greeting) (err error) {
	plugin, proof := cmp.Or(login.Plugin, mysqlwire.PluginNative), login.AuthData
	// A client that prefers another plugin than the greeting's may hold its proof back.
	known := plugin == mysqlwire.PluginNative || plugin == mysqlwire.PluginCachingSHA2
	if login.Plugin != "" && (!known || plugin != greeting.Plugin && len(proof) == 0) {
		if !known {
			plugin = greeting.Plugin
		}
		change := mysqlwire.AuthSwitch{Plugin: plugin, Data: append(bytes.Clone(greeting.Nonce), 0)}
		if proof, err = m.exchange(change.Append(m.stream.Begin())); err != nil {
			return err
		}
	}
	if string(proof) == "\x00" { // how some clients send no password
		proof = nil
	}
	prove := mysqlwire.NativeProof
	if plugin == mysqlwire.PluginCachingSHA2 {
		prove = mysqlwire.CachingSHA2Proof
	}
	if !m.authenticate(login.User, proof, func(password string) []byte { return prove(password, greeting.Nonce) }) {
		return &Error{Number: 1045, SQLState: "28000", Message: fmt.Sprintf("Access denied for user '%.128s'", login.User)}
	}
	if plugin == mysqlwire.PluginCachingSHA2 && len(proof) > 0 {
		m.stream.End(append(m.stream.Begin(), mysqlwire.MarkMoreAuth, mysqlwire.CachingSHA2Hit))
	}
	return nil
}

// refuse tells the client, if it can hear, why the connection ends, and returns err.
func (m *mysqlConn) refuse(err error) error {
	told := err
	var broken net.Error
	switch {
	case errors.Is(err, mysqlwire.ErrTooLarge):
		told = &Error{Number: 1153, SQLState: "08S01", Message: fmt.Sprintf("a request is larger than the limit of %d bytes", m.stream.Limit)}
	case errors.Is(err, mysqlwire.ErrMalformed), errors.Is(err, mysqlwire.ErrSequence), errors.Is(err, mysqlwire.ErrOldProtocol):
		told = &Error{Number: 1835, SQLState: "08S01", Message: err.Error()}
	case err == io.EOF, err == io.ErrUnexpectedEOF, errors.As(err, &broken):
		return err
	}
	if m.finish(told) == nil {
		m.socket.linger()
	}
	return err
}

func (m *mysqlConn) serveRequest() error {
	m.stream.Restart()
	m.stream.Shrink()
	payload, err := m.stream.Read()
	if err != nil {
		return m.refuse(err)
	}
	if err := m.wake(); err != nil {
		return err
	}
	if len(payload) == 0 {
		return m.refuse(fmt.Errorf("%w: a command is empty", mysqlwire.ErrMalformed))
	}
	m.params.SetFields(nil)
	switch command, body := payload[0], payload[1:]; command {
	case mysqlwire.ComQuery:
		return m.answer(m.statement(body, false), false)
	case mysqlwire.ComInitDB:
		return m.answer(&statement{kind: Use, text: string(body)}, false)
	case mysqlwire.ComPing:
		return m.finish(nil)
	case mysqlwire.ComQuit:
		return errQuit
	case mysqlwire.ComResetConnection:
		m.prepared.clear()
		if err := m.resetSession(); err != nil {
			return m.refuse(err)
		}
		m.applyLoginCharset()
		return m.finish(nil)
	case mysqlwire.ComSetOption:
		return m.setOption(string(body))
	case mysqlwire.ComPrepare:
		return m.prepare(m.statement(body, false))
	case mysqlwire.ComExecute, mysqlwire.ComLongData, mysqlwire.ComResetStatement, mysqlwire.ComCloseStatement:
		return m.usePrepared(command, body)
	default:
		return m.finish(&Error{Number: 1047, SQLState: "08S01", Message: fmt.Sprintf("command 0x%02X is not supported", command)})
	}
}

// setOption turns texts of several statements on or off. Either way the handler gets a text whole.
func (m *mysqlConn) setOption(option string) error {
	if option != "\x00\x00" && option != "\x01\x00" {
		return m.finish(&Error{Number: 1047, SQLState: "08S01", Message: "COM_SET_OPTION has only the options 0 and 1"})
	}
	m.pending = rowsPending // the reply is an EOF packet
	return m.finish(nil)
}
