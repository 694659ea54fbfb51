// The certificates that SQL Server makes for itself may have a negative serial number,
// or sign the handshake with SHA-1. Neither setting changes which certificates are trusted.
//go:debug x509negativeserial=1
//go:debug tlssha1=1

// Millrace moves rows between MySQL, MariaDB, SQL Server and files.
//
//	millrace demo
//	millrace query  URL SQL
//	millrace export URL (--table T | --query SQL) --out FILE
//	millrace load   URL FILE... --table T [--create]
//	millrace copy   FROM-URL TO-URL --table T [--create]
//
// Each command's --help has examples, and docs/README.md leads to the guides. The work is
// done by package transfer, to which this adds flags, a terminal and exit codes.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() { os.Exit(Main()) }

// Main runs the process's command line, and returns its exit code. A signal
// stops the work and lets it clean up; a second one ends the process at once.
func Main() int {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	go func() {
		number, _ := (<-signals).(syscall.Signal)
		cancel(&exitError{exitSignal + int(number), errors.New("interrupted")})
		// timeout(1) and its like signal both the process and its group, which counts as once.
		time.Sleep(200 * time.Millisecond)
		select {
		case <-signals:
		default:
		}
		number, _ = (<-signals).(syscall.Signal)
		exitAtOnce(exitSignal + int(number))
	}()
	return Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

// exitAtOnce does not wait long for its last line, as standard error may be what is stuck.
func exitAtOnce(code int) {
	time.AfterFunc(100*time.Millisecond, func() { os.Exit(code) })
	fmt.Fprintln(os.Stderr, "millrace: stopped before cleaning up (only what was committed by then is stored; a new table or a partial file may remain)")
	os.Exit(code)
}
