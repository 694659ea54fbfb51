package call

import (
	"context"
	"crypto/tls"
	"net"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/peers/internal/harness"
)

// A bareConn sends a request and skips the reply, decoding nothing. No driver can cost less.
type bareConn struct {
	in  *tds.Reader
	out *tds.Writer
}

func openBare(r *harness.Run, address string, size, rows int) (caller, error) {
	idle := make(chan bareConn, size)
	for range size {
		socket, err := net.Dial("tcp", address)
		if err != nil {
			return nil, err
		}
		r.Cleanup(func() { socket.Close() })
		c, err := logIn(socket)
		if err != nil {
			return nil, err
		}
		idle <- c
	}
	sum := checksumOf(rows)
	return func(context.Context, int64) (int64, error) {
		c := <-idle
		defer func() { idle <- c }()
		return sum, c.call(procedures[rows])
	}, nil
}

func logIn(socket net.Conn) (c bareConn, _ error) {
	prelogin, err := (&tdslogin.Prelogin{Encryption: tdslogin.EncryptOn}).Marshal()
	if err == nil {
		err = tdslogin.WriteMessage(socket, tdslogin.TypePrelogin, prelogin)
	}
	if err == nil {
		_, err = tdslogin.ReadMessage(socket, tdslogin.TypeReply)
	}
	if err != nil {
		return c, err
	}
	secure, err := tdslogin.ClientTLS(socket, &tls.Config{InsecureSkipVerify: true}) // the server is our own child
	if err != nil {
		return c, err
	}
	login, err := (&tdslogin.Login{TDSVersion: tdslogin.Version74, PacketSize: tds.DefaultPacketSize}).Marshal()
	if err == nil {
		err = tdslogin.WriteLogin(secure, secure, login)
	}
	if err == nil {
		_, err = tdslogin.ReadMessage(secure, tdslogin.TypeReply)
	}
	return bareConn{tds.NewReader(secure), tds.NewWriter(secure, tds.DefaultPacketSize)}, err
}

func (c bareConn) call(procedure string) error {
	const argumentBytes = 170
	c.out.Begin(tds.PacketRPC, 0)
	request, err := tds.AppendCall(tds.AppendHeaders(c.out.Buf, tds.Headers{}), procedure)
	if c.out.Buf = append(request, make([]byte, argumentBytes)...); err == nil {
		err = c.out.End()
	}
	if err == nil {
		_, err = c.in.NextMessage()
	}
	if err == nil {
		err = c.in.SkipMessage()
	}
	return err
}
