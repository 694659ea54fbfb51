package mysql

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// ErrReadOnly means that [RequireWritable] has turned a server down.
var ErrReadOnly = errors.New("mysql: the server is read-only, and requireWritable is set")

// writableFor is how long a server's word is taken for it. A refused write cannot be waited
// for: a reader has none, and read_only does not stop an administrator's.
var writableFor = time.Second

// A clearance is when a connection last found its server writable.
type clearance struct {
	at       time.Time
	refusals int64 // its connector's, by then
}

// checkWritable need not ask for super_read_only, which turns read_only on.
func (c *conn) checkWritable(p *connector) error {
	const general, ofInnoDB = "@@global.read_only", "@@global.innodb_read_only"
	now := clearance{time.Now(), p.refusals.Load()}
	known, err := c.askFacts(general, ofInnoDB)
	if err != nil {
		return err
	} else if _, told := known[general]; !told {
		return errors.New("mysql: the server does not say whether it is read-only: take requireWritable out of the DSN")
	}
	for _, question := range []string{general, ofInnoDB} {
		if value, told := known[question]; told && value != "0" && value != "OFF" {
			return fmt.Errorf("%w: %s has %s on", ErrReadOnly, c.cfg.Addr, strings.TrimPrefix(question, "@@global."))
		}
	}
	c.cleared = now
	return nil
}

// checkServer says why a pooled connection's server will not do for its next user, if it will not.
func (c *conn) checkServer(ctx context.Context) error {
	if c.cfg.requireWritable && (time.Since(c.cleared.at) >= writableFor || c.cleared.refusals != c.pool.refusals.Load()) {
		if err := c.call(ctx, func() error { return c.checkWritable(c.pool) }); err != nil {
			return err
		}
	}
	return c.checkDue(ctx, true)
}

// noteDemotion has all connections to the host look again if e says that it has become
// read-only. It reports whether the statement had best go to another connection.
func (c *conn) noteDemotion(e *MySQLError) bool {
	const erInnoDBReadOnly = 1874
	// In every language, the message names the option that prevents the statement.
	isDemoted := e.Number == erOptionPrevents && strings.Contains(e.Message, "read-only") || e.Number == erReadOnlyMode || e.Number == erInnoDBReadOnly
	if !isDemoted || !c.cfg.requireWritable || c.pool == nil {
		return false
	}
	c.pool.refusals.Add(1)
	return !c.holdsTransaction()
}
