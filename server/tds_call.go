package server

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/mssql/tds"
)

type tdsPrepared struct {
	*statement
	names []string // of its parameters
	size  int
}

// serveCalls answers each call of an RPC request.
func (t *tdsConn) serveCalls() error {
	for more := true; more && !t.fatal && !t.reply.encoding; more = t.rpc.More {
		if err := t.in.ReadCall(&t.rpc); err != nil {
			return err
		}
		if t.rpc.More { // what follows is this message, and no attention
			t.socket.phase = loading
		} else {
			t.socket.phase = finishing
			t.cancelIfFollowed()
		}
		t.inProcedure, t.handle, t.firstParam = true, 0, len(t.rpc.Params)
		t.reply.reset(t, &t.request)
		t.endCallReply(t.runCall())
		if len(t.out.Buf) >= flushSize {
			_ = t.out.Flush() // End reports a failure
		}
	}
	return nil
}

// runCall runs a call, seeing through the procedures that clients wrap statements in.
func (t *tdsConn) runCall() error {
	if t.rpc.NoExec {
		return errors.New("the client asked for this call not to run")
	}
	name := t.rpc.Procedure
	is := func(system string) bool { return strings.EqualFold(strings.TrimPrefix(name, "sys."), system) }
	switch {
	case is("sp_executesql"):
		text, ok := t.textParam(0)
		if !ok {
			return errBadWrapper
		}
		var names []string
		if len(t.rpc.Params) > 2 && t.rpc.Params[2].Name == "" {
			declared, _ := t.textParam(1)
			names = t.statement(declared, false).names
		}
		return t.runWith(t.statement(text, false), 2, names)
	case is("sp_prepare"), is("sp_prepexec"):
		p, err := t.prepare()
		if err != nil || is("sp_prepare") {
			return err
		}
		return t.runWith(p.statement, 3, p.names)
	case is("sp_execute"), is("sp_unprepare"):
		id, p, err := t.findPrepared()
		if err == nil && is("sp_execute") {
			return t.runWith(p.statement, 1, p.names)
		} else if err == nil {
			t.prepared.remove(id, p.size)
		}
		return err
	}
	t.text = append(t.text[:0], name...)
	return t.runWith(t.statement(t.text, true), 0, nil)
}

var errBadWrapper = &Error{Number: 214, Message: "a system procedure lacks its handle or its statement, or has one of the wrong type"}

func (t *tdsConn) textParam(i int) ([]byte, bool) {
	if i >= t.rpc.Values.Width() || t.rpc.Values.Column(i).Kind != frame.String {
		return nil, false
	}
	return t.rpc.Values.Column(i).Bytes(0), true
}

func (t *tdsConn) prepare() (*tdsPrepared, error) {
	declared, _ := t.textParam(1)
	text, ok := t.textParam(2)
	if !ok || !t.rpc.Params[0].Output || !t.rpc.Values.Column(0).Kind.IsInteger() {
		return nil, errBadWrapper
	}
	// A client passes an old handle to have it replaced.
	if id, old, err := t.findPrepared(); err == nil {
		t.prepared.remove(id, old.size)
	}
	p := &tdsPrepared{t.statement(text, false), t.statement(declared, false).names, len(text) + len(declared)}
	var err error
	t.handle, err = t.prepared.add(p, p.size, &t.server.limits)
	return p, err
}

func (t *tdsConn) findPrepared() (uint32, *tdsPrepared, error) {
	if len(t.rpc.Params) == 0 {
		return 0, nil, errBadWrapper
	}
	id, _ := convert.Int64(t.rpc.Values.Column(0), 0)
	if p := t.prepared.byID[uint32(id)]; p != nil && id == int64(uint32(id)) {
		return uint32(id), p, nil
	}
	return 0, nil, &Error{Number: 8179, Message: fmt.Sprintf("Could not find prepared statement with handle %d.", id)}
}

// runWith runs a statement on the call's parameters from first on. Those that have no
// name get the one in their place in names.
func (t *tdsConn) runWith(st *statement, first int, names []string) error {
	t.firstParam = min(first, len(t.rpc.Params))
	params, fields := t.rpc.Params[t.firstParam:], t.reply.fields[:0]
	for i := range params {
		fields = append(fields, t.rpc.Values.Column(t.firstParam+i).Field)
	}
	t.params.SetFields(fields)
	for i := range params {
		ours, theirs := t.params.Column(i), t.rpc.Values.Column(t.firstParam+i)
		if *ours, *theirs = *theirs, *ours; ours.Name == "" && i < len(names) {
			ours.Name = names[i]
		}
		ours.Name = strings.TrimPrefix(ours.Name, "@")
	}
	t.reply.fields, t.paramInfo = fields, params
	err := t.runStatement(st)
	t.paramInfo = nil
	return err
}

func (t *tdsConn) holdOutput(dst *frame.Column, param int, value any) error {
	if !t.paramInfo[param].Output {
		return errors.New("the client did not mark it as output")
	}
	dst.SetField(t.params.Column(param).Field)
	if err := t.appendValue(dst, value); err != nil {
		return err
	}
	// Find out now, while the handler can still undo its work, whether the value fits.
	encoded, err := t.paramInfo[param].Nullable().AppendValue(t.text[:0], dst, 0)
	t.text = encoded[:0]
	return err
}

// appendValue is [convert.AppendValue] with a column that is reused.
func (t *tdsConn) appendValue(dst *frame.Column, value any) error {
	if at, ok := value.(time.Time); ok {
		return convert.AppendValue(dst, at, convert.CutTimes)
	}
	t.held.SetFields(heldField)
	err := convert.Hold(t.held.Column(0), value)
	if err == nil {
		_, err = convert.Cast(dst, t.held.Column(0), convert.CutTimes)
	}
	return err
}

var heldField = []frame.Field{{Type: frame.Type{Kind: frame.String}}}

// endCallReply writes what follows the results of a call.
func (t *tdsConn) endCallReply(err error) {
	done := tds.Done{Token: tds.TokenDoneProc, Command: commandExecute}
	if t.putPending(); err == nil {
		t.out.Buf = tds.AppendReturnStatus(t.out.Buf, t.reply.status)
	} else {
		t.putError(err)
	}
	// A statement that failed stays prepared, so its client must learn the handle.
	if failure := t.putOutputs(err == nil); failure != nil {
		t.putError(failure)
		err = failure
	}
	if err != nil {
		done.Status |= tds.DoneError
	}
	if t.rpc.More && !t.fatal {
		done.Status |= tds.DoneMore | tds.DoneRPCInBatch
	}
	t.putDone(done)
}

func (t *tdsConn) putOutputs(succeeded bool) error {
	if t.handle != 0 {
		handle := t.rpc.Values.Column(0)
		handle.Truncate(0)
		if err := t.appendValue(handle, int64(t.handle)); err != nil {
			return err
		}
		if err := t.putOutput(0, handle); err != nil {
			return err
		}
	}
	for i := range t.rpc.Params[t.firstParam:] {
		if !succeeded || !t.rpc.Params[t.firstParam+i].Output {
			continue
		}
		value := t.params.Column(i)
		if i < len(t.reply.outputs) && t.reply.outputs[i].set {
			value = &t.reply.outputs[i].Column
		}
		if err := t.putOutput(t.firstParam+i, value); err != nil {
			return err
		}
	}
	return nil
}

func (t *tdsConn) putOutput(ordinal int, value *frame.Column) (err error) {
	column := t.rpc.Params[ordinal].Column
	column.TypeInfo = column.Nullable()
	t.out.Buf, err = tds.AppendReturnValue(t.out.Buf, tds.ReturnValue{Ordinal: uint16(ordinal), Column: column}, value, 0)
	return err
}
