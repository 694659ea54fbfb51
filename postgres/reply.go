package postgres

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace/millrace/internal/postgres/pgrow"
	"github.com/millrace/millrace/internal/text"
)

// The kinds of the server's messages.
const (
	parseComplete, bindComplete, closeComplete = '1', '2', '3'
	notification, commandComplete              = 'A', 'C'
	errorResponse, copyIn, copyOut, emptyQuery = 'E', 'G', 'H', 'I'
	notice, parameterStatus, rowDescription    = 'N', 'S', 'T'
	readyForQuery, copyDone, copyData, noData  = 'Z', 'c', 'd', 'n'
	parameterDescription                       = 't'
)

// A reply is the state of the server's answer to one request. The methods that read it return an
// error only if the connection is of no more use, and then leave it due. They touch nothing that
// the writing side does, so that a bulk write can listen while it sends.
type reply struct {
	query     string     // the caller's, if the request runs it
	statement *statement // nil in the simple protocol, and for the driver's own queries
	isScript  bool       // it may be to several statements
	preludes  int        // the results of our own that come before the caller's
	mustRun   bool       // a reply that tells of no statement is malformed
	isCopy    bool       // we have rows for a COPY FROM STDIN
	wantsRows bool       // the caller's
	table     *answer    // takes the rows
	commits   bool       // the request ends with a COMMIT of ours
	inFlight  bool       // another goroutine is writing

	isDue        bool // its end has not been read
	isBroken     bool // and cannot be
	statusBefore byte
	isBound      bool // the statement has begun to run
	inCopy       bool
	inRows       bool
	shape        *shape   // of the current result
	parameters   []uint32 // of the last statement that was described
	described    int      // statements
	completed    int64    // statements
	counted      int64    // rows, by their tags

	refusal   *pgconn.PgError
	objection error // ours
}

// A tally sums up the results of the caller's last statement, and outlasts its reply.
type tally struct {
	affected  int64 // by the last tag
	changed   int64
	hasChange bool
	notices   []string
}

// peek waits until the next message is whole, and returns its kind and its size.
func (c *conn) peek() (kind byte, size int, err error) {
	if err := c.in.Fill(pgrow.HeaderSize); err != nil {
		return 0, 0, c.readError(err)
	}
	kind, length := c.in.Bytes()[0], binary.BigEndian.Uint32(c.in.Bytes()[1:])
	const leastLimit = 64 << 10 // room for an error, or a description
	switch limit := max(c.cfg.MaxRowSize, leastLimit); {
	case length < 4:
		return 0, 0, malformed("a message claims %d bytes", length)
	case int64(length) > int64(limit) || kind == pgrow.DataRow && int(length) > c.cfg.MaxRowSize && c.reply.query != "":
		return 0, 0, fmt.Errorf("postgres: a row or a message of %d bytes is larger than the limit of %d: raise max_row_size in the connection string", length, c.cfg.MaxRowSize)
	}
	if err := c.in.Fill(1 + int(length)); err != nil {
		return 0, 0, c.readError(err)
	}
	return kind, 1 + int(length), nil
}

func (c *conn) readError(err error) error {
	if c.reply.refusal != nil && !c.reply.isScript {
		return c.reply.refusal
	}
	return broken(err)
}

// next returns the next message, whose body lasts until the one after.
func (c *conn) next() (kind byte, body []byte, err error) {
	kind, size, err := c.peek()
	if err != nil {
		return 0, nil, err
	}
	body = c.in.Bytes()[pgrow.HeaderSize:size]
	c.in.Discard(size)
	return kind, body, nil
}

// readUntil takes messages until done says so, or the reply ends. It then returns the server's refusal, if any.
func (c *conn) readUntil(done func(*reply) bool) error {
	r := &c.reply
	for r.isDue && !done(r) {
		kind, body, err := c.next()
		if err == nil {
			err = c.take(kind, body)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case r.isDue:
		return nil
	case r.refusal != nil:
		return r.refusal
	}
	return r.objection
}

// drain reads the reply to its end.
func (c *conn) drain() error { return c.readUntil(func(*reply) bool { return false }) }

func (c *conn) take(kind byte, body []byte) error {
	r := &c.reply
	switch kind {
	case parseComplete, closeComplete, copyDone, copyData:
	case noData:
		r.described++
	case bindComplete:
		if s := r.statement; r.preludes == 0 {
			if r.isBound = true; s != nil && s.name != "" && s.shape != nil {
				r.shape, r.inRows = s.shape, true
			}
		}
	case parameterDescription:
		var described pgproto3.ParameterDescription
		if err := described.Decode(body); err != nil {
			return malformed("%w", err)
		}
		r.parameters = described.ParameterOIDs
	case rowDescription:
		r.described++
		return c.takeDescription(body)
	case pgrow.DataRow:
		if r.table != nil {
			return r.table.add(body)
		} else if !r.inRows && r.preludes == 0 {
			return malformed("a row has come without its columns")
		}
	case commandComplete, emptyQuery:
		c.takeTag(bytes.TrimSuffix(body, []byte{0}))
	case errorResponse:
		return c.takeRefusal(body)
	case readyForQuery:
		if len(body) != 1 || r.refusal == nil && r.mustRun && (r.inRows || r.completed == 0) {
			return malformed("it ends before its statement has")
		}
		c.status, r.isDue, r.inRows = body[0], false, false
		c.transaction.noteStatus(c)
	case copyIn, copyOut:
		return c.takeCopy(kind)
	default:
		return c.takeAside(kind, body)
	}
	return nil
}

// takeAside takes the messages that may come at any time.
func (c *conn) takeAside(kind byte, body []byte) error {
	const mostNotices, longestNotice = 64, 1 << 10
	var err error
	switch kind {
	case parameterStatus:
		var setting pgproto3.ParameterStatus
		if err = setting.Decode(body); err == nil {
			c.styles.note(setting.Name, setting.Value)
		}
	case notice:
		var fields pgproto3.ErrorResponse
		if err = fields.Decode(body); err == nil && len(c.tally.notices) < mostNotices {
			c.tally.notices = append(c.tally.notices, fmt.Sprintf("%.20s: %.*s", fields.Severity, longestNotice, fields.Message))
		}
		if err == nil && c.cfg.OnNotice != nil {
			c.cfg.OnNotice(c.login, (*pgconn.Notice)(pgconn.ErrorResponseToPgError(&fields)))
		}
	case notification:
		var n pgproto3.NotificationResponse
		if err = n.Decode(body); err == nil && c.cfg.OnNotification != nil {
			c.cfg.OnNotification(c.login, &pgconn.Notification{PID: n.PID, Channel: n.Channel, Payload: n.Payload})
		}
	default:
		err = fmt.Errorf("a message is of the unknown kind %q", kind)
	}
	if err != nil {
		return malformed("%w", err)
	}
	return nil
}

func (c *conn) takeRefusal(body []byte) error {
	var fields pgproto3.ErrorResponse
	if err := fields.Decode(body); err != nil {
		return malformed("%w", err)
	}
	r, refusal := &c.reply, pgconn.ErrorResponseToPgError(&fields)
	if r.inRows, r.inCopy = false, false; r.refusal == nil {
		r.refusal = refusal
	}
	severity := cmp.Or(refusal.SeverityUnlocalized, refusal.Severity)
	if severity == "FATAL" || severity == "PANIC" || c.cfg.OnPgError != nil && !c.cfg.OnPgError(c.login, refusal) {
		return refusal
	}
	return nil
}

var errCopyRows = errors.New("postgres: COPY TO STDOUT gives no rows to read here; run its SELECT instead")

func (c *conn) takeCopy(kind byte) error {
	switch r := &c.reply; {
	case kind == copyOut && r.wantsRows:
		r.objection = errCopyRows
	case kind == copyOut:
	case r.isCopy:
		r.inCopy = true
	case c.listener != nil || r.inFlight:
		return malformed("it asks for rows that were not offered")
	default:
		_ = c.add(&pgproto3.CopyFail{Message: "a statement cannot be given rows; use millrace.Insert or InsertFrames"})
		if r.statement != nil { // the server has passed over the first
			c.out = append(c.out, syncMessage...)
		}
		return c.flush()
	}
	return nil
}

// takeTag takes the end of a statement, such as "INSERT 0 3".
func (c *conn) takeTag(tag []byte) {
	r := &c.reply
	if r.inRows, r.inCopy = false, false; r.preludes > 0 {
		r.preludes--
		return
	}
	count, _ := text.ParseInt(tag[bytes.LastIndexByte(tag, ' ')+1:])
	if r.completed, r.counted = r.completed+1, r.counted+count; r.query == "" {
		return
	}
	c.tally.affected = count
	switch verb, _, _ := bytes.Cut(tag, []byte{' '}); string(verb) {
	case "INSERT", "UPDATE", "DELETE", "MERGE":
		c.tally.changed, c.tally.hasChange = c.tally.changed+count, true
	case "ALTER", "DROP", "DO":
		c.pool.changes.Add(1)
		c.transaction.changedTables = true
	case "CREATE", "DISCARD", "DEALLOCATE": // a new table may hide one of the same name
		c.cache.changes++
	case "SET", "RESET":
		if strings.Contains(r.query, "search_path") {
			c.cache.changes++
		}
	case "ROLLBACK":
		if c.transaction.changedTables {
			c.cache.changes++
		}
		if first, _ := c.syntax().Next(r.query); r.completed == 1 && first.IsOneOf("COMMIT END PREPARE") {
			r.objection = errRolledBack
		}
	}
}

// ChangedRows is the sum of the rows that the last statement inserted, updated or deleted.
// It is unknown for a statement of another kind. Reach it through [sql.Conn.Raw].
func (c *conn) ChangedRows() (rows int64, known bool) { return c.tally.changed, c.tally.hasChange }

// Notices are the first of those that the last statement raised. Reach them through [sql.Conn.Raw].
func (c *conn) Notices() []string { return c.tally.notices }
