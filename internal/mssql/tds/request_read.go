package tds

import (
	"fmt"
	"io"
	"math"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tdstype"
)

// This file reads what clients send. A batch, a call and a transaction request
// start with ReadHeaders. A bulk load is read like a reply: ReadMetadata,
// ReadRows, and a DONE token that some clients leave out.

// ReadHeaders reads ALL_HEADERS, and returns the descriptor of the transaction
// that the client believes to be open, or zero.
func (r *Reader) ReadHeaders() (transaction uint64, err error) {
	const transactionHeader = 2
	total := r.length(MaxPacketSize, "the headers of a request")
	if total < 4 {
		r.failf("the headers of a request claim to be %d bytes long", total)
		return 0, r.err
	}
	b := body{rest: r.take(total - 4)}
	for len(b.rest) > 0 {
		size := int(min(b.uint32(), MaxPacketSize))
		header := body{rest: b.take(max(size-4, 0))}
		if header.uint16() == transactionHeader {
			transaction = le.Uint64(header.take(8))
		}
		b.short = b.short || header.short
	}
	return transaction, r.finish(&b, "a header of a request")
}

var batchText, _ = (&tdstype.TypeInfo{Type: tdstype.TypeNVarChar, Size: tdstype.SizeMax}).Codec(false)

// ReadBatch appends the text of a SQL batch to dst as UTF-8. The limits on a
// value and a row apply to it.
func (r *Reader) ReadBatch(dst []byte) ([]byte, error) {
	text := partialText{values: batchText, data: dst, start: len(dst)}
	r.scratch.carry, r.scratch.rowSize = r.scratch.carry[:0], 0
	for !r.atEnd() {
		if n := r.end - r.pos; r.admit(uint64(r.scratch.rowSize+n), uint64(n)) {
			r.readText(&text, n, math.MaxInt32)
		}
	}
	if len(r.scratch.carry) > 0 {
		r.convertText(&text, r.scratch.carry, true)
	}
	return text.data, r.err
}

// atEnd waits for more of the message, and reports whether it has ended or failed instead.
func (r *Reader) atEnd() bool {
	err := r.await()
	if err != io.EOF {
		r.err = err
	}
	return err != nil
}

// A Call is a request to run a procedure. Reading into the same Call again
// reuses its memory.
type Call struct {
	// Procedure is the name as sent. One sent as a number gets its name, such as "sp_executesql".
	Procedure string
	// NoMetadata asks for results without the description of their columns.
	NoMetadata bool
	Params     []Param
	// Values has one row, with a column for each parameter. That of a table is NULL.
	Values frame.Frame
	// More says that the message holds another call, and NoExec that this one is not to run.
	More, NoExec bool

	fields  []frame.Field
	columns []frame.Column // they trade places with those of Values
}

// A Param describes a parameter of a Call. Its name is as sent, with any "@".
type Param struct {
	Column
	Output  bool
	Default bool // the procedure's default is to be used, whatever the value
	// Table holds the rows of a table-valued parameter, whose Type is TypeTable
	// and whose UDT is the name of its table type. It is nil if no table was sent.
	Table *frame.Frame
}

var procedureNames = [...]string{
	1: "sp_cursor", "sp_cursoropen", "sp_cursorprepare", "sp_cursorexecute", "sp_cursorprepexec",
	"sp_cursorunprepare", "sp_cursorfetch", "sp_cursoroption", "sp_cursorclose",
	"sp_executesql", "sp_prepare", "sp_execute", "sp_prepexec", "sp_prepexecrpc", "sp_unprepare",
}

// ReadCall reads the next call of an RPC request.
func (r *Reader) ReadCall(call *Call) error {
	const noMetadataOption, nextCall, skipCall = 0x02, 0xFF, 0xFE
	call.Procedure = r.procedureName()
	call.NoMetadata = r.uint16()&noMetadataOption != 0
	clear(call.Params)
	call.Params, call.fields, call.More, call.NoExec = call.Params[:0], call.fields[:0], false, false
	r.scratch.rowSize = 0
	for !r.atEnd() {
		if flag := r.buf[r.pos]; flag == nextCall || flag == skipCall {
			r.pos++
			call.More, call.NoExec = !r.atEnd(), flag == skipCall
			break
		}
		if limit := r.Limits.columns(); len(call.Params) == limit {
			return r.fail(pastLimit("a call", limit, "parameters"))
		}
		r.readParam(call)
	}
	if r.err != nil {
		return r.err
	}
	call.Values.SetFields(call.fields)
	for i := range call.fields {
		*call.Values.Column(i), call.columns[i] = call.columns[i], *call.Values.Column(i)
	}
	return nil
}

func (r *Reader) procedureName() string {
	const byNumber = 0xFFFF
	size := r.uint16()
	if size != byNumber {
		return r.name(r.take(2 * int(size)))
	}
	id := int(r.uint16())
	if id == 0 || id >= len(procedureNames) {
		r.failf("no procedure has the number %d", id)
		return ""
	}
	return procedureNames[id]
}

func (r *Reader) readParam(call *Call) {
	const output, useDefault, encrypted = 0x01, 0x02, 0x08
	p := Param{Column: Column{Name: r.shortName(), Flags: FlagNullable}}
	status := r.uint8()
	if p.Output, p.Default = status&output != 0, status&useDefault != 0; status&encrypted != 0 {
		r.failf("a parameter is encrypted, though column encryption was not agreed on")
	}
	field := frame.Field{Name: p.Name, Type: frame.Type{Kind: frame.String, SQLType: "TABLE"}}
	var c tdstype.Codec // with no layout or size, it reads as a NULL
	if r.need(1) && tdstype.Type(r.buf[r.pos]) == tdstype.TypeTable {
		r.readTable(&p)
	} else if p.TypeInfo, c = r.readTypeInfo(false); r.err == nil {
		field = r.field(&p.Column)
	}
	i := len(call.Params)
	if i == len(call.columns) {
		call.columns = append(call.columns, frame.Column{})
	}
	call.columns[i].SetField(field)
	if err := r.readValue(&c, &call.columns[i]); err != nil && err != ErrIgnored {
		r.err = fmt.Errorf("parameter %d %q: %w", i+1, p.Name, err)
	}
	call.Params, call.fields = append(call.Params, p), append(call.fields, field)
}

func (r *Reader) readTable(p *Param) {
	const endOfTable = 0x00
	r.pos++
	r.skipShortText() // a database, which must be empty
	schema, name := r.shortName(), r.shortName()
	if p.Type, p.UDT = tdstype.TypeTable, name; schema != "" {
		p.UDT = schema + "." + name
	}
	m := r.readTableColumns()
	if len(m.codecs) > 0 {
		p.Table = frame.New(m.Fields...)
	}
	for r.need(1) && r.buf[r.pos] != endOfTable {
		if p.Table == nil {
			r.failf("a table-valued parameter has rows and no columns")
			return
		}
		// A value counts for a byte or more, even if its column sends nothing.
		before, rows := r.scratch.rowSize, p.Table.Len()
		size := r.readRows(m, p.Table)
		r.scratch.rowSize = before
		r.admit(0, uint64(max(size, (p.Table.Len()-rows)*len(m.codecs))))
	}
	r.uint8()
}

func (r *Reader) readTableColumns() *Metadata {
	const endOfColumns, orderUnique, columnOrdering = 0x00, 0x10, 0x11
	n := r.columnCount()
	m := newMetadata(tokenTableRow, n)
	for ; n > 0 && r.err == nil; n-- {
		column, c := r.readColumn(false)
		if column.Name = r.shortText(); r.err != nil {
			break
		}
		if column.Flags&FlagDefault != 0 {
			column.Flags |= FlagNullable
			c, _ = (&tdstype.TypeInfo{Type: tdstype.TypeNull}).Codec(false)
		}
		m.add(column, r.field(&column), c, n)
	}
	for token := r.uint8(); token != endOfColumns; token = r.uint8() {
		switch n := int(r.uint16()); token {
		case orderUnique:
			r.discard(3 * n)
		case columnOrdering:
			for i := range n {
				if int(r.uint16()) != i+1 {
					r.failf("the columns of a table-valued parameter are reordered, which is not supported")
				}
			}
		default:
			r.failf("unknown token 0x%02X in a table-valued parameter", token)
		}
	}
	return m
}

// A TransactionAction is what a transaction request asks for.
type TransactionAction uint16

// The actions on local transactions. The others concern distributed ones.
const (
	TransactionBegin    TransactionAction = 5
	TransactionCommit   TransactionAction = 7
	TransactionRollback TransactionAction = 8
	TransactionSave     TransactionAction = 9
)

// A TransactionRequest is a request to the transaction manager.
type TransactionRequest struct {
	Action TransactionAction
	Name   string         // of the transaction or savepoint
	Again  bool           // a new transaction follows the commit or rollback
	Level  IsolationLevel // of the transaction that begins; zero keeps the session's
}

// ReadTransactionRequest reads a request to the transaction manager. Of one about
// a distributed transaction it gives only the Action.
func (r *Reader) ReadTransactionRequest() (TransactionRequest, error) {
	t := TransactionRequest{Action: TransactionAction(r.uint16())}
	switch t.Action {
	case TransactionBegin:
		t.Level, t.Name = IsolationLevel(r.uint8()), r.transactionName()
	case TransactionCommit, TransactionRollback:
		if t.Name, t.Again = r.transactionName(), r.uint8()&1 != 0; t.Again {
			t.Level = IsolationLevel(r.uint8())
			r.transactionName()
		}
	case TransactionSave:
		t.Name = r.transactionName()
	}
	const snapshot = 5
	if t.Level > snapshot {
		r.failf("unknown isolation level %d", t.Level)
	}
	return t, r.err
}

func (r *Reader) transactionName() string { return r.name(r.take(int(r.uint8()))) }
