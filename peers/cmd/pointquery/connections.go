package main

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"net"
	"runtime"
	"time"

	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/peers/internal/measure"
	"github.com/millrace/millrace/server"
)

const (
	tdsUser         = "bench"
	connectsInRound = 40
	idleConnections = 32
)

func serveTDS(l net.Listener) error {
	table, err := frame.Collect(workload.Lineitem(2000))
	if err != nil {
		return err
	}
	s := &server.Server{
		Password: func(user string) (string, bool) { return tdsUser, user == tdsUser },
		Handler:  server.HandlerFunc(func(_ context.Context, _ *server.Request, w *server.Reply) error { return w.Frames(table.Scan()) }),
	}
	return s.ServeTDS(l)
}

type endpoint struct{ name, driver, dsn string }

// reportConnections takes pairs of an incumbent and our driver.
func reportConnections(w io.Writer, pairs [][2]endpoint) error {
	fmt.Fprintln(w, "\nconnection\tconnecting\tspeed\tidle, new\tidle, after a large result")
	for _, pair := range pairs {
		times, err := connectTimes(pair)
		if err != nil {
			return err
		}
		for i, e := range pair {
			fresh, used, err := e.idleBytes()
			if err != nil {
				return fmt.Errorf("%s: %w", e.name, err)
			}
			fmt.Fprintf(w, "%s\t%.0f µs\t%.2fx\t%.1f KiB\t%.1f KiB\n", e.name, times[i]*1e6, times[0]/times[i], fresh/1024, used/1024)
		}
	}
	return nil
}

// connectTimes returns the median seconds from dialing to being logged in.
func connectTimes(pair [2]endpoint) (medians [2]float64, err error) {
	var pools [2]*sql.DB
	var samples [2][]float64
	for i, e := range pair {
		if pools[i], err = sql.Open(e.driver, e.dsn); err != nil {
			return medians, err
		}
		defer pools[i].Close()
		pools[i].SetMaxIdleConns(0)
	}
	for range connectsInRound * *rounds {
		for i, db := range pools {
			start := time.Now()
			conn, err := db.Conn(context.Background())
			if err != nil {
				return medians, fmt.Errorf("%s: %w", pair[i].name, err)
			}
			samples[i] = append(samples[i], time.Since(start).Seconds())
			conn.Close()
		}
	}
	for i := range medians {
		medians[i], _ = measure.Median(samples[i])
	}
	return medians, nil
}

// idleBytes returns the heap and stack that a pooled connection holds.
func (e endpoint) idleBytes() (fresh, used float64, err error) {
	db, err := sql.Open(e.driver, e.dsn)
	if err != nil {
		return 0, 0, err
	}
	defer db.Close()
	db.SetMaxIdleConns(idleConnections)
	before := liveBytes()
	if err := onEachConnection(db, idleConnections, func(*sql.Conn) error { return nil }); err != nil {
		return 0, 0, err
	}
	fresh = (liveBytes() - before) / idleConnections
	err = onEachConnection(db, idleConnections, readLargeResult)
	return fresh, (liveBytes() - before) / idleConnections, err
}

// onEachConnection holds n connections at once, so that they are distinct.
func onEachConnection(db *sql.DB, n int, use func(*sql.Conn) error) error {
	for range n {
		conn, err := db.Conn(context.Background())
		if err != nil {
			return err
		}
		defer conn.Close()
		if err := use(conn); err != nil {
			return err
		}
	}
	return nil
}

func readLargeResult(conn *sql.Conn) error {
	rows, err := conn.QueryContext(context.Background(), "SELECT * FROM accounts")
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
	}
	return rows.Err()
}

func liveBytes() float64 {
	runtime.GC()
	runtime.GC() // a sync.Pool lets go at the second
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc + m.StackInuse)
}
