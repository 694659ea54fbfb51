package main

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"strings"

	incumbent "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/mysql"
)

var roleNames = map[string]string{
	"drain": "draining the reply", "structs": "millrace.Insert", "prepared": "go-sql-driver, prepared",
}

// play is a contestant's process.
func play(role string, t table) error {
	switch role {
	case "drain":
		return drain(t)
	case "prepared":
		return insertPrepared(t)
	}
	db, err := sql.Open("millrace-mysql", *dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	return t.insert(db, t.frames(*inserts))
}

// insertPrepared inserts a row at a time, in one transaction.
func insertPrepared(t table) error {
	ours, err := mysql.ParseDSN(*dsn)
	if err != nil {
		return err
	}
	cfg := incumbent.NewConfig()
	cfg.User, cfg.Passwd, cfg.Net, cfg.Addr, cfg.DBName = ours.User, ours.Passwd, ours.Net, ours.Addr, ours.DBName
	connector, err := incumbent.NewConnector(cfg)
	if err != nil {
		return err
	}
	tx, err := sql.OpenDB(connector).Begin()
	if err != nil {
		return err
	}
	var insert *sql.Stmt
	for f, err := range t.frames(*inserts) {
		if err == nil && insert == nil {
			insert, err = tx.Prepare("INSERT INTO " + loadTable + " VALUES (?" + strings.Repeat(", ?", f.Width()-1) + ")")
		}
		args := make([]any, f.Width())
		for row := 0; err == nil && row < f.Len(); row++ {
			for i := range args {
				args[i] = f.Column(i).Value(row)
			}
			_, err = insert.Exec(args...)
		}
		if err != nil {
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

func drain(t table) error {
	cfg, err := mysql.ParseDSN(*dsn)
	if err != nil {
		return err
	}
	var d drainer
	cfg.Logger = &mysql.NopLogger{}
	cfg.DialFunc = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		d.Conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return &d, err
	}
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return err
	}
	conn, err := sql.OpenDB(connector).Conn(context.Background()) // which, unlike a pool, does not try again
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
