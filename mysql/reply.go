package mysql

import (
	"bytes"
	"cmp"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/sqltext"
)

// A reply is the state of the server's answer to one command: one result or
// several, each of them an OK, or columns and rows.
type reply struct {
	query     string
	verb      verb
	statement *statement // nil in the text protocol

	results int          // how many have begun
	ok      mysqlwire.OK // the last one, without its byte slices
	shape   *shape       // the current result's columns, or nil if it is an OK
	inRows  bool         // its rows have not ended

	inPlaceOfText bool // the statement was prepared only for its floats
}

// A tally sums up the results of the last statement, and outlasts its reply.
type tally struct {
	warnings int
	changed  int64
	counted  bool // some result was no result set
}

func (c *conn) beginQuery() []byte { return c.begin(mysqlwire.ComQuery) }

// sendQuery sends a payload that holds query, or query with its arguments.
func (c *conn) sendQuery(payload []byte, query string) error {
	c.expect(query, verbOf(query), nil)
	return c.command(payload)
}

func (c *conn) expect(query string, verb verb, s *statement) {
	c.reply = reply{query: query, verb: verb, statement: s}
	c.used, c.tally = true, tally{}
	if verb == verbOther {
		c.unsettle()
	}
	if (verb == verbOther || c.maySendSeveral()) && mentions(query, "time_zone") {
		c.zoneMayHaveChanged()
	}
}

// maySendSeveral reports whether the reply may be to more than one statement.
func (c *conn) maySendSeveral() bool {
	return c.reply.statement == nil && c.cfg.holdsSeveral(c.reply.query)
}

// holdsSeveral reports whether query is more than one statement. Where a backslash leaves that in doubt, it is.
func (cfg *Config) holdsSeveral(query string) bool {
	if !cfg.MultiStatements || !strings.Contains(strings.TrimRight(query, "; \t\r\n"), ";") {
		return false
	}
	ended := false
	for token, rest := sqltext.MySQL.Next(query); token.Kind != sqltext.End; token, rest = sqltext.MySQL.Next(rest) {
		if ended || strings.Contains(token.Text, `\`) {
			return true
		}
		ended = token.Text == ";"
	}
	return false
}

// unsettle forgets all that depends on the session's database, sql_mode or
// character set, as one of them may have changed.
func (c *conn) unsettle() {
	c.cache.clear()
	c.quoting, c.placeholders, c.moved = quoting{}, nil, true
	c.tablesMayHaveChanged()
}

// query sends a statement as text, and reads the start of its first result.
func (c *conn) query(query string) error {
	if err := c.sendQuery(append(c.beginQuery(), query...), query); err != nil {
		return err
	}
	return c.nextResult()
}

// exec runs a statement as text, and drops its rows.
func (c *conn) exec(query string) error {
	if err := c.query(query); err != nil {
		return err
	}
	return c.drain()
}

// simple sends a command that is answered by OK, and leaves the last statement's reply on record.
func (c *conn) simple(payload []byte) error {
	defer func(last reply, sums tally) { c.reply, c.tally = last, sums }(c.reply, c.tally)
	c.reply = reply{}
	if err := c.command(payload); err != nil {
		return err
	}
	if err := c.nextResult(); err != nil {
		return err
	}
	return c.drain()
}

// ask runs one of the driver's own queries and returns its rows.
func (c *conn) ask(query string) (table [][]string, err error) {
	const maxAnswer = 64 << 20
	size := 0
	for err = c.query(query); err == nil && c.reply.inRows; {
		var payload []byte
		c.stream.Limit = maxControlPacket
		if payload, err = c.nextRow(); payload == nil {
			break
		}
		row, ok := mysqlwire.SplitTextRow(payload)
		if size += len(payload) + 16*len(row); !ok || len(row) != c.reply.shape.count || size > maxAnswer {
			return nil, c.hangUp(malformed("the answer to " + query + " does not match its columns"))
		}
		table = append(table, row)
	}
	if err != nil {
		return nil, err
	}
	return table, c.drain()
}

// askRow is ask for a query of one row.
func (c *conn) askRow(query string) ([]string, error) {
	table, err := c.ask(query)
	if err != nil {
		return nil, err
	}
	if len(table) != 1 {
		return nil, fmt.Errorf("mysql: the server answered %s with %d rows", query, len(table))
	}
	return table[0], nil
}

func (c *conn) hasMoreResults() bool { return c.status&mysqlwire.StatusMoreResults != 0 }

// nextResult reads a result up to its rows, if it has any.
func (c *conn) nextResult() error {
	r := &c.reply
	r.results++
	r.ok, r.shape = mysqlwire.OK{}, nil
	if r.results == 2 && r.statement == nil && c.cfg.MultiStatements {
		c.unsettle() // the verb was only the first statement's
	}
	payload, err := c.read()
	if err == nil && payload[0] == mysqlwire.MarkLocalFile {
		if c.inFlight {
			return c.hangUp(malformed("the server asks for a file that no statement has named"))
		}
		if err = c.upload(string(payload[1:])); err == nil {
			payload, err = c.read()
		}
	}
	switch {
	case err != nil:
		return err
	case payload[0] == mysqlwire.MarkOK:
		return c.takeOK(mysqlwire.ParseOK(payload, c.caps))
	case payload[0] == mysqlwire.MarkError:
		return c.serverError(payload)
	}
	header, err := mysqlwire.ParseResultHeader(payload, c.caps)
	if err != nil {
		return c.fail(err)
	}
	known := &c.textShape
	if r.statement != nil {
		known = &r.statement.shape
	}
	if *known, err = c.readShape(header, *known); err != nil {
		return err
	}
	const minRowLimit = 1 << 10 // room for the packet that ends the rows
	c.stream.Limit = max(cmp.Or(c.cfg.maxRowSize, defaultMaxRowSize), minRowLimit)
	r.shape, r.inRows = *known, true
	return nil
}

// nextRow returns the payload of the next row, or nil after the last.
func (c *conn) nextRow() ([]byte, error) {
	payload, err := c.read()
	if err != nil {
		return nil, err
	}
	if payload[0] != mysqlwire.MarkError && !mysqlwire.IsEnd(payload) {
		return payload, nil
	}
	c.reply.inRows, c.stream.Limit = false, maxControlPacket
	if payload[0] == mysqlwire.MarkError {
		return nil, c.serverError(payload)
	}
	return nil, c.takeOK(mysqlwire.ParseEnd(payload, c.caps))
}

func (c *conn) skipRows() error {
	for c.reply.inRows {
		if _, err := c.nextRow(); err != nil {
			return err
		}
	}
	return nil
}

// drain reads the reply to its end.
func (c *conn) drain() error {
	err := c.skipRows()
	for err == nil && c.hasMoreResults() {
		if err = c.nextResult(); err == nil {
			err = c.skipRows()
		}
	}
	return err
}

func (c *conn) takeOK(ok mysqlwire.OK, err error) error {
	if err != nil {
		return c.fail(err)
	}
	for change := range ok.Changes() {
		c.takeChange(change)
	}
	ok.Info, ok.State = nil, nil
	c.reply.ok, c.status = ok, ok.Status
	if c.tally.warnings += int(ok.Warnings); c.reply.shape == nil {
		c.tally.changed, c.tally.counted = c.tally.changed+int64(ok.AffectedRows), true
	}
	return nil
}

// takeChange heeds a change to the session that the server reports. Those that the
// statement's own verb did not announce come from routines.
func (c *conn) takeChange(change mysqlwire.Change) {
	switch name := string(change.Name); {
	case name == "time_zone":
		c.zoneMayHaveChanged()
	case name == "character_set_client":
		c.utf8 = bytes.HasPrefix(change.Value, []byte("utf8"))
	case change.Kind == mysqlwire.ChangeDatabase, name == "sql_mode", strings.HasPrefix(name, "character_set_"):
	case !slices.Contains(strings.Split(preparedWith, ","), name):
		return
	}
	c.unsettle()
}

// serverError takes the error packet that ends a reply.
func (c *conn) serverError(payload []byte) error {
	parsed, err := mysqlwire.ParseError(payload)
	if err != nil {
		return c.fail(err)
	}
	c.status &^= mysqlwire.StatusMoreResults
	e := (*MySQLError)(&parsed)
	switch {
	case c.noteDemotion(e), c.cfg.RejectReadOnly && e.saysReadOnly():
		c.close(ErrInvalidConn)
		if !c.reply.mayHaveDoneWork() {
			c.cfg.Logger.Print("mysql: dropping a read-only connection: ", e)
			return driver.ErrBadConn
		}
	case e.endsConnection():
		c.close(ErrInvalidConn)
	}
	return e
}

// mayHaveDoneWork reports whether, ahead of the statement that failed, others may
// have been committed or rows delivered.
func (r *reply) mayHaveDoneWork() bool {
	word, _ := firstWord(r.query)
	holdsOthers := r.verb == verbCall || r.verb == verbOther && (strings.EqualFold(word, "BEGIN") || strings.EqualFold(word, "EXECUTE"))
	return r.results > 1 || r.shape != nil || holdsOthers
}

func (e *MySQLError) saysReadOnly() bool {
	return e.Number == erOptionPrevents || e.Number == erReadOnlyTransaction || e.Number == erReadOnlyMode
}

// endsConnection reports whether the server hangs up after this error.
func (e *MySQLError) endsConnection() bool {
	return string(e.SQLState[:2]) == "08" && e.Number != erUnknownCommand ||
		e.Number == erConnectionKilled || e.Number == erIdleTimeout
}
