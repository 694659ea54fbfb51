package mysql_test

import (
	"bytes"
	"context"
	"database/sql"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/mysql"
)

// A tap sits between the driver and a live server, as a proxy or a bad network would.
type tap struct {
	noLocalFiles bool   // hide LOAD DATA LOCAL from the greeting
	classic      bool   // hide all that an older server or a proxy may lack
	dropAfter    string // lose the link just after a write that holds this

	writes, queries atomic.Int64
}

func openTapped(t *testing.T, dsn string, tap *tap) *sql.DB {
	return openConfig(t, dsn, func(cfg *mysql.Config) {
		cfg.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			return &tappedConn{Conn: conn, tap: tap}, err
		}
	})
}

type tappedConn struct {
	net.Conn
	*tap
	greeted, dropped bool
}

func (c *tappedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.dropped { // the server has answered, and the answer is lost
		return 0, io.ErrUnexpectedEOF
	}
	if err != nil || c.greeted {
		return n, err
	}
	c.greeted = true
	greeting := testkit.Must(mysqlwire.ParseGreeting(p[mysqlwire.HeaderSize:n]))
	if c.noLocalFiles {
		greeting.Capabilities &^= mysqlwire.CapLocalFiles
	}
	if c.classic {
		greeting.Capabilities &^= mysqlwire.CapDeprecateEOF | mysqlwire.CapSessionTrack | mysqlwire.CapCacheMetadata | mysqlwire.CapZstd
	}
	return copy(p, packets(0, greeting.Append(nil))), nil
}

func (c *tappedConn) Write(p []byte) (int, error) {
	c.writes.Add(1)
	if len(p) > mysqlwire.HeaderSize && p[mysqlwire.HeaderSize-1] == 0 && p[mysqlwire.HeaderSize] == mysqlwire.ComQuery {
		c.queries.Add(1)
	}
	c.dropped = c.dropped || c.dropAfter != "" && bytes.Contains(p, []byte(c.dropAfter))
	return c.Conn.Write(p)
}

// packets frames payloads, numbering them from seq.
func packets(seq byte, payloads ...[]byte) []byte {
	s := mysqlwire.Stream{Seq: seq}
	for _, payload := range payloads {
		s.End(append(s.Begin(), payload...))
	}
	return s.Out
}
