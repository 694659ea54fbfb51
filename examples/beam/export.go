package main

import (
	"context"
	"log"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/millrace/millrace/transfer"
)

func init() { register.DoFn2x1[context.Context, int, error](&writePart{}) }

// export has the workers write a table's parts, and then completes the folder.
func export(ctx context.Context, table string, parts int, folder string) error {
	db, err := openDatabase()
	if err != nil {
		return err
	}
	defer db.Close()
	plan, err := transfer.PlanExport(ctx, db, transfer.Source{Table: table}, folder, transfer.ExportOptions{
		Format: transfer.Parquet, Partitions: parts, OnWarning: func(w transfer.Warning) { log.Print(w.Message) },
	})
	if err != nil {
		return err
	}
	indexes := make([]int, plan.Parts)
	for i := range indexes {
		indexes[i] = i
	}
	pipeline, s := beam.NewPipelineWithRoot()
	beam.ParDo0(s, &writePart{Plan: plan}, beam.Reshuffle(s, beam.CreateList(s, indexes)))
	if _, err := beam.Run(ctx, *runner, pipeline); err != nil {
		return err
	}
	result, err := plan.Finish(ctx)
	for _, w := range result.Warnings {
		log.Print(w.Message)
	}
	return err
}

// writePart can be run again, as Beam does after a failure.
type writePart struct{ Plan transfer.ExportPlan }

func (w *writePart) ProcessElement(ctx context.Context, index int) error {
	db, err := openDatabase()
	if err != nil {
		return err
	}
	defer db.Close()
	return w.Plan.WritePart(ctx, db, index)
}
