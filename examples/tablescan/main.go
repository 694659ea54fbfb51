// Tablescan shows the path from an engine's storage to the wire. It keeps two
// tables as packed key/value tuples, and serves them to MySQL clients through
// frames and operators, without boxing a value:
//
//	go run ./examples/tablescan &
//	mariadb -h 127.0.0.1 -P 3307 -u demo -pdemo -e 'SELECT * FROM alltypes LIMIT 10'
//
// An engine would plan its pipelines from SQL. This one has a fixed list, and
// answers any other statement with that list.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/millrace/millrace/examples/tablescan/store"
	"github.com/millrace/millrace/examples/tablescan/tables"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/server"
)

func main() {
	address := flag.String("listen", "127.0.0.1:3307", "the address to serve on")
	rows := flag.Int("rows", 10_000, "the rows in each table")
	flag.Parse()
	plans, err := load(*rows)
	if err != nil {
		log.Fatal(err)
	}
	l, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("serving on %s to user demo, password demo\n", l.Addr())
	log.Fatal(newServer(plans).ServeMySQL(l))
}

// plans has a pipeline for each statement. Connections share them: a stream
// keeps its state in the loop that reads it.
type plans map[string]frame.Stream

const (
	airFreight = "SELECT l_orderkey, l_comment FROM lineitem WHERE l_shipmode = 'AIR' AND l_discount >= 0.09"
	pricing    = "SELECT l_returnflag, l_linestatus, COUNT(*), SUM(l_extendedprice), MAX(l_shipdate) FROM lineitem" +
		" WHERE l_shipdate <= '1998-09-02' GROUP BY l_returnflag, l_linestatus"
)

func load(rows int) (plans, error) {
	p := plans{}
	for _, t := range tables.All(rows) {
		packed, err := store.Load(t.Rows, t.KeyColumns)
		if err != nil {
			return nil, err
		}
		p["SELECT * FROM "+t.Name] = packed.Scan()
		p["SELECT * FROM "+t.Name+" LIMIT 10"] = frame.Limit(packed.Scan(), 10)
	}
	lineitem := p["SELECT * FROM lineitem"]
	p[airFreight] = frame.Project(
		frame.Filter(lineitem, frame.And(frame.Equal("l_shipmode", "AIR"), frame.GreaterOrEqual("l_discount", "0.09"))),
		"l_orderkey", "l_comment")
	p[pricing] = frame.Group(
		frame.Filter(lineitem, frame.LessOrEqual("l_shipdate", "1998-09-02")),
		[]string{"l_returnflag", "l_linestatus"},
		frame.Count(), frame.Sum("l_extendedprice"), frame.Max("l_shipdate"))
	return p, nil
}

func (p plans) Serve(_ context.Context, req *server.Request, w *server.Reply) error {
	if req.Kind == server.Begin || req.Kind == server.Commit || req.Kind == server.Rollback {
		return nil // the tables never change
	}
	if rows, ok := p[strings.Trim(req.Text, "; \r\n")]; ok && req.Kind == server.Statement {
		return w.Frames(rows)
	}
	return fmt.Errorf("this server answers only:\n%s", strings.Join(slices.Sorted(maps.Keys(p)), "\n"))
}

func newServer(p plans) *server.Server {
	return &server.Server{Handler: p, Password: func(user string) (string, bool) { return "demo", user == "demo" }}
}
