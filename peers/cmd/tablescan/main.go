// Tablescan measures the CPU that servers spend on each row of a table scan under
// sysbench: examples/tablescan, the demo, MariaDB and go-mysql-server. Each is a
// process on loopback, all must give the same rows, and they take turns.
//
//	cd peers && go run ./cmd/tablescan
//
// It needs Linux, sysbench and mariadbd. The first run builds go-mysql-server,
// which takes some minutes; -gms=false leaves it out.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/millrace/millrace/examples/tablescan/tables"
	"github.com/millrace/millrace/peers/internal/measure"
)

var (
	rowCount = flag.Int("rows", 10_000, "the rows in each table")
	seconds  = flag.Int("seconds", 2, "the length of a turn")
	rounds   = flag.Int("rounds", 5, "the turns that each server takes")
	withGMS  = flag.Bool("gms", true, "measure go-mysql-server too")
	withDemo = flag.Bool("demo", true, "measure millrace demo too")
)

//go:embed scan.lua
var script []byte

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	if *rowCount < 1 || *seconds < 1 || *rounds < 1 {
		return errors.New("-rows, -seconds and -rounds must be positive")
	}
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt)
	defer cancel()
	dir, err := os.MkdirTemp("", "tablescan")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "scan.lua"), script, 0o666); err != nil {
		return err
	}
	all := fleet{dir: dir, tables: tables.All(*rowCount)}
	defer all.stop()
	if err := all.start(ctx); err != nil {
		return err
	}
	for _, t := range all.tables {
		if err := compare(ctx, dir, t.Name, all.serving(t.Name)); err != nil {
			return err
		}
	}
	return nil
}

func compare(ctx context.Context, dir, table string, servers []server) error {
	if err := checkSameRows(table, servers); err != nil {
		return err
	}
	cpu, rate := make([][]float64, len(servers)), make([][]float64, len(servers))
	for range *rounds {
		for i, s := range servers {
			perRow, perSecond, err := turn(ctx, dir, table, s)
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			cpu[i], rate[i] = append(cpu[i], perRow), append(rate[i], perSecond)
		}
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "\n%s, %d rows\tserver CPU ns/row\t\tratio\tscans/s\n", table, *rowCount)
	first, _ := measure.Median(cpu[0])
	for i, s := range servers {
		perRow, spread := measure.Median(cpu[i])
		perSecond, _ := measure.Median(rate[i])
		fmt.Fprintf(w, "%s\t%.0f\t±%.0f%%\t%.2fx\t%.1f\n", s.name, perRow, 100*spread, perRow/first, perSecond)
	}
	return w.Flush()
}

var summary = regexp.MustCompile(`total time:\s+([\d.]+)s\s+total number of events:\s+([1-9]\d*)`)

// turn runs sysbench once, with one connection.
func turn(ctx context.Context, dir, table string, s server) (nanosPerRow, scansPerSecond float64, err error) {
	host, port, _ := strings.Cut(s.config.Addr, ":")
	before, err := cpuOf(s.pid)
	if err != nil {
		return 0, 0, err
	}
	output, err := exec.CommandContext(ctx, "sysbench", filepath.Join(dir, "scan.lua"), "--db-driver=mysql",
		"--mysql-host="+host, "--mysql-port="+port, "--mysql-user="+s.config.User, "--mysql-password="+s.config.Passwd,
		"--mysql-db="+s.config.DBName, "--table="+table, "--time="+strconv.Itoa(*seconds), "run").CombinedOutput()
	if err != nil {
		return 0, 0, fmt.Errorf("sysbench: %w\n%s", err, output)
	}
	found := summary.FindSubmatch(output)
	var elapsed, scans float64
	if found == nil {
		return 0, 0, fmt.Errorf("sysbench reported no scans:\n%s", output)
	}
	if _, err := fmt.Sscan(string(found[1])+" "+string(found[2]), &elapsed, &scans); err != nil {
		return 0, 0, err
	}
	after, err := cpuOf(s.pid)
	return float64(after-before) / scans / float64(*rowCount), scans / elapsed, err
}

// cpuOf returns the user and system time of all of a process's threads.
func cpuOf(pid int) (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	const tick = 10 * time.Millisecond
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var user, system time.Duration
	_, err = fmt.Sscan(fields[11]+" "+fields[12], &user, &system)
	return (user + system) * tick, err
}
