package move

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
	"github.com/millrace/millrace/peers/internal/replay"
)

// play is a contender's process, whose job is a role, a table and a DSN, or else
// the server that replays some rows of a table.
func play(job []string) error {
	role, t := job[0], tableNamed(job[1])
	switch role {
	case "replay":
		rows, err := strconv.Atoi(job[2])
		if err != nil {
			return err
		}
		return harness.Serve(func(l net.Listener) error { return replay.ServeTDS(l, "SELECT * FROM", t.frames(rows)) })
	case "drain":
		return drain(t, job[2])
	case "singly":
		return insertPrepared(t, job[2], 1)
	case "in batches":
		return insertPrepared(t, job[2], 1000)
	}
	db, err := sql.Open(databases.OurMySQL.Name, job[2])
	if err != nil {
		return err
	}
	defer db.Close()
	return t.insert(db, t.frames(*inserts))
}

// insertPrepared inserts a batch of rows with each statement, in one transaction.
func insertPrepared(t table, dsn string, batch int) error {
	db, err := sql.Open(databases.GoSQLDriver.Name, dsn)
	if err != nil {
		return err
	}
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	var insert *sql.Stmt
	var args []any
	var placeholders string
	statement := func(rows int) string {
		return "INSERT INTO " + loadTable + " VALUES " + placeholders + strings.Repeat(", "+placeholders, rows-1)
	}
	for f, err := range t.frames(*inserts) {
		if err == nil && insert == nil {
			placeholders = "(?" + strings.Repeat(", ?", f.Width()-1) + ")"
			insert, err = tx.Prepare(statement(batch))
		}
		for row := 0; err == nil && row < f.Len(); row++ {
			for i := range f.Width() {
				args = append(args, f.Column(i).Value(row))
			}
			if len(args) == batch*f.Width() {
				_, err = insert.Exec(args...)
				args = args[:0]
			}
		}
		if err != nil {
			return err
		}
	}
	if rest := *inserts % batch; rest > 0 {
		if _, err := tx.Exec(statement(rest), args...); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// A drainer is a driver's connection until that runs a prepared statement. It then
// reads the reply itself, decoding nothing, and fails the driver's write.
type drainer struct {
	net.Conn
	rows int
	err  error
}

func (d *drainer) Write(p []byte) (int, error) {
	const execute = 0x17
	n, err := d.Conn.Write(p)
	if err != nil || len(p) < 5 || p[3] != 0 || p[4] != execute {
		return n, err
	}
	d.err = d.skipReply()
	d.Close() // or the driver would wait a while for the server's reason
	return n, errors.New("the reply has been drained")
}

func (d *drainer) skipReply() error {
	const row, end, failure = 0x00, 0xfe, 0xff
	in := bufio.NewReaderSize(d.Conn, 256<<10)
	for {
		head, err := in.Peek(5)
		switch {
		case err != nil:
			return err
		case head[4] == failure:
			return errors.New("the server refused the query")
		case head[4] == end && d.rows > 0:
			return nil
		case head[4] == row:
			d.rows++
		}
		if _, err := in.Discard(4 + int(binary.LittleEndian.Uint32(head)&0xffffff)); err != nil {
			return err
		}
	}
}

func drain(t table, dsn string) error {
	var d drainer
	// The process ends with this job, so nothing needs cleaning up.
	conn, err := databases.MySQLThrough(new(harness.Run), dsn, func(socket net.Conn) net.Conn { d.Conn = socket; return &d })
	if err != nil {
		return err
	}
	for _, err = range millrace.Frames(context.Background(), conn, "SELECT * FROM "+t.name) {
		break
	}
	if d.err == nil && d.rows == 0 {
		return fmt.Errorf("no rows were drained: %w", err)
	}
	return d.err
}
