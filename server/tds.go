package server

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/sqltext"
)

// tdsVersion is that of SQL Server 2022. Clients choose their features by it.
var tdsVersion = [6]byte{16, 0, 1000 >> 8, 1000 & 0xff}

// A tdsConn serves a connection in TDS.
type tdsConn struct {
	*conn
	in        *tds.Reader
	out       *tds.Writer
	collation tdstype.Collation
	noNBCRow  bool

	text     []byte // of the current batch
	rpc      tds.Call
	held     frame.Frame // an output value, before it is cast
	prepared registry[*tdsPrepared]

	describing      bool       // SET FMTONLY ON
	load            *statement // the INSERT BULK whose rows come next
	transactionName string
	tdsReply
}

func newTDSConn(c *conn) *tdsConn {
	t := &tdsConn{conn: c, in: tds.NewReader(&c.socket), out: tds.NewWriter(&c.socket, tds.DefaultPacketSize), collation: tdstype.Latin1}
	size := c.server.limits.RequestSize
	t.in.Limits = tds.Limits{ValueSize: size, RowSize: size}
	t.out.Coalesce, t.out.SPID = true, uint16(c.session.ID)
	return t
}

func (t *tdsConn) login() error {
	policy, err := t.tdsPolicy()
	if err != nil {
		return err
	}
	client, err := tdslogin.Accept(t.raw, policy)
	if err != nil {
		return err
	}
	t.socket.Conn, t.session.Encrypted = client.Conn, client.Scope >= tdslogin.Everything
	t.begin()
	if err := t.checkLogin(client.Login); err != nil {
		return t.refuse(err)
	}
	return t.acceptLogin(client.Login)
}

const tds73A, tds73B = 0x730A0003, 0x730B0003

func (t *tdsConn) checkLogin(login *tdslogin.Login) error {
	failed := func(why string) error {
		return &Error{Number: 18456, Class: 14, Message: fmt.Sprintf("Login failed for user '%s'.%s", login.User, why)}
	}
	switch {
	case login.TDSVersion < tds73A && login.TDSVersion != tdslogin.Version80:
		return failed(" This server needs TDS 7.3 or later.")
	case len(login.SSPI) > 0 || login.FedAuth != nil || login.NewPassword != "":
		return failed(" This server takes only a user name and a password.")
	case !t.authenticate(login.User, digest(login.Password), digest):
		return failed("")
	}
	return t.openSession(login.User, login.Database)
}

func (t *tdsConn) acceptLogin(login *tdslogin.Login) error {
	version := uint32(tdslogin.Version74)
	if login.TDSVersion != tdslogin.Version80 {
		version = min(version, login.TDSVersion)
	}
	if t.noNBCRow = version < tds73B; login.UTF8 {
		t.collation = tdstype.UTF8
	}
	size := max(int(min(cmp.Or(login.PacketSize, tds.DefaultPacketSize), tds.MaxPacketSize)), tds.MinPacketSize)
	if t.session.Encrypted {
		size = min(size, tds.MaxSecurePacketSize)
	}
	t.database = t.session.Database
	b := tds.AppendEnvChange(t.out.Buf, tds.EnvChange{Type: tds.EnvDatabase, New: cmp.Or(t.database, defaultDatabase), Old: defaultDatabase})
	b = tds.AppendEnvChange(b, tds.EnvChange{Type: tds.EnvCollation, Collation: t.collation})
	b = tds.AppendEnvChange(b, tds.EnvChange{Type: tds.EnvLanguage, New: "us_english"})
	b = tds.AppendLoginAck(b, tds.LoginAck{Interface: 1, TDSVersion: version, Program: "millrace", Version: [4]byte(tdsVersion[:])})
	b = tds.AppendEnvChange(b, tds.EnvChange{Type: tds.EnvPacketSize, PacketSize: size})
	if login.UTF8 {
		b = tds.AppendFeatureExtAck(b, []tds.Feature{{ID: tdslogin.FeatureUTF8, Data: []byte{1}}})
	}
	t.out.Buf = tds.AppendDone(b, tds.Done{Token: tds.TokenDone})
	err := t.out.End()
	t.out.SetPacketSize(size)
	return err
}

// defaultDatabase is what a client that named none is told, as it must be told one.
const defaultDatabase = "master"

// refuse tells the client, if it can hear, why the connection ends, and returns err.
func (t *tdsConn) refuse(err error) error {
	told := err
	var broken net.Error
	switch {
	case errors.Is(err, tds.ErrMalformed), errors.Is(err, tds.ErrLimit):
		told = &Error{Number: 4002, Class: 20, Message: err.Error()}
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.As(err, &broken):
		return err
	}
	if t.endBatch(told); t.out.End() == nil {
		t.socket.linger()
	}
	return err
}

func (t *tdsConn) serveRequest() error {
	header, err := t.in.NextMessage()
	if t.begin(); err != nil {
		return t.refuse(err)
	}
	if err := t.wake(); err != nil {
		return err
	}
	if err = t.resetIfAsked(header.Status); err == nil {
		err = t.serveMessage(header.Type)
	}
	switch {
	case t.reply.encoding:
		return errPanic
	case err == tds.ErrIgnored:
		t.putDone(tds.Done{Token: tds.TokenDone, Status: tds.DoneError})
	case err != nil:
		return t.refuse(err)
	}
	if cap(t.text)+t.rpc.Values.Footprint()+t.held.Footprint() > keptMemory {
		t.text, t.rpc, t.held = nil, tds.Call{}, frame.Frame{}
	}
	if err := t.out.End(); err != nil || !t.fatal {
		return err
	}
	return errQuit
}

func (t *tdsConn) resetIfAsked(status tds.Status) error {
	if status&(tds.StatusReset|tds.StatusResetKeepTransaction) == 0 {
		return nil
	}
	if status&tds.StatusReset != 0 || !t.session.InTransaction() {
		if err := t.resetSession(); err != nil {
			return err
		}
	}
	t.describing = false
	t.announce(false)
	t.out.Buf = tds.AppendEnvChange(t.out.Buf, tds.EnvChange{Type: tds.EnvReset})
	return nil
}

// serveMessage writes the whole reply to a message. Its error is about the message
// itself: the handler's has gone into the reply.
func (t *tdsConn) serveMessage(kind tds.PacketType) error {
	load := t.load
	t.load = nil
	t.params.SetFields(nil)
	switch kind {
	case tds.PacketAttention: // what it cancels has ended by now
		if _, err := t.in.AppendRest(nil, 0); err != nil {
			return err
		}
		t.putDone(tds.Done{Token: tds.TokenDone, Status: tds.DoneAttention})
		return nil
	case tds.PacketBulk:
		return t.serveLoad(load)
	case tds.PacketBatch, tds.PacketRPC, tds.PacketTransaction:
	default:
		return fmt.Errorf("%w: a message of type %d cannot follow a login", tds.ErrMalformed, kind)
	}
	if _, err := t.in.ReadHeaders(); err != nil {
		return err
	}
	switch kind {
	case tds.PacketRPC:
		return t.serveCalls()
	case tds.PacketTransaction:
		return t.serveTransaction()
	}
	var err error
	if t.text, err = t.in.ReadBatch(t.text[:0]); err == nil {
		t.cancelIfFollowed()
		t.endBatch(t.runStatement(t.statement(t.text, false)))
	}
	return err
}

// cancelIfFollowed notices an attention that was read together with its request.
func (t *tdsConn) cancelIfFollowed() {
	if t.in.Buffered() > 0 {
		t.cancel()
	}
}

// runStatement is run, with the statements that lead up to a bulk load, and with word
// to the client of what has changed.
func (t *tdsConn) runStatement(st *statement) (err error) {
	describing := t.describing || st.startsDescribing
	t.rolledBack = false
	t.describing = describing && !st.endsDescribing
	switch {
	case st.kind == Load:
		t.prepareRequest(st, t)
		t.load = st
	case describing && st.answer == nil, st.probesTable && t.server.Describe != nil:
		err = t.sendDescription(st)
	default:
		err = t.run(st, t)
	}
	t.announce(err == nil && st.kind != Rollback && !t.rolledBack)
	return err
}

func (t *tdsConn) sendDescription(st *statement) error {
	t.prepareRequest(st, t)
	t.request.Text = cmp.Or(st.described, st.text)
	if t.server.Describe == nil {
		return errors.New("this server cannot describe a result without running it, as SET FMTONLY ON and bulk loads need: it has no Describe function")
	}
	fields, err := t.describe()
	if err == nil && len(fields) > 0 {
		if err = t.beginRows(fields); err == nil {
			t.endRows(0)
		}
	}
	return err
}

var isolationLevels = [...]sql.IsolationLevel{
	tds.LevelReadUncommitted: sql.LevelReadUncommitted, tds.LevelReadCommitted: sql.LevelReadCommitted,
	tds.LevelRepeatableRead: sql.LevelRepeatableRead, tds.LevelSerializable: sql.LevelSerializable, tds.LevelSnapshot: sql.LevelSnapshot,
}

func (t *tdsConn) serveTransaction() error {
	req, err := t.in.ReadTransactionRequest()
	if err == nil {
		_, err = t.in.AppendRest(t.text[:0], maxLoginSize)
	}
	if err != nil {
		return err
	}
	savepoint := func(verb string) *statement {
		return &statement{text: verb + " TRANSACTION " + sqltext.SQLServer.Quote(req.Name)}
	}
	switch req.Action {
	case tds.TransactionBegin:
		if req.Again = true; !t.session.InTransaction() {
			t.transactionName = req.Name
		}
	case tds.TransactionCommit:
		err = t.runStatement(commit)
	case tds.TransactionRollback:
		if req.Name == "" || req.Name == t.transactionName {
			err = t.runStatement(rollback)
		} else {
			err, req.Again = t.runStatement(savepoint("ROLLBACK")), false
		}
	case tds.TransactionSave:
		err = t.runStatement(savepoint("SAVE"))
	default:
		err = errors.New("distributed transactions are not supported")
	}
	if err == nil && req.Again {
		err = t.runStatement(&statement{kind: Begin, text: "BEGIN", isolation: isolationLevels[req.Level]})
	}
	t.endBatch(err)
	return nil
}
