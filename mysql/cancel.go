package mysql

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"
)

// These two are variables for tests' sake.
var (
	// killTimeout bounds the second connection that KillQueryOnCancel makes.
	killTimeout = 2 * time.Second
	// A reply that its reader has left is drained for abandonTime or abandonBytes, and
	// then its connection is dropped.
	abandonTime = 250 * time.Millisecond
)

const abandonBytes = 16 << 20

// interrupt ends the call in progress, from another goroutine. The connection is never
// used again, so a KILL that comes late cannot hit a later statement.
func (c *conn) interrupt() {
	c.socket.raw.Close()
	if !c.killable {
		return
	}
	if err := c.kill(); err != nil {
		c.cfg.Logger.Print("mysql: the cancelled statement may still be running: ", err)
	}
}

func (c *conn) kill() error {
	ctx, cancel := context.WithTimeout(context.Background(), killTimeout)
	defer cancel()
	cfg := c.cfg.Clone()
	if cfg.beforeConnect != nil { // the password may have expired
		if err := errors.Join(cfg.beforeConnect(ctx, cfg), cfg.complete()); err != nil {
			return err
		}
	}
	cfg.killQueryOnCancel, cfg.DBName, cfg.Params = false, "", nil
	killer, err := connect(ctx, cfg, c.cache.refusals)
	if err != nil {
		return err
	}
	defer killer.Close()
	return killer.call(ctx, func() error {
		name, err := killer.askServerName()
		if err != nil {
			return err
		}
		if name != c.serverName || killer.id <= c.id {
			return errors.New("its address now leads to another server, where the same number is someone else's connection")
		}
		err = killer.exec("KILL " + strconv.FormatUint(uint64(c.id), 10))
		if errorNumber(err) == erNoSuchThread { // it had noticed that we hung up
			return nil
		}
		return err
	})
}

func (c *conn) askServerName() (string, error) {
	answer, err := c.askRow("SELECT @@hostname, @@port")
	return strings.Join(answer, ":"), err
}

// mayAbandon reports whether dropping the connection now would undo no write of the caller's.
func (c *conn) mayAbandon() bool { return !c.holdsTransaction() && c.reply.verb != verbWrite }

// abandon drains the reply if that is quick, and otherwise drops the connection.
func (c *conn) abandon() {
	interrupted := make(chan struct{})
	timer := time.AfterFunc(abandonTime, func() {
		defer close(interrupted)
		c.interrupt()
	})
	for size := 0; size < abandonBytes && (c.reply.inRows || c.hasMoreResults()); {
		// Errors end the reply, and nobody is left to hear of them.
		if c.reply.inRows {
			row, _ := c.nextRow()
			size += len(row)
		} else {
			_ = c.nextResult()
		}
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
