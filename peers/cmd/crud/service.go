package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/microsoft/go-mssqldb"

	"github.com/millrace/millrace/examples/crud/blog"
	_ "github.com/millrace/millrace/mssql"
	_ "github.com/millrace/millrace/mysql"
	"github.com/millrace/millrace/peers/internal/measure"
	"github.com/millrace/millrace/peers/internal/replay"
)

// usage is what a service has used since it started.
type usage struct {
	CPU                     time.Duration
	Bytes, Allocs, Resident uint64
}

// serve is the process of one service. Its job is a driver and a DSN.
func serve(job string) error {
	driver, dsn, _ := strings.Cut(job, " ")
	db, err := sql.Open(driver, dsn)
	if err != nil {
		return err
	}
	db.SetMaxIdleConns(*users)
	store := &blog.Store{DB: db, Dialect: blog.MariaDB}
	if strings.HasPrefix(dsn, "sqlserver://") {
		store.Dialect = blog.SQLServer
	}
	if *profiles != "" {
		file, err := os.Create(filepath.Join(*profiles, driver+".pprof"))
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	service := blog.Handler(store)
	return replay.Serve(func(l net.Listener) error {
		return http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/usage" {
				_ = json.NewEncoder(w).Encode(currentUsage()) // the client notices a failure
			} else {
				service.ServeHTTP(w, r)
			}
		}))
	})
}

func currentUsage() usage {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	var system syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &system) // the arguments are valid
	peak := uint64(system.Maxrss)
	if runtime.GOOS != "darwin" {
		peak <<= 10
	}
	return usage{measure.CPU(), memory.TotalAlloc, memory.Mallocs, peak}
}

// createDatabase loads the schema into a new database on MariaDB, and returns its DSN.
func createDatabase(rootDSN string) (string, error) {
	db, err := sql.Open("mysql", rootDSN)
	if err != nil {
		return "", err
	}
	defer db.Close()
	db.SetMaxOpenConns(1) // so that USE holds
	for _, statement := range []string{"CREATE DATABASE blog", "USE blog"} {
		if _, err := db.Exec(statement); err != nil {
			return "", err
		}
	}
	store := blog.Store{DB: db, Dialect: blog.MariaDB}
	return rootDSN + "blog", store.CreateSchema(context.Background())
}
