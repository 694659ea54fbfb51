package main

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"
	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	incumbent "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/examples/workload"
	_ "github.com/millrace/millrace/mysql"
)

const (
	ourMySQL   = "millrace-mysql"
	theirMySQL = "mysql"
)

func mysqlShapes() []shape {
	_, createWide := wideTable()
	nullable := func(create, table string) string {
		create, _, _ = strings.Cut(strings.ReplaceAll(create, " NOT NULL", ""), ",\n  PRIMARY KEY")
		return strings.Replace(create, table, "nullable_"+table, 1) + ")"
	}
	return []shape{
		{
			name: "mysql/hits", rows: 1_000_000, query: "SELECT " + hitColumns + " FROM hits", frames: hitIDs,
			table: "hits", create: workload.CreateHits, stored: workload.Hits, peers: mysqlHitsPeers(),
		},
		{
			name: "mysql/hits-nullable", rows: 1_000_000, query: "SELECT " + hitColumns + " FROM nullable_hits", frames: withNulls(hitIDs),
			table: "nullable_hits", create: "CREATE TABLE nullable_hits (" + strings.ReplaceAll(hitColumns, "ID", "ID INT UNSIGNED") + ")",
			peers: []peer{
				typed("millrace Query", ourMySQL, queryNullableHits),
				typed("millrace Frames", ourMySQL, frameHits[uint32]),
				scanning("go-sql-driver prepared, sql.Null", theirMySQL, "", true, scanHitsNull),
				scanning("go-sql-driver prepared, any", theirMySQL, "", true, scanHitsAny),
			},
		},
		{
			name: "mysql/lineitem", rows: 200_000, query: "SELECT * FROM lineitem", frames: workload.Lineitem,
			table: "lineitem", create: workload.CreateLineitem,
			peers: slices.Concat([]peer{
				typed("millrace Query", ourMySQL, queryLineitem),
				typed("millrace Batches", ourMySQL, inBatches(sumLineitems)),
			}, unpaced(queryLineitem), mysqlScanPeers(scanLineitem)),
		},
		{
			name: "mysql/lineitem-nullable", rows: 200_000, query: "SELECT * FROM nullable_lineitem", frames: withNulls(workload.Lineitem),
			table: "nullable_lineitem", create: nullable(workload.CreateLineitem, "lineitem"),
			peers: []peer{
				typed("millrace Query", ourMySQL, queryNullableLineitem),
				scanning("go-sql-driver prepared", theirMySQL, "parseTime=true", true, scanNullableLineitem),
			},
		},
		{
			name: "mysql/wide", rows: 60_000, query: "SELECT * FROM wide", frames: wideRows, table: "wide", create: createWide,
			peers: slices.Concat([]peer{
				typed("millrace Query", ourMySQL, queryWide),
				typed("millrace Batches", ourMySQL, inBatches(sumWide)),
			}, unpaced(queryWide), mysqlScanPeers(scanWide)),
		},
	}
}

// mysqlScanPeers runs one Scan loop, unchanged, on both drivers and both protocols.
func mysqlScanPeers(loop func(*sql.Rows) (tally, error)) []peer {
	return []peer{
		scanning("millrace Scan, text", ourMySQL, "parseTime=true", false, loop),
		scanning("millrace Scan, prepared", ourMySQL, "parseTime=true", true, loop),
		scanning("go-sql-driver text", theirMySQL, "parseTime=true", false, loop),
		scanning("go-sql-driver prepared", theirMySQL, "parseTime=true", true, loop),
	}
}

func mysqlHitsPeers() []peer {
	peers := []peer{
		typed("millrace Query", ourMySQL, queryHits),
		typed("millrace Batches", ourMySQL, inBatches(sumHits)),
		typed("millrace Frames", ourMySQL, frameHits[uint32]),
		{"bare loop", openBareLoop},
	}
	peers = append(peers, unpaced(queryHits)...)
	forms := []struct {
		name     string
		prepared bool
	}{{"text", false}, {"prepared", true}}
	for _, form := range forms {
		peers = append(peers, scanning("millrace Scan, "+form.name+", uint32", ourMySQL, "", form.prepared, scanHitsUint32))
	}
	for _, form := range forms {
		name := "go-sql-driver " + form.name
		peers = append(peers,
			scanning(name+", uint32", theirMySQL, "", form.prepared, scanHitsUint32),
			scanning(name+", RawBytes", theirMySQL, "", form.prepared, scanHitsRaw),
			scanning(name+", int64", theirMySQL, "", form.prepared, scanHitsInt64),
			scanning(name+", any", theirMySQL, "", form.prepared, scanHitsAny),
			scanning(name+", Next alone", theirMySQL, "", form.prepared, nextAlone))
	}
	for _, form := range forms {
		peers = append(peers, goMySQLStreaming("go-mysql streaming, "+form.name, form.prepared))
	}
	return append(peers, inC("libmariadb, prepared", "mariadb.c", "-lmariadb"))
}

func goMySQLStreaming(name string, prepared bool) peer {
	return peer{name, func(ctx context.Context, t target) (reader, error) {
		cfg, err := incumbent.ParseDSN(t.dsn)
		if err != nil {
			return reader{}, err
		}
		c, err := client.Connect(cfg.Addr, cfg.User, cfg.Passwd, cfg.DBName)
		if err != nil {
			return reader{}, err
		}
		var total tally
		var result gomysql.Result
		onRow := func(row []gomysql.FieldValue) error {
			for i := range row {
				total.sum += row[i].AsUint64()
			}
			total.rows++
			return nil
		}
		stream := func() error { return c.ExecuteSelectStreaming(t.query, &result, onRow, nil) }
		if prepared {
			stmt, err := c.Prepare(t.query)
			if err != nil {
				return reader{}, err
			}
			stream = func() error { return stmt.ExecuteSelectStreaming(&result, onRow, nil) }
		}
		return reader{func() (tally, error) {
			total = tally{}
			err := stream()
			return total, err
		}, c.Close}, nil
	}}
}
