package msconnect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/netio"
	"github.com/millrace/millrace/mssql/msdsn"
)

const (
	defaultPort         = 1433
	defaultAdminPort    = 1434
	defaultDialTimeout  = 15 * time.Second
	defaultLoginTimeout = 30 * time.Second
	defaultKeepAlive    = 30 * time.Second
)

// bareHost takes the brackets off an IPv6 address.
func bareHost(host string) string { return strings.Trim(host, "[]") }

func (e endpoint) address() string {
	return net.JoinHostPort(e.host, strconv.Itoa(int(e.port)))
}

func (c *connector) dialer() Dialer {
	if c.Dialer != nil {
		return c.Dialer
	}
	return &net.Dialer{KeepAlive: cmp.Or(c.cfg.KeepAlive, defaultKeepAlive)}
}

func (c *connector) wantsAdmin() bool {
	return c.cfg.BrowserMessage == msdsn.BrowserDAC || slices.Contains(c.cfg.Protocols, "admin")
}

// dial opens a socket to at, whose port it fills in.
func (c *connector) dial(ctx context.Context, at *endpoint) (socket net.Conn, err error) {
	for _, timeout := range []time.Duration{cmp.Or(c.cfg.DialTimeout, defaultDialTimeout), c.cfg.ConnTimeout} {
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
	}
	switch {
	case at.port != 0: // a stated port wins over discovery
	case at.instance != "":
		if at.port, err = c.askBrowser(ctx, at.host, at.instance); err != nil {
			return nil, fmt.Errorf("finding instance %q through the SQL Server Browser on %s, UDP port %s (state the instance's port to do without it): %w", at.instance, at.host, browserPort, err)
		}
	case c.wantsAdmin():
		at.port = defaultAdminPort
	default:
		at.port = defaultPort
	}
	c.logf(ctx, msdsn.LogDebug, "dialing %s", at.address())
	if socket, err = c.dialHost(ctx, *at); err != nil {
		return nil, fmt.Errorf("unable to open tcp connection with host '%s': %w", at.address(), err)
	}
	if c.Dialer == nil {
		socket = netio.Pace(socket)
	}
	return socket, nil
}

func (c *connector) dialHost(ctx context.Context, at endpoint) (net.Conn, error) {
	dialer := c.dialer()
	_, resolves := dialer.(HostDialer)
	if _, err := netip.ParseAddr(at.host); err == nil || resolves {
		return dialer.DialContext(ctx, "tcp", at.address())
	}
	ips, err := c.lookup(ctx, at.host)
	if err != nil {
		return nil, err
	}
	addresses := make([]string, len(ips))
	for i, ip := range ips {
		addresses[i] = endpoint{host: ip, port: at.port}.address()
	}
	if c.cfg.MultiSubnetFailover && len(addresses) > 1 {
		return dialAtOnce(ctx, dialer, addresses)
	}
	return dialInTurn(ctx, dialer, addresses)
}

// dialInTurn shares the time left among the addresses left, so that one that
// never answers does not use it all.
func dialInTurn(ctx context.Context, dialer Dialer, addresses []string) (net.Conn, error) {
	errs := make([]error, len(addresses))
	for i, address := range addresses {
		share, cancel := ctx, context.CancelFunc(func() {})
		if deadline, ok := ctx.Deadline(); ok {
			share, cancel = context.WithTimeout(ctx, time.Until(deadline)/time.Duration(len(addresses)-i))
		}
		socket, err := dialer.DialContext(share, "tcp", address)
		cancel()
		if err == nil {
			return socket, nil
		}
		errs[i] = err
	}
	return nil, dialFailure(errs)
}

// dialAtOnce keeps the first address to answer. The listener of an availability
// group has one in each subnet, and all but one are silent.
func dialAtOnce(ctx context.Context, dialer Dialer, addresses []string) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type outcome struct {
		socket net.Conn
		err    error
	}
	outcomes, decided := make(chan outcome), make(chan struct{})
	defer close(decided)
	for _, address := range addresses {
		go func() {
			socket, err := dialer.DialContext(ctx, "tcp", address)
			select {
			case outcomes <- outcome{socket, err}:
			case <-decided:
				if err == nil {
					socket.Close()
				}
			}
		}()
	}
	errs := make([]error, len(addresses))
	for i := range addresses {
		o := <-outcomes
		if o.err == nil {
			return o.socket, nil
		}
		errs[i] = o.err
	}
	return nil, dialFailure(errs)
}

func dialFailure(errs []error) error {
	if len(errs) == 0 {
		return errors.New("the name has no address")
	}
	return errors.Join(errs...)
}
