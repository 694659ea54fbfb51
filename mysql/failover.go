package mysql

import (
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/internal/driverkit"
)

// headStart is how long a host has to itself, before the next is tried beside it.
const headStart = 2 * time.Second

// A failover connects to one of several hosts. Each has a connector of its own, so
// nothing that is learnt of one is believed of another.
type failover struct {
	hosts      []*connector
	last       atomic.Int32 // the host that answered last, and so is tried first
	stragglers driverkit.Errands
}

func newFailover(cfg *Config) (*failover, error) {
	f := new(failover)
	for _, addr := range cfg.addresses() {
		own := cfg.Clone()
		if own.Addr = addr; own.TLS != nil && own.TLS.ServerName == own.presumedName {
			own.TLS.ServerName = ""
		}
		if err := own.complete(); err != nil {
			return nil, err
		}
		f.hosts = append(f.hosts, &connector{cfg: own, among: f})
	}
	return f, nil
}

func (*failover) Driver() driver.Driver { return &MySQLDriver{} }

func (f *failover) Connect(ctx context.Context) (driver.Conn, error) {
	if settled := driverkit.HostsOf(ctx); settled != nil {
		if host, ok := settled.Load(f); ok {
			return host.(*connector).connectOnly(ctx)
		}
	}
	c, err := f.race(ctx)
	if err != nil {
		return nil, err
	}
	if host := c.pool.dueUnder(ctx, true); host != c.pool { // another connection has settled it meanwhile
		c.Close()
		return host.connectOnly(ctx)
	}
	return c, nil
}

// An attempt is what came of connecting to one host.
type attempt struct {
	host int
	conn *conn
	err  error
}

// race starts on each host once the one before has failed or had its head start. A slow
// host is not given up for that, so it costs nothing to have listed others.
func (f *failover) race(ctx context.Context) (*conn, error) {
	racing, stop := context.WithCancel(ctx)
	defer stop()
	order := []int{int(f.last.Load())}
	for i := range f.hosts {
		if i != order[0] {
			order = append(order, i)
		}
	}
	ended, causes := make(chan attempt, len(order)), make([]error, len(order))
	for running := 0; len(order)+running > 0; {
		var next <-chan time.Time
		if len(order) > 0 {
			host := order[0]
			next = time.After(shareOf(ctx, len(order)))
			order, running = order[1:], running+1
			go func() {
				c, err := f.hosts[host].connect(racing)
				ended <- attempt{host, c, err}
			}()
		}
		select {
		case <-next:
		case a := <-ended:
			if running--; a.err == nil {
				f.last.Store(int32(a.host))
				f.stragglers.Start(func() { dismiss(ended, running) })
				return a.conn, nil
			}
			causes[a.host] = a.err
		}
	}
	if ctx.Err() == context.Canceled {
		return nil, ctx.Err()
	}
	var parts []any
	for i, cause := range causes {
		parts = append(parts, f.hosts[i].cfg.Addr, cause)
	}
	return nil, fmt.Errorf("mysql: none of the hosts would do: "+strings.Join(slices.Repeat([]string{"[%s] %w"}, len(causes)), "; "), parts...)
}

// shareOf is the head start of the first of so many hosts, which leaves each its part of the deadline.
func shareOf(ctx context.Context, hosts int) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(headStart, time.Until(deadline)/time.Duration(hosts))
	}
	return headStart
}

func dismiss(ended <-chan attempt, running int) {
	for range running {
		if a := <-ended; a.err == nil {
			a.conn.Close()
		}
	}
}

// Close is [connector.Close] for every host.
func (f *failover) Close() error {
	f.stragglers.Wait()
	for _, host := range f.hosts {
		host.kills.Wait()
	}
	return nil
}

// dueUnder returns the host that work under ctx must use. That is p, unless the work has
// settled on another. If it has not, settle says whether it does so now.
func (p *connector) dueUnder(ctx context.Context, settle bool) *connector {
	if p == nil || p.among == nil {
		return p
	}
	if settled := driverkit.HostsOf(ctx); settled != nil {
		if settle {
			settled.LoadOrStore(p.among, p)
		}
		if host, ok := settled.Load(p.among); ok {
			return host.(*connector)
		}
	}
	return p
}

func (p *connector) connectOnly(ctx context.Context) (driver.Conn, error) {
	c, err := p.connect(ctx)
	switch {
	case err == nil:
		return c, nil
	case err == ctx.Err():
		return nil, err
	}
	return nil, fmt.Errorf("mysql: this work began on %s, and another host may have other rows, so start it again: %w", p.cfg.Addr, err)
}

// checkHost refuses a call that belongs on another host. A connection from the pool
// settles the host only once it has been found fit for reuse.
func (c *conn) checkHost(ctx context.Context) error { return c.checkDue(ctx, !c.tenure.wasPooled) }

func (c *conn) checkDue(ctx context.Context, settle bool) error {
	if host := c.pool.dueUnder(ctx, settle); host != c.pool {
		return fmt.Errorf("mysql: this work began on %s, and the pool has gone on to %s, which may have other rows: start it again", host.cfg.Addr, c.cfg.Addr)
	}
	return nil
}
