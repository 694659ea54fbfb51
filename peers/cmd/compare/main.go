// Compare measures what reading a row costs a client, with millrace and with
// its peers, and prints a table for each shape of row.
//
// Another process replays each reply from memory over loopback. The peers take
// turns, and must all reach the same checksum.
//
//	go run ./cmd/compare                          every shape
//	go run ./cmd/compare -shapes mysql/hits$      one of them
//	go run ./cmd/compare -peers Query -profile .  with CPU profiles
//	go run ./cmd/compare -live 'root@/scratch'    on MariaDB, creating tables there
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/millrace/millrace/peers/internal/replay"
)

var (
	shapePattern = flag.String("shapes", "", "measure the shapes that match this `regexp`")
	peerPattern  = flag.String("peers", "", "measure the peers that match this `regexp`")
	rounds       = flag.Int("rounds", 7, "turns that each peer takes")
	turn         = flag.Duration("turn", 200*time.Millisecond, "a turn repeats the query for at least this long")
	scale        = flag.Float64("scale", 1, "multiply each shape's rows by this")
	profileDir   = flag.String("profile", "", "write a CPU profile of each peer to this `folder`")
	liveDSN      = flag.String("live", "", "read from the MariaDB database at this `DSN` instead; missing tables are created")
	chartFile    = flag.String("chart", "", "also draw the main figures in this SVG `file`")
)

func allShapes() []shape { return slices.Concat(mysqlShapes(), tdsShapes()) }

func main() {
	flag.Parse()
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "compare:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	if job := replay.Job(); job != "" {
		shapes := allShapes()
		return replay.Serve(shapes[slices.IndexFunc(shapes, func(s shape) bool { return s.name == job })].serve)
	}
	shapeFilter, err := regexp.Compile(*shapePattern)
	if err != nil {
		return err
	}
	peerFilter, err := regexp.Compile(*peerPattern)
	if err != nil {
		return err
	}
	fmt.Printf("%s %s/%s, %d rounds; medians per row, with half the interquartile range\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, *rounds)
	var all [][]figures
	for _, s := range allShapes() {
		s.peers = slices.DeleteFunc(s.peers, func(p peer) bool { return !peerFilter.MatchString(p.name) })
		if !shapeFilter.MatchString(s.name) || len(s.peers) == 0 || *liveDSN != "" && s.create == "" {
			continue
		}
		results, err := s.measure(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		printTable(s, results)
		all = append(all, results)
	}
	if len(all) == 0 {
		return fmt.Errorf("no shape matches %q with a peer that matches %q", *shapePattern, *peerPattern)
	}
	return writeChart(all)
}
