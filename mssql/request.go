package mssql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/golang-sql/sqlexp"

	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/mssql/tsql"
	"github.com/millrace/millrace/internal/mssql/utf16le"
	"github.com/millrace/millrace/internal/sqltext"
	"github.com/millrace/millrace/mssql/msdsn"
)

// A request is a statement, or a procedure's name, with its arguments.
type request struct {
	text         string
	args         []driver.NamedValue
	placeholders int // how many arguments the text takes, if that is known
	subscription *tds.Subscription
}

// start sends a request. Unless it fails, the caller reads c.reply to its end and calls release.
func (c *Conn) start(ctx context.Context, req *request) error {
	if err := c.ready(ctx); err != nil {
		return err
	}
	if c.logs(msdsn.LogSQL) {
		c.logf(ctx, msdsn.LogSQL, "%s", req.text)
	}
	if err := c.write(ctx, req); err != nil {
		c.release()
		return err
	}
	if err := c.send(ctx); err != nil {
		return err
	}
	c.reply.statement, c.reply.outside = req.text, c.transaction == 0
	c.wire.allowAttention()
	return nil
}

// write puts the request into the write buffer.
func (c *Conn) write(ctx context.Context, req *request) error {
	if err := req.settle(); err != nil {
		return err
	}
	switch {
	case tsql.IsProcedureName(req.text):
		c.beginRequest(ctx, tds.PacketRPC, req.subscription)
		return c.writeCall(req)
	case countParams(req.args) > 0:
		c.beginRequest(ctx, tds.PacketRPC, req.subscription)
		return c.writeExecuteSQL(req)
	}
	c.beginRequest(ctx, tds.PacketBatch, req.subscription)
	c.out.Buf = utf16le.AppendString(c.out.Buf, req.text)
	c.isolationSet = c.isolationSet || tsql.SetsIsolation(req.text)
	c.implicit = tsql.ImplicitAfter(req.text, c.implicit)
	return c.writeArgs(req.args, false)
}

func (c *Conn) writeCall(req *request) (err error) {
	if c.out.Buf, err = tds.AppendCall(c.out.Buf, req.text); err != nil {
		return fmt.Errorf("mssql: %w", err)
	}
	return c.writeArgs(req.args, false)
}

// settle checks the count of the arguments, and expands those that are lists.
func (req *request) settle() (err error) {
	if params := countParams(req.args); req.placeholders > 0 && params != req.placeholders {
		return fmt.Errorf("sql: expected %d arguments, got %d", req.placeholders, params)
	}
	if req.placeholders = 0; !driverkit.HasList(req.args) {
		return nil
	}
	if req.text, req.args, err = (driverkit.ListForm{Syntax: &sqltext.SQLServer, Mark: '@'}).Expand(req.text, req.args); err != nil {
		return fmt.Errorf("mssql: %w", err)
	}
	return nil
}

// countParams counts the arguments that go to the server.
func countParams(args []driver.NamedValue) int {
	n := len(args)
	for i := range args {
		switch args[i].Value.(type) {
		case *ReturnStatus, *sqlexp.ReturnMessage:
			n--
		}
	}
	return n
}

// writeExecuteSQL writes a call of sp_executesql: the statement, its
// parameters' declarations, and their values.
func (c *Conn) writeExecuteSQL(req *request) (err error) {
	out := c.out
	if out.Buf, err = c.appendText(tds.AppendExecuteSQL(out.Buf), req.text); err != nil {
		return err
	}
	values := len(out.Buf)
	c.declarations = c.declarations[:0]
	if err := c.writeArgs(req.args, true); err != nil {
		return err
	}
	// The declarations come before the values, and are known only after them.
	n := len(c.declarations)
	t := textType(tdstype.TypeNVarChar, c.collation, 2*n)
	c.declarations = t.Append(append(c.declarations, 0, 0))
	if c.declarations, err = t.AppendBytes(c.declarations, c.declarations[:n:n]); err != nil {
		return err
	}
	out.Buf = slices.Insert(out.Buf, values, c.declarations[n:]...)
	return nil
}

// appendText appends an unnamed nvarchar parameter.
func (c *Conn) appendText(dst []byte, s string) ([]byte, error) {
	t := textType(tdstype.TypeNVarChar, c.collation, utf16Size(s))
	return t.AppendString(t.Append(append(dst, 0, 0)), s)
}

// writeArgs writes the arguments that are parameters, and notes those that receive something.
func (c *Conn) writeArgs(args []driver.NamedValue, declare bool) error {
	position := 0
	for i := range args {
		switch v := args[i].Value.(type) {
		case *ReturnStatus:
			if v == nil {
				return errors.New("mssql: the *ReturnStatus argument is nil")
			}
			*v, c.reply.status = 0, v
		case *sqlexp.ReturnMessage:
			if v == nil {
				return errors.New("mssql: the *sqlexp.ReturnMessage argument is nil")
			}
			sqlexp.ReturnMessageInit(v)
			c.reply.messages = &messageLoop{queue: *v, ctx: c.reply.ctx}
		default:
			name := args[i].Name
			if position++; name == "" && declare {
				name = positionalName(position)
			}
			if c.logs(msdsn.LogParams) {
				c.logf(c.reply.ctx, msdsn.LogParams, "\t%s\t%v", label(name, position), v)
			}
			if err := c.writeParam(name, position, v, declare); err != nil {
				return fmt.Errorf("mssql: argument %s: %w", label(name, position), err)
			}
		}
	}
	return nil
}

var positionalNames = func() (names [256]string) {
	for i := range names {
		names[i] = "p" + strconv.Itoa(i)
	}
	return names
}()

func positionalName(position int) string {
	if position < len(positionalNames) {
		return positionalNames[position]
	}
	return "p" + strconv.Itoa(position)
}

// label names a parameter for a person.
func label(name string, position int) string {
	if name == "" {
		name = positionalName(position)
	}
	return "@" + name
}

func (c *Conn) writeParam(name string, position int, arg any, declare bool) (err error) {
	out, isOutput := arg.(sql.Out)
	if c.out.Buf, err = tds.AppendParamName(c.out.Buf, name, isOutput); err != nil {
		return err
	}
	if declare {
		if err := c.declare(name); err != nil {
			return err
		}
	}
	var v value
	switch table, isTable := arg.(TVP); {
	case isTable:
		return c.writeTable(table, declare)
	case isOutput:
		err = v.setOutput(c, out.Dest)
		c.reply.outputs = append(c.reply.outputs, output{name: name, position: position, dest: out.Dest})
	default:
		err = v.set(c, arg)
	}
	if err != nil {
		return err
	}
	if v.untyped && !declare { // a NULL that converts to whatever type the procedure takes
		c.out.Buf = append(c.out.Buf, byte(tdstype.TypeNull))
		return nil
	}
	if c.out.Buf, err = v.appendWithType(c.out.Buf); err != nil || !declare {
		return err
	}
	if c.declarations = v.typ.AppendSQL(c.declarations); isOutput {
		c.declarations = append(c.declarations, " output"...)
	}
	return nil
}

// declare starts a parameter's declaration. The name becomes part of SQL text, so it must be no more than a name.
func (c *Conn) declare(name string) error {
	if strings.ContainsFunc(name, tsql.EndsName) {
		return errors.New("a parameter's name may hold only letters, digits and _@#$")
	}
	if len(c.declarations) > 0 {
		c.declarations = append(c.declarations, ',')
	}
	c.declarations = append(append(append(c.declarations, '@'), name...), ' ')
	return nil
}
