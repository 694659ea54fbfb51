package mssql

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/sqltext"
)

const (
	// The bounds of one call. The server takes 2,100 parameters, and compiles each new text.
	callParams, callRows, callBytes = 2000, 64, 4 << 20

	returnedPrefix = "millrace_"
)

// statements do what a load cannot: update a row, give it back, or leave one value to its default.
// Each row is a line of T-SQL with parameters, so rows take effect in their order.
type statements struct {
	types   []tdstype.TypeInfo // of the parameters, by column
	checker *tds.Encoder       // refuses what a load would

	text, declarations, values []byte
	params                     int
	lines                      []int // on which each of the call's rows starts

	returned frame.Frame
}

func (s *sink) newStatements() *statements {
	st, nullable := new(statements), slices.Clone(s.whole.columns)
	for i, column := range nullable {
		st.types = append(st.types, s.conn.parameterType(column))
		nullable[i].TypeInfo = column.Nullable()
	}
	st.checker = tds.NewEncoder(nullable, tds.Bulk)
	st.checker.Exact = s.bulk.Mode == convert.Exact
	return st
}

// parameterType returns the type of a variable that holds each of a column's values. Its text is in the database's collation.
func (c *Conn) parameterType(column tds.Column) tdstype.TypeInfo {
	t := column.ForBulk().Nullable()
	switch {
	case t.Type == tdstype.TypeImage:
		return tdstype.TypeInfo{Type: tdstype.TypeVarBinary, Size: tdstype.SizeMax}
	case t.HasPointer(), t.Size == tdstype.SizeMax && t.Type != tdstype.TypeVarBinary:
		t = tdstype.TypeInfo{Type: tdstype.TypeNVarChar, Size: tdstype.SizeMax}
	case c.hasOwnCodePage(column):
		t = textType(tdstype.TypeNVarChar, c.collation, 2*t.Size)
	}
	t.Collation = c.collation
	return t
}

// inspect returns the table's unique keys, notes which columns the server fills, and refuses a table that could not tell what it stores.
func (s *sink) inspect() (keys []driverkit.UniqueKey, err error) {
	c, ctx, name := s.conn, s.bulk.Context, s.table
	if len(name) < 3 && strings.HasPrefix(name[len(name)-1], "#") {
		name = []string{"tempdb", "", name[len(name)-1]}
	}
	id, view := "OBJECT_ID(N"+TSQLQuoter{}.Value(quoteTable(name))+")", func(view string) string { return systemObject(name, view) }
	query := "SELECT 'column' AS " + returnedPrefix + "fact, CAST(is_identity AS int) + 2 * CAST(is_computed AS int) AS number, name FROM " + view("columns") + " WHERE object_id = " + id
	if s.bulk.Returning != nil {
		query += " UNION ALL SELECT 'instead', 0, name FROM " + view("triggers") + " WHERE is_instead_of_trigger = 1 AND is_disabled = 0 AND parent_id = " + id +
			" AND (OBJECTPROPERTY(object_id, 'ExecIsDeleteTrigger') IS NULL OR OBJECTPROPERTY(object_id, 'ExecIsInsertTrigger') = 1 OR OBJECTPROPERTY(object_id, 'ExecIsUpdateTrigger') = 1)"
	}
	if s.bulk.Key != nil {
		query += " UNION ALL SELECT CASE i.is_primary_key WHEN 1 THEN 'primary' ELSE 'unique' END, i.index_id, c.name FROM " + view("indexes") + " i JOIN " +
			view("index_columns") + " k ON k.object_id = " + id + " AND k.index_id = i.index_id AND k.key_ordinal > 0 JOIN " +
			view("columns") + " c ON c.object_id = " + id + " AND c.column_id = k.column_id WHERE i.object_id = " + id +
			" AND i.is_unique = 1 AND i.has_filter = 0 AND i.is_disabled = 0"
	}
	var facts frame.Frame
	if err = c.start(ctx, &request{text: query + " ORDER BY 1, 2"}); err == nil {
		err = c.readOwnRows(&facts)
	}
	if err != nil {
		return nil, fmt.Errorf("mssql: asking for the keys of %s: %w", quoteTable(s.table), err)
	}
	if facts.Len() == 0 && s.bulk.Key == nil && s.bulk.Returning == nil {
		return nil, nil
	} else if facts.Len() == 0 || facts.Width() != 3 {
		return nil, fmt.Errorf("mssql: Upsert and Returning need to find %s in the catalogue; name the table itself, and not a synonym", quoteTable(s.table))
	}
	var index string
	for row := range facts.Len() {
		text := func(i int) string { return string(facts.Column(i).AppendText(nil, row)) }
		switch fact, number, name := text(0), text(1), text(2); fact {
		case "column": // not every server flags an identity in a result
			if at := slices.Index(namesOf(s.described), name); at >= 0 && number == "1" {
				s.described = slices.Clone(s.described)
				s.described[at].Flags |= tds.FlagIdentity
			} else if number == "2" {
				s.computed = append(s.computed, name)
			}
		case "instead":
			return nil, fmt.Errorf("mssql: the trigger %s runs instead of a write to %s, so the server cannot say what is stored; write without Returning", name, quoteTable(s.table))
		default:
			if number != index {
				keys, index = append(keys, driverkit.UniqueKey{IsPrimary: fact == "primary"}), number
			}
			keys[len(keys)-1].Columns = append(keys[len(keys)-1].Columns, name)
		}
	}
	return keys, nil
}

// readOwnRows reads a reply to its end. It appends the rows of our own query to f, and passes over a trigger's.
func (c *Conn) readOwnRows(f *frame.Frame) error {
	r, isOurs := &c.reply, false
	for at := r.seek(); at != atEnd; at = r.seek() {
		switch {
		case at == atColumns:
			fields := r.meta.Fields
			if isOurs = len(fields) > 0 && strings.HasPrefix(fields[0].Name, returnedPrefix); isOurs && f.Width() == 0 {
				f.SetFields(fields)
			}
			isOurs = isOurs && slices.Equal(f.Fields(), fields)
		case isOurs:
			r.readRows(f)
		default:
			r.skipRows()
		}
	}
	return c.finish()
}

func (s *sink) writeStatements(rows *frame.Frame, before int64) error {
	st := s.statements
	values := rows
	if rows.Width() > len(st.types) {
		s.run.SetFields(rows.Fields()[:len(st.types)])
		for i := range st.types {
			s.run.Column(i).AppendRange(rows.Column(i), 0, rows.Len())
		}
		values = &s.run
	}
	var err error
	if st.values, err = st.checker.AppendRows(st.values[:0], values); err != nil {
		if refused, ok := errors.AsType[*tds.ValueError](err); ok {
			return s.rowError(refused.Row, refused.Column, fmt.Errorf("as %s: %w", refused.Type, refused.Err))
		}
		return err
	}
	for from := 0; from < rows.Len(); from += len(st.lines) {
		if err := s.begin(s.bulk.Context); err != nil {
			return err
		}
		if err := s.compose(rows, from); err != nil {
			return err
		}
		if err := s.call(); err != nil {
			return s.blame(err, before+int64(from))
		}
		s.answered += int64(len(st.lines))
	}
	s.rows += int64(rows.Len())
	return nil
}

// compose makes the next call, of at least one row.
func (s *sink) compose(rows *frame.Frame, from int) error {
	st, roles := s.statements, s.bulk.Roles
	st.text, st.declarations, st.values, st.params, st.lines = append(st.text[:0], "SET NOCOUNT ON;"...), st.declarations[:0], st.values[:0], 0, st.lines[:0]
	var held, taken []string
	for i, at := range roles.Returned {
		name := fmt.Sprint(returnedPrefix, i)
		held, taken = append(held, name+" "+string(s.conn.parameterType(s.described[at]).AppendSQL(nil))), append(taken, name)
	}
	if held != nil { // a table with a trigger refuses an OUTPUT that goes straight to the client
		st.text = append(st.text, " DECLARE @returned TABLE (n int, "+strings.Join(held, ", ")+");"...)
	}
	line, counted, keepsIDs := 1, 0, false
	var omitted []int
	for row, to := from, from; row < rows.Len() && len(st.lines) < callRows && len(st.values) < callBytes; row++ {
		if row > from && st.params+len(st.types) > callParams {
			break
		}
		if row == to {
			omitted, to = roles.NextRun(rows, row)
		}
		st.text = append(st.text, '\n')
		line, counted = line+strings.Count(string(st.text[counted:]), "\n"), len(st.text)
		st.lines = append(st.lines, line)
		if hasID := s.identity >= 0 && !slices.Contains(omitted, s.identity); hasID != keepsIDs {
			keepsIDs = s.keepIDs(hasID)
		}
		values, err := s.addParams(rows, row, omitted)
		if err != nil {
			return err
		}
		s.addStatement(values, omitted)
	}
	if keepsIDs {
		s.keepIDs(false)
	}
	if taken != nil {
		st.text = append(st.text, "\nSELECT "+strings.Join(taken, ", ")+" FROM @returned ORDER BY n;"...)
	}
	return nil
}

func (s *sink) keepIDs(on bool) bool {
	state := " OFF; "
	if on {
		state = " ON; "
	}
	s.statements.text = append(s.statements.text, "SET IDENTITY_INSERT "+quoteTable(s.table)+state...)
	return on
}

// addParams returns what stands for each of a row's values in a statement.
func (s *sink) addParams(rows *frame.Frame, row int, omitted []int) (values []string, err error) {
	st := s.statements
	for i, t := range st.types {
		if slices.Contains(omitted, i) {
			values = append(values, "DEFAULT")
			continue
		}
		if st.params++; st.params > 1 {
			st.declarations = append(st.declarations, ',')
		}
		name := positionalName(st.params)
		values, st.declarations = append(values, "@"+name), t.AppendSQL(append(st.declarations, "@"+name+" "...))
		if st.values, err = tds.AppendParamName(st.values, name, false); err == nil {
			st.values, err = t.AppendValue(t.Append(st.values), rows.Column(i), row)
		}
		if err != nil {
			return nil, s.rowError(row, s.whole.columns[i].Name, err)
		}
	}
	return values, nil
}

func (s *sink) addStatement(values []string, omitted []int) {
	st, roles, table := s.statements, s.bulk.Roles, quoteTable(s.table)
	name := func(i int) string { return sqltext.SQLServer.Quote(s.whole.columns[i].Name) }
	pairs := func(columns []int, separator string) string {
		list := make([]string, len(columns))
		for n, i := range columns {
			list[n] = name(i) + " = " + values[i]
		}
		return strings.Join(list, separator)
	}
	var output, lookup string
	// An ID that is given need not be asked for, and Babelfish refuses to.
	if len(roles.Returned) == 1 && isIdentity(s.described[roles.Returned[0]]) && !slices.Contains(omitted, s.identity) {
		st.text = fmt.Appendf(st.text, "INSERT INTO @returned VALUES (%d, %s); ", len(st.lines), values[s.identity])
	} else if roles.Returned != nil {
		number := fmt.Sprint(len(st.lines))
		output, lookup = " OUTPUT "+number, "INSERT INTO @returned SELECT "+number
		for _, at := range roles.Returned {
			column := sqltext.SQLServer.Quote(s.described[at].Name)
			output, lookup = output+", inserted."+column, lookup+", "+column
		}
		output += " INTO @returned"
	}
	var otherwise string
	// The locks hold a missing key's place. A row with another ID is not found, and then is a duplicate.
	if update := roles.UpdateFor(omitted); update != nil {
		const locks = " WITH (UPDLOCK, SERIALIZABLE)"
		where := " WHERE " + pairs(slices.Concat(roles.Key, update.Compared), " AND ")
		// Without an update there is no OUTPUT, and Babelfish's has a computed column's old value.
		updated := output
		if lookup != "" && (update.Assigned == nil || slices.ContainsFunc(roles.Returned, s.isComputed)) {
			updated, otherwise = "", "ELSE "+lookup+" FROM "+table+where+"; "
		}
		if update.Assigned == nil {
			st.text = append(st.text, "IF NOT EXISTS (SELECT 1 FROM "+table+locks+where+") "...)
		} else {
			st.text = append(st.text, "UPDATE "+table+locks+" SET "+pairs(update.Assigned, ", ")+updated+where+"; IF @@ROWCOUNT = 0 AND @@ERROR = 0 "...)
		}
	}
	var names, given []string
	for i, value := range values {
		if !slices.Contains(omitted, i) {
			names, given = append(names, name(i)), append(given, value)
		}
	}
	if names == nil {
		st.text = append(st.text, "INSERT INTO "+table+output+" DEFAULT VALUES; "...)
	} else {
		st.text = append(st.text, "INSERT INTO "+table+" ("+strings.Join(names, ", ")+")"+output+" VALUES ("+strings.Join(given, ", ")+"); "...)
	}
	st.text = append(st.text, otherwise...)
}

// call sends the composed statements to sp_executesql, and reads their reply.
func (s *sink) call() (err error) {
	c, ctx, st := s.conn, s.bulk.Context, s.statements
	if err := s.save(ctx); err != nil { // by itself, so that it exists even if the call does not compile
		return err
	}
	c.beginRequest(ctx, tds.PacketRPC, nil)
	if c.out.Buf, err = c.appendText(tds.AppendExecuteSQL(c.out.Buf), string(st.text)); err == nil && st.params > 0 {
		c.out.Buf, err = c.appendText(c.out.Buf, string(st.declarations))
	}
	if err != nil {
		c.release()
		return err
	}
	c.out.Buf = append(c.out.Buf, st.values...)
	if err := c.send(ctx); err != nil {
		return err
	}
	var skipped error
	c.reply.notice = func(e Error) {
		if e.Number == duplicateIgnored {
			skipped = fmt.Errorf("mssql: the server skipped rows whose key was a duplicate, as an index with IGNORE_DUP_KEY does: leave them out of the rows for %s", quoteTable(s.table))
		}
	}
	c.wire.allowAttention()
	if err = cmp.Or(c.readOwnRows(&st.returned), skipped); err == nil && c.transaction == 0 {
		return errTransactionGone
	}
	return err
}

// aboutARow are the errors for an overflow, a NULL, a constraint, a duplicate key and text that is too long.
var aboutARow = []int32{220, 8115, 515, 547, 2601, 2627, 2628, 8152}

// blame names the row on whose line the call's first error came.
func (s *sink) blame(err error, before int64) error {
	e, ok := errors.AsType[Error](err)
	if !ok || len(e.All) == 0 || !slices.Contains(aboutARow, e.All[0].Number) || e.All[0].ProcName != "" {
		return err
	}
	first := e.All[0]
	first.All = e.All[:1]
	row, _ := slices.BinarySearch(s.statements.lines, int(first.LineNo)+1)
	if row == 0 {
		return err
	}
	return &driverkit.RowError{Row: before + int64(row), Err: first}
}
