package server

import (
	"cmp"
	"database/sql"
	"strings"
)

// A setting is the value of a session variable that is not at its default.
type setting struct {
	value string
	// heard says that the handler accepted it, and so must also be told of the next value.
	heard bool
}

// unknown is the value of an expression that the server cannot work out.
const unknown = "\x00"

// autocommit is a variable of both protocols: T-SQL's IMPLICIT_TRANSACTIONS is its opposite.
const autocommit = "autocommit"

func (s *Session) keep(name, value, initial string, heard bool) {
	if value == initial {
		delete(s.settings, name)
		return
	}
	if s.settings == nil {
		s.settings = map[string]setting{}
	}
	s.settings[name] = setting{value, heard}
}

// An assignments is what a SET statement asks for, gathered so that all of it holds or none.
type assignments struct {
	*conn
	words
	values     map[string]assignment // of the variables that the server knows
	forHandler bool
	queries    bool // a value comes from a SELECT
	refusal    error
	// The level for the session, and for its next transaction.
	level, nextLevel sql.IsolationLevel
	ending           *statement // the COMMIT or ROLLBACK that follows, if a transaction is open
}

type assignment struct{ value, initial string }

// assign notes a new value, which is harmless if the server can honour it alone.
func (a *assignments) assign(name, value, initial string, harmless bool) {
	if strings.EqualFold(value, initial) {
		value, harmless = initial, true
	}
	a.values[name] = assignment{value, initial}
	a.forHandler = a.forHandler || !harmless || a.session.settings[name].heard
}

// set runs a text that starts with SET. The server answers it only if it can honour
// all of it; otherwise the handler gets all of it, and the server notes what that accepts.
func (c *conn) set(st *statement) error {
	a := assignments{conn: c, words: c.words(st.settings), values: map[string]assignment{}, forHandler: c.server.Verbatim}
	s := &c.session
	if s.Protocol == MySQL {
		a.readMySQL()
	} else {
		a.readTSQL()
	}
	var err error
	switch {
	case a.refusal != nil && !c.server.Verbatim:
		err = a.refusal
	case a.queries || !a.atEnd(): // what follows the settings may be a write
		a.forHandler, a.ending = true, nil
		err = c.callInTransaction()
	case a.forHandler:
		a.ending, err = nil, c.call()
	}
	if err != nil {
		return err
	}
	if s.Protocol == MySQL && s.beginsImplicitly() && a.values[autocommit].value == "1" {
		a.ending = commit
	}
	if a.ending != nil && s.InTransaction() {
		if err := c.endUnasked(c.ctx, a.ending); err != nil {
			return err
		}
	}
	for name, v := range a.values {
		s.keep(name, v.value, v.initial, a.forHandler)
	}
	c.isolation, c.nextIsolation = cmp.Or(a.level, c.isolation), cmp.Or(a.nextLevel, c.nextIsolation)
	return nil
}

var levels = [...]sql.IsolationLevel{
	sql.LevelReadUncommitted, sql.LevelReadCommitted, sql.LevelRepeatableRead, sql.LevelSerializable, sql.LevelSnapshot,
}

func (w *words) takeIsolationLevel() (sql.IsolationLevel, bool) {
	for _, level := range levels {
		if w.take("isolation level " + level.String()) {
			return level, true
		}
	}
	return 0, false
}
