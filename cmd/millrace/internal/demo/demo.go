// Package demo is the database behind `millrace demo`: generated tables held in
// memory, and a handler that answers a fixed list of statements about them.
package demo

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/server"
)

// The only account.
const User, Password = "demo", "demo"

// Daily selects what the daily count counts by.
const Daily = "SELECT siteID, zoneID, poolID, mediaID, campaignID FROM hits"

const byCampaign = "SELECT campaignID, COUNT(*) FROM hits GROUP BY campaignID"

// Statements lists what the server answers, for people.
const Statements = `  SELECT * FROM hits
  SELECT * FROM lineitem
  SELECT * FROM <table> LIMIT <n>
  SELECT TOP <n> * FROM <table>
  SELECT COUNT(*) FROM <table>
  ` + Daily + `
  ` + byCampaign + `
  SHOW TABLES`

// A Database holds the tables, which are generated when first asked for.
type Database struct {
	tables map[string]func() (*frame.Table, error)
}

// New returns a database whose tables have so many rows each. Their generation
// passes through watch, which may count it or stop it.
func New(rows int, watch func(frame.Stream) frame.Stream) *Database {
	hold := func(table frame.Stream) func() (*frame.Table, error) {
		return sync.OnceValues(func() (*frame.Table, error) { return frame.Collect(watch(table)) })
	}
	return &Database{map[string]func() (*frame.Table, error){
		"hits": hold(workload.Hits(rows)), "lineitem": hold(workload.Lineitem(rows)),
	}}
}

// Generate makes the named tables now.
func (d *Database) Generate(names ...string) error {
	for _, name := range names {
		if _, err := d.tables[name](); err != nil {
			return err
		}
	}
	return nil
}

// Server returns a server of the database.
func (d *Database) Server() *server.Server {
	return &server.Server{
		Password: func(user string) (string, bool) { return Password, user == User },
		Handler:  server.HandlerFunc(d.serve),
		Describe: d.describe,
	}
}

func (d *Database) serve(_ context.Context, req *server.Request, w *server.Reply) error {
	switch req.Kind {
	case server.Begin, server.Commit, server.Rollback, server.Use:
		return nil // nothing changes, and every database is this one
	}
	result, err := d.result(req.Text)
	if err != nil {
		return err
	}
	return w.Frames(result)
}

func (d *Database) describe(_ context.Context, req *server.Request) ([]frame.Field, error) {
	result, err := d.result(req.Text)
	if err != nil {
		return nil, err
	}
	for f, err := range result {
		if err != nil {
			return nil, err
		}
		return f.Fields(), nil
	}
	return nil, nil
}

var (
	unquote   = strings.NewReplacer("`", "", "[", "", "]", "", `"`, "", ";", " ", ",", ", ")
	scan      = regexp.MustCompile(`^select (?:top (\d{1,9}) )?(\*|count\(\*\)) from (hits|lineitem)(?: limit (\d{1,9}))?$`)
	errListed = &server.Error{Message: "the demo answers only these statements:\n" + Statements}
)

// plain drops the differences of case, spacing and quoting between statements.
func plain(statement string) string {
	return strings.Join(strings.Fields(unquote.Replace(strings.ToLower(statement))), " ")
}

func (d *Database) result(statement string) (frame.Stream, error) {
	statement = plain(statement)
	if match := scan.FindStringSubmatch(statement); match != nil {
		top, columns, table, limit := match[1], match[2], match[3], match[4]
		result := d.scan(table)
		if columns != "*" {
			result = frame.Group(result, nil, frame.Count())
		}
		for _, text := range []string{top, limit} {
			if n, err := strconv.Atoi(text); err == nil {
				result = frame.Limit(result, n)
			}
		}
		return result, nil
	}
	switch statement {
	case plain(Daily):
		return frame.Project(d.scan("hits"), "siteID", "zoneID", "poolID", "mediaID", "campaignID"), nil
	case plain(byCampaign):
		return frame.Group(d.scan("hits"), []string{"campaignID"}, frame.Count()), nil
	case "show tables":
		return tableNames, nil
	}
	return nil, errListed
}

func (d *Database) scan(name string) frame.Stream {
	table, err := d.tables[name]()
	if err != nil {
		return func(yield func(*frame.Frame, error) bool) { yield(nil, err) }
	}
	return table.Scan()
}

func tableNames(yield func(*frame.Frame, error) bool) {
	f := frame.New(frame.Field{Name: "table", Type: frame.Type{Kind: frame.String, Length: 64}, NotNull: true})
	f.Column(0).AppendString("hits")
	f.Column(0).AppendString("lineitem")
	yield(f, nil)
}
