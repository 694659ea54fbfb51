// Package serve measures the CPU that servers spend on each row of a table scan under
// sysbench: examples/tablescan, the demo, MariaDB and go-mysql-server. Each is a
// process on loopback, and all must give the same rows.
//
// It needs Linux, sysbench and mariadbd. The first run builds go-mysql-server, which
// takes some minutes; -contenders can leave it out.
package serve

import (
	_ "embed"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/examples/tablescan/tables"
	"github.com/millrace/millrace/peers/internal/harness"
)

var (
	flags    = flag.NewFlagSet("serve", flag.ExitOnError)
	rowCount = flags.Int("rows", 10_000, "the rows in each table")
	seconds  = flags.Int("seconds", 2, "the length of a turn")
)

// Benchmark is the subcommand.
var Benchmark = harness.Benchmark{About: "what a table scan costs a server", Flags: flags, Rounds: 5, Run: run}

//go:embed scan.lua
var script []byte

var scanRate = harness.Column{Title: "scans a second", Of: func(s harness.Sample) float64 { return harness.Rate.Of(s) / float64(*rowCount) }}

func run(r *harness.Run) error {
	dir, err := r.TempDir()
	if err != nil {
		return err
	}
	scriptFile := filepath.Join(dir, "scan.lua")
	if err := os.WriteFile(scriptFile, script, 0o666); err != nil {
		return err
	}
	var contests []harness.Contest
	for _, t := range tables.All(*rowCount) {
		contests = append(contests, harness.Contest{
			Name: t.Name, Unit: "row", Columns: []harness.Column{harness.CPU.Compared(), scanRate},
			Start: func() ([]harness.Contender, error) { return contenders(r, t, scriptFile), nil },
		})
	}
	return r.HoldAll(contests...)
}

func contenders(r *harness.Run, t tables.Table, scriptFile string) (all []harness.Contender) {
	check := checker{table: t.Name}
	for _, kind := range serversOf(t) {
		var s server
		all = append(all, harness.Contender{
			Name: kind.name, Side: kind.side,
			Open: func() (err error) {
				if s, err = kind.start(r, t); err != nil {
					return err
				}
				return check.sameRows(r, s)
			},
			Turn: func() (harness.Sample, error) { return s.turn(scriptFile, t.Name) },
		})
	}
	return all
}

var summary = regexp.MustCompile(`total time:\s+([\d.]+s)\s+total number of events:\s+([1-9]\d{0,8})\b`)

// turn runs sysbench once, with one connection.
func (s server) turn(scriptFile, table string) (sample harness.Sample, _ error) {
	host, port, _ := strings.Cut(s.config.Addr, ":")
	before, err := cpuOf(s.pid)
	if err != nil {
		return sample, err
	}
	output, err := exec.Command("sysbench", scriptFile, "--db-driver=mysql",
		"--mysql-host="+host, "--mysql-port="+port, "--mysql-user="+s.config.User, "--mysql-password="+s.config.Passwd,
		"--mysql-db="+s.config.DBName, "--table="+table, "--time="+strconv.Itoa(*seconds), "run").CombinedOutput()
	if err != nil {
		return sample, fmt.Errorf("sysbench: %w\n%s", err, output)
	}
	found := summary.FindStringSubmatch(string(output))
	if found == nil {
		return sample, fmt.Errorf("sysbench reported no scans:\n%s", output)
	}
	elapsed, err := time.ParseDuration(found[1])
	if err != nil {
		return sample, err
	}
	scans, _ := strconv.Atoi(found[2]) // at most nine digits
	after, err := cpuOf(s.pid)
	return harness.Sample{Units: scans * *rowCount, CPU: after - before, Wall: elapsed, Outside: true}, err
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
