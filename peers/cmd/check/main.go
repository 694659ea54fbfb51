// Check runs your read-only queries on your own server, through millrace and through
// the driver that it replaces. It compares every value and column type, and prints
// what each driver costs the client in CPU time.
//
//	export MILLRACE_DSN='user:password@tcp(host:3306)/shop?parseTime=true'
//	go run ./cmd/check mysql 'SELECT * FROM orders ORDER BY id LIMIT 100000'
//
//	export MILLRACE_DSN='sqlserver://user:password@host?database=shop'
//	go run ./cmd/check mssql 'SELECT TOP 100000 * FROM orders ORDER BY id'
//
// It exits with 0 if the drivers agree, 1 if they differ, and 2 if it could not tell.
//
// MySQL queries run both as text and prepared, since the server codes those rows
// differently. A uniqueidentifier or a BIT is compared by its value. If the old driver
// differs from itself on a second run, check says so and blames neither. Both drivers get
// millrace's encryption. It shows up to ten differences for a query, and never the
// password. At five rounds a query runs 29 times on MySQL and 17 on SQL Server, on two
// connections.
//
// A query must start with SELECT or WITH. On MySQL and MariaDB it runs in a read-only
// session and transaction, with multiStatements off; OUTFILE and DUMPFILE are refused
// beforehand. SQL Server has no read-only transactions, so check refuses words such as
// INSERT, INTO and EXEC, and rolls back the transaction that it runs in. That guards
// against mistakes; only an account that cannot write is a guarantee.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"time"
)

const dsnVariable = "MILLRACE_DSN"

const usage = `usage: check [flags] mysql|mssql QUERY...

Runs each query through millrace and through the driver that it replaces, on the
server that $` + dsnVariable + ` names. Give each query an ORDER BY that fixes the order of its rows.

`

const (
	exitSame = iota
	exitDifferent
	exitTrouble
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	code := run(ctx, os.Args[1:], os.Getenv(dsnVariable), os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

// A checker checks queries on one server.
type checker struct {
	*target
	rounds  int
	timeout time.Duration
	out     io.Writer
}

func run(ctx context.Context, args []string, dsn string, stdout, stderr io.Writer) int {
	c := checker{out: stdout}
	flags := flag.NewFlagSet("check", flag.ContinueOnError)
	flags.IntVar(&c.rounds, "rounds", 5, "timed runs of each query by each reader; 0 only compares")
	flags.DurationVar(&c.timeout, "timeout", 10*time.Minute, "the longest that all the runs of one query may take")
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, usage)
		flags.PrintDefaults()
	}
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return exitSame
	} else if err != nil {
		return exitTrouble
	}
	open := targets[flags.Arg(0)]
	if open == nil || flags.NArg() < 2 || dsn == "" {
		flags.Usage()
		return exitTrouble
	}
	var err error
	if c.target, err = open(dsn); err != nil {
		fmt.Fprintln(stderr, "check:", err)
		return exitTrouble
	}
	defer c.close()
	fmt.Fprintf(stdout, "millrace against %s, built with %s\n", c.incumbent, runtime.Version())
	code := exitSame
	// Queries go by their numbers, in case a DSN has been given as one.
	for i, query := range flags.Args()[1:] {
		fmt.Fprintf(stdout, "\nquery %d\n", i+1)
		same, err := c.check(ctx, query)
		if err != nil {
			fmt.Fprintf(stderr, "check: query %d: %s\n", i+1, c.describe(err))
			code = exitTrouble
		} else if !same {
			code = max(code, exitDifferent)
		}
	}
	return code
}

// describe words an error without the password, which a server might repeat.
func (t *target) describe(err error) string {
	if t.password == "" {
		return err.Error()
	}
	return strings.ReplaceAll(err.Error(), t.password, "***")
}

func (c *checker) check(ctx context.Context, text string) (same bool, err error) {
	if err := c.refuseWrites(text); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	same = true
	for _, protocol := range c.protocols {
		q := query{text, protocol}
		result, err := c.compare(ctx, q, c.ours)
		if err != nil {
			return false, err
		}
		if result.differences > 0 {
			// The data may have changed, or the order of the rows.
			if again, err := c.compare(ctx, q, c.theirs); err != nil {
				return false, err
			} else if again.differences > 0 {
				return false, fmt.Errorf("two runs through %s differ from each other: add an ORDER BY, and leave out what changes", c.incumbent)
			}
		}
		result.print(c.out, protocol, c.incumbent)
		same = same && result.differences == 0
		if result.differences == 0 && result.rows > 0 && c.rounds > 0 {
			if err := c.time(ctx, q, result); err != nil {
				return false, err
			}
		}
	}
	return same, nil
}
