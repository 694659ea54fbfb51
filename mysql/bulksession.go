package mysql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// A bulkSession is what a bulk write knows of its session.
type bulkSession struct {
	isKnown bool // else the settings are empty, but for autocommit

	charset                   string
	localFiles                bool
	hasRowAlias, hasReturning bool // in an INSERT

	original, current settings
}

// settings are the values of the variables that a bulk write may change while it
// runs. One that the server lacks is empty.
type settings [len(settingNames)]string

const (
	// These decide whether a value is stored as it was sent, and whether we hear if it is not.
	sqlMode = iota
	sqlNotes
	maxErrorCount
	selectLimit // which can hide columns from SHOW COLUMNS
	autocommit
	firstTimeout // from here on, each ends an idle session
)

var settingNames = [...]string{
	"sql_mode", "sql_notes", "max_error_count", "sql_select_limit", "autocommit",
	"wait_timeout", "idle_transaction_timeout", "idle_write_transaction_timeout", "idle_readonly_transaction_timeout",
}

const (
	askSettings = "SELECT @@character_set_client, @@local_infile + 0, 0 /*!80019 + 1 */, 0 /*M!100500 + 1 */, " +
		"@@sql_mode, @@sql_notes + 0, @@max_error_count, @@sql_select_limit, @@autocommit + 0, @@wait_timeout " +
		"/*M!100300 , @@idle_transaction_timeout, @@idle_write_transaction_timeout, @@idle_readonly_transaction_timeout */ LIMIT 1"

	// The servers' defaults.
	unlimitedRows  = "18446744073709551615"
	listedWarnings = 64
	idleSeconds    = 8 * 60 * 60
)

var (
	plainWord  = regexp.MustCompile(`^\w+$`)
	plainModes = regexp.MustCompile(`^[\w,]*$`)
)

func (c *conn) askBulkSession() (s bulkSession, err error) {
	v, err := c.askRow(askSettings)
	if err != nil {
		return s, err
	}
	const first = 4 // of the settings
	if len(v) <= first+firstTimeout || !plainWord.MatchString(v[0]+strings.Join(v[first+1:], "")) || !plainModes.MatchString(v[first]) {
		return s, malformed("the server's variables make no sense")
	}
	if hidesBackslash(v[0]) {
		return s, fmt.Errorf("mysql: a bulk write is unsafe with character set %s: connect with utf8mb4", v[0])
	}
	s = bulkSession{
		isKnown: true, charset: v[0], localFiles: v[1] == "1" && c.caps.Has(mysqlwire.CapLocalFiles),
		hasRowAlias: v[2] == "1", hasReturning: v[3] == "1",
	}
	if s.charset == "utf8" || s.charset == "utf8mb3" { // naming which draws a warning each time
		s.charset = "utf8mb4"
	}
	copy(s.original[:], v[first:])
	s.current = s.original
	return s, nil
}

// assumeBulkSession returns what is known without asking, if that will do for a small write.
func (c *conn) assumeBulkSession() (s bulkSession, ok bool) {
	s.charset, s.original[autocommit] = "utf8mb4", "1"
	if c.isManual() {
		s.original[autocommit] = "0"
	}
	s.current = s.original
	return s, c.utf8 && (!c.moved || c.caps.Has(mysqlwire.CapSessionTrack))
}

// forWaiting returns the session's own settings, with time enough for a slow source.
func (s *bulkSession) forWaiting() settings {
	wanted := s.original
	for i := firstTimeout; i < len(wanted); i++ {
		if seconds, _ := strconv.Atoi(wanted[i]); seconds > 0 && seconds < idleSeconds {
			wanted[i] = strconv.Itoa(idleSeconds)
		}
	}
	return wanted
}

// forWriting also keeps only those of the session's modes that say which values are
// valid. Usually that is all of them.
func (s *bulkSession) forWriting() settings {
	if !s.isKnown {
		return s.original
	}
	wanted := s.forWaiting()
	modes := slices.DeleteFunc(strings.Split(wanted[sqlMode], ","), func(mode string) bool {
		switch mode {
		case "STRICT_TRANS_TABLES", "STRICT_ALL_TABLES", "NO_ZERO_DATE", "NO_ZERO_IN_DATE", "ALLOW_INVALID_DATES", "ERROR_FOR_DIVISION_BY_ZERO",
			"NO_AUTO_VALUE_ON_ZERO", "ONLY_FULL_GROUP_BY", "NO_ENGINE_SUBSTITUTION", "NO_AUTO_CREATE_USER", "NO_UNSIGNED_SUBTRACTION":
			return false
		}
		return true
	})
	wanted[sqlMode], wanted[sqlNotes], wanted[selectLimit] = strings.Join(modes, ","), "1", unlimitedRows
	if listed, _ := strconv.Atoi(wanted[maxErrorCount]); listed < listedWarnings {
		wanted[maxErrorCount] = strconv.Itoa(listedWarnings)
	}
	return wanted
}

func (s *settings) setMode(mode string, on bool) {
	if strings.Contains(s[sqlMode], mode) == on {
		return
	}
	modes := slices.DeleteFunc(strings.Split(s[sqlMode], ","), func(other string) bool { return other == mode || other == "" })
	if on {
		modes = append(modes, mode)
	}
	s[sqlMode] = strings.Join(modes, ",")
}

// set changes the variables that differ, if any.
func (s *bulkSession) set(c *conn, wanted settings) error {
	var assignments []string
	for i, value := range wanted {
		switch {
		case value == s.current[i]:
			continue
		case i == sqlMode && value == "": // under EMPTY_STRING_IS_NULL, '' would not do
			value = "0"
		case i == sqlMode:
			value = "'" + value + "'"
		}
		assignments = append(assignments, settingNames[i]+" = "+value)
	}
	if s.current = wanted; assignments == nil {
		return nil
	}
	// It is all put back, so the session's prepared statements may stay, as after no other SET.
	statement := "SET " + strings.Join(assignments, ", ")
	c.expect(statement, verbTransaction, nil)
	if err := c.command(append(c.beginQuery(), statement...)); err != nil {
		return err
	}
	return c.nextResult()
}

func (s *bulkSession) restore(c *conn) {
	if s.set(c, s.original) != nil {
		c.close(ErrInvalidConn)
	}
}
