package replay

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
)

const childVariable = "MILLRACE_REPLAY_CHILD"

// Start runs this program again, with the same arguments, as a server for a
// job. It returns the server's address, and a function that ends it.
func Start(job string) (address string, stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return "", nil, err
	}
	child := exec.Command(self, os.Args[1:]...)
	child.Env, child.Stderr = append(os.Environ(), childVariable+"="+job), os.Stderr
	lifeline, err := child.StdinPipe()
	if err != nil {
		return "", nil, err
	}
	output, err := child.StdoutPipe()
	if err != nil {
		return "", nil, err
	}
	if err := child.Start(); err != nil {
		return "", nil, err
	}
	stop = func() {
		lifeline.Close()
		_ = child.Wait() // it has printed whatever went wrong
	}
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		stop()
		return "", nil, fmt.Errorf("the server for %s did not start: %w", job, err)
	}
	return strings.TrimSpace(line), stop, nil
}

// Job returns what Start was given, or "" if this process is not its server.
func Job() string { return os.Getenv(childVariable) }

// Serve is the server's side of Start. It runs serve on a loopback listener
// until the parent stops it or dies.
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
