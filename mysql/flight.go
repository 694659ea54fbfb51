package mysql

import (
	"cmp"
	"database/sql/driver"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/netio"
)

// A flight is commands that are sent together. Their replies come in order.
type flight struct {
	c    *conn
	seqs []byte // the number that each reply starts at
}

// add takes a payload that was appended to the stream's buffer.
func (f *flight) add(payload []byte) {
	f.c.stream.Restart()
	f.c.stream.End(payload)
	f.seqs = append(f.seqs, f.c.stream.Seq)
}

// run sends the commands, and calls read for each one's reply while the connection lasts. It returns the first error.
func (f *flight) run(read func(command int) error) (err error) {
	c := f.c
	if c.lost != nil {
		return driver.ErrBadConn
	}
	out := c.stream.Out
	c.stream.Out, c.socket.sent, c.inFlight = nil, false, true
	wait := netio.WriteBehind(c.socket.raw, len(out), func() error {
		_, err := c.socket.Write(out)
		return err
	})
	answered := 0
	defer func() {
		if answered < len(f.seqs) {
			c.close(ErrInvalidConn)
		}
		if failure := wait(); failure != nil && !c.socket.sent {
			err = c.hangUp(driver.ErrBadConn)
		} else if failure != nil {
			err = cmp.Or(err, c.fail(failure))
		}
		c.stream.Out, c.inFlight = out[:0], false
	}()
	for ; answered < len(f.seqs) && c.lost == nil; answered++ {
		c.stream.Seq = f.seqs[answered]
		err = cmp.Or(err, read(answered))
	}
	return err
}

// fly sends as many of the statements together as can go so, and returns their number.
func (p *pipeline) fly(statements []piped) (int, error) {
	c := p.c
	statements, err := p.prepare(statements[:c.countFit(statements)])
	if len(statements) == 0 || err != nil {
		return 0, err
	}
	f, guards := flight{c, make([]byte, 0, len(p.guards)+len(statements))}, p.guards
	for _, guard := range guards {
		f.add(append(c.beginQuery(), guard...))
	}
	for i := range statements {
		s := &statements[i]
		if s.statement == nil {
			f.add(append(c.beginQuery(), s.query...))
			continue
		}
		e := mysqlwire.BeginExecute(c.stream.Begin(), s.statement.id, len(s.args))
		if _, err := c.appendArguments(&e, s.args); err != nil {
			c.stream.Out = c.stream.Out[:0]
			return 0, s.Blame(err)
		}
		f.add(e.Payload)
	}
	p.guards, p.hasSent = nil, true
	failed := false
	return len(statements), f.run(func(command int) (err error) {
		if command < len(guards) {
			c.expect(guards[command], verbTransaction, nil)
			err = p.noteGuard(guards[command], c.nextResult())
			p.unguarded = p.unguarded || guards[command] == autocommitOff && err != nil && c.lost == nil
			return err
		}
		s := &statements[command-len(guards)]
		if s.statement != nil {
			c.expect(s.query, s.statement.verb, s.statement)
		} else {
			c.expect(s.query, verbOf(s.query), nil)
		}
		if err = c.nextResult(); !failed {
			err = p.read(s, err)
		} else if p.note(err) == nil {
			_ = p.note(c.drain()) // the first failure is the one to report
		}
		failed = failed || err != nil
		return err
	})
}

// countFit counts the statements, from the first, that need no exchange of their own.
func (c *conn) countFit(statements []piped) int {
	for i := range statements {
		s := &statements[i]
		if share := c.shareOf(s.args); len(s.query) >= c.maxPacket || c.needsLiterals(s.query, s.args) || slices.ContainsFunc(s.args, func(arg driver.NamedValue) bool {
			text, data := textOf(arg.Value)
			return len(text)+len(data)+mysqlwire.LongDataOverhead*2 >= share
		}) {
			return i
		}
		// A user variable's type is fixed by a prepare, which must then wait for the statements before it.
		if word, _ := firstWord(s.query); strings.EqualFold(word, "LOAD") || !s.goesAsText() &&
			(verbOf(s.query) == verbShow || readsDiagnostics(s.query) || i > 0 && mentionsUserVariable(s.query)) {
			return i
		}
	}
	return len(statements)
}

func (s *piped) goesAsText() bool { return s.Reader == nil && len(s.args) == 0 }

// prepare finds or prepares the statements, in one round trip. It returns those before the first that
// cannot be run prepared; alone, that one will be sent another way, or fail in its own words.
func (p *pipeline) prepare(statements []piped) ([]piped, error) {
	c := p.c
	c.closeStatements()
	f := flight{c: c}
	var fresh []*statement
	var newest map[string]*statement
	for i := range statements {
		s := &statements[i]
		if s.statement = nil; s.goesAsText() {
			continue
		}
		if s.statement = newest[s.query]; s.statement == nil {
			s.statement = c.cache.get(s.query, s.args)
		} else if !s.statement.noteTypes(s.args) {
			s.statement = nil
		}
		if s.statement != nil {
			continue
		}
		s.statement = &statement{query: strings.Clone(s.query), types: make([]mysqlwire.ParamType, len(s.args))}
		if s.statement.noteTypes(s.args); newest == nil {
			newest = map[string]*statement{}
		}
		fresh, newest[s.query] = append(fresh, s.statement), s.statement
		f.add(append(c.begin(mysqlwire.ComPrepare), s.query...))
	}
	unfit := map[*statement]bool{}
	if fresh != nil {
		err := f.run(func(i int) error {
			s, err := c.readPrepared(fresh[i].query, func([]byte) {})
			switch {
			case err != nil:
				if unfit[fresh[i]] = true; errorNumber(err) == 0 || c.lost != nil || mayRollBack(p.note(err)) {
					return err
				}
			case len(s.types) != len(fresh[i].types) || c.cutsYears(s):
				unfit[fresh[i]], c.cache.closing = true, append(c.cache.closing, s.id)
			default:
				s.types, s.retyped = fresh[i].types, fresh[i].retyped
				*fresh[i] = *s
				c.keep(fresh[i])
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	for i := range statements {
		if s := statements[i].statement; s != nil && (unfit[s] || len(s.types) != len(statements[i].args)) {
			return statements[:i], nil
		}
	}
	return statements, nil
}
