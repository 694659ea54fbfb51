// Beam runs the daily count of examples/adstats as an Apache Beam pipeline. The
// table is split once, and each part goes to whichever worker Beam chooses.
//
//	ADSTATS_DSN='root@tcp(127.0.0.1:3306)/ads' go run . -parts 8 -output counts.csv
//
// With -export, the workers write a table's parts as Parquet instead, into a folder
// that millrace load accepts. All of them must reach it, as they do one in S3.
//
//	go run . -export s3://lake/hits/ -table hits
//
// It runs on Beam's direct runner, which opens no port. With -runner prism it runs
// on the newer local runner, whose job service listens on every address of the
// machine. For a cluster, import its runner and name that.
//
// Workers do not share a snapshot, so count a day that is over.
package main

import (
	"context"
	"flag"
	"log"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // its successor cannot be kept to loopback
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"

	"github.com/millrace/millrace/examples/adstats/daily"
	"github.com/millrace/millrace/examples/workload"
)

var runner = flag.String("runner", "direct", "the Beam runner")

func main() {
	var day time.Time
	flag.TextVar(&day, "day", time.Unix(workload.HitsDay, 0).UTC(), "when the day starts")
	parts := flag.Int("parts", 8, "how many parts to read the table in")
	output := flag.String("output", "counts.csv", "the `file` to write")
	folder := flag.String("export", "", "export the table to this `folder`, and count nothing")
	table := flag.String("table", "hits", "the table to export")
	flag.Parse()
	beam.Init()
	var err error
	if *folder != "" {
		err = export(context.Background(), *table, *parts, *folder)
	} else {
		err = run(context.Background(), day, *parts, *output)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, day time.Time, parts int, output string) error {
	db, err := openDatabase()
	if err != nil {
		return err
	}
	defer db.Close()
	plan, err := daily.Split(ctx, db, day, parts)
	if err != nil {
		return err
	}
	pipeline, s := beam.NewPipelineWithRoot()
	textio.Write(s, output, countHits(s, plan.Parts, day))
	_, err = beam.Run(ctx, *runner, pipeline)
	return err
}
