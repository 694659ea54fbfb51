// With runs a command beside one of each installed MariaDB and MySQL server, so
// that the tests of all packages share them:
//
//	go run ./internal/testkit/mysqltest/with go test ./...
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: with COMMAND [ARGUMENT...]")
		os.Exit(2)
	}
	err := run(exec.Command(os.Args[1], os.Args[2:]...))
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "with:", err)
		os.Exit(1)
	}
}

func run(cmd *exec.Cmd) error {
	servers, err := mysqltest.LaunchAll()
	if err != nil {
		return fmt.Errorf("%v", err) //nolint:errorlint // a server's exit status is not the command's
	}
	var dsns []string
	for _, s := range servers {
		defer s.Close()
		dsns = append(dsns, s.RootDSN)
	}
	cmd.Env = append(os.Environ(), mysqltest.DSNsVariable+"="+strings.Join(dsns, " "))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
