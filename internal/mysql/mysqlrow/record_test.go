package mysqlrow_test

import (
	"bytes"
	"flag"
	"io"
	"math"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/mysql"
)

var rerecord = flag.Bool("record", false, "write testdata anew, from live servers whose root has no password")

// record returns every byte that a server sends in the conversation that replay expects.
// It sends all its commands and reads to the end, so no parser of ours decides what is kept.
func record(t *testing.T, s *mysqltest.Server, caps mysqlwire.Capabilities) []byte {
	database := testkit.Must(mysql.ParseDSN(s.DSN(t))).DBName
	conn := testkit.Must(net.Dial("tcp", s.Addr))
	defer conn.Close()
	testkit.Check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	var heard bytes.Buffer
	stream := mysqlwire.Stream{Limit: mysqlwire.MaxPayload}
	stream.Reset(duplex{io.TeeReader(conn, &heard), conn})

	greeting := testkit.Must(mysqlwire.ParseGreeting(testkit.Must(stream.Read())))
	login := mysqlwire.Login{Capabilities: caps, Collation: mysqlrow.CharsetUTF8, User: "root", Plugin: greeting.Plugin}
	stream.End(login.Append(stream.Begin()))
	testkit.Check(t, stream.Flush())
	testkit.Must(stream.Read())

	send := func(command byte, text string) {
		stream.Restart()
		stream.End(append(append(stream.Begin(), command), text...))
	}
	create, insert := tableSQL()
	send(mysqlwire.ComInitDB, database)
	send(mysqlwire.ComQuery, "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'")
	send(mysqlwire.ComQuery, create)
	send(mysqlwire.ComQuery, insert)
	send(mysqlwire.ComQuery, "SELECT missing FROM t")
	send(mysqlwire.ComQuery, "SELECT * FROM t ORDER BY id")
	send(mysqlwire.ComPrepare, "SELECT * FROM t WHERE id >= ? ORDER BY id")
	id := uint32(1)
	if s.MariaDB {
		id = math.MaxUint32 // the last one prepared
	}
	stream.Restart()
	execute := mysqlwire.BeginExecute(stream.Begin(), id, 1)
	execute.Int(firstID)
	stream.End(execute.Payload)
	send(mysqlwire.ComQuit, "")
	testkit.Check(t, stream.Flush())
	testkit.Must(io.Copy(&heard, conn))
	return heard.Bytes()
}

func tableSQL() (create, insert string) {
	var definitions []string
	var values [rowCount][]string
	for _, c := range table {
		definitions = append(definitions, c.name+" "+c.declared)
		for row, value := range c.values {
			if value != null && c.sqlType != "BIT" {
				value = "'" + value + "'"
			}
			values[row] = append(values[row], value)
		}
	}
	var rows []string
	for _, row := range values {
		rows = append(rows, "("+strings.Join(row, ", ")+")")
	}
	return "CREATE TABLE t (" + strings.Join(definitions, ", ") + ")", "INSERT INTO t VALUES " + strings.Join(rows, ", ")
}

type duplex struct {
	io.Reader
	io.Writer
}
