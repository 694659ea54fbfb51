package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
)

const (
	// Rows go in batches of about this size, a statement for each. So a bad row ends
	// the write early, and a slow source never keeps the server waiting inside a statement.
	batchBytes = 4 << 20

	wholeSavepoint = "millrace_write"
	batchSavepoint = "millrace_batch"
	// Whatever completion_type says, the session must be left as it was found.
	commitAlone   = "COMMIT AND NO CHAIN NO RELEASE"
	rollbackAlone = "ROLLBACK AND NO CHAIN NO RELEASE"
)

var (
	errBulkOpen = errors.New("mysql: the connection is in the middle of a bulk write: " +
		"give its source, or this statement, another connection")
	errPooledTransaction = errors.New("mysql: autocommit is off, and an earlier statement has left a transaction open on this connection " +
		"of the pool, where nothing would commit the rows: write them in a sql.Tx")
)

// A sink is the driver's part of a bulk write. From Columns to its end it is one
// call on the connection, and the server stores a batch while the next is gathered.
type sink struct {
	c    *conn
	bulk *driverkit.Bulk

	session  bulkSession
	table    *table
	joins    bool // the caller's transaction
	preparer int  // the call in which all that was learned

	calling bool
	targets []target // one for each of the source's fields
	undo    string   // the whole write, once it has begun
	undoOne string   // the last statement, and stays in the transaction
	hasSent bool

	sent    batch
	pending span // the rows of sent that the server has yet to answer for
}

// A batch is rows that have been cast to the table's types.
type batch struct {
	*frame.Frame
	before int64 // how many rows the source gave before these
}

// A span is some of a batch's rows.
type span struct{ from, to int }

func (c *conn) bulkSession() driverkit.Session {
	return driverkit.Session{
		Conn: c, InTx: c.transaction.byBeginTx, RowsOpen: c.rows != nil,
		NewSink: func(bulk *driverkit.Bulk) driverkit.Sink { return &sink{c: c, bulk: bulk} },
	}
}

func (s *sink) Prepare() error {
	return s.c.call(s.bulk.Context, func() error {
		if err := s.inspect(); err != nil {
			s.session.restore(s.c)
			return err
		}
		s.c.bulkWrites++
		return nil
	})
}

// inspect learns the session and the table, and leaves only the session's timeouts changed.
func (s *sink) inspect() (err error) {
	c := s.c
	if err := c.learnZone(""); err != nil {
		return err
	}
	if s.session, err = c.askBulkSession(); err != nil {
		return err
	}
	// With autocommit off, committing is the caller's part, unless there is only a pool to tell.
	pooled := s.bulk.Holder == driverkit.Pool || s.bulk.Holder == driverkit.PoolOfOne
	open, manual := c.transaction.byBeginTx || c.isOpen(), s.session.original[autocommit] == "0"
	if s.joins, s.preparer = open || manual && !pooled, c.calls; open && manual && s.bulk.Holder == driverkit.Pool {
		return errPooledTransaction
	}
	if err := s.session.set(c, s.session.forWriting()); err != nil {
		return err
	}
	if s.table, err = c.describe(s.bulk.Table); err != nil {
		return err
	}
	if !s.table.transactional && !s.bulk.WithoutTransactions {
		return fmt.Errorf("mysql: %s %s, so %w", s.table.name, s.table.whyNot, driverkit.ErrCannotRollBack)
	}
	return s.session.set(c, s.session.forWaiting())
}

func (s *sink) Columns([]string) (names []string, err error) {
	stale := s.c.calls != s.preparer // the source has used the session
	if err := s.c.start(s.bulk.Context); err != nil {
		return nil, err
	}
	if s.calling = true; stale {
		s.session.restore(s.c)
		if err := s.inspect(); err != nil {
			return nil, err
		}
	}
	for _, column := range s.table.columns {
		names = append(names, column.Name)
	}
	return names, nil
}

func (s *sink) Begin(source []frame.Field, positions []int) (driverkit.Plan, error) {
	plan, wanted := driverkit.Plan{BatchBytes: batchBytes}, s.session.forWriting()
	for i, position := range positions {
		t := s.table.columns[position]
		if source[i].SQLType == driverkit.StoredText && t.Kind == frame.String {
			t.Kind = frame.Bytes
		}
		t.isMisread = t.SQLType == "JSON" && s.bulk.Mode == convert.Exact && s.c.misreadsJSON()
		s.targets, plan.Columns = append(s.targets, t), append(plan.Columns, s.column(t, source[i].Kind))
		// A struct's zero ID asks for the next one, as in an INSERT. A frame's is data.
		if t.autoIncrement && s.bulk.Mode == convert.Exact {
			wanted.addMode("NO_AUTO_VALUE_ON_ZERO")
		}
	}
	for position, column := range s.table.columns {
		// MySQL's LOAD DATA would make a value up. An INSERT complains, unless a trigger gives one.
		if column.required && !slices.Contains(positions, position) {
			s.session.localFiles = false
		}
	}
	return plan, s.begin(wanted)
}

func (s *sink) begin(wanted settings) error {
	start, undo, undoOne := "START TRANSACTION", rollbackAlone, "ROLLBACK AND CHAIN NO RELEASE"
	switch {
	case s.joins:
		start, undo, undoOne = "SAVEPOINT "+wholeSavepoint, "ROLLBACK TO "+wholeSavepoint, "ROLLBACK TO "+wholeSavepoint
	case s.c.moved: // some statement may have been a LOCK TABLES, which starting a transaction would undo
		start, undoOne, wanted[autocommit] = "", rollbackAlone, "0"
	}
	err := s.session.set(s.c, wanted)
	if err == nil && start != "" {
		err = s.c.exec(start)
	}
	if err == nil {
		s.undo, s.undoOne = undo, undoOne
	}
	return err
}

// Write leaves the server at work on the last of the rows.
func (s *sink) Write(rows *frame.Frame, before int64) error {
	err := s.await()
	s.sent = batch{rows, before}
	for rest := (span{0, rows.Len()}); err == nil && rest.from < rest.to; rest.from = s.pending.to {
		if err = s.await(); err == nil {
			s.pending, err = s.send(rest)
		}
	}
	return noRetry(err, "during a bulk write")
}

// send sends one statement, with as many of the rows as it can hold.
func (s *sink) send(rows span) (sent span, err error) {
	if s.hasSent && s.table.transactional {
		if err := s.c.exec("SAVEPOINT " + batchSavepoint); err != nil {
			return span{}, err
		}
		s.undoOne = "ROLLBACK TO " + batchSavepoint
	}
	if s.hasSent = true; s.session.localFiles && !s.needsTrigger() {
		switch err := s.sendFile(rows); errorNumber(err) {
		case erNotAllowedCommand, erLocalFilesDisabled, erLoadInfileDisabled:
			s.session.localFiles = false
		default:
			if err != nil {
				return span{}, err
			}
			return rows, nil
		}
	}
	return s.sendInsert(rows)
}

// needsTrigger reports whether the batch has a NULL that only a trigger could make
// valid. LOAD DATA would put a zero in its place first.
func (s *sink) needsTrigger() bool {
	for i, t := range s.targets {
		if t.NotNull && !t.autoIncrement && s.sent.Column(i).HasNulls() {
			return true
		}
	}
	return false
}

// await reads the server's answer to the last statement, if it is still due.
func (s *sink) await() error {
	rows := s.pending
	if s.pending = (span{}); rows.from == rows.to {
		return nil
	}
	complaint, err := s.verdict(rows)
	if complaint == nil {
		return err
	}
	return s.blame(rows, complaint)
}

func (s *sink) Commit() error {
	c, err := s.c, s.await()
	switch {
	case err != nil || s.undo == "":
	case s.joins:
		err = c.exec("RELEASE SAVEPOINT " + wholeSavepoint)
	default:
		if err = s.bulk.Context.Err(); err != nil {
			break
		}
		if err = c.exec(commitAlone); err != nil && c.lost != nil && err != driver.ErrBadConn {
			err = fmt.Errorf("mysql: %w", driverkit.CommitUnknown(err))
		}
	}
	s.end(err != nil)
	return noRetry(err, "during a bulk write")
}

func (s *sink) Abort() error {
	err := s.await()
	s.end(true)
	if _, refused := errors.AsType[*MySQLError](err); refused {
		return err
	}
	return nil
}

// end leaves the session as the write found it, or else closed, which has the server roll back.
func (s *sink) end(undo bool) {
	c := s.c
	if c.bulkWrites--; !s.calling {
		if s.session.current == s.session.original {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
		defer cancel()
		if c.start(ctx) != nil {
			c.close(ErrInvalidConn)
			return
		}
	}
	defer c.finish()
	if undo && s.undo != "" && c.exec(s.undo) != nil {
		c.close(ErrInvalidConn)
	}
	s.session.restore(c)
}
