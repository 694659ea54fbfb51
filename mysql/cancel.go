package mysql

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// These are variables for tests' sake.
var (
	// A cancelled call waits killWait for its KILL, which then goes on alone until killTimeout.
	killWait, killTimeout = 500 * time.Millisecond, 5 * time.Second
	// A reply that its reader has left is drained for abandonTime or abandonBytes, and
	// then its connection is dropped.
	abandonTime = 250 * time.Millisecond
)

const (
	abandonBytes = 16 << 20
	// killAttempts lets a load balancer lead to other servers first.
	killAttempts = 5
)

var identityQuestions = []string{"CONNECTION_ID()", "@@hostname", "@@port"}

// identityOf tells a server from others behind the same address. It is empty if the
// server will not say, or if id is a proxy's number, and so someone else's on the server.
func identityOf(known facts, id uint32) string {
	host := known["@@hostname"]
	if host == "" || host == mysqlwire.NullText || known["CONNECTION_ID()"] != strconv.FormatUint(uint64(id), 10) {
		return ""
	}
	return host + ":" + known["@@port"]
}

// interrupt ends the call in progress, from another goroutine. The connection is never
// used again, so a KILL that comes late cannot hit a later statement.
func (c *conn) interrupt() {
	c.socket.raw.Close()
	if c.killAt == "" {
		return
	}
	killed := make(chan error, 1)
	c.pool.kills.Start(func() {
		err := c.killFromOutside()
		if err != nil {
			c.cfg.Logger.Print("mysql: the cancelled statement may still be running: ", err)
		}
		killed <- err
	})
	select {
	case err := <-killed:
		c.unstopped.Store(err != nil)
	case <-time.After(killWait):
		c.unstopped.Store(true)
	}
}

var errOtherServer = errors.New("its address now leads to another server, where the same number is someone else's connection")

// killFromOutside ends c's session over a new connection. It may outlive c's call, and reads only what never changes.
func (c *conn) killFromOutside() error {
	ctx, cancel := context.WithTimeout(context.Background(), killTimeout)
	defer cancel()
	fresh, err := c.pool.config(ctx) // the password may have expired
	if err != nil {
		return err
	}
	cfg := fresh.Clone()
	cfg.Net, cfg.Addr, cfg.TLS = c.cfg.Net, c.cfg.Addr, c.cfg.TLS
	cfg.DBName = "" // which may be gone, or locked
	for range killAttempts {
		var killer *conn
		killer, err = c.pool.logIn(ctx, cfg, func(killer *conn) error { return killer.kill(c.id, c.killAt) })
		if err == nil {
			return killer.Close()
		}
		if err != errOtherServer {
			break
		}
	}
	return err
}

func (c *conn) kill(id uint32, server string) error {
	known, err := c.askFacts(identityQuestions...)
	if err != nil {
		return err
	}
	if identityOf(known, c.id) != server || c.id <= id { // a restarted server counts from the start
		return errOtherServer
	}
	if err = c.exec(fmt.Sprint("KILL ", id)); errorNumber(err) == erNoSuchThread { // it had noticed that we hung up
		return nil
	}
	return err
}

// mayAbandon reports whether dropping the connection now would undo or skip no write of the caller's.
func (c *conn) mayAbandon() bool {
	return !c.holdsTransaction() && c.reply.verb == verbRead && !c.maySendSeveral()
}

// abandon drains the reply if that is quick, and otherwise drops the connection.
func (c *conn) abandon() {
	interrupted := make(chan struct{})
	timer := time.AfterFunc(abandonTime, func() {
		defer close(interrupted)
		c.interrupt()
	})
	for size := 0; size < abandonBytes && c.reply.inRows; {
		row, _ := c.nextRow() // an error ends the reply, and nobody is left to hear of it
		size += len(row)
	}
	if !timer.Stop() {
		<-interrupted
	} else if c.reply.inRows || c.hasMoreResults() {
		c.interrupt()
	} else {
		return
	}
	c.close(ErrInvalidConn)
}
