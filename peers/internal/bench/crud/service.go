package crud

import (
	"database/sql"
	"encoding/json"
	"net"
	"net/http"
	"strings"

	"github.com/millrace/millrace/examples/crud/blog"
	"github.com/millrace/millrace/examples/crud/standin"
	"github.com/millrace/millrace/peers/internal/harness"
)

const standInJob = "stand-in"

// child is the stand-in, or else a service, whose job is a name, a driver and a DSN.
func child(job []string) error {
	if job[0] == standInJob {
		return harness.Serve(standin.New().ServeTDS)
	}
	driver, dsn := job[1], job[2]
	db, err := sql.Open(driver, dsn)
	if err != nil {
		return err
	}
	db.SetMaxIdleConns(*users)
	store := &blog.Store{DB: db, Dialect: blog.MariaDB}
	if strings.HasPrefix(dsn, "sqlserver://") {
		store.Dialect = blog.SQLServer
	}
	service := blog.Handler(store)
	return harness.Serve(func(l net.Listener) error {
		return http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/usage" {
				_ = json.NewEncoder(w).Encode(harness.SoFar()) // the client notices a failure
			} else {
				service.ServeHTTP(w, r)
			}
		}))
	})
}
