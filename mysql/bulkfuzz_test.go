package mysql_test

import (
	"bytes"
	"context"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/mysql"
)

// An answeringConn answers a statement by its first words, and any other with OK.
type answeringConn struct {
	*scriptedConn
	answers map[string][]byte
}

func (c answeringConn) Write(p []byte) (int, error) {
	if c.unread = packets(p[3]+1, okPayload); p[3] == 0 {
		for start, answer := range c.answers {
			if bytes.HasPrefix(p[mysqlwire.HeaderSize+1:], []byte(start)) {
				c.unread = answer
			}
		}
	}
	return len(p), nil
}

func oneTextRow(values ...string) []byte {
	columns := slices.Repeat([][]byte{column("c", mysqlrow.TypeVarString)}, len(values))
	return packets(1, slices.Concat([][]byte{{byte(len(values))}}, columns, [][]byte{textRow(values...), endOfRows})...)
}

// FuzzBulkWrite gives a bulk write any settings, table and warning to read.
func FuzzBulkWrite(f *testing.F) {
	const innoDB = "CREATE TABLE t (\n) ENGINE=InnoDB"
	f.Add("STRICT_ALL_TABLES", "67108864", "varchar(3)", "utf8mb4_bin", innoDB, "Data truncated for column 'v' at row 2", "abcd")
	f.Add("ANSI", "1024", "decimal(65,30) unsigned", "", innoDB, "Duplicate entry", "1.5")
	f.Add("", "0", "bit(9)", "", "CREATE TABLE t (\n) ENGINE=Aria", "", "7")
	f.Add("", "4096", "datetime(3)", "", innoDB, "", "2024-00-01 01:02:03.5")
	f.Fuzz(func(t *testing.T, mode, timeout, sqlType, collation, definition, warning, value string) {
		answers := map[string][]byte{
			"SELECT @@":     oneTextRow("utf8mb4", "0", mode, "1", "64", "5", "1", timeout),
			"SELECT 1":      oneTextRow("1"),
			"SHOW FULL":     oneTextRow("v", sqlType, collation, "NO", "", "", ""),
			"SHOW CREATE":   oneTextRow("t", definition),
			"SHOW WARNINGS": oneTextRow("Warning", "1265", warning),
			"INSERT":        packets(1, mysqlwire.OK{AffectedRows: 2, Warnings: 1}.Append(nil, mockCaps)),
		}
		db := openConfig(t, "/", func(cfg *mysql.Config) {
			cfg.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
				conn, err := (&script{messages: loggedIn()}).dial(ctx, network, addr)
				return answeringConn{conn.(*scriptedConn), answers}, err
			}
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		n, err := millrace.Insert(ctx, db, "t", millrace.Slice([]struct{ V string }{{value}, {value}}))
		if err == nil || n != 0 || ctx.Err() != nil {
			t.Fatalf("a write that the server warned of gave %d rows and %v", n, err)
		}
	})
}
