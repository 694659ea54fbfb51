// Kernels times millrace's UTF-16 conversions, and integer reads from a buffer,
// beside their peers, and prints tables of ratios. From the peers folder:
//
//	go run ./kernels
//
// The simdutf tag adds that library. It needs cgo, and pkg-config and the
// dynamic linker must be able to find the library:
//
//	PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig LD_LIBRARY_PATH=$PREFIX/lib go run -tags simdutf ./kernels
//
// The purego tag times the portable kernels. The same cases are Go benchmarks,
// for profiles: go test -bench . -cpuprofile cpu.out ./kernels
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"strings"
	"text/tabwriter"
	"time"
)

// A contender does a job n times and returns its last result: bytes, a string,
// strings or a sum.
type contender struct {
	name string
	run  func(n int) any
}

// A job is one row of a table. Its first contender is the base of the ratios.
type job struct {
	name       string
	values     int // strings or integers in one run
	want       string
	contenders []contender
}

type table struct {
	name, note string
	jobs       []job
}

func tables() []table { return []table{toUTF8Table(), columnTable(), toUTF16Table(), readTable()} }

func main() {
	rounds := flag.Int("rounds", 100, "turns that each contender takes; its best counts")
	flag.Parse()
	fmt.Println("Nanoseconds per value. In brackets, the time as a multiple of the first column's.")
	for _, t := range tables() {
		if err := t.print(os.Stdout, max(*rounds, 1)); err != nil {
			log.Fatal(err)
		}
	}
}

func (t table) print(out io.Writer, rounds int) error {
	fmt.Fprintf(out, "\n%s: %s\n", t.name, t.note)
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', tabwriter.AlignRight)
	for _, c := range t.jobs[0].contenders {
		fmt.Fprintf(w, "\t%s", c.name)
	}
	fmt.Fprintln(w, "\t")
	for _, j := range t.jobs {
		if err := j.check(); err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		times := j.measure(rounds)
		fmt.Fprintf(w, "%s\t%.2f", j.name, times[0])
		for _, ns := range times[1:] {
			fmt.Fprintf(w, "\t%.1f (%.2fx)", ns, ns/times[0])
		}
		fmt.Fprintln(w, "\t")
	}
	return w.Flush()
}

func (j job) check() error {
	for _, c := range j.contenders {
		if got := asText(c.run(2)); got != j.want {
			return fmt.Errorf("%s: %s gave %.80q, want %.80q", j.name, c.name, got, j.want)
		}
	}
	return nil
}

func asText(result any) string {
	switch r := result.(type) {
	case []byte:
		return string(r)
	case []string:
		return strings.Join(r, "")
	}
	return fmt.Sprint(result)
}

// measure returns each contender's best time per value. Short turns, taken in
// rotation, keep other work on the machine out of the ratios. The best turn
// also misses most garbage collection, which favours those that allocate.
func (j job) measure(rounds int) []float64 {
	const turn = 500 * time.Microsecond
	counts, best := make([]int, len(j.contenders)), make([]float64, len(j.contenders))
	for i, c := range j.contenders {
		counts[i], best[i] = 1, math.Inf(1)
		for min(c.time(counts[i]), c.time(counts[i])) < turn {
			counts[i] *= 2
		}
	}
	for range rounds {
		for i, c := range j.contenders {
			best[i] = min(best[i], float64(c.time(counts[i]))/float64(counts[i]*j.values))
		}
	}
	return best
}

func (c contender) time(n int) time.Duration {
	start := time.Now()
	c.run(n)
	return time.Since(start)
}
