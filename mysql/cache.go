package mysql

import (
	"database/sql/driver"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// maxCacheBytes bounds the text and column definitions in one connection's cache.
const maxCacheBytes = 256 << 10

// A statementCache keeps a connection's prepared statements by their text. They
// were all prepared under the session's present database, sql_mode and character set.
type statementCache struct {
	capacity   int
	statements map[string]*statement
	clock      uint64
	grew       bool     // since the last trim
	closing    []uint32 // statements to close once the connection is free
}

// get returns the statement for query, unless it has run with other types of argument.
// MySQL remembers those, and would convert a later string to an earlier number's type.
func (sc *statementCache) get(query string, args []driver.NamedValue) *statement {
	s := sc.statements[query]
	if s == nil {
		return nil
	}
	if !s.noteTypes(args) {
		sc.remove(s)
		return nil
	}
	sc.clock++
	s.lastUsed = sc.clock
	return s
}

// shrink gives the server its statements back, and from then on keeps half as many.
func (sc *statementCache) shrink() {
	if held := len(sc.statements); held > 0 {
		sc.capacity = max(held/2, 1)
	}
	sc.clear()
}

// add keeps s, or else has it closed after the call.
func (sc *statementCache) add(s *statement) {
	// MySQL fixes the type of a user variable when it prepares a statement.
	if sc.capacity == 0 || s.verb == verbOther || len(s.query) > maxCacheBytes/4 || mentionsUserVariable(s.query) {
		sc.closing = append(sc.closing, s.id)
		return
	}
	if sc.statements == nil {
		sc.statements = map[string]*statement{}
	}
	if older := sc.statements[s.query]; older != nil {
		sc.remove(older)
	}
	sc.clock++
	s.lastUsed, sc.grew = sc.clock, true
	sc.statements[s.query] = s
}

func (sc *statementCache) remove(s *statement) {
	if sc.statements[s.query] == s {
		delete(sc.statements, s.query)
		sc.closing = append(sc.closing, s.id)
	}
}

func (sc *statementCache) clear() {
	for _, s := range sc.statements {
		sc.remove(s)
	}
}

// trim evicts the statements that were used longest ago, until the rest are within bounds.
func (sc *statementCache) trim() {
	for sc.grew {
		var victim *statement
		size := 0
		for _, s := range sc.statements {
			if s.size() > maxCacheBytes {
				s.lastUsed = 0
			}
			if size += s.size(); victim == nil || s.lastUsed < victim.lastUsed {
				victim = s
			}
		}
		if sc.grew = len(sc.statements) > sc.capacity || size > maxCacheBytes; sc.grew {
			sc.remove(victim)
		}
	}
}

// tracking is whether the server reports a change to the variables in preparedWith.
type tracking uint8

const (
	untracked tracking = iota
	tracked
	untrackable
)

// preparedWith are the variables that a server may build into a prepared statement,
// but for those whose changes it reports unasked.
const preparedWith = "div_precision_increment,group_concat_max_len,lc_time_names,default_week_format," +
	"sql_select_limit,sql_auto_is_null,max_sort_length,collation_connection"

// beforeCall keeps a procedure that sets a variable from leaving statements out of date.
func (c *conn) beforeCall() {
	if c.tracking == untracked && len(c.cache.statements) > 0 {
		c.tracking = untrackable
		const track = "SET session_track_system_variables = CONCAT_WS(',', NULLIF(@@session_track_system_variables, ''), '" + preparedWith + "')"
		if c.caps.Has(mysqlwire.CapSessionTrack) && c.simple(append(c.beginQuery(), track...)) == nil {
			c.tracking = tracked
		}
	}
	if c.tracking == untrackable {
		for _, s := range c.cache.statements {
			if s.verb != verbCall {
				c.cache.remove(s)
			}
		}
	}
}

// closeStatements closes the statements that are waiting for it. No reply may be due.
func (c *conn) closeStatements() {
	for _, id := range c.cache.closing {
		// A failure closes the connection, which the next call finds out.
		if c.command(mysqlwire.AppendStatementCommand(c.stream.Begin(), mysqlwire.ComCloseStatement, id)) != nil {
			break
		}
	}
	c.cache.closing = c.cache.closing[:0]
}
