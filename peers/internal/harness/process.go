package harness

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const jobVariable = "MILLRACE_BENCH_JOB"

// Self returns a command that runs this program again, with the same flags, as its
// benchmark's Child. The job's first word names its profile.
func Self(job ...string) *exec.Cmd {
	self, err := os.Executable()
	child := exec.Command(self, os.Args[1:]...)
	child.Env, child.Err = append(os.Environ(), jobVariable+"="+strings.Join(job, "\n")), err
	return child
}

// Start starts a child that calls [Serve], and returns its address.
func (r *Run) Start(job ...string) (address string, _ error) {
	_, output, err := r.Converse(Self(job...))
	if err == nil {
		address, err = output.ReadString('\n')
	}
	if err != nil {
		return "", fmt.Errorf("the server for %s did not start: %w", job[0], err)
	}
	return strings.TrimSpace(address), nil
}

// Serve runs serve on a loopback listener until the parent stops it or dies.
func Serve(serve func(net.Listener) error) error {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(l.Addr())
	ended := make(chan error, 2)
	go func() { ended <- serve(l) }()
	go func() {
		_, err := io.Copy(io.Discard, os.Stdin)
		ended <- err
	}()
	return <-ended
}

// Converse starts a program that ends with its input, which cleaning up closes.
func (r *Run) Converse(program *exec.Cmd) (io.Writer, *bufio.Reader, error) {
	program.Stderr = os.Stderr
	input, err := program.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	output, err := program.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	if err := program.Start(); err != nil {
		return nil, nil, err
	}
	r.Cleanup(func() { _, _ = input.Close(), program.Wait() }) // it has printed whatever went wrong
	return input, bufio.NewReader(output), nil
}

// MeasureProgram runs a program to its end, and returns its cost and its standard error.
func MeasureProgram(program *exec.Cmd) (Sample, string, error) {
	var stderr bytes.Buffer
	program.Stderr = &stderr
	start := time.Now()
	if err := program.Run(); err != nil {
		return Sample{}, "", fmt.Errorf("%w: %s", err, &stderr)
	}
	state := program.ProcessState
	return Sample{Wall: time.Since(start), CPU: state.UserTime() + state.SystemTime(), Peak: peakOf(state), Outside: true}, stderr.String(), nil
}

// Build builds the Go command in a folder of the repository, and returns its path.
func (r *Run) Build(folder string) (string, error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/millrace/millrace").Output()
	if err != nil {
		return "", fmt.Errorf("run this in the folder peers: %w", err)
	}
	dir, err := r.TempDir()
	if err != nil {
		return "", err
	}
	program := filepath.Join(dir, filepath.Base(folder))
	build := exec.Command("go", "build", "-C", filepath.Join(strings.TrimSpace(string(root)), folder), "-tags=gms_pure_go", "-o", program)
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", folder, err, output)
	}
	return program, nil
}
