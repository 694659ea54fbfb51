package mysql

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/sqltext"
)

// A server writes a FLOAT with six digits, so only a prepared statement's rows have its
// value. Preparing every query would cost each new text a round trip, and running one
// again once its columns are known is not safe. So a pool prepares each form of query once.

// unfixedDecimals is the Decimals of a float that has no declared places.
const unfixedDecimals = 31

func isRoundedAsText(column mysqlrow.Column) bool {
	return column.Type == mysqlrow.TypeFloat || column.Type == mysqlrow.TypeDouble && column.Decimals < unfixedDecimals
}

func isSixDigitsAsText(column mysqlrow.Column) bool {
	return column.Type == mysqlrow.TypeFloat && column.Decimals >= unfixedDecimals
}

// roundsFloats reports whether the facts are those of a MySQL or MariaDB. Package server writes every digit.
func roundsFloats(known facts) bool {
	host := known["@@hostname"]
	return host != "" && host != "millrace"
}

// exactForms are the forms of the queries whose results lose nothing as text.
type exactForms struct {
	mu    sync.RWMutex
	forms map[uint64]bool
}

func (e *exactForms) has(form uint64) bool {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.forms[form]
}

func (e *exactForms) add(form uint64) {
	const maxForms = 4096
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.forms == nil || len(e.forms) == maxForms {
		e.forms = map[uint64]bool{}
	}
	e.forms[form] = true
}

func (e *exactForms) forget() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.forms = nil
}

var formSeed = maphash.MakeSeed()

// formOf hashes a query without its values, and reports whether it names a table or calls a function.
func (c *conn) formOf(query string) (form uint64, mayHaveFloats bool) {
	var h maphash.Hash
	h.SetSeed(formSeed)
	for token, rest := sqltext.MySQL.Next(query); token.Kind != sqltext.End; token, rest = sqltext.MySQL.Next(rest) {
		switch {
		case token.Text[0] == '\'', token.Text == ",", token.Text == "-", token.Text == ".":
		case token.Text[0] <= '9' && token.Kind == sqltext.Word && strings.TrimLeft(token.Text, "0123456789") == "":
		default:
			mayHaveFloats = mayHaveFloats || token.Text == "(" || token.Is("FROM") || token.Is("TABLE")
			h.WriteString(token.Text)
			h.WriteByte(' ')
		}
	}
	if form = h.Sum64(); c.ownTables {
		form += uint64(c.id) + 1
	}
	return form, mayHaveFloats
}

// tablesMayHaveChanged follows a statement that may have changed what a query's names stand for.
func (c *conn) tablesMayHaveChanged() {
	if word, _ := firstWord(c.reply.query); c.pool != nil && (!strings.EqualFold(word, "SET") || c.maySendSeveral()) {
		c.ownTables = true
		c.pool.exact.forget()
	}
}

// needsBinaryRows reports whether a query without arguments could lose digits as text.
func (c *conn) needsBinaryRows(query string) (bool, error) {
	if !c.roundsFloats || c.cfg.InterpolateParams || c.cfg.holdsSeveral(query) {
		return false, nil
	}
	if verb := verbOf(query); verb != verbRead { // preparing these tells nothing of their results
		return verb == verbCall || verb == verbWrite && mentions(query, "returning"), nil
	}
	form, mayHaveFloats := c.formOf(query)
	if !mayHaveFloats || c.pool.exact.has(form) || readsDiagnostics(query) {
		return false, nil
	}
	if s := c.cache.statements[query]; s != nil && c.hasRoundedFloats(s) {
		return true, nil
	}
	s, err := c.prepare(strings.Clone(query))
	switch number := errorNumber(err); {
	case c.lost != nil, mayRollBack(err), err != nil && number == 0:
		return false, err
	case err == nil && len(s.types) == 0 && c.hasRoundedFloats(s):
		c.keep(s)
		return true, nil
	case err == nil:
		c.cache.closing = append(c.cache.closing, s.id)
		c.closeStatements()
	case number != erUnsupportedPS && number != erUnknownCommand: // as text it works, or fails in its own words
		return false, nil
	}
	c.pool.exact.add(form)
	return false, nil
}

func (c *conn) hasRoundedFloats(s *statement) bool {
	return s.shape != nil && c.parse(s.shape) == nil && slices.ContainsFunc(s.shape.columns, isSixDigitsAsText)
}

// checkFloats refuses a result that came as text after all, if that has cost it digits.
func (c *conn) checkFloats(columns []mysqlrow.Column, typed bool) error {
	if c.reply.statement != nil || c.reply.verb == verbShow || !typed && (!c.roundsFloats || c.cfg.InterpolateParams) {
		return nil
	}
	loses := isSixDigitsAsText
	if typed {
		loses = isRoundedAsText
	}
	at := slices.IndexFunc(columns, loses)
	if at < 0 {
		return nil
	}
	c.pool.exact.forget()
	return fmt.Errorf("mysql: column %q would lose digits, as the statement was not prepared, and the server rounds such a float in text: "+
		"send one statement at a time, raise max_prepared_stmt_count, CAST the column AS DOUBLE or, if its table has just changed, ask again", columns[at].Name)
}
