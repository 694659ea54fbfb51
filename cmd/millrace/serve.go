package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/millrace/millrace/cmd/millrace/internal/demo"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/server"
)

// A demoServer is the demo's database, listening.
type demoServer struct {
	*server.Server
	urls   []string
	failed chan error
}

// startDemo generates tables and serves them at the addresses that are not empty.
func startDemo(ctx context.Context, c *console, rows int, mysqlAddr, tdsAddr string, tables ...string) (*demoServer, error) {
	p := c.newProgress("Generating").start(int64(rows)*int64(len(tables)), 0)
	defer p.stop()
	db := demo.New(rows, func(frames frame.Stream) frame.Stream { return p.watch(ctx, frames) })
	s := &demoServer{Server: db.Server(), failed: make(chan error, 2)}
	// Listening comes first, so that a port in use is reported at once.
	err := cmp.Or(s.listen(mysqlAddr, "--mysql", "mysql://%s/demo", "?tls=false", s.ServeMySQL), s.listen(tdsAddr, "--mssql", "sqlserver://%s", "?encrypt=disable", s.ServeTDS))
	if err == nil {
		err = db.Generate(tables...)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *demoServer) listen(address, flag, urlFormat, withoutTLS string, serve func(net.Listener) error) error {
	if address == "" {
		return nil
	}
	if port, err := strconv.Atoi(strings.TrimPrefix(address, ":")); err == nil {
		address = fmt.Sprint("127.0.0.1:", port)
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	if at, _ := l.Addr().(*net.TCPAddr); !at.IP.IsLoopback() { // where a driver insists on TLS
		urlFormat += withoutTLS
	}
	s.urls = append(s.urls, fmt.Sprintf(urlFormat, demo.User+":"+demo.Password+"@"+l.Addr().String()))
	go func() { s.failed <- serve(l) }()
	return nil
}

// serve runs until it is interrupted, which is its normal end.
func (d *demoCommand) serve(ctx context.Context, c *console) error {
	if d.MySQL+d.MSSQL == "" {
		d.MySQL, d.MSSQL = "13306", "11433"
	}
	s, err := startDemo(ctx, c, d.rows(), d.MySQL, d.MSSQL, "hits", "lineitem")
	if err != nil {
		return err
	}
	defer s.Close()
	fmt.Fprintf(c.stdout, "Serving hits and lineitem, %s each, at\n\n  %s\n\nThe statements:\n\n%s\n\n",
		count(int64(d.rows()), "row"), strings.Join(s.urls, "\n  "), demo.Statements)
	fmt.Fprintf(c.stdout, "In another terminal, try\n\n  millrace query %s 'SELECT * FROM hits LIMIT 5'\n\nPress Ctrl-C to stop.\n", s.urls[0])
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.failed:
		return err
	}
}
