package read

import (
	"context"
	"reflect"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
)

// PostgreSQL's replies are recorded from a live server, so its shapes have no protocol of their own.
func postgresShapes() []shape {
	ours, stdlib := databases.OurPostgres, databases.PgxStdlib
	base := shape{name: "postgres/", isPostgres: true}
	random := randomShapes(base, func(s schema) []client {
		return []client{typed("millrace Query", ours, s.query), scanning("millrace Scan", ours, false, s.scan), scanning("stdlib", stdlib, false, s.scan)}
	})
	base.create = databases.CreatePostgresOrders
	orders := orderShapes(base, func(form orderForm) []client {
		return []client{
			typed("millrace Query", ours, form.query), scanning("millrace Scan", ours, false, form.usual),
			scanning("stdlib", stdlib, false, form.usual), scanning("stdlib, RawBytes", stdlib, false, form.lent), form.pgx,
		}
	}, pgxScanning("pgx Scan, DriverBytes", (*pgxOrder).sum))
	return slices.Concat(orders, []shape{
		{
			name: "postgres/hits", isPostgres: true, rows: 1_000_000, query: "SELECT " + hitColumns + " FROM hits", frames: workload.Hits,
			table: "hits", create: databases.CreatePostgresHits,
			clients: []client{
				typed("millrace Query", ours, queryHits),
				typed("millrace Batches", ours, inBatches(sumHits)),
				typed("millrace Frames", ours, frameHits[int32]),
				scanning("millrace Scan, uint32", ours, false, scanHitsUint32),
				scanning("millrace Scan, int64", ours, false, scanHitsInt64),
				pgxScanning("pgx Scan, uint32", (*hit).sum),
				pgxScanning("pgx Scan, int32", func(h *struct{ A, B, C, D, E int32 }) uint64 { return uint64(h.A + h.B + h.C + h.D + h.E) }),
				scanning("stdlib, uint32", stdlib, false, scanHitsUint32),
				scanning("stdlib, int64", stdlib, false, scanHitsInt64),
			},
		},
		{
			name: "postgres/lineitem", isPostgres: true, rows: 200_000, query: "SELECT * FROM lineitem", frames: workload.Lineitem,
			table: "lineitem", create: databases.CreatePostgresLineitem,
			clients: []client{
				typed("millrace Query", ours, queryLineitem),
				typed("millrace Batches", ours, inBatches(sumLineitems)),
				scanning("millrace Scan", ours, false, scanLineitem),
				pgxScanning("pgx Scan", (*lineitem).sum),
				scanning("stdlib", stdlib, false, scanLineitem),
			},
		},
		{
			name: "postgres/lineitem-nullable", isPostgres: true, rows: 200_000, query: "SELECT * FROM nullable_lineitem", frames: withNulls(workload.Lineitem),
			table: "nullable_lineitem", create: nullable(workload.CreateLineitem, "lineitem"),
			clients: []client{
				typed("millrace Query", ours, queryNullableLineitem),
				scanning("millrace Scan", ours, false, scanNullableLineitem),
				pgxScanning("pgx Scan", (*nullableLineitem).sum),
				scanning("stdlib", stdlib, false, scanNullableLineitem),
			},
		},
	}, random)
}

// pgxScanning is pgx's own interface at its cheapest: one Scan for each row, into fields that are reused.
func pgxScanning[T any](name string, sum func(*T) uint64) client {
	return client{name, harness.Peer, func(t target) (reader, error) {
		ctx := context.Background()
		conn, err := pgx.Connect(ctx, t.dsn)
		if err != nil {
			return nil, err
		}
		t.run.Cleanup(func() { conn.Close(ctx) })
		var row T
		dests := fieldsOf(&row)
		return func() (total tally, _ error) {
			rows, _ := conn.Query(ctx, t.query) // the rows report its error
			defer rows.Close()
			for rows.Next() && rows.Scan(dests...) == nil {
				total.rows, total.sum = total.rows+1, total.sum+sum(&row)
			}
			return total, rows.Err()
		}, nil
	}}
}

func fieldsOf(row any) (addresses []any) {
	for _, field := range reflect.ValueOf(row).Elem().Fields() {
		addresses = append(addresses, field.Addr().Interface())
	}
	return addresses
}
