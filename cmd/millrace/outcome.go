package main

import (
	"errors"
	"fmt"

	"github.com/millrace/millrace/transfer"
)

var leftWords = map[transfer.Left]string{
	transfer.LeftNothing:  "nothing was stored",
	transfer.LeftTable:    "no rows were stored, but the new table may remain",
	transfer.LeftSomeRows: "some of the rows may be stored",
	transfer.LeftUnknown:  "all of the rows were stored, or none",
}

// endWrite says how a load or a copy ended. Done tells of a success.
func (c *console) endWrite(flags targetFlags, result transfer.Result, err error, done func()) error {
	if flags.DryRun && result.Statement != "" {
		if _, failure := fmt.Fprintln(c.stdout, result.Statement+";"); err == nil {
			err = failure
		}
	}
	switch c.end(result); {
	case err != nil:
		if c.stored = standing(result.Tables); c.stored == "" || flags.DryRun {
			c.stored = leftWords[result.Left]
		}
	case flags.DryRun:
		c.sayf("Checked %s, and changed nothing. Only a real run checks %s.", count(result.Rows, "row"), result.Unchecked)
	default:
		done()
	}
	return err
}

// exportedBefore says what a failed export has left at its output.
func exportedBefore(err error, pieces, out string, isStream bool, rows int64) string {
	if kept, ok := errors.AsType[*transfer.UnfinishedError](err); ok {
		return fmt.Sprintf("%d of %d %s are kept in %s; run again with --resume to go on", kept.PartsDone, kept.Parts, pieces, kept.Folder)
	}
	if isStream && rows > 0 {
		return fmt.Sprintf("%s is incomplete, with at most %s", out, count(rows, "row"))
	}
	return "nothing was stored in " + out
}
