package main

import (
	"bufio"
	"context"
	"embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed c
var cSources embed.FS

// inC is a peer that a small C program plays, in a process of its own. It is left
// out where there is no compiler or library (Debian's libmariadb-dev and freetds-dev).
func inC(name, source, library string) peer {
	return peer{name, func(ctx context.Context, t target) (reader, error) {
		host, port, err := net.SplitHostPort(t.address)
		if err != nil {
			return reader{}, fmt.Errorf("%w of a live run", errUnavailable)
		}
		dir, err := os.MkdirTemp("", "compare")
		if err != nil {
			return reader{}, err
		}
		defer os.RemoveAll(dir)
		if err := os.CopyFS(dir, cSources); err != nil {
			return reader{}, err
		}
		program := filepath.Join(dir, "peer")
		if output, err := exec.Command("cc", "-O2", "-o", program, filepath.Join(dir, "c", source), library).CombinedOutput(); err != nil {
			return reader{}, fmt.Errorf("%w, as it does not compile: %w: %.200s", errUnavailable, err, output)
		}
		return startC(exec.CommandContext(ctx, program, host, port, replayUser, replayPassword, t.query))
	}}
}

func startC(program *exec.Cmd) (reader, error) {
	program.Stderr = os.Stderr
	requests, err := program.StdinPipe()
	if err != nil {
		return reader{}, err
	}
	output, err := program.StdoutPipe()
	if err != nil {
		return reader{}, err
	}
	answers := bufio.NewReader(output)
	return reader{
		read: func() (t tally, err error) {
			if _, err = fmt.Fprintln(requests); err == nil {
				_, err = fmt.Fscanln(answers, &t.rows, &t.sum, &t.elsewhere)
			}
			return t, err
		},
		close: func() error { return errors.Join(requests.Close(), program.Wait()) },
	}, program.Start()
}
