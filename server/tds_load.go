package server

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
)

// A bulkLoad is the rows of a bulk message, as a handler reads them.
type bulkLoad struct {
	in       *tds.Reader
	frame    *frame.Frame
	rows     int64
	started  bool
	complete bool
	err      error // of the message
}

// serveLoad gives the handler the rows that follow an INSERT BULK statement.
func (t *tdsConn) serveLoad(st *statement) error {
	if st == nil {
		return fmt.Errorf("%w: rows to load came without an INSERT BULK statement before them", tds.ErrMalformed)
	}
	t.socket.phase = loading
	token, err := t.in.Peek()
	if err == io.EOF || err == nil && token != tds.TokenColMetadata {
		err = fmt.Errorf("%w: a bulk load does not start with its columns", tds.ErrMalformed)
	}
	if err != nil {
		return err
	}
	meta, err := t.in.ReadMetadata()
	if err != nil {
		return err
	}
	load := bulkLoad{in: t.in, frame: frame.New(meta.Fields...)}
	t.prepareRequest(st, t)
	t.request.Rows = load.stream
	failure := t.callInTransaction()
	t.announce(failure == nil)
	// The client reads no reply until it has sent everything.
	if err := t.in.SkipMessage(); err == tds.ErrIgnored { // whatever its last bytes were
		return err
	} else if err = cmp.Or(load.err, err); err != nil {
		return err
	}
	if failure == nil && !load.complete {
		failure = errors.New("the server did not read all the rows of the bulk load")
	}
	if failure == nil && !t.reply.written {
		failure = t.reply.Count(load.rows)
	}
	t.endBatch(failure)
	return nil
}

func (l *bulkLoad) stream(yield func(*frame.Frame, error) bool) {
	if l.started {
		yield(nil, errors.New("server: the rows of a bulk load can be read only once"))
		return
	}
	for l.started = true; l.next(); {
		if !yield(l.frame, nil) {
			return
		}
	}
	if l.complete = l.err == nil; !l.complete {
		yield(nil, l.err)
	} else if l.rows == 0 {
		yield(l.frame, nil)
	}
}

// next fills the frame, and reports false at the end of the message or on an error.
func (l *bulkLoad) next() bool {
	for l.frame.Truncate(0); l.err == nil && l.frame.Len() == 0; {
		switch token, err := l.in.Peek(); {
		case err == io.EOF:
			return false
		case err != nil:
			l.err = err
		case token == tds.TokenRow, token == tds.TokenNBCRow:
			l.err = l.in.ReadRows(l.frame)
		case token == tds.TokenDone:
			_, l.err = l.in.ReadDone()
		default:
			l.err = fmt.Errorf("%w: token 0x%02X is among the rows of a bulk load", tds.ErrMalformed, byte(token))
		}
	}
	l.rows += int64(l.frame.Len())
	return l.err == nil
}
