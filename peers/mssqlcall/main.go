// Mssqlcall measures what a whole procedure call costs a client, with millrace
// and with go-mssqldb: from a pool, over TLS, with five arguments and an output
// parameter, returning 0, 1 or 20 rows, from one caller and from 64.
//
// Another process replays the replies over loopback. The clients take turns, and
// must all reach the same checksum. A bare exchange of the same bytes shows what
// the operating system and TLS cost by themselves.
//
//	go run ./mssqlcall
//	go run ./mssqlcall -deadline              every call has a context with a deadline
//	go run ./mssqlcall -clients Scan -profile .
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/millrace/millrace/peers/internal/measure"
	"github.com/millrace/millrace/peers/internal/replay"
)

var (
	rounds        = flag.Int("rounds", 7, "turns that each client takes")
	callsPerTurn  = flag.Int("calls", 6400, "calls in a turn")
	withDeadline  = flag.Bool("deadline", false, "give every call a context with a deadline")
	clientPattern = flag.String("clients", "", "measure the clients that match this `regexp`")
	casePattern   = flag.String("cases", "", "measure the cases, such as 1/20 for one caller and 20 rows, that match this `regexp`")
	profileDir    = flag.String("profile", "", "write a CPU profile of each client's last turn to this `folder`")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "mssqlcall:", err)
		os.Exit(1)
	}
}

func run() error {
	if replay.Job() != "" {
		return replay.Serve(serve)
	}
	cases, err := regexp.Compile(*casePattern)
	if err != nil {
		return err
	}
	wanted, err := regexp.Compile(*clientPattern)
	if err != nil {
		return err
	}
	address, stop, err := replay.Start("procedure calls")
	if err != nil {
		return err
	}
	defer stop()
	fmt.Printf("%s %s/%s, %d rounds; medians per call, and ratios to the first client\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, *rounds)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	defer table.Flush()
	fmt.Fprintln(table, "callers\trows\tclient\tCPU µs\t±\tless\tallocs\tfewer\tbytes\tp99 µs\tlower\t")
	chosen := slices.DeleteFunc(slices.Clone(clients), func(c client) bool { return !wanted.MatchString(c.name) })
	for _, callers := range []int{1, 64} {
		for _, rows := range rowCounts {
			if !cases.MatchString(fmt.Sprintf("%d/%d", callers, rows)) {
				continue
			}
			all, err := compare(chosen, address, callers, rows)
			if err != nil {
				return err
			}
			for i, f := range all {
				fmt.Fprintf(table, "%d\t%d\t%s\t%.1f\t%.0f%%\t%.2fx\t%.1f\t%.1fx\t%.0f\t%.0f\t%.2fx\t\n", callers, rows, chosen[i].name,
					f.cpu, 100*f.spread, all[0].cpu/f.cpu, f.allocs, all[0].allocs/max(f.allocs, 1), f.bytes, f.p99, all[0].p99/f.p99)
			}
		}
	}
	return nil
}

// figures are per call, with times in microseconds.
type figures struct{ cpu, spread, allocs, bytes, p99 float64 }

func compare(clients []client, address string, callers, rows int) ([]figures, error) {
	pools := make([]pool, len(clients))
	for i, c := range clients {
		var err error
		if pools[i], err = c.open(address, callers); err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
		defer pools[i].Close()
	}
	turns := make([][]figures, len(clients))
	for round := range 1 + *rounds {
		for i, c := range clients {
			profile := ""
			if *profileDir != "" && round == *rounds {
				profile = filepath.Join(*profileDir, fmt.Sprintf("%s-%d-%d.pprof", strings.ReplaceAll(c.name, " ", "-"), callers, rows))
			}
			f, err := takeTurn(pools[i], callers, rows, profile)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			if round > 0 { // the first fills the pool
				turns[i] = append(turns[i], f)
			}
		}
	}
	medians := make([]figures, len(clients))
	for i := range medians {
		medians[i] = medianOf(turns[i])
	}
	return medians, nil
}

func medianOf(turns []figures) (m figures) {
	of := func(field func(figures) float64) (median, spread float64) {
		samples := make([]float64, len(turns))
		for i, f := range turns {
			samples[i] = field(f)
		}
		return measure.Median(samples)
	}
	m.cpu, m.spread = of(func(f figures) float64 { return f.cpu })
	m.allocs, _ = of(func(f figures) float64 { return f.allocs })
	m.bytes, _ = of(func(f figures) float64 { return f.bytes })
	m.p99, _ = of(func(f figures) float64 { return f.p99 })
	return m
}

func takeTurn(p pool, callers, rows int, profile string) (figures, error) {
	if profile != "" {
		file, err := os.Create(profile)
		if err != nil {
			return figures{}, err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return figures{}, err
		}
		defer pprof.StopCPUProfile()
	}
	each := max(*callsPerTurn/callers, 1)
	latencies, failures := make([]time.Duration, callers*each), make(chan error, callers+1)
	cost, err := measure.Run(func() error {
		var running sync.WaitGroup
		for own := range slices.Chunk(latencies, each) {
			running.Go(func() {
				if err := makeCalls(p, rows, own); err != nil {
					failures <- err
				}
			})
		}
		running.Wait()
		failures <- nil
		return <-failures
	})
	slices.Sort(latencies)
	calls := float64(len(latencies))
	return figures{
		cpu: cost.CPU.Seconds() * 1e6 / calls, allocs: float64(cost.Allocs) / calls, bytes: float64(cost.Bytes) / calls,
		p99: latencies[len(latencies)*99/100].Seconds() * 1e6,
	}, err
}

func makeCalls(p pool, rows int, latencies []time.Duration) error {
	want := checksumOf(rows)
	for i := range latencies {
		start := time.Now()
		ctx, cancel := context.Background(), func() {}
		if *withDeadline {
			ctx, cancel = context.WithTimeout(ctx, time.Minute)
		}
		sum, err := p.call(ctx, rows, int64(1000+i))
		cancel()
		latencies[i] = time.Since(start)
		if err != nil {
			return err
		}
		if sum != want {
			return fmt.Errorf("the checksum is %d, not %d", sum, want)
		}
	}
	return nil
}
