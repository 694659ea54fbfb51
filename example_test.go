package millrace_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	_ "github.com/millrace/millrace/mysql"
	"github.com/millrace/millrace/server"
)

type Hit struct{ SiteID, ZoneID uint32 }

// openExample stands in for a database. It answers "CALL report()" with two
// result sets, a count with 3, and any other statement with three hits.
func openExample() (db *sql.DB, closeAll func()) {
	hits := millrace.FramesOf(millrace.Slice([]Hit{{1, 10}, {1, 11}, {2, 20}}))
	srv := &server.Server{
		Password: func(string) (string, bool) { return "", true },
		Handler: server.HandlerFunc(func(_ context.Context, req *server.Request, w *server.Reply) error {
			if strings.Contains(req.Text, "COUNT") {
				return w.Frames(millrace.FramesOf(millrace.Slice([]int{3})))
			}
			if err := w.Frames(hits); err != nil || req.Kind != server.Call {
				return err
			}
			return w.Frames(millrace.FramesOf(millrace.Slice([]string{"all is well"})))
		}),
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go srv.ServeMySQL(l) //nolint:errcheck // it ends with Close
	if db, err = sql.Open("millrace-mysql", "mysql://example@"+l.Addr().String()); err != nil {
		log.Fatal(err)
	}
	return db, func() {
		db.Close()
		srv.Close()
	}
}

func ExampleQuery() {
	db, closeAll := openExample()
	defer closeAll()

	for hit, err := range millrace.Query[Hit](context.Background(), db, "SELECT siteID, zoneID FROM hits") {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(hit.SiteID, hit.ZoneID)
	}
	// Output:
	// 1 10
	// 1 11
	// 2 20
}

func ExampleAll() {
	db, closeAll := openExample()
	defer closeAll()

	hits, err := millrace.All[Hit](context.Background(), db, "SELECT siteID, zoneID FROM hits")
	fmt.Println(hits, err)
	// Output: [{1 10} {1 11} {2 20}] <nil>
}

func ExampleOne() {
	db, closeAll := openExample()
	defer closeAll()

	count, err := millrace.One[int](context.Background(), db, "SELECT COUNT(*) FROM hits")
	fmt.Println(count, err)
	// Output: 3 <nil>
}

func ExampleBatches() {
	db, closeAll := openExample()
	defer closeAll()

	var zones uint32
	for batch, err := range millrace.Batches[Hit](context.Background(), db, "SELECT siteID, zoneID FROM hits") {
		if err != nil {
			log.Fatal(err)
		}
		for i := range batch {
			zones += batch[i].ZoneID
		}
	}
	fmt.Println(zones)
	// Output: 41
}

func ExampleFrames() {
	db, closeAll := openExample()
	defer closeAll()

	perSite := map[uint32]int{}
	for f, err := range millrace.Frames(context.Background(), db, "SELECT siteID, zoneID FROM hits") {
		if err != nil {
			log.Fatal(err)
		}
		for _, site := range frame.Values[uint32](f.Column(0)) {
			perSite[site]++
		}
	}
	fmt.Println(perSite)
	// Output: map[1:2 2:1]
}

func ExampleOpen() {
	db, closeAll := openExample()
	defer closeAll()

	results, err := millrace.Open(context.Background(), db, "CALL report()")
	if err != nil {
		log.Fatal(err)
	}
	for hit, err := range millrace.NextSet[Hit](results) {
		fmt.Println(hit, err)
	}
	for note, err := range millrace.NextSet[string](results) {
		fmt.Println(note, err)
	}
	if err := results.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {1 10} <nil>
	// {1 11} <nil>
	// {2 20} <nil>
	// all is well <nil>
}

func ExampleInsert() {
	db, err := sql.Open("millrace-mysql", "mysql://app@localhost/ads")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	hits := []Hit{{SiteID: 1, ZoneID: 10}, {SiteID: 2, ZoneID: 20}}
	written, err := millrace.Insert(context.Background(), db, "hits", millrace.Slice(hits))
	fmt.Println(written, err)
}
