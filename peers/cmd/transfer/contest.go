package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/millrace/millrace/peers/internal/measure"
)

// A contest is one job, done by several programs.
type contest struct {
	name  string
	start func() (contestants []contestant, stop func(), err error)
}

type contestant struct {
	name   string
	target string // what its cost should be, as a multiple of millrace's
	rows   int
	args   []string
	probe  []string // a command that fails if the contestant is not installed
	stdout string   // a file, if it writes its rows there
	// timesItself is set if it prints its CPU and wall seconds, which leave out its start-up.
	timesItself bool
	before      func() error
	check       func(output string) error

	cpu, wall, memory []float64 // for each round, in seconds and MiB
}

func (c contest) hold(out io.Writer) error {
	contestants, stop, err := c.start()
	if err != nil {
		return err
	}
	defer stop()
	contestants = slices.DeleteFunc(contestants, func(c contestant) bool {
		_, err := exec.LookPath(c.args[0])
		if err == nil && c.probe != nil {
			err = exec.Command(c.probe[0], c.probe[1:]...).Run()
		}
		if err != nil {
			fmt.Fprintf(out, "%s is left out: %v\n", c.name, err)
		}
		return err != nil
	})
	for range *rounds {
		for i := range contestants {
			if err := contestants[i].run(); err != nil {
				return fmt.Errorf("%s: %w", contestants[i].name, err)
			}
		}
	}
	return report(out, c.name, contestants)
}

func (c *contestant) run() error {
	if c.before != nil {
		if err := c.before(); err != nil {
			return err
		}
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(c.args[0], c.args[1:]...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if c.stdout != "" {
		file, err := os.Create(c.stdout)
		if err != nil {
			return err
		}
		defer file.Close()
		cmd.Stdout = file
	}
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%w: %s", err, &stderr)
	}
	wall, cpu := time.Since(began).Seconds(), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	if c.timesItself {
		if _, err := fmt.Fscan(&stdout, &cpu, &wall); err != nil {
			return err
		}
	}
	c.cpu, c.wall, c.memory = append(c.cpu, cpu), append(c.wall, wall), append(c.memory, peakMiB(cmd.ProcessState))
	if c.check == nil {
		return nil
	}
	return c.check(stderr.String())
}

// report prints medians, and each as a multiple of the first contestant's.
func report(out io.Writer, name string, contestants []contestant) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s\trows\tCPU ns/row\twall s\tpeak MiB\tCPU ratio\twall ratio\ttarget\n", name)
	var firstCPU, firstWall float64
	for i, c := range contestants {
		cpu, spread := measure.Median(c.cpu)
		wall, _ := measure.Median(c.wall)
		rows := float64(max(c.rows, 1))
		if i == 0 {
			firstCPU, firstWall = cpu/rows, wall/rows
		}
		fmt.Fprintf(w, "  %s\t%d\t%.0f ±%.0f%%\t%.2f\t%.0f\t%.2fx\t%.2fx\t%s\n",
			c.name, c.rows, 1e9*cpu/rows, 100*spread, wall, slices.Max(c.memory), cpu/rows/firstCPU, wall/rows/firstWall, c.target)
	}
	fmt.Fprintln(w)
	return w.Flush()
}
