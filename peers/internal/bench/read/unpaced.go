package read

import (
	"context"
	"net"

	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
)

// unpaced shows what pacing saves: our driver does not pace the connections of a
// program's own dialer. It is for live runs, as a replay never keeps its reader waiting.
func unpaced(read typedRead) []client {
	if !*live {
		return nil
	}
	return []client{{"millrace Query, unpaced", harness.Ours, func(t target) (reader, error) {
		c, err := databases.MySQLThrough(t.run, t.dsn, func(socket net.Conn) net.Conn { return socket })
		return func() (tally, error) { return read(context.Background(), c, t.query) }, err
	}}}
}
