// Soak runs faults.Soak on a MariaDB and a PostgreSQL that it starts and on our TDS
// server, side by side and on loopback, and checks that memory stays flat. It stops by itself.
//
//	go run ./internal/testkit/faults/soak -for 10m
//	go run -race ./internal/testkit/faults/soak -for 10m -hostile
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"log"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/testkit/faults"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/pgtest"
)

func main() {
	length := flag.Duration("for", 10*time.Minute, "how long to run")
	hostile := flag.Bool("hostile", false, "give the servers defaults that lose or change a careless client's values")
	flag.Parse()
	if err := run(context.Background(), *length, *hostile); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, length time.Duration, hostile bool) error {
	kinds, programs := mysqltest.Installed(), pgtest.Installed()
	if len(kinds) == 0 || len(programs) == 0 {
		return errors.New("install MariaDB and PostgreSQL first")
	}
	var flags, settings []string
	if hostile {
		flags, settings = mysqltest.HostileFlags, []string{"DateStyle=SQL,DMY", "extra_float_digits=-3", "bytea_output=escape"}
	}
	postgres, err := pgtest.Launch(programs[len(programs)-1], settings...)
	if err != nil {
		return err
	}
	defer postgres.Close()
	postgresSite, err := faults.NewPostgresSite(ctx, postgres.Name, postgres.URL("postgres", "sslmode=disable"))
	if err != nil {
		return err
	}
	postgresSite.Restart = postgres.Restart
	live, err := mysqltest.Launch(kinds[0], flags...)
	if err != nil {
		return err
	}
	defer live.Close()
	mysqlSite, err := newSite(ctx, live)
	if err != nil {
		return err
	}
	tdsSite, stop, err := faults.NewTDSSite()
	if err != nil {
		return err
	}
	defer stop() //nolint:errcheck // the verdict is in by then

	var wg sync.WaitGroup
	errs := make([]error, 4)
	for i, site := range []*faults.Site{mysqlSite, tdsSite, postgresSite} {
		wg.Go(func() {
			var report faults.Report
			report, errs[i] = faults.Soak(ctx, site, length)
			fmt.Printf("%s: %+v\n", site.Name, report)
		})
	}
	errs[3] = watchMemory(length)
	wg.Wait()
	return errors.Join(errs...)
}

func newSite(ctx context.Context, live *mysqltest.Server) (*faults.Site, error) {
	db, err := sql.Open("millrace-mysql", live.RootDSN)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, "CREATE DATABASE soak CHARACTER SET utf8mb4"); err != nil {
		return nil, err
	}
	site, err := faults.NewMySQLSite(ctx, live.Name, strings.TrimSuffix(live.RootDSN, "/")+"/soak")
	if err != nil {
		return nil, err
	}
	site.Restart = func() error {
		live.Kill()
		return live.Restart()
	}
	return site, nil
}

// watchMemory compares the least live heap of the run's second quarter with that of
// its last. The least, as a sample also holds whatever replies are under way.
func watchMemory(length time.Duration) error {
	const samples, allowance = 40, 4 << 20
	var heap []uint64
	for start := time.Now(); len(heap) < samples-1; {
		time.Sleep(time.Until(start.Add(length / samples * time.Duration(len(heap)+1))))
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		heap = append(heap, stats.HeapAlloc)
	}
	early, late := slices.Min(heap[samples/4:samples/2]), slices.Min(heap[samples*3/4:])
	fmt.Printf("live heap, with the soak's own fixed tallies: %.1f MiB early, %.1f MiB late\n", float64(early)/(1<<20), float64(late)/(1<<20))
	if late > early+allowance {
		return errors.New("memory grows")
	}
	return nil
}
