package mysql

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/driverkit"
)

// verdict reads the answer to a statement that held rows. The complaint is the
// server's objection to one of them, be it an error or only a warning.
func (w *bulkWriter) verdict(rows span) (complaint *MySQLError, err error) {
	c := w.c
	if err = c.nextResult(); err == nil {
		err = c.drain()
	}
	if e, ok := errors.AsType[*MySQLError](err); ok && c.lost == nil && e.isAboutARow() {
		return e, nil
	}
	if err != nil {
		return nil, err
	}
	ok := c.reply.ok
	if ok.Warnings > 0 {
		warning, err := c.askRow("SHOW WARNINGS LIMIT 1")
		if err != nil || len(warning) != 3 {
			return nil, cmp.Or(err, malformed("SHOW WARNINGS has not three columns"))
		}
		number, _ := strconv.ParseUint(warning[1], 10, 16)
		return &MySQLError{Number: uint16(number), Message: warning[2]}, nil
	}
	if count := rows.to - rows.from; ok.AffectedRows != uint64(count) {
		return nil, fmt.Errorf("mysql: the server stored %d of a batch of %d rows, and gave no reason", ok.AffectedRows, count)
	}
	return nil, nil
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
func (w *bulkWriter) blame(rows span, complaint *MySQLError) error {
	row := -1
	if match := atRow.FindStringSubmatch(complaint.Message); match != nil && w.columnIn(complaint.Message) != "" {
		if n, _ := strconv.Atoi(match[1]); n >= 1 && n <= rows.to-rows.from {
			row = rows.from + n - 1
		}
	}
	if row < 0 && w.table.transactional {
		row, complaint = w.bisect(rows, complaint)
	}
	complaint.Message = atRow.ReplaceAllString(complaint.Message, "") // it counts from the batch's start
	if row < 0 {
		return fmt.Errorf("mysql: one of rows %d to %d was refused: %w", w.sent.before+int64(rows.from)+1, w.sent.before+int64(rows.to), complaint)
	}
	return &driverkit.RowError{Row: w.sent.before + int64(row) + 1, Column: w.columnIn(complaint.Message), Err: complaint}
}

// columnIn returns the written column that a message ends by naming, or "".
func (w *bulkWriter) columnIn(message string) string {
	message = strings.TrimSuffix(atRow.ReplaceAllString(message, ""), ".")
	for _, t := range w.targets {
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
func (w *bulkWriter) bisect(rows span, complaint *MySQLError) (int, *MySQLError) {
	for refused := true; rows.from < rows.to; {
		if refused {
			if err := w.c.exec("ROLLBACK TO " + batchSavepoint); err != nil || w.c.reply.ok.Warnings > 0 {
				break // the warning: a trigger wrote where it cannot be undone
			}
		}
		half, err := w.send(span{rows.from, (rows.from + rows.to + 1) / 2})
		if err != nil {
			break
		}
		again, err := w.verdict(half)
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
