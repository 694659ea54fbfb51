package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/peers/internal/measure"
	"github.com/millrace/millrace/peers/internal/replay"
)

// figures are one peer's samples, per row.
type figures struct {
	shape, peer       string
	cpu, wall, allocs []float64
	wakeUps, reads    []float64
}

func (s shape) measure(ctx context.Context) ([]figures, error) {
	t := target{dsn: *liveDSN, query: s.query}
	if *liveDSN == "" {
		address, stop, err := replay.Start(s.name)
		if err != nil {
			return nil, err
		}
		defer stop()
		t = s.replayTarget(address)
	} else if err := s.createTable(ctx); err != nil {
		return nil, err
	}
	check := checker{rows: s.rowCount()}
	var readers []reader
	var results []figures
	for _, p := range s.peers {
		r, err := p.open(ctx, t)
		if errors.Is(err, errUnavailable) {
			fmt.Printf("%s, %s: %v\n", s.name, p.name, err)
			continue
		}
		for i := 0; i < warmUps && err == nil; i++ {
			_, err = check.read(r)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
		defer r.close() //nolint:errcheck // the figures are in by then
		readers, results = append(readers, r), append(results, figures{shape: s.name, peer: p.name})
	}
	for range *rounds {
		for i, r := range readers {
			if err := results[i].takeTurn(&check, r, *turn); err != nil {
				return nil, fmt.Errorf("%s: %w", results[i].peer, err)
			}
		}
	}
	for i := 0; i < len(readers) && *profileDir != ""; i++ {
		if err := profile(results[i], &check, readers[i]); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// errUnavailable leaves out a peer that this machine or this kind of run cannot have.
var errUnavailable = errors.New("left out")

// A checker holds every read to the first one's tally.
type checker struct {
	rows  int
	sum   uint64
	known bool
}

func (c *checker) read(r reader) (tally, error) {
	t, err := r.read()
	switch {
	case err != nil:
		return t, err
	case t.rows != c.rows:
		return t, fmt.Errorf("read %d rows of %d", t.rows, c.rows)
	case t.noValues:
	case !c.known:
		c.sum, c.known = t.sum, true
	case t.sum != c.sum:
		return t, fmt.Errorf("reached the checksum %x, and the first peer %x", t.sum, c.sum)
	}
	return t, nil
}

func (f *figures) takeTurn(check *checker, r reader, length time.Duration) error {
	var rows float64
	var elsewhere time.Duration
	cost, err := measure.Run(func() error {
		for start := time.Now(); rows == 0 || time.Since(start) < length; {
			t, err := check.read(r)
			if err != nil {
				return err
			}
			rows, elsewhere = rows+float64(t.rows), elsewhere+t.elsewhere
		}
		return nil
	})
	if elsewhere > 0 {
		cost = measure.Cost{CPU: elsewhere, Wall: cost.Wall}
	}
	f.cpu = append(f.cpu, float64(cost.CPU)/rows)
	f.wall = append(f.wall, float64(cost.Wall)/rows)
	f.allocs = append(f.allocs, float64(cost.Allocs)/rows)
	f.wakeUps = append(f.wakeUps, float64(cost.WakeUps)/rows)
	f.reads = append(f.reads, float64(cost.Reads)/rows)
	return err
}

func profile(f figures, check *checker, r reader) error {
	name := regexp.MustCompile(`\W+`).ReplaceAllString(f.shape+" "+f.peer, "-")
	file, err := os.Create(filepath.Join(*profileDir, name+".pprof"))
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = new(figures).takeTurn(check, r, 3*time.Second)
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}

// createTable makes the shape's table on the live server, unless it is there.
func (s shape) createTable(ctx context.Context) error {
	db, err := sql.Open(ourMySQL, *liveDSN)
	if err != nil {
		return err
	}
	defer db.Close()
	found, err := millrace.One[int](ctx, db,
		"SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?", s.table)
	if err != nil || found > 0 {
		return err
	}
	if _, err := db.ExecContext(ctx, s.create); err != nil {
		return err
	}
	rows := s.frames
	if s.stored != nil {
		rows = s.stored
	}
	_, err = millrace.InsertFrames(ctx, db, s.table, rows(s.rowCount()))
	return err
}
