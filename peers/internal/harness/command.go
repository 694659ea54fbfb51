// Package harness is what all the benchmarks share: the command line, the rounds
// in which contenders take turns, the measuring of a turn, and the report.
package harness

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// A Benchmark is one subcommand.
type Benchmark struct {
	About  string
	Flags  *flag.FlagSet // its own, under the subcommand's name
	Rounds int           // the default
	Run    func(*Run) error
	// Child is the main function of the processes that [Self] and [Run.Start] make.
	Child func(job []string) error
}

// A Run is one invocation of a benchmark.
type Run struct {
	rounds           int
	only, contenders regexp.Regexp
	profileDir       string

	// interrupted is looked at between turns. A context that can be cancelled
	// would add its own cost to every query.
	interrupted context.Context
	cleanups    []func()
	held        int // contests
}

// Main runs the benchmark that the command line names, and exits if it fails.
func Main(benchmarks ...Benchmark) {
	args := append(os.Args[1:], "")
	i := slices.IndexFunc(benchmarks, func(b Benchmark) bool { return b.Flags.Name() == args[0] })
	if i < 0 {
		fmt.Fprint(os.Stderr, "usage: bench BENCHMARK [flags]\n\n")
		for _, b := range benchmarks {
			fmt.Fprintf(os.Stderr, "  %-12s%s\n", b.Flags.Name(), b.About)
		}
		fmt.Fprintln(os.Stderr, "\nbench BENCHMARK -help lists its flags.")
		os.Exit(2)
	}
	if err := benchmarks[i].main(os.Args[2:]); err != nil {
		fmt.Fprintf(os.Stderr, "bench %s: %v\n", args[0], err)
		os.Exit(1)
	}
}

func (b Benchmark) main(args []string) error {
	var r Run
	all := regexp.MustCompile("")
	b.Flags.IntVar(&r.rounds, "rounds", b.Rounds, "the turns that each contender takes")
	b.Flags.TextVar(&r.only, "only", all, "hold the contests that match this `regexp`")
	b.Flags.TextVar(&r.contenders, "contenders", all, "measure the contenders that match this `regexp`")
	b.Flags.StringVar(&r.profileDir, "profile", "", "write CPU profiles to this `folder`")
	if err := cmp.Or(b.Flags.Parse(args), checkFlags(b.Flags)); err != nil {
		return err
	}
	if job := os.Getenv(jobVariable); job != "" {
		job := strings.Split(job, "\n")
		return r.profile(b.Flags.Name()+" "+job[0], func() error { return b.Child(job) })
	}
	var stop func()
	r.interrupted, stop = signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(r.interrupted, stop) // a second interrupt does not wait for the turn to end
	defer r.cleanUpTo(0)
	fmt.Printf("%s %s/%s, %d rounds. ± is half the interquartile range.\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, r.rounds)
	fmt.Println(`"x first" is a cost over the first line's, and "lead" is the best peer's cost over it.`)
	if err := b.Run(&r); err != nil || r.held > 0 {
		return err
	}
	return fmt.Errorf("no contest matches -only %q with a contender that matches -contenders %q", &r.only, &r.contenders)
}

// checkFlags holds every count that is given to 1 or more.
func checkFlags(flags *flag.FlagSet) (err error) {
	if flags.NArg() > 0 {
		return fmt.Errorf("%q is not a flag; see -help", flags.Arg(0))
	}
	flags.Visit(func(f *flag.Flag) {
		if n, ok := f.Value.(flag.Getter).Get().(int); ok && n < 1 {
			err = errors.Join(err, fmt.Errorf("-%s must be 1 or more", f.Name))
		}
	})
	return err
}

// Cleanup has undo called at the end of the contest that is being held, or else of the run.
func (r *Run) Cleanup(undo func()) { r.cleanups = append(r.cleanups, undo) }

func (r *Run) cleanUpTo(mark int) {
	for _, undo := range slices.Backward(r.cleanups[mark:]) {
		undo()
	}
	r.cleanups = r.cleanups[:mark]
}

// TempDir returns a new folder, which is cleaned up.
func (r *Run) TempDir() (string, error) {
	dir, err := os.MkdirTemp("", "bench")
	r.Cleanup(func() { os.RemoveAll(dir) })
	return dir, err
}
