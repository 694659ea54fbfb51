package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/millrace/millrace/transfer"
)

// tablesFlags choose tables.
type tablesFlags struct {
	Table   []string `short:"t" sep:"none" placeholder:"T" help:"A table. May be repeated."`
	All     bool     `help:"Every table."`
	Exclude []string `sep:"none" placeholder:"PATTERN" help:"Leave out a table, or those that match a pattern such as 'tmp_*'. May be repeated."`
	Where   string   `placeholder:"SQL" help:"Only the rows that meet this condition, of each table."`
}

func (t tablesFlags) tables() transfer.Tables {
	return transfer.Tables{All: t.All, Names: t.Table, Exclude: t.Exclude, Where: t.Where}
}

// single returns the table's name if just one is named.
func (t tablesFlags) single() string {
	if len(t.Table) != 1 || t.All || t.Exclude != nil {
		return ""
	}
	return t.Table[0]
}

func splitLists(lists []string) (names []string) {
	for _, list := range lists {
		names = append(names, kong.SplitEscaped(list, ',')...)
	}
	return names
}

// tellTables gives each table that is done a line, and those that differ their differences.
func (c *console) tellTables(tables []transfer.TableResult) {
	for _, t := range tables {
		if len(tables) > 1 && t.Status == transfer.Done && t.Err == nil {
			c.sayf("%s: %s%s", oneLine(t.Table), count(t.Rows, "row"), changes(t))
		}
		for _, line := range t.Differences {
			fmt.Fprintf(c.stdout, "%s: %s\n", oneLine(t.Table), oneLine(line))
		}
	}
}

func changes(t transfer.TableResult) (text string) {
	if t.Changed != nil {
		text = "; " + grouped(*t.Changed) + " new or changed"
	}
	if t.Deleted > 0 {
		text += ", " + grouped(t.Deleted) + " deleted"
	}
	return text
}

// standing says which tables a failed run has done. It is empty if there are none.
func standing(tables []transfer.TableResult) string {
	const mostNamed = 20
	var done, rest []string
	for _, t := range tables {
		if t.Status == transfer.Done || t.Status == transfer.DoneEarlier {
			done = append(done, t.Table)
		} else {
			rest = append(rest, t.Table)
		}
	}
	list := func(names []string) string {
		if len(names) > mostNamed {
			names = append(slices.Clip(names[:mostNamed]), fmt.Sprintf("and %d more", len(names)-mostNamed))
		}
		return strings.Join(names, ", ")
	}
	switch {
	case done == nil:
		return ""
	case rest == nil:
		return "all of the rows were stored"
	}
	return fmt.Sprintf("done: %s; not done: %s; run again with --resume to go on", list(done), list(rest))
}
