package read

import (
	"database/sql"
	"slices"
	"strings"

	goclient "github.com/go-mysql-org/go-mysql/client"
	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	incumbent "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
	"github.com/millrace/millrace/peers/internal/replay"
)

const parseTime = "parseTime=true"

var ourMySQL, theirMySQL = databases.OurMySQL, databases.GoSQLDriver

func mysqlShapes() []shape {
	_, createWide := wideTable()
	return protocol{replay.ServeMySQL, databases.MySQLAt}.of(slices.Concat(mysqlOrderShapes(), []shape{
		{
			name: "mysql/hits", rows: 1_000_000, query: "SELECT " + hitColumns + " FROM hits", frames: hitIDs,
			table: "hits", create: workload.CreateHits, stored: workload.Hits, clients: mysqlHitsClients(),
		},
		{
			name: "mysql/hits-nullable", rows: 1_000_000, query: "SELECT " + hitColumns + " FROM nullable_hits", frames: withNulls(hitIDs),
			table: "nullable_hits", create: "CREATE TABLE nullable_hits (" + strings.ReplaceAll(hitColumns, "ID", "ID INT UNSIGNED") + ")",
			clients: []client{
				typed("millrace Query", ourMySQL, queryNullableHits),
				typed("millrace Frames", ourMySQL, frameHits[uint32]),
				scanning("go-sql-driver prepared, sql.Null", theirMySQL, true, scanHitsNull),
				scanning("go-sql-driver prepared, any", theirMySQL, true, scanHitsAny),
			},
		},
		{
			name: "mysql/lineitem", rows: 200_000, query: "SELECT * FROM lineitem", frames: workload.Lineitem,
			table: "lineitem", create: workload.CreateLineitem,
			clients: slices.Concat([]client{
				typed("millrace Query", ourMySQL, queryLineitem),
				typed("millrace Batches", ourMySQL, inBatches(sumLineitems)),
				limit(queryLineitem, lineitemLimit),
			}, unpaced(queryLineitem), mysqlScanClients(scanLineitem), mysqlLenders(lineitemTerms)),
		},
		{
			name: "mysql/lineitem-nullable", rows: 200_000, query: "SELECT * FROM nullable_lineitem", frames: withNulls(workload.Lineitem),
			table: "nullable_lineitem", create: nullable(workload.CreateLineitem, "lineitem"),
			clients: []client{
				typed("millrace Query", ourMySQL, queryNullableLineitem),
				scanning("go-sql-driver prepared", theirMySQL.With(parseTime), true, scanNullableLineitem),
			},
		},
		{
			name: "mysql/wide", rows: 60_000, query: "SELECT * FROM wide", frames: wideRows, table: "wide", create: createWide,
			clients: slices.Concat([]client{
				typed("millrace Query", ourMySQL, queryWide),
				typed("millrace Batches", ourMySQL, inBatches(sumWide)),
			}, unpaced(queryWide), mysqlScanClients(scanWide)),
		},
	}, randomShapes(shape{name: "mysql/"}, func(s schema) []client {
		return append([]client{typed("millrace Query", ourMySQL, s.query)}, mysqlScanClients(s.scan)...)
	})))
}

func mysqlOrderShapes() []shape {
	clientsOf := func(form orderForm) []client {
		return slices.Concat([]client{typed("millrace Query", ourMySQL, form.query)}, mysqlScanClients(form.usual),
			[]client{scanning("go-sql-driver prepared, RawBytes", theirMySQL.With(parseTime), true, form.lent)})
	}
	return orderShapes(shape{name: "mysql/", create: workload.CreateOrders}, clientsOf, append(mysqlLenders(orderTerms),
		typed("millrace Batches", ourMySQL, inBatches(sumOrders)), limit(queryOrders, orderLimit))...)
}

// mysqlLenders are the peers outside database/sql. They make no strings.
func mysqlLenders(t terms) []client {
	return []client{
		goMySQLStreaming("go-mysql streaming, text", false, t),
		goMySQLStreaming("go-mysql streaming, prepared", true, t),
		inC("libmariadb, prepared", "mariadb.c", "-lmariadb", t),
	}
}

// nullable turns the statement that creates a table into that for one without NOT NULL or a key.
func nullable(create, table string) string {
	create, _, _ = strings.Cut(strings.ReplaceAll(create, " NOT NULL", ""), ",\n  PRIMARY KEY")
	return strings.Replace(create, table, "nullable_"+table, 1) + ")"
}

// mysqlScanClients runs one Scan loop, unchanged, on both drivers and both protocols.
func mysqlScanClients(loop func(*sql.Rows) (tally, error)) []client {
	return []client{
		scanning("millrace Scan, text", ourMySQL.With(parseTime), false, loop),
		scanning("millrace Scan, prepared", ourMySQL.With(parseTime), true, loop),
		scanning("go-sql-driver text", theirMySQL.With(parseTime), false, loop),
		scanning("go-sql-driver prepared", theirMySQL.With(parseTime), true, loop),
	}
}

func mysqlHitsClients() []client {
	clients := []client{
		typed("millrace Query", ourMySQL, queryHits),
		typed("millrace Batches", ourMySQL, inBatches(sumHits)),
		typed("millrace Frames", ourMySQL, frameHits[uint32]),
		limit(queryHits, hitLimit),
	}
	clients = append(clients, unpaced(queryHits)...)
	forms := []struct {
		name     string
		prepared bool
	}{{"text", false}, {"prepared", true}}
	for _, form := range forms {
		clients = append(clients, scanning("millrace Scan, "+form.name+", uint32", ourMySQL, form.prepared, scanHitsUint32))
	}
	for _, form := range forms {
		name := "go-sql-driver " + form.name
		next := scanning(name+", Next alone", theirMySQL, form.prepared, nextAlone)
		next.side = harness.Reference
		clients = append(clients,
			scanning(name+", uint32", theirMySQL, form.prepared, scanHitsUint32),
			scanning(name+", RawBytes", theirMySQL, form.prepared, scanHitsRaw),
			scanning(name+", int64", theirMySQL, form.prepared, scanHitsInt64),
			scanning(name+", any", theirMySQL, form.prepared, scanHitsAny),
			next)
	}
	return append(clients, mysqlLenders(hitTerms)...)
}

func goMySQLStreaming(name string, prepared bool, kinds terms) client {
	return client{name, harness.Peer, func(t target) (reader, error) {
		cfg, err := incumbent.ParseDSN(t.dsn)
		if err != nil {
			return nil, err
		}
		c, err := goclient.Connect(cfg.Addr, cfg.User, cfg.Passwd, cfg.DBName)
		if err != nil {
			return nil, err
		}
		t.run.Cleanup(func() { c.Close() })
		var total tally
		var result gomysql.Result
		onRow := func(row []gomysql.FieldValue) error {
			for i := range row {
				if kinds[i] == integerTerm && row[i].Type != gomysql.FieldValueTypeNull {
					total.sum += row[i].AsUint64()
				} else if row[i].Type == gomysql.FieldValueTypeString {
					total.sum += sumSpelled(kinds[i], row[i].AsString())
				}
			}
			total.rows++
			return nil
		}
		stream := func() error { return c.ExecuteSelectStreaming(t.query, &result, onRow, nil) }
		if prepared {
			stmt, err := c.Prepare(t.query)
			if err != nil {
				return nil, err
			}
			stream = func() error { return stmt.ExecuteSelectStreaming(&result, onRow, nil) }
		}
		return func() (tally, error) {
			total = tally{}
			err := stream()
			return total, err
		}, nil
	}}
}
