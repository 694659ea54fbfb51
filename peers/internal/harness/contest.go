package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"slices"
	"time"
)

// A Contest is one job that several contenders do, and one table of the report.
type Contest struct {
	Name    string
	Unit    string // of work, such as "row"
	Columns []Column
	WarmUps int  // rounds that do not count
	Best    bool // report each contender's least figure, and not its median
	// Start readies what the contenders share. Ratios are to the first.
	Start func() ([]Contender, error)
}

// A Side says whose a contender is.
type Side int

// The sides.
const (
	Ours Side = iota
	Peer
	Reference // does less than the job, or another job, so it is never the best peer
)

// A Contender is one way to do a contest's job.
type Contender struct {
	Name string
	Side Side
	// Open is called once, and only if the contender is wanted. It may be nil.
	Open func() error
	// Turn does the job, checks the outcome, and says what it cost.
	Turn func() (Sample, error)
}

// ErrUnavailable, from Open, leaves out a contender that this machine or this kind of run cannot have.
var ErrUnavailable = errors.New("left out")

// A Result is a contender's samples, one for each round.
type Result struct {
	Contender
	Samples []Sample
}

// Hold holds a contest, if it is wanted, and prints its table.
func (r *Run) Hold(c Contest) ([]Result, error) {
	if !r.only.MatchString(c.Name) {
		return nil, nil
	}
	defer r.cleanUpTo(len(r.cleanups))
	results, err := r.hold(c)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	return results, nil
}

// HoldAll holds the contests in order.
func (r *Run) HoldAll(contests ...Contest) error {
	for _, c := range contests {
		if _, err := r.Hold(c); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) hold(c Contest) ([]Result, error) {
	contenders, err := c.Start()
	if err == nil {
		contenders, err = r.open(c.Name, contenders)
	}
	if err != nil || len(contenders) == 0 {
		return nil, err
	}
	if _, err := Rounds(r.interrupted, c.WarmUps, contenders); err != nil {
		return nil, err
	}
	results, err := Rounds(r.interrupted, r.rounds, contenders)
	if err != nil {
		return nil, err
	}
	r.held++
	if err := c.report(os.Stdout, results); err != nil {
		return nil, err
	}
	for _, result := range results {
		if r.profileDir != "" && !result.Samples[0].Outside && err == nil {
			err = r.profile(c.Name+" "+result.Name, func() error {
				return Repeat(3*time.Second, func() error { _, err := result.Turn(); return err })
			})
		}
	}
	return results, err
}

// open returns the contenders that are wanted and available.
func (r *Run) open(contest string, all []Contender) (opened []Contender, _ error) {
	for _, c := range slices.DeleteFunc(all, func(c Contender) bool { return !r.contenders.MatchString(c.Name) }) {
		var err error
		if c.Open != nil {
			err = c.Open()
		}
		switch {
		case errors.Is(err, ErrUnavailable):
			fmt.Printf("%s, %s: %v\n", contest, c.Name, err)
		case err != nil:
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		default:
			opened = append(opened, c)
		}
	}
	return opened, nil
}

// Rounds gives each contender a turn in each round, so that a change in the
// machine's speed meets them all.
func Rounds(ctx context.Context, rounds int, contenders []Contender) ([]Result, error) {
	results := make([]Result, len(contenders))
	for range rounds {
		for i, c := range contenders {
			sample, err := c.Turn()
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.Name, err)
			}
			results[i] = Result{c, append(results[i].Samples, sample)}
		}
	}
	return results, nil
}

// profile calls work, under a CPU profile if they are wanted.
func (r *Run) profile(name string, work func() error) error {
	if r.profileDir == "" {
		return work()
	}
	file, err := os.Create(filepath.Join(r.profileDir, regexp.MustCompile(`\W+`).ReplaceAllString(name, "-")+".pprof"))
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = work()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}
