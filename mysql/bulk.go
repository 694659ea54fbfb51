package mysql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
)

const (
	// Rows go in batches of about this size, a statement for each. So a bad row ends
	// the write early, and a slow source never keeps the server waiting inside a statement.
	batchBytes = 4 << 20
	// Up to this size, an INSERT that asks nothing about the session beats LOAD DATA.
	smallBytes = 32 << 10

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
	mustAsk  bool // about the session, which a small write of Go values is spared

	calling  bool
	targets  []target // one for each column of the frames
	absent   []target // the columns that could have a field, and have none
	lendsAll bool     // the server has refused an upsert that borrowed less
	undo     string   // the whole write, once it has begun
	undoOne  string   // the last statement, and stays in the transaction
	hasSent  bool
	failed   bool // the last statement did, and so undid itself

	lines    lineWriter
	sent     batch
	pending  span // the rows of sent that the server has yet to answer for
	returned frame.Frame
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
	s.mustAsk = s.bulk.Mode == convert.Exact || s.bulk.Key != nil || s.bulk.Returning != nil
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
	if s.mustAsk = s.mustAsk || !s.assume(); s.mustAsk {
		if s.session, err = c.askBulkSession(); err != nil {
			return err
		}
	}
	// With autocommit off, committing is the caller's part, unless there is only a pool to tell.
	pooled := s.bulk.Holder == driverkit.Pool || s.bulk.Holder == driverkit.PoolOfOne
	open, manual := c.transaction.byBeginTx || c.isOpen(), s.session.original[autocommit] == "0"
	if s.joins, s.preparer = open || manual && !pooled, c.calls; open && manual && s.bulk.Holder == driverkit.Pool {
		return errPooledTransaction
	}
	if !s.mustAsk {
		return nil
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

// assume learns the table in one round trip, and reports whether that is all that a small write needs.
func (s *sink) assume() (ok bool) {
	// Should the character set have changed unseen, a backquote could be the tail of a letter.
	if s.session, ok = s.c.assumeBulkSession(); !ok || s.c.moved && strings.ContainsFunc(strings.Join(s.bulk.Table, ""), isNotASCII) {
		return false
	}
	var err error
	s.table, _, err = s.c.define(s.bulk.Table)
	return err == nil && s.table.transactional
}

func isNotASCII(r rune) bool { return r > unicode.MaxASCII }

// ask learns the session, once the write turns out to need that.
func (s *sink) ask() error {
	if s.mustAsk = true; s.session.isKnown {
		return nil
	}
	session, err := s.c.askBulkSession()
	if err == nil {
		s.session = session
	}
	return err
}

// KeepWaiting leaves it to the write's next statement to meet any failure again.
func (s *sink) KeepWaiting() {
	if s.session.isKnown || s.undo != "" {
		return
	}
	wait := func() error { return cmp.Or(s.ask(), s.session.set(s.c, s.session.forWaiting())) }
	if s.calling {
		_ = wait()
	} else {
		_ = s.c.call(s.bulk.Context, wait)
	}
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
	plan := driverkit.Plan{BatchBytes: batchBytes, Keys: s.table.keys, Columns: make([]driverkit.Column, 0, len(positions))}
	s.targets = make([]target, 0, len(positions))
	for i, position := range positions {
		t := s.table.columns[position]
		if t.isGenerated {
			plan.Columns = append(plan.Columns, driverkit.Column{Ignored: true})
			continue
		}
		if source[i].SQLType == driverkit.StoredText && t.Kind == frame.String {
			t.Kind = frame.Bytes
		}
		t.isMisread = t.SQLType == "JSON" && s.bulk.Mode == convert.Exact && s.c.misreadsJSON()
		s.targets, plan.Columns = append(s.targets, t), append(plan.Columns, s.column(t, source[i].Kind))
	}
	for position, column := range s.table.columns {
		if !column.isGenerated && !column.autoIncrement && !slices.Contains(positions, position) {
			s.absent = append(s.absent, column)
		}
	}
	if len(s.targets) == 0 {
		return plan, fmt.Errorf("mysql: the server computes every given column of %s, which leaves nothing to store; add another", s.table.name)
	}
	return plan, nil
}

// isSmall reports whether the first batch is all of the write, and can do without the session's settings.
// The server tells of spaces that it cuts only in a note, which the session may have turned off.
func (s *sink) isSmall(rows *frame.Frame) bool {
	if driverkit.SizeOf(rows) > smallBytes {
		return false
	}
	for i, t := range s.targets {
		for row := 0; t.Kind == frame.String && row < rows.Len(); row++ {
			if value := rows.Column(i).Bytes(row); len(value) > 0 && value[len(value)-1] <= ' ' && len(value) > t.room() {
				return false
			}
		}
	}
	return true
}

func (s *sink) begin() error {
	wanted := s.session.forWriting()
	// A struct's zero ID asks for the next one, as in an INSERT. A frame's is data.
	if s.session.isKnown && slices.ContainsFunc(s.targets, func(t target) bool { return t.autoIncrement }) {
		wanted.setMode("NO_AUTO_VALUE_ON_ZERO", s.bulk.Mode == convert.Exact)
	}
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
	if s.sent = (batch{rows, before}); before == 0 {
		if !s.session.isKnown && !s.isSmall(rows) {
			err = s.ask()
		}
		if err = cmp.Or(err, s.checkReturning()); err == nil {
			err = s.begin()
		}
	}
	for rest := (span{0, rows.Len()}); err == nil && rest.from < rest.to; rest.from = s.pending.to {
		if err = s.await(); err == nil {
			s.pending, err = s.send(rest)
		}
	}
	return noRetry(err, "during a bulk write")
}

// send sends one statement, with as many of the rows as it can hold.
func (s *sink) send(rows span) (sent span, err error) {
	var u upsert
	if s.returnsByID() {
		rows.to = rows.from + 1
	}
	if s.bulk.Key != nil {
		if u, rows, err = s.planUpsert(rows); err != nil {
			return span{}, err
		}
	}
	if s.hasSent && s.table.transactional && rows.to-rows.from > 1 { // one row needs no search
		if err := s.c.exec("SAVEPOINT " + batchSavepoint); err != nil {
			return span{}, err
		}
		s.undoOne = "ROLLBACK TO " + batchSavepoint
	}
	if s.hasSent = true; s.session.localFiles && s.suitsFile() {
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
	return s.sendInsert(rows, u)
}

// suitsFile reports whether LOAD DATA can store the batch. It would make up a value for a
// lacking column, or for a NULL, where an INSERT complains unless a trigger gives one.
func (s *sink) suitsFile() bool {
	for i, t := range s.targets {
		if t.NotNull && !t.autoIncrement && s.sent.Column(i).HasNulls() {
			return false
		}
	}
	return !slices.ContainsFunc(s.absent, isRequired) && s.bulk.Key == nil && s.bulk.Returning == nil && !s.bulk.Roles.HasMarks(s.sent.Frame)
}

// await reads the server's answer to the last statement, if it is still due.
func (s *sink) await() error {
	rows := s.pending
	if s.pending = (span{}); rows.from == rows.to {
		return nil
	}
	returned := s.returned.Len()
	complaint, err := s.verdict(rows)
	if complaint == nil {
		return err
	}
	if s.mayLackLoans(rows) {
		s.returned.Truncate(returned)
		return s.sendWithLoans(rows, complaint)
	}
	return s.blame(rows, complaint)
}

func (s *sink) Commit() error {
	c, err := s.c, s.await()
	if errors.Is(err, errUnlisted) && !s.session.isKnown {
		err = s.writeAgain()
	}
	if err == nil {
		err = s.bulk.Deliver(&s.returned, convert.Style{TextAsBytes: true, UnknownZone: c.zone.readError()})
	}
	switch {
	case err != nil || s.undo == "":
	case s.joins && !s.session.isKnown: // a savepoint costs the server less than a round trip, and the next replaces it
	case s.joins:
		err = c.exec("RELEASE SAVEPOINT " + wholeSavepoint)
	default:
		if err = s.bulk.Context.Err(); err != nil {
			break
		}
		if err = s.commit(); err != nil && c.lost != nil && err != driver.ErrBadConn {
			err = fmt.Errorf("mysql: %w", driverkit.CommitUnknown(err))
		}
	}
	s.end(err != nil)
	return noRetry(err, "during a bulk write")
}

func (s *sink) commit() error {
	// Turning autocommit on again commits. It is all that a small write has to put back.
	if !s.session.isKnown && s.session.current != s.session.original {
		current := s.session.current
		err := s.session.set(s.c, s.session.original)
		if err != nil {
			s.session.current = current
		}
		return err
	}
	return s.c.exec(commitAlone)
}

// writeAgain repeats a small write under settings that show the server's warnings.
func (s *sink) writeAgain() error {
	if err := s.c.exec(s.undo); err != nil {
		return err
	}
	s.undo, s.hasSent = "", false
	s.session.restore(s.c)
	if err := s.ask(); err != nil {
		return err
	}
	return cmp.Or(s.Write(s.sent.Frame, 0), s.await())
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
