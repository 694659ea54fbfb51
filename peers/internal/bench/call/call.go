// Package call measures what a whole SQL Server procedure call costs a client: from
// a pool, over TLS, with five arguments and an output parameter, returning 0, 1 or
// 20 rows, from one caller and from 64.
//
// Another process replays the replies over loopback, and every call's checksum is
// checked. A bare exchange of the same bytes shows what the operating system and
// TLS cost by themselves.
package call

import (
	"context"
	"flag"
	"fmt"
	"time"

	"github.com/millrace/millrace/peers/internal/harness"
)

var (
	flags        = flag.NewFlagSet("call", flag.ExitOnError)
	callsPerTurn = flags.Int("calls", 6400, "calls in a turn")
	withDeadline = flags.Bool("deadline", false, "give every call a context with a deadline")
)

// Benchmark is the subcommand.
var Benchmark = harness.Benchmark{
	About: "whole procedure calls over TDS and TLS", Flags: flags, Rounds: 7, Run: run,
	Child: func([]string) error { return harness.Serve(serve) },
}

func run(r *harness.Run) error {
	address, err := r.Start("procedures")
	if err != nil {
		return err
	}
	var contests []harness.Contest
	for _, callers := range []int{1, 64} {
		for _, rows := range rowCounts {
			contests = append(contests, harness.Contest{
				Name: fmt.Sprintf("callers=%d/rows=%d", callers, rows), Unit: "call", WarmUps: 1,
				Columns: []harness.Column{harness.CPU.Compared(), harness.Allocs.Compared(), harness.Bytes, harness.P99.Compared()},
				Start:   func() ([]harness.Contender, error) { return contenders(r, address, callers, rows), nil },
			})
		}
	}
	return r.HoldAll(contests...)
}

func contenders(r *harness.Run, address string, callers, rows int) (all []harness.Contender) {
	want := checksumOf(rows)
	for _, c := range clients {
		var call caller
		checked := func(i int) error {
			ctx, cancel := context.Background(), func() {}
			if *withDeadline {
				ctx, cancel = context.WithTimeout(ctx, time.Minute)
			}
			defer cancel()
			sum, err := call(ctx, int64(1000+i))
			if err == nil && sum != want {
				err = fmt.Errorf("the checksum is %d, not %d", sum, want)
			}
			return err
		}
		all = append(all, harness.Contender{
			Name: c.name, Side: c.side,
			Open: func() (err error) {
				call, err = c.open(r, address, callers, rows)
				return err
			},
			Turn: func() (harness.Sample, error) { return harness.Calls(*callsPerTurn, callers, checked) },
		})
	}
	return all
}
