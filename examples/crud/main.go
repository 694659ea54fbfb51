// Crud is an HTTP service over stored procedures. With no flags it needs no
// database, as a stand-in for SQL Server runs in the same process:
//
//	go run ./examples/crud &
//	curl localhost:8080/authors/7/articles -d '{"title": "Weirs", "body": "..."}'
//	curl localhost:8080/articles/1
//
// With -dsn it uses MariaDB, or SQL Server if the DSN starts with sqlserver://.
// The routes are:
//
//	POST   /authors/{id}/articles                 publish a title and a body
//	POST   /authors/{id}/series                   publish a list of them, all or none
//	GET    /authors/{id}/articles?after=&size=    a page of up to 1,000 summaries
//	GET    /authors/{id}                          totals and the latest articles
//	GET    /digest?author=&author=                the same for several authors
//	GET    /articles/{id}
//	PUT    /articles/{id}
//	DELETE /articles/{id}
package main

import (
	"context"
	"database/sql"
	"flag"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/millrace/millrace/examples/crud/blog"
	"github.com/millrace/millrace/examples/crud/standin"
	_ "github.com/millrace/millrace/mssql"
	_ "github.com/millrace/millrace/mysql"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "the address to serve HTTP on")
	dsn := flag.String("dsn", "", "the database; by default, a stand-in")
	create := flag.Bool("create", false, "create the schema in the database first")
	flag.Parse()
	if *dsn == "" {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			log.Fatal(err)
		}
		go func() { log.Fatal(standin.New().ServeTDS(l)) }()
		*dsn, *create = standin.DSN(l.Addr().String()), false
	}
	store, err := open(*dsn)
	if err == nil && *create {
		err = store.CreateSchema(context.Background())
	}
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("serving on http://%s", *address)
	web := &http.Server{Addr: *address, Handler: blog.Handler(store), ReadTimeout: time.Minute}
	log.Fatal(web.ListenAndServe())
}

func open(dsn string) (*blog.Store, error) {
	driver, dialect := "millrace-mysql", blog.MariaDB
	if strings.HasPrefix(dsn, "sqlserver://") {
		driver, dialect = "millrace-mssql", blog.SQLServer
	}
	db, err := sql.Open(driver, dsn)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(16)
	db.SetMaxIdleConns(16)
	return &blog.Store{DB: db, Dialect: dialect}, nil
}
