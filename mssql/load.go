package mssql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tsql"
	"github.com/millrace/millrace/internal/sqltext"
)

// A load is one bulk load: an INSERT BULK statement, and then a single message
// that holds every row, so that the server stores all of them or none. Outside a
// transaction it opens one, so that an error always means that nothing is stored.
type load struct {
	conn      *Conn
	table     string // quoted
	statement string
	columns   []tds.Column
	encoder   *tds.Encoder
	everyRow  bool // it is a failure if the server skips one

	rows           int64 // written so far
	open           bool  // the server awaits the rest of the message
	ownTransaction bool
}

// newLoad asks the server about a table, whose name is in parts, and prepares to
// fill the wanted columns.
func (c *Conn) newLoad(ctx context.Context, table, wanted []string, options BulkOptions) (*load, error) {
	l := &load{conn: c, table: sqltext.SQLServer.Join(table, ".")}
	if len(wanted) == 0 {
		return nil, fmt.Errorf("mssql: the bulk load into %s names no column", l.table)
	}
	described, err := c.describe(ctx, l.table)
	if err != nil {
		return nil, err
	}
	have := make([]string, len(described))
	for i := range described {
		have[i] = described[i].Name
	}
	positions, err := sqltext.Match(wanted, have)
	if err != nil {
		return nil, fmt.Errorf("mssql: table %s: %w", l.table, err)
	}
	for _, at := range positions {
		column := described[at]
		if column.TypeInfo = column.ForBulk(); column.Type == tds.TypeVariant {
			column.Collation = c.collation
		}
		l.columns = append(l.columns, column)
	}
	var collations map[string]string
	if slices.ContainsFunc(l.columns, c.hasOwnCodePage) {
		if collations, err = c.collationNames(ctx, table); err != nil {
			return nil, fmt.Errorf("mssql: asking for the collations of %s: %w", l.table, err)
		}
	}
	declarations := make([]string, len(l.columns))
	for i := range l.columns {
		if declarations[i], err = c.declareColumn(&l.columns[i], collations); err != nil {
			return nil, fmt.Errorf("mssql: table %s: %w", l.table, err)
		}
	}
	l.statement = "INSERT BULK " + l.table + " (" + strings.Join(declarations, ", ") + ")" + options.clause()
	l.encoder = tds.NewEncoder(l.columns, tds.Bulk)
	return l, nil
}

func (c *Conn) describe(ctx context.Context, table string) ([]tds.Column, error) {
	if err := c.start(ctx, &request{text: "SELECT TOP 0 * FROM " + table}); err != nil {
		return nil, err
	}
	c.reply.seek()
	meta := c.reply.meta
	if err := c.finish(); err != nil {
		return nil, err
	}
	if meta == nil {
		return nil, fmt.Errorf("mssql: the server did not describe the table %s", table)
	}
	return meta.Columns, nil
}

// hasOwnCodePage reports whether a column's text is not in the database's code
// page, which is what the server assumes unless INSERT BULK says otherwise.
func (c *Conn) hasOwnCodePage(column tds.Column) bool {
	narrow := column.Type == tds.TypeChar || column.Type == tds.TypeVarChar || column.Type == tds.TypeText
	return narrow && column.Collation.CodePage() != c.collation.CodePage()
}

// collationNames returns the collation of each of a table's columns.
func (c *Conn) collationNames(ctx context.Context, table []string) (map[string]string, error) {
	own := max(len(table)-2, 0)
	procedure := append(slices.Clone(table[:own]), "sys", "sp_tablecollations_100")
	if own == 0 && strings.HasPrefix(table[len(table)-1], "#") {
		procedure = slices.Insert(procedure, 0, "tempdb")
	}
	rows, err := c.query(ctx, &request{
		text: "EXEC " + sqltext.SQLServer.Join(procedure, ".") + " N" + TSQLQuoter{}.Value(sqltext.SQLServer.Join(table[own:], ".")),
	})
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	collations := map[string]string{}
	row := make([]driver.Value, 4) // the column's number and name, and its collation's bytes and name
	for err = rows.Next(row); err == nil; err = rows.Next(row) {
		column, _ := row[1].(string)
		collations[column], _ = row[3].(string)
	}
	if err != io.EOF {
		return nil, err
	}
	return collations, nil
}

// declareColumn returns a column as INSERT BULK names it, and may change the type it is sent as.
func (c *Conn) declareColumn(column *tds.Column, collations map[string]string) (string, error) {
	var collate string
	switch name := collations[column.Name]; {
	case !c.hasOwnCodePage(*column):
	case name != "" && !strings.ContainsFunc(name, tsql.EndsName): // a collation's name cannot be quoted
		collate = " COLLATE " + name
	case column.Size == tds.SizeMax && column.Collation.IsUTF8(): // as a json column is described
		column.Type, column.Collation = tds.TypeNVarChar, c.collation
	default:
		return "", fmt.Errorf("the server does not name the collation of column %q, so it would misread its text: "+
			"name the table itself rather than a synonym, or use INSERT", column.Name)
	}
	return sqltext.SQLServer.Quote(column.Name) + " " + column.String() + collate, nil
}

// fields returns the types that values are converted to before they are written.
func (l *load) fields() []frame.Field {
	fields := make([]frame.Field, len(l.columns))
	for i := range l.columns {
		fields[i] = l.columns[i].Field()
		if l.columns[i].Nullable().Type == tds.TypeDateTimeN {
			fields[i].Scale = 7 // the encoder rounds these, and twice could differ from once
		}
	}
	return fields
}

func (l *load) start(ctx context.Context) error {
	if err := l.conn.ready(ctx); err != nil {
		return err
	}
	if l.ownTransaction = l.conn.transaction == 0; l.ownTransaction {
		if err := l.conn.manage(ctx, func(dst []byte) []byte { return tds.AppendBegin(dst, 0) }); err != nil {
			return err
		}
	}
	if err := l.conn.run(ctx, l.statement); err != nil {
		if l.ownTransaction {
			l.rollback(ctx)
		}
		return err
	}
	l.beginMessage()
	l.open, l.conn.busy = true, errBulkOpen
	return nil
}

func (l *load) beginMessage() {
	out := l.conn.out
	out.Begin(tds.PacketBulk, 0)
	out.Buf = tds.AppendBulkMetadata(out.Buf, l.columns, l.table)
}

// write sends the rows of f, starting the load if need be. After an error the caller calls abort.
func (l *load) write(ctx context.Context, f *frame.Frame) error {
	c := l.conn
	if f.Len() == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	if !l.open {
		if err := l.start(ctx); err != nil {
			return err
		}
	}
	c.wire.call.Watch(ctx)
	err := l.encoder.WriteRows(c.out, f)
	refused, isRefusal := errors.AsType[*tds.ValueError](err)
	if open := c.wire.end(); !open || err != nil && !isRefusal {
		l.open = false
		return c.sendFailed(ctx, err)
	}
	if isRefusal {
		return l.rowError(refused.Row, refused.Column, fmt.Errorf("as %s: %w", refused.Type, refused.Err))
	}
	l.rows += int64(f.Len())
	return nil
}

// rowError is about a row of the frame that comes after those written.
func (l *load) rowError(row int, column string, err error) error {
	return &driverkit.RowError{Row: l.rows + int64(row) + 1, Column: column, Err: err}
}

// finish ends the load, and returns how many rows the server says it stored.
func (l *load) finish(ctx context.Context) (int64, error) {
	if err := ctx.Err(); err != nil || !l.open {
		l.abort(ctx)
		return 0, err
	}
	stored, err := l.endMessage(ctx)
	skipped := err == nil && l.everyRow && stored < l.rows
	if skipped {
		err = fmt.Errorf("mssql: the server kept %d of %d rows: %s may have an index with IGNORE_DUP_KEY", stored, l.rows, l.table)
	}
	if err == nil && l.ownTransaction {
		err = l.conn.commit(ctx, false)
	}
	if err == nil {
		return stored, nil
	}
	if l.ownTransaction || skipped {
		l.rollback(ctx)
	}
	return 0, err
}

func (l *load) endMessage(ctx context.Context) (stored int64, err error) {
	c := l.conn
	l.open, c.reply = false, reply{conn: c, ctx: ctx}
	c.out.Buf = tds.AppendDone(c.out.Buf, tds.Done{Token: tds.TokenDone})
	c.wire.call.Watch(ctx)
	if err := c.out.End(); err != nil {
		return 0, c.sendFailed(ctx, err)
	}
	c.wire.allowAttention()
	err, stored = c.reply.finish(), l.rows
	if done := c.reply.lastDone; done.Status&tds.DoneCount != 0 { // not under SET NOCOUNT ON
		stored = int64(done.Count)
	}
	c.release()
	return stored, err
}

// rollback reports nothing: its failure discards the connection, which rolls back too.
func (l *load) rollback(ctx context.Context) { _ = l.conn.rollback(ctx) }

// abort withdraws the rows, and leaves the connection ready or broken.
func (l *load) abort(ctx context.Context) {
	c := l.conn
	if !l.open {
		return
	}
	rowsSent := c.out.Sent() > 0
	if !rowsSent {
		l.beginMessage() // the server insists on one
	}
	l.open, c.reply = false, reply{conn: c, ctx: ctx}
	c.wire.call.Watch(ctx)
	if err := c.out.WithdrawLoad(); err != nil {
		_ = c.sendFailed(ctx, err) // the caller has an error to report already
		return
	}
	// A server that ignores the message says no more than that it failed. Any
	// other may have kept rows, which must not be committed.
	answer, failed := errors.AsType[Error](c.finish())
	if ignored := failed && len(answer.All) == 0; l.ownTransaction || !ignored && rowsSent {
		l.rollback(ctx)
	}
}
