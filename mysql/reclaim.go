package mysql

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// reclaimTimeout bounds the wait for each idle connection that gives up its statements.
const reclaimTimeout = 5 * time.Second

// cachers is the set of this process's connections that have cached a statement.
// Servers limit the statements of all sessions together.
var cachers sync.Map

// A tenure lets another goroutine use a connection while it lies in its pool.
type tenure struct {
	held      sync.Mutex // at all other times
	parked    bool       // held is unlocked
	wasPooled bool
	crowded   atomic.Bool
}

func (t *tenure) park() {
	t.parked, t.wasPooled = true, true
	t.held.Unlock()
}

// claim comes first in each method that database/sql may call on an idle connection.
func (t *tenure) claim() {
	if t.parked {
		t.held.Lock()
		t.parked = false
	}
}

// reclaimStatements has the connections to c's server give up their cached statements:
// c and the idle ones now, and the others as their calls end.
func (c *conn) reclaimStatements() {
	c.cache.shrink()
	c.closeStatements()
	cachers.Range(func(key, _ any) bool {
		other := key.(*conn)
		if other == c || other.cfg.Addr != c.cfg.Addr {
			return true
		}
		if other.tenure.held.TryLock() {
			other.giveUpStatements()
			other.tenure.held.Unlock()
		} else {
			other.tenure.crowded.Store(true)
		}
		return c.ctx.Err() == nil
	})
}

func (c *conn) giveUpStatements() {
	if len(c.cache.statements) == 0 {
		return
	}
	defer time.AfterFunc(reclaimTimeout, func() { c.socket.raw.Close() }).Stop()
	c.cache.shrink()
	c.closeStatements()
	// Closing has no answer, so only another command's shows that it is done.
	if c.simple(c.begin(mysqlwire.ComPing)) != nil {
		c.close(ErrInvalidConn)
	}
}
