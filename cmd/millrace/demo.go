package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/cmd/millrace/internal/demo"
	"github.com/millrace/millrace/frame"
)

type demoCommand struct {
	URL   string `arg:"" optional:"" help:"Count this database's table hits instead."`
	Rows  *int   `placeholder:"N" help:"How many rows to generate: by default 5000000, or with --serve, 1000000 for each table."`
	Serve bool   `help:"Stay up for other clients, as user demo with password demo."`
	MySQL string `name:"mysql" placeholder:"ADDR" help:"With --serve, the port or host:port for MySQL clients (127.0.0.1:13306)."`
	MSSQL string `name:"mssql" placeholder:"ADDR" help:"With --serve, the same for SQL Server clients (127.0.0.1:11433)."`
}

func (*demoCommand) Help() string {
	return `The demo generates a day of an ad network's hits, serves them on loopback, reads them back over
both protocols, and counts them by site, zone, pool, media and campaign.

Examples:

  millrace demo
  millrace demo --serve --rows 10000 --mysql 3306
  millrace demo mysql://app@localhost/ads

With --serve it answers:

` + demo.Statements
}

func (d *demoCommand) Run(ctx context.Context, c *console) error {
	const mostRows = 200_000_000
	switch {
	case d.URL != "" && (d.Serve || d.Rows != nil):
		return usagef("--serve and --rows are for generated hits, not for a URL's")
	case !d.Serve && d.MySQL+d.MSSQL != "":
		return usagef("--mysql and --mssql go with --serve")
	case d.rows() < 0 || d.rows() > mostRows:
		return usagef("--rows is from 0 to %d, as the rows are held in memory", mostRows)
	case d.Serve:
		return d.serve(ctx, c)
	case d.URL != "":
		return countAndReport(ctx, c, 0, "", d.URL)
	}
	began := time.Now()
	s, err := startDemo(ctx, c, d.rows(), "0", "0", "hits")
	if err != nil {
		return err
	}
	defer s.Close()
	fmt.Fprintf(c.stdout, "Generated a day of %s in %s, and serving them on loopback.\n", count(int64(d.rows()), "ad hit"), duration(time.Since(began)))
	const footnote = `The figures include the server, which ran in this process.
Next, try "millrace demo --serve" with any client, or "millrace export --help".`
	return countAndReport(ctx, c, int64(d.rows()), footnote, s.urls...)
}

func (d *demoCommand) rows() int {
	switch {
	case d.Rows != nil:
		return *d.Rows
	case d.Serve:
		return 1_000_000
	}
	return 5_000_000
}

// A dailyCount is the hits of one day by each of five IDs, and what counting them cost.
type dailyCount struct {
	hits        int64
	elapsed     time.Duration
	allocations uint64
	distinct    [len(dimensions)]int
	campaigns   []campaign // the most hit first
}

type campaign struct {
	ID   sql.Null[int64] `db:"campaignID"`
	Hits int64           `db:"count"`
}

var dimensions = [...]string{"siteID", "zoneID", "poolID", "mediaID", "campaignID"}

func countAndReport(ctx context.Context, c *console, expected int64, footnote string, urls ...string) error {
	fmt.Fprintf(c.stdout, "Reading every hit, and counting by site, zone, pool, media and campaign:\n\n")
	var first *dailyCount
	for _, url := range urls {
		db, err := c.open(url, anySide)
		if err != nil {
			return err
		}
		if err := db.PingContext(ctx); err != nil { // the login is not timed
			return cmp.Or(err, db.Close())
		}
		label := fmt.Sprintf("  %-19s", db.protocol+" protocol")
		p := c.newProgress(label).start(expected, 0)
		day, err := countHits(p.watch(ctx, millrace.Frames(ctx, db, demo.Daily)))
		p.stop()
		if err := cmp.Or(err, db.Close()); err != nil {
			return err
		}
		fmt.Fprintf(c.stdout, "%s  %s in %s, %s rows/s, %s\n", label,
			count(day.hits, "row"), duration(day.elapsed), rate(day.hits, day.elapsed), count(int64(day.allocations), "allocation"))
		if first = cmp.Or(first, day); first.distinct != day.distinct || !slices.Equal(first.campaigns, day.campaigns) {
			return errors.New("the two protocols gave different counts")
		}
	}
	_, err := fmt.Fprintln(c.stdout, strings.TrimRight(first.report()+"\n"+footnote, "\n"))
	return err
}

func countHits(hits frame.Stream) (*dailyCount, error) {
	var groupings [len(dimensions)]*frame.Grouping
	for i, name := range dimensions {
		groupings[i] = frame.NewGrouping([]string{name}, frame.Count())
	}
	day := new(dailyCount)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	began := time.Now()
	for f, err := range hits {
		for i := 0; i < len(groupings) && err == nil; i++ {
			err = groupings[i].Add(f)
		}
		if err != nil {
			return nil, err
		}
		day.hits += int64(f.Len())
	}
	day.elapsed = max(time.Since(began), time.Microsecond)
	runtime.ReadMemStats(&after)
	day.allocations = after.Mallocs - before.Mallocs
	return day, day.collect(groupings)
}

func (d *dailyCount) collect(groupings [len(dimensions)]*frame.Grouping) error {
	for i, grouping := range groupings {
		for f, err := range grouping.Frames() {
			if err != nil {
				return err
			}
			d.distinct[i] += f.Len()
		}
	}
	for c, err := range millrace.StructsOf[campaign](groupings[len(groupings)-1].Frames()) {
		if err != nil {
			return err
		}
		d.campaigns = append(d.campaigns, c)
	}
	slices.SortFunc(d.campaigns, func(a, b campaign) int { return cmp.Or(cmp.Compare(b.Hits, a.Hits), cmp.Compare(a.ID.V, b.ID.V)) })
	return nil
}

func (d *dailyCount) report() string {
	var text strings.Builder
	n := func(i int) string { return grouped(int64(d.distinct[i])) }
	fmt.Fprintf(&text, "\n%s sites, %s zones, %s pools, %s media and %s campaigns. The top campaigns:\n\n", n(0), n(1), n(2), n(3), n(4))
	fmt.Fprintf(&text, "  %8s  %8s\n", "campaign", "hits")
	for _, c := range d.campaigns[:min(len(d.campaigns), 5)] {
		id := "NULL"
		if c.ID.Valid {
			id = strconv.FormatInt(c.ID.V, 10)
		}
		fmt.Fprintf(&text, "  %8s  %8s\n", id, grouped(c.Hits))
	}
	return text.String()
}
