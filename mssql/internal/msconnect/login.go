package msconnect

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"strconv"
	"time"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/mssql/internal/msauth"
	"github.com/millrace/millrace/mssql/msdsn"
)

// How the driver introduces itself.
const (
	clientLibrary = "millrace"
	clientMajor   = 1
)

// An attempt is the login on one socket. It fills in its Session as it goes.
type attempt struct {
	*connector
	Session
	at       endpoint
	secure   *tls.Conn       // nil with no TLS at all
	exchange msauth.Exchange // nil without integrated security
	route    *tds.Route
	clock    *time.Timer // ends the login; nil if nothing does
}

func (c *connector) loginTimeout() time.Duration {
	return cmp.Or(c.cfg.ConnTimeout, defaultLoginTimeout)
}

// runInTime ends the login by closing its socket, as a tunnel's may have no deadlines.
func (a *attempt) runInTime(ctx context.Context) error {
	bounded, cancel := context.WithCancel(ctx)
	defer cancel()
	if timeout := a.loginTimeout(); timeout > 0 {
		a.clock = time.AfterFunc(timeout, cancel)
		defer a.clock.Stop()
	}
	stop := context.AfterFunc(bounded, func() { a.Socket.Close() })
	err := a.run(bounded)
	switch {
	case stop():
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf(`the login did not end within %v: check the address and the port, or raise "connection timeout": %w`, a.loginTimeout(), os.ErrDeadlineExceeded)
}

func (a *attempt) run(ctx context.Context) error {
	prelogin, err := a.negotiate()
	if err != nil {
		return err
	}
	a.logf(ctx, msdsn.LogDebug, "encryption: %v", a.Encryption)

	login := a.newLogin()
	if err := a.addCredentials(ctx, login, prelogin); err != nil {
		return err
	}
	if a.exchange != nil {
		defer a.exchange.Close()
	}
	if err := a.send(login); err != nil {
		return err
	}
	return a.converse(ctx)
}

func (a *attempt) newLogin() *tdslogin.Login {
	cfg := a.cfg
	a.PacketSize = min(max(cmp.Or(int(cfg.PacketSize), tds.DefaultPacketSize), tds.MinPacketSize), tds.MaxPacketSize)
	if a.Encryption >= tdslogin.Everything {
		// SQL Server may agree to more, and then hang up at the first packet that long.
		a.PacketSize = min(a.PacketSize, tds.MaxSecurePacketSize)
	}
	login := &tdslogin.Login{
		TDSVersion:     tdslogin.Version74,
		PacketSize:     uint32(a.PacketSize),
		ClientVersion:  clientMajor << 24,
		ClientPID:      uint32(os.Getpid()),
		Workstation:    cfg.Workstation,
		AppName:        cfg.AppName,
		ServerName:     a.at.host,
		Library:        clientLibrary,
		Database:       cfg.Database,
		ReadOnlyIntent: cfg.ReadOnlyIntent,
		UTF8:           true,
		Vectors:        true,
	}
	if a.Encryption == tdslogin.Strict {
		login.TDSVersion = tdslogin.Version80
	}
	if a.at.instance != "" {
		login.ServerName += `\` + a.at.instance
	}
	return login
}

func (a *attempt) addCredentials(ctx context.Context, login *tdslogin.Login, server *tdslogin.Prelogin) (err error) {
	switch {
	case a.AccessToken != nil:
		login.FedAuth = &tdslogin.FedAuth{Echo: server.FedAuthRequired}
		login.FedAuth.Token, err = a.fetchToken(func() (string, error) { return a.AccessToken(ctx) })
	case a.FederatedToken != nil:
		if !server.FedAuth {
			return errors.New("the server does not support federated authentication")
		}
		login.FedAuth = &tdslogin.FedAuth{Echo: server.FedAuthRequired, Workflow: a.Workflow}
	case a.integrated != nil:
		target := msauth.Target{Config: a.cfg, SPN: a.at.principal()}
		if target.ChannelBinding, err = a.channelBinding(); err == nil {
			a.exchange, login.SSPI, err = a.integrated(ctx, target)
		}
	default:
		login.User, login.Password, login.NewPassword = a.cfg.User, a.cfg.Password, a.cfg.ChangePassword
	}
	return err
}

// principal returns the name under which SQL Server registers itself with a domain.
// An instance's name stands there only for named pipes.
func (e endpoint) principal() string {
	if e.spn != "" {
		return e.spn
	}
	host := e.host
	if ip, err := netip.ParseAddr(host); err == nil && ip.IsLoopback() {
		host, _ = os.Hostname()
	}
	return "MSSQLSvc/" + host + ":" + strconv.Itoa(int(e.port))
}

func (a *attempt) send(login *tdslogin.Login) error {
	body, err := login.Marshal()
	if err != nil {
		return err
	}
	var first io.Writer = a.Conn
	if a.secure != nil {
		first = a.secure
	}
	if err := tdslogin.WriteLogin(first, a.Conn, body); err != nil {
		return fmt.Errorf("sending the login: %w", err)
	}
	return nil
}

// converse answers the server's replies until it accepts, refuses or redirects.
func (a *attempt) converse(ctx context.Context) error {
	for range a.limits.LoginRounds {
		reply, err := a.readReply(ctx)
		if err != nil {
			return err
		}
		accepted := reply.acknowledged || a.route != nil
		typ, answer, err := a.answer(ctx, reply)
		if err != nil || accepted {
			return err
		}
		if len(answer) > 0 {
			if err := tdslogin.WriteMessage(a.Conn, typ, answer); err != nil {
				return fmt.Errorf("sending the login: %w", err)
			}
		}
	}
	return fmt.Errorf(`the login was not complete after %d replies: if the server needs more, raise "max login rounds"`, a.limits.LoginRounds)
}

// answer returns the message that a reply calls for, if any. The server's last
// security token may come with its acceptance, and must still be checked.
func (a *attempt) answer(ctx context.Context, reply *reply) (tdslogin.MessageType, []byte, error) {
	switch {
	case reply.challenge != nil:
		if a.exchange == nil {
			return 0, nil, errors.New("the server sent a challenge, but integrated security is not in use")
		}
		token, err := a.exchange.Answer(reply.challenge)
		return tdslogin.TypeSSPI, token, err
	case reply.tokenSource != nil:
		if a.FederatedToken == nil {
			return 0, nil, errors.New("the server asked for an access token that the login did not offer")
		}
		token, err := a.fetchToken(func() (string, error) { return a.FederatedToken(ctx, reply.tokenSource.SPN, reply.tokenSource.STSURL) })
		return tdslogin.TypeFedAuthToken, tdslogin.FedAuthToken(token), err
	}
	return 0, nil, nil
}
