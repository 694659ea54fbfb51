package msconnect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/mssql/msdsn"
)

// A reply is what one message of the server's means for the login.
type reply struct {
	acknowledged bool
	errors       []tds.Message
	failed       bool // a DONE had an error bit
	complete     bool // the last DONE was final
	tokenChecked bool // the server says that it went by the access token
	challenge    []byte
	tokenSource  *tds.FedAuthInfo
}

// readReply reads one message, and notes in the Session what it says of that.
func (a *attempt) readReply(ctx context.Context) (*reply, error) {
	// A tds.Reader on the connection would read ahead, and to no limit.
	var packets bytes.Buffer
	if _, err := tdslogin.ReadMessage(io.TeeReader(a.Conn, &packets), tdslogin.TypeReply); err != nil {
		return nil, fmt.Errorf("reading the reply to the login: %w", err)
	}
	var rep reply
	err := a.decodeReply(ctx, &packets, &rep)
	switch {
	case len(rep.errors) > 0:
		// Also when acknowledged: the server then put us in another database.
		return nil, &LoginError{Errors: rep.errors}
	case err != nil:
		return nil, fmt.Errorf("reading the reply to the login: %w", err)
	case rep.failed:
		return nil, errors.New("the server refused the login and gave no reason")
	case rep.acknowledged && !rep.complete:
		return nil, errors.New("the reply to the login ends too soon")
	case rep.acknowledged && a.route == nil && a.usesToken() && !rep.tokenChecked:
		return nil, errors.New("the server accepted the login without acknowledging its access token, so the session may be another user's")
	}
	return &rep, nil
}

func (a *attempt) decodeReply(ctx context.Context, packets io.Reader, rep *reply) error {
	r := tds.NewReader(packets)
	defer r.Release()
	if _, err := r.NextMessage(); err != nil {
		return err
	}
	for {
		token, err := r.Peek()
		if err == io.EOF {
			return nil
		}
		if err == nil {
			err = a.decodeToken(ctx, r, token, rep)
		}
		if err != nil {
			return err
		}
	}
}

func (a *attempt) decodeToken(ctx context.Context, r *tds.Reader, token tds.Token, rep *reply) error {
	switch token {
	case tds.TokenLoginAck:
		ack, err := r.ReadLoginAck()
		if major := ack.TDSVersion >> 24; err == nil && (major == 0x07 || major == 0x70 || major == 0x71) {
			return errors.New("the server speaks a version of TDS before 7.2: SQL Server 2005 or later is needed")
		}
		rep.acknowledged, a.ServerVersion, a.Program = true, ack.Version, ack.Program
		return err
	case tds.TokenEnvChange:
		change, err := r.ReadEnvChange()
		a.apply(change)
		return err
	case tds.TokenError, tds.TokenInfo:
		message, err := r.ReadMessage()
		if err == nil && token == tds.TokenError {
			rep.errors = append(rep.errors, message)
			a.logf(ctx, msdsn.LogErrors, "%s", message.Text)
		} else if err == nil {
			a.logf(ctx, msdsn.LogMessages, "%s", message.Text)
		}
		return err
	case tds.TokenDone, tds.TokenDoneProc, tds.TokenDoneInProc:
		done, err := r.ReadDone()
		rep.failed = rep.failed || done.Status&(tds.DoneError|tds.DoneServerError) != 0
		rep.complete = done.Status&tds.DoneMore == 0
		return err
	case tds.TokenFeatureExtAck:
		features, err := r.ReadFeatureExtAck()
		rep.tokenChecked = slices.ContainsFunc(features, func(f tds.Feature) bool { return f.ID == tdslogin.FeatureFedAuth })
		return err
	case tds.TokenSSPI:
		challenge, err := r.ReadSSPI()
		rep.challenge = challenge
		return err
	case tds.TokenFedAuthInfo:
		source, err := r.ReadFedAuthInfo()
		rep.tokenSource = &source
		return err
	}
	return r.Skip()
}

func (a *attempt) apply(change tds.EnvChange) {
	switch change.Type {
	case tds.EnvDatabase:
		a.Database = change.New
	case tds.EnvPacketSize:
		a.PacketSize = change.PacketSize
	case tds.EnvCollation:
		a.Collation = change.Collation
	case tds.EnvRouting:
		a.route = &change.Route
	}
}
