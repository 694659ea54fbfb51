package mysql

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/driverkit"
)

// verdict reads the answer to a statement that held rows. The complaint is the
// server's objection to one of them, be it an error or only a warning.
func (s *sink) verdict(rows span) (complaint *MySQLError, err error) {
	c := s.c
	if err = c.nextResult(); err == nil {
		err = s.readReturned()
	}
	if err == nil {
		err = c.drain()
	}
	s.failed = err != nil
	if e, ok := errors.AsType[*MySQLError](err); ok && c.lost == nil && e.isAboutARow() {
		return e, nil
	}
	if err != nil {
		return nil, s.noteRollback(err)
	}
	ok, hadRows := c.reply.ok, c.reply.shape != nil
	if complaint, err = c.firstWarning(int(ok.Warnings)); complaint != nil || err != nil {
		return complaint, err
	}
	// An update counts twice or not at all, and rows that come back are counted at the end.
	if count := rows.to - rows.from; ok.AffectedRows != uint64(count) && s.bulk.Key == nil && !hadRows {
		return nil, fmt.Errorf("mysql: the server stored %d of a batch of %d rows, and gave no reason", ok.AffectedRows, count)
	}
	if s.returnsByID() {
		return nil, s.keepID(ok.LastInsertID)
	}
	return nil, nil
}

// noteRollback finds out whether an error has ended the caller's whole transaction, and with it the savepoint.
func (s *sink) noteRollback(err error) error {
	if c := s.c; s.joins && c.lost == nil && mayRollBack(err) {
		if err = c.checkTransaction(c.reply, err); !c.isOpen() {
			s.undo = ""
		}
	}
	return err
}

// harmless are the warnings that speak of a statement, and not of its rows: of
// deprecated syntax or character sets, and of statement-based replication.
var harmless = []uint16{1287, 1592, 1681, 3719}

var errUnlisted = errors.New("mysql: the server does not list all of its warnings about a batch of rows")

// firstWarning returns the first of the last statement's warnings that may be about a row.
func (c *conn) firstWarning(count int) (*MySQLError, error) {
	if count == 0 {
		return nil, nil
	}
	warnings, err := c.ask("SHOW WARNINGS LIMIT " + strconv.Itoa(listedWarnings))
	if err != nil {
		return nil, err
	}
	for i, warning := range warnings {
		if len(warning) != 3 {
			return nil, malformed("SHOW WARNINGS has not three columns")
		}
		number, _ := strconv.ParseUint(warning[1], 10, 16)
		if e := (&MySQLError{Number: uint16(number), Message: warning[2]}); !slices.Contains(harmless, e.Number) {
			copy(e.SQLState[:], c.stateOfWarning(i+1))
			return e, nil
		}
	}
	if len(warnings) < count {
		return nil, fmt.Errorf("%w: it has %d, and lists %d", errUnlisted, count, len(warnings))
	}
	return nil, nil
}

// stateOfWarning returns the SQLSTATE that SHOW WARNINGS leaves out, or "" if the server cannot tell.
func (c *conn) stateOfWarning(position int) string {
	if c.exec("GET DIAGNOSTICS CONDITION "+strconv.Itoa(position)+" @millrace_state = RETURNED_SQLSTATE") != nil {
		return ""
	}
	state, err := c.askRow("SELECT @millrace_state")
	if err != nil || len(state[0]) != len(MySQLError{}.SQLState) {
		return ""
	}
	return state[0]
}

func (e *MySQLError) isAboutARow() bool {
	const noPartition, checkFailed, wrongValue = 1526, 3819, 1366
	switch string(e.SQLState[:2]) {
	case "01", "22", "23", "44", "45":
		return true
	}
	return e.Number == noPartition || e.Number == checkFailed || e.Number == wrongValue
}

var atRow = regexp.MustCompile(` at row (\d+)$`)

// blame finds the row that a complaint is about.
func (s *sink) blame(rows span, complaint *MySQLError) error {
	row := -1
	if rows.to-rows.from == 1 {
		row = rows.from
	} else if match := atRow.FindStringSubmatch(complaint.Message); match != nil && s.columnIn(complaint.Message) != "" {
		if n, _ := strconv.Atoi(match[1]); n >= 1 && n <= rows.to-rows.from {
			row = rows.from + n - 1
		}
	}
	if row < 0 && s.table.transactional {
		row, complaint = s.bisect(rows, complaint)
	}
	complaint.Message = atRow.ReplaceAllString(complaint.Message, "") // it counts from the batch's start
	if row < 0 {
		return fmt.Errorf("mysql: one of rows %d to %d was refused: %w", s.sent.before+int64(rows.from)+1, s.sent.before+int64(rows.to), s.explainGuard(complaint))
	}
	refusal := &driverkit.RowError{Row: s.sent.before + int64(row) + 1, Column: s.columnIn(complaint.Message), Err: s.explainGuard(complaint)}
	if refusal.Err == driverkit.ErrOtherID {
		refusal.Column = s.targets[s.bulk.Roles.UpdateFor(nil).Compared[0]].Name
	}
	if complaint.Number != erBadNull {
		return refusal
	}
	for i, t := range s.targets {
		if s.sent.Column(i).IsNull(row) && strings.Contains(complaint.Message, "'"+t.Name+"'") {
			refusal.Column, refusal.Err = t.Name, fmt.Errorf("%w: %w", driverkit.ErrNull, complaint)
		}
	}
	return refusal
}

// columnIn returns the written column that a message ends by naming, or "".
func (s *sink) columnIn(message string) string {
	message = strings.TrimSuffix(atRow.ReplaceAllString(message, ""), ".")
	for _, t := range s.targets {
		if strings.HasSuffix(message, "column '"+t.Name+"'") || strings.HasSuffix(message, "."+t.Name+"'") && strings.Contains(message, "column '") ||
			strings.HasSuffix(message, "`.`"+t.Name+"`") && strings.Contains(message, "column `") {
			return t.Name
		}
	}
	return ""
}

// bisect finds the first refused row when the server does not say, as for a duplicate
// key, by writing halves of the batch again. All of that is rolled back with the rest.
// It returns -1 if the complaint does not come again.
func (s *sink) bisect(rows span, complaint *MySQLError) (int, *MySQLError) {
	for refused := true; rows.from < rows.to; {
		if refused {
			if err := s.c.exec(s.undoOne); err != nil || s.c.reply.ok.Warnings > 0 {
				break // the warning: a trigger wrote where it cannot be undone
			}
		}
		half, err := s.send(span{rows.from, (rows.from + rows.to + 1) / 2})
		if err != nil {
			break
		}
		again, err := s.verdict(half)
		if refused = again != nil; err != nil {
			break
		}
		switch {
		case !refused:
			rows.from = half.to
		case half.to-half.from == 1:
			return half.from, again
		default:
			rows.to = half.to
		}
	}
	return -1, complaint
}
