package partition_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"

	"github.com/millrace/millrace"
	_ "github.com/millrace/millrace/mysql"
	"github.com/millrace/millrace/partition"
)

func Example() {
	ctx := context.Background()
	db, err := sql.Open("millrace-mysql", "mysql://app@localhost/ads")
	if err != nil {
		log.Fatal(err)
	}
	const since = 1525640400
	plan, err := partition.Split(ctx, db, partition.Source{Table: "hits", Columns: []string{"siteID"}, Where: "time >= ?"}, 8, since)
	if err != nil {
		log.Fatal(err)
	}
	counts := make([]map[uint32]int, len(plan.Parts)) // one for each part, so that no lock is needed
	options := partition.Options{Warn: func(message string) { log.Print(message) }}
	err = plan.Read(ctx, db, options, func(ctx context.Context, conn *sql.Conn, part partition.Part) error {
		counts[part.Index] = map[uint32]int{}
		for site, err := range millrace.Query[uint32](ctx, conn, part.Query, since) {
			if err != nil {
				return err
			}
			counts[part.Index][site]++
		}
		return nil
	})
	fmt.Println(len(counts), err)
}
