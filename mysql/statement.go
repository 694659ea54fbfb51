package mysql

import (
	"database/sql/driver"
	"fmt"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// A statement is prepared on the server.
type statement struct {
	id     uint32
	query  string
	verb   verb
	types  []mysqlwire.ParamType // one for each parameter: what it has been sent as, or 0
	shape  *shape                // the columns that the server last described
	resets int                   // the connection's count when it was prepared

	retyped  bool // an argument's text may have made a parameter a DOUBLE
	lastUsed uint64
}

func (s *statement) size() int { return len(s.query) + 2*len(s.types) + s.shape.size() }

// noteTypes records the types of args, and reports whether they agree with earlier ones.
func (s *statement) noteTypes(args []driver.NamedValue) bool {
	if s.retyped {
		return false
	}
	for i := range min(len(args), len(s.types)) {
		t := paramType(args[i].Value)
		// A NULL takes the earlier type. As a DOUBLE it would round n in COALESCE(?, n).
		if t == mysqlwire.ParamNull && s.types[i] != mysqlwire.ParamDouble {
			continue
		}
		if s.types[i] != 0 && s.types[i] != t {
			return false
		}
		s.types[i] = t
		text, data := textOf(args[i].Value)
		s.retyped = s.retyped || mayExceedDecimal(text) || mayExceedDecimal(data)
	}
	return true
}

// mayExceedDecimal reports whether text may be a number that no DECIMAL holds. Where
// MySQL expects a number, it then reads that parameter as a DOUBLE from then on.
func mayExceedDecimal[S string | []byte](text S) bool {
	const maxDigits = 65
	exponent := false
	for i := range len(text) {
		switch c := text[i]; {
		case c|0x20 == 'e' && i > 0:
			exponent = true
		case c > ' ' && c != '+' && c != '-' && c != '.' && (c < '0' || c > '9'):
			return false
		}
	}
	return exponent || len(text) > maxDigits
}

// prepare prepares query. If the server has no room, it makes some and tries again.
func (c *conn) prepare(query string) (*statement, error) {
	return c.prepareDescribed(query, func([]byte) {})
}

// prepareDescribed also passes on the definition of each parameter.
func (c *conn) prepareDescribed(query string, takeParam func(definition []byte)) (*statement, error) {
	c.closeStatements()
	s, err := c.prepareOnce(query, takeParam)
	if errorNumber(err) != erTooManyStatements {
		return s, err
	}
	c.reclaimStatements()
	return c.prepareOnce(query, takeParam)
}

func (c *conn) prepareOnce(query string, takeParam func([]byte)) (*statement, error) {
	c.reply = reply{}
	if err := c.command(append(c.begin(mysqlwire.ComPrepare), query...)); err != nil {
		if c.lost != nil && errorNumber(err) == 0 { // preparing runs nothing
			return nil, c.hangUp(driver.ErrBadConn)
		}
		return nil, err
	}
	return c.readPrepared(query, takeParam)
}

func (c *conn) readPrepared(query string, takeParam func([]byte)) (*statement, error) {
	c.reply = reply{}
	payload, err := c.read()
	if err != nil {
		return nil, err
	}
	if payload[0] == mysqlwire.MarkError {
		return nil, c.serverError(payload)
	}
	prepared, err := mysqlwire.ParsePrepared(payload)
	if err != nil {
		return nil, c.fail(err)
	}
	if err := c.readDefinitions(int(prepared.Params), takeParam); err != nil {
		return nil, err
	}
	s := &statement{id: prepared.ID, query: query, verb: verbOf(query), types: make([]mysqlwire.ParamType, prepared.Params), resets: c.resets}
	if prepared.Columns > 0 {
		s.shape, err = c.readShape(mysqlwire.ResultHeader{Columns: uint64(prepared.Columns)}, nil)
	}
	return s, err
}

// execute runs s, and reads the start of its first result.
func (c *conn) execute(s *statement, args []driver.NamedValue) error {
	if len(args) != len(s.types) {
		return fmt.Errorf("sql: expected %d arguments, got %d", len(s.types), len(args))
	}
	if s.verb == verbCall {
		c.beforeCall()
	}
	e := mysqlwire.BeginExecute(c.stream.Begin(), s.id, len(args))
	long, err := c.appendArguments(&e, args)
	if err != nil {
		return err
	}
	if len(long) > 0 {
		if e.Payload, err = c.sendAhead(s, args, long, e.Payload); err != nil {
			return err
		}
	}
	c.expect(s.query, s.verb, s)
	if err := c.command(e.Payload); err != nil {
		return err
	}
	err = c.nextResult()
	// A server that refused a part would go on refusing the statement.
	if len(long) > 0 && err != nil && c.simple(mysqlwire.AppendStatementCommand(c.stream.Begin(), mysqlwire.ComResetStatement, s.id)) != nil {
		c.close(ErrInvalidConn)
	}
	return err
}

// shareOf is each argument's share of a packet. A value that takes more is sent ahead, in parts.
func (c *conn) shareOf(args []driver.NamedValue) int { return max(c.maxPacket/(len(args)+1), 64) }

// appendArguments returns the positions of those that are to be sent ahead.
func (c *conn) appendArguments(e *mysqlwire.Execute, args []driver.NamedValue) (long []int, _ error) {
	share := c.shareOf(args)
	for i := range args {
		if text, data := textOf(args[i].Value); len(text)+len(data) >= share {
			long = append(long, i)
			e.Long(c.stringType(text, data))
		} else if err := c.appendArgument(e, args[i].Value); err != nil {
			return nil, fmt.Errorf("mysql: argument %d: %w", i+1, err)
		}
	}
	return long, nil
}

// sendAhead sends the long arguments, and returns the command that is to follow them.
func (c *conn) sendAhead(s *statement, args []driver.NamedValue, long []int, command []byte) ([]byte, error) {
	// The server would keep the parts for the next execution.
	if c.stream.Size(command) > c.maxPacket {
		return nil, ErrPktTooLarge
	}
	c.stream.Out = nil // the command may be in that buffer
	for _, i := range long {
		text, data := textOf(args[i].Value)
		if err := sendLongData(c, s.id, i, text); err != nil {
			return nil, err
		}
		if err := sendLongData(c, s.id, i, data); err != nil {
			return nil, err
		}
	}
	return command, nil
}

func sendLongData[S string | []byte](c *conn, id uint32, param int, value S) error {
	const maxPart = 1 << 20
	for len(value) > 0 {
		part := value[:min(len(value), maxPart, c.maxPacket-mysqlwire.LongDataOverhead)]
		value = value[len(part):]
		if err := c.command(mysqlwire.AppendLongData(c.stream.Begin(), id, param, part)); err != nil {
			return err
		}
	}
	return nil
}
