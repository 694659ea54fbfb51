package main

import (
	"context"
	"database/sql"
	"io"
	"time"

	_ "github.com/microsoft/go-mssqldb"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/mssql/tds"
	_ "github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/mssql/internal/msconnect"
	"github.com/millrace/millrace/mssql/msdsn"
)

// A pool makes calls, and returns the checksum of what comes back.
type pool interface {
	call(ctx context.Context, rows int, customer int64) (int64, error)
	io.Closer
}

type client struct {
	name string
	open func(address string, size int) (pool, error)
}

var clients = []client{
	{"go-mssqldb", openSQL("sqlserver", scanLoop)},
	{"millrace Scan", openSQL("millrace-mssql", scanLoop)},
	{"millrace Query", openSQL("millrace-mssql", queryLoop)},
	{"bare exchange", openBare},
}

func dsnOf(address string) string {
	return "sqlserver://bench:bench@" + address + "?encrypt=true&trustservercertificate=true&packet+size=32767"
}

type sqlPool struct {
	*sql.DB
	read func(ctx context.Context, db *sql.DB, procedure string, args ...any) (int64, error)
}

func openSQL(driver string, read func(context.Context, *sql.DB, string, ...any) (int64, error)) func(string, int) (pool, error) {
	return func(address string, size int) (pool, error) {
		db, err := sql.Open(driver, dsnOf(address))
		if err != nil {
			return nil, err
		}
		db.SetMaxOpenConns(size)
		db.SetMaxIdleConns(size)
		return sqlPool{db, read}, nil
	}
}

var since = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

func (p sqlPool) call(ctx context.Context, rows int, customer int64) (int64, error) {
	var output int64
	sum, err := p.read(ctx, p.DB, procedures[rows],
		sql.Named("customer", customer), sql.Named("region", "north-west"), sql.Named("since", since),
		sql.Named("least", 9.99), sql.Named("open", true), sql.Named("total", sql.Out{Dest: &output}))
	return sum + output, err
}

func scanLoop(ctx context.Context, db *sql.DB, procedure string, args ...any) (sum int64, err error) {
	rows, err := db.QueryContext(ctx, procedure, args...)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	var o order
	for rows.Next() {
		if err := rows.Scan(&o.ID, &o.Quantity, &o.Customer, &o.Status, &o.Price, &o.Placed); err != nil {
			return 0, err
		}
		sum += o.checksum()
	}
	return sum, rows.Err()
}

func queryLoop(ctx context.Context, db *sql.DB, procedure string, args ...any) (sum int64, err error) {
	for o, err := range millrace.Query[order](ctx, db, procedure, args...) {
		if err != nil {
			return 0, err
		}
		sum += o.checksum()
	}
	return sum, nil
}

// A barePool sends a request and skips the reply, decoding nothing. No driver can cost less.
type barePool struct {
	idle chan *bareConn
	sums map[int]int64
}

type bareConn struct {
	io.Closer
	in  *tds.Reader
	out *tds.Writer
}

func openBare(address string, size int) (pool, error) {
	config, err := msdsn.Parse(dsnOf(address))
	if err != nil {
		return nil, err
	}
	p := barePool{make(chan *bareConn, size), map[int]int64{}}
	for _, rows := range rowCounts {
		p.sums[rows] = checksumOf(rows)
	}
	for range size {
		s, err := msconnect.Connect(context.Background(), &config, msconnect.Options{})
		if err != nil {
			p.Close()
			return nil, err
		}
		p.idle <- &bareConn{s.Conn, tds.NewReader(s.Conn), tds.NewWriter(s.Conn, s.PacketSize)}
	}
	return p, nil
}

func (p barePool) call(_ context.Context, rows int, _ int64) (int64, error) {
	const argumentBytes = 170
	c := <-p.idle
	defer func() { p.idle <- c }()
	c.out.Begin(tds.PacketRPC, 0)
	request, err := tds.AppendCall(tds.AppendHeaders(c.out.Buf, tds.Headers{}), procedures[rows])
	if c.out.Buf = append(request, make([]byte, argumentBytes)...); err == nil {
		err = c.out.End()
	}
	if err == nil {
		_, err = c.in.NextMessage()
	}
	if err == nil {
		err = c.in.SkipMessage()
	}
	return p.sums[rows], err
}

func (p barePool) Close() error {
	for len(p.idle) > 0 {
		(<-p.idle).Close()
	}
	return nil
}
