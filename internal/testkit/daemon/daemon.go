// Package daemon runs the servers that tests start. Each lives in a temporary
// directory, and goes away with this process however that ends.
package daemon

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"
)

// These scripts wait on a pipe from this process, so they clean up after it even if it
// is killed. superviseScript runs its later arguments, and sends them the signal that
// it reads, or its first argument when the pipe closes.
const (
	superviseScript = `trap '' INT HUP; exec 3<&0; last=$1; shift
"$@" </dev/null 3<&- & server=$!
(read signal <&3; kill -"${signal:-$last}" $server) & watcher=$!
wait $server; kill $watcher 2>/dev/null`
	removeScript = `trap '' INT HUP; read line; sleep 1; rm -rf "$1"`
)

const startTimeout = 2 * time.Minute

// A Process is a server that we run, through any number of restarts.
type Process struct {
	Dir     string
	Command []string
	// CrashSignal ends the server and its children at once. The default is KILL.
	CrashSignal string

	remove  io.Closer      // closing it removes Dir
	signals io.WriteCloser // nil while the server is down
	exited  chan struct{}
}

// launched keeps the pipes of every process from being collected, and so closed.
var launched sync.Map

// New makes a server's directory.
func New(name string) (*Process, error) {
	dir, err := os.MkdirTemp("", "millrace-"+name+"-")
	if err != nil {
		return nil, err
	}
	p := &Process{Dir: dir}
	if p.remove, _, err = script(removeScript, nil, dir); err != nil {
		return nil, err
	}
	launched.Store(p, nil)
	return p, nil
}

// script starts a shell script, and returns its input and a channel that closes at its end.
func script(text string, output *os.File, args ...string) (io.WriteCloser, chan struct{}, error) {
	cmd := exec.Command("sh", append([]string{"-c", text, "sh"}, args...)...)
	if output != nil {
		cmd.Stdout, cmd.Stderr = output, output
	}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, nil, err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // a killed server's status says nothing
		close(exited)
	}()
	return input, exited, nil
}

// Start runs the command, and waits until the server is up.
func (p *Process) Start(isUp func() bool) error {
	log, err := os.Create(filepath.Join(p.Dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	if p.signals, p.exited, err = script(superviseScript, log, append([]string{cmp.Or(p.CrashSignal, "KILL")}, p.Command...)...); err != nil {
		return err
	}
	timeout := time.After(startTimeout)
	for !isUp() {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-p.exited:
		case <-timeout:
		}
		p.Crash()
		text, _ := os.ReadFile(log.Name())
		return fmt.Errorf("the server did not come up:\n%s", text)
	}
	return nil
}

// Signal sends a signal, and waits until the server has gone.
func (p *Process) Signal(name string) {
	if p.signals == nil {
		return
	}
	fmt.Fprintln(p.signals, name)
	<-p.exited
	p.signals = nil
}

// Crash ends the server at once.
func (p *Process) Crash() { p.Signal("") }

// Close crashes the server and removes its files.
func (p *Process) Close() {
	p.Crash()
	p.remove.Close()
	launched.Delete(p)
}
