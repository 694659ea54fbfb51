package read

import (
	"bytes"
	"context"
	"encoding/binary"
	"net"

	"github.com/millrace/millrace/peers/internal/databases"
)

// A tap remembers the last thing written to a connection.
type tap struct {
	net.Conn
	last []byte
}

func (t *tap) Write(p []byte) (int, error) {
	t.last = bytes.Clone(p)
	return t.Conn.Write(p)
}

// openBareLoop is the limit for hits: it reads the socket and adds up the
// integers where they lie, checking nothing. A driver logs in and prepares for it.
func openBareLoop(t target) (reader, error) {
	var socket tap
	c, err := databases.MySQLThrough(t.run, t.dsn, func(c net.Conn) net.Conn { socket.Conn = c; return &socket })
	if err == nil {
		_, err = queryHits(context.Background(), c, t.query)
	}
	request, buf := socket.last, make([]byte, 256<<10)
	return func() (tally, error) {
		if _, err := socket.Conn.Write(request); err != nil {
			return tally{}, err
		}
		return sumPackets(socket.Conn, buf)
	}, err
}

func sumPackets(conn net.Conn, buf []byte) (tally, error) {
	const rowPacket = 4 + 2 + 5*4
	le := binary.LittleEndian
	rows, sum := 0, uint64(0)
	for rest := buf[:0]; ; {
		kept := copy(buf, rest)
		n, err := conn.Read(buf[kept:])
		if err != nil {
			return tally{}, err
		}
		for rest = buf[:kept+n]; len(rest) > 4; {
			if len(rest) >= rowPacket && rest[0] == rowPacket-4 && rest[4] == 0 {
				sum += uint64(le.Uint32(rest[6:]) + le.Uint32(rest[10:]) + le.Uint32(rest[14:]) + le.Uint32(rest[18:]) + le.Uint32(rest[22:]))
				rows, rest = rows+1, rest[rowPacket:]
				continue
			}
			size := 4 + int(le.Uint32(rest)&0xffffff)
			if size > len(rest) {
				break
			}
			if rows > 0 { // the terminator
				return tally{rows: rows, sum: sum}, nil
			}
			rest = rest[size:]
		}
	}
}
