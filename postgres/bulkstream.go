package postgres

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/postgres/pgrow"
	"github.com/millrace/millrace/internal/sqltext"
)

// A way is how rows reach the table.
type way uint8

const (
	binaryCopy way = iota + 1
	textCopy
	inserts // one for each row, sent without waiting
)

const (
	flushBytes = 256 << 10
	// pieceBytes keeps the messages of a huge row within what the server and a pooler take.
	pieceBytes = 16 << 20
)

// A stream is rows on their way to the server, with no wait for its verdict.
type stream struct {
	way     way   // zero if none is open
	omitted []int // the columns that its statement leaves out
	before  int64 // the rows of the write that came before it
	sent    int64
	passed  int64 // the first of its inserts that stored nothing, or 0
	runs    []run // of an upsert
	refused atomic.Bool

	pending []byte // of a COPY, after room for a message's header
	columns []*frame.Column
	encoder pgrow.Encoder
}

// turnTo readies a stream of the given way, for the rows that follow so many.
func (s *sink) turnTo(way way, omitted []int, before int64) (err error) {
	st := &s.stream
	isOther := st.way != way || !slices.Equal(st.omitted, omitted)
	if isOther && (way != inserts || st.way != inserts) {
		if err = s.closeStream(true); err == nil {
			err = s.openStream(way, omitted, before)
		}
	}
	if isOther && err == nil && way == inserts {
		s.noteRun(omitted, before)
		st.omitted, err = omitted, s.c.add(s.insert(omitted))
	}
	return err
}

// send adds rows from up to to to a stream of the given way.
func (s *sink) send(way way, omitted []int, rows *frame.Frame, from, to int, before int64) error {
	st, err := &s.stream, s.turnTo(way, omitted, before+int64(from))
	st.columns = st.columns[:0]
	for i := range s.targets {
		if !slices.Contains(omitted, i) {
			st.columns = append(st.columns, rows.Column(i))
		}
	}
	for row := from; row < to && err == nil; {
		next := row + 1
		switch way {
		case binaryCopy:
			st.pending, next = st.encoder.Append(st.pending, st.columns, row, to)
		case textCopy:
			st.pending = pgrow.AppendLine(st.pending, st.columns, row)
		default:
			s.addRow(row)
		}
		if st.sent, row = st.sent+int64(next-row), next; s.isFull() {
			if err = s.flushStream(); err != nil || st.refused.Load() {
				return cmp.Or(s.closeStream(false), err)
			}
		}
	}
	return err
}

func (s *sink) isFull() bool { return len(s.stream.pending)+len(s.c.out) >= flushBytes }

func (s *sink) names(omitted []int) (names []string) {
	for i, t := range s.targets {
		if !slices.Contains(omitted, i) {
			names = append(names, t.Name)
		}
	}
	return names
}

var copyBuffers = sync.Pool{New: func() any { return new([2 * flushBytes]byte) }}

func (s *sink) openStream(way way, omitted []int, before int64) error {
	c, st := s.c, &s.stream
	if way == inserts {
		c.reply = reply{isDue: true, statusBefore: c.status}
		s.prepareToReturn()
	} else {
		statement := "COPY " + s.table.name + " (" + sqltext.PostgreSQL.Join(s.names(omitted), ", ") + ") FROM STDIN"
		if st.pending = copyBuffers.Get().(*[2 * flushBytes]byte)[:pgrow.HeaderSize]; way == binaryCopy {
			statement, st.pending = statement+" (FORMAT binary)", append(st.pending, pgrow.CopyHeader...)
		}
		// The rows follow without a wait. A server that refuses the statement drops them.
		if err := c.sendScript(statement, reply{isCopy: true}); err != nil {
			return err
		}
	}
	st.way, st.omitted, st.before, st.sent, st.passed, st.runs = way, omitted, before, 0, 0, nil
	s.listen(way)
	return nil
}

// listen reads the reply while rows are sent. The server would otherwise stop reading once its notices filled the socket.
func (s *sink) listen(way way) {
	c, refused, outcome := s.c, &s.stream.refused, make(chan error, 1)
	c.listener = outcome
	go func() {
		var err error
		if way == inserts {
			err = s.readInserts()
		} else {
			err = c.readUntil(func(r *reply) bool { return r.refusal != nil })
		}
		if refused.Store(err != nil || c.reply.refusal != nil); err == nil {
			err = c.drain()
		}
		if err != nil && c.reply.isDue {
			c.raw.Close() // or the writer could wait for ever
		}
		outcome <- err
	}()
}

// stopListening waits for the reply's end.
func (c *conn) stopListening() (err error) {
	if c.listener != nil {
		err = <-c.listener
		c.listener = nil
	}
	return err
}

func (s *sink) flushStream() error {
	c, st := s.c, &s.stream
	if st.way == inserts {
		return c.flush()
	}
	all := st.pending
	st.pending = all[:pgrow.HeaderSize]
	for len(all) > pgrow.HeaderSize { // each header takes the place of bytes that have been sent
		message := all[:min(len(all), pieceBytes)]
		message[0] = copyData
		binary.BigEndian.PutUint32(message[1:], uint32(len(message)-1))
		if _, err := c.socket.Write(message); err != nil {
			return broken(err)
		}
		all = all[len(message)-pgrow.HeaderSize:]
	}
	return nil
}

// closeStream ends the stream, if one is open, and returns the server's verdict on its rows.
func (s *sink) closeStream(keep bool) (err error) {
	c, st := s.c, &s.stream
	if st.way == 0 {
		return nil
	}
	if st.way == binaryCopy && keep {
		st.pending = append(st.pending, pgrow.CopyTrailer...)
	}
	gaveUp := false
	switch {
	case st.way == inserts:
		c.out = append(c.out, syncMessage...)
		err = c.flush()
	case !st.refused.Load(): // else the server has left the COPY already
		if err = s.flushStream(); err == nil {
			var last pgproto3.FrontendMessage = &pgproto3.CopyDone{}
			if gaveUp = !keep; gaveUp {
				last = &pgproto3.CopyFail{Message: errAborted.Error()}
			}
			_ = c.add(last)
			err = c.flush()
		}
	}
	if err != nil { // the server's last words may still be on their way
		defer time.AfterFunc(partingTimeout, func() { c.raw.Close() }).Stop()
	}
	verdict, way := c.stopListening(), st.way
	if cap(st.pending) == 2*flushBytes {
		copyBuffers.Put((*[2 * flushBytes]byte)(st.pending[:2*flushBytes]))
	}
	st.way, st.pending = 0, nil
	switch {
	case c.lost != nil && verdict != nil:
		return c.lost
	case gaveUp && codeOf(verdict) == queryCanceled:
		return nil
	case verdict != nil:
		return s.blame(verdict, way)
	case err == nil && s.bulk.Key != nil:
		return s.blamePassed()
	case err == nil && c.reply.counted != st.sent && !s.table.hasChildren:
		return fmt.Errorf("postgres: %s took %d of %d rows, as a trigger or a rule passed over the others; write those with INSERT", s.table.name, c.reply.counted, st.sent)
	}
	return err
}

var digits = regexp.MustCompile(`\d+`)

// blame names the row that the server refused, and its column, as far as it tells them.
func (s *sink) blame(err error, way way) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	const badData, violation, raised, denied, checkOption = "22", "23", "P0", "42", "44"
	if !ok || !slices.Contains([]string{badData, violation, raised, denied, checkOption}, fmt.Sprintf("%.2s", refusal.Code)) {
		return err
	}
	row, column := s.c.reply.completed+1, refusal.ColumnName
	if way != inserts {
		var rest string
		if row, rest = s.placeInCopy(refusal.Where); column == "" {
			column = s.columnIn(rest)
		}
	}
	if row < 1 || row > s.stream.sent {
		return err
	}
	return &driverkit.RowError{Row: s.stream.before + row, Column: column, Err: err}
}

// placeInCopy reads a line such as `COPY t, line 3, column v: "x"`. Each of the server's
// languages has the table's name, the word COPY, and after both the row's number.
func (s *sink) placeInCopy(where string) (row int64, rest string) {
	for line := range strings.Lines(where) {
		head, _, _ := strings.Cut(strings.Replace(line, s.table.bareName, "", 1), "\n")
		if at := digits.FindStringIndex(head); at != nil && len(head) < len(strings.TrimSuffix(line, "\n")) && strings.Contains(head[:at[0]], "COPY") {
			row, _ = strconv.ParseInt(head[at[0]:at[1]], 10, 64)
			return row, head[at[1]:]
		}
	}
	return 0, ""
}

// columnIn returns the longest of the columns' names that ends what stands before the value.
func (s *sink) columnIn(rest string) (column string) {
	rest, _, _ = strings.Cut(rest, ": ")
	for _, t := range s.targets {
		if strings.HasSuffix(rest, " "+t.Name) && len(t.Name) > len(column) {
			column = t.Name
		}
	}
	return column
}
