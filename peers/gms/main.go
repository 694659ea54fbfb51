//go:build gms_pure_go

// Gms runs go-mysql-server for the benchmark serve. It is a module of its own so
// that nothing else depends on the engine, and its build tag, the engine's own,
// spares it cgo and ICU.
//
// The database "boxed" is the engine's stock in-memory one, whose tables cannot
// take its unboxed row path. The database "unboxed" shows the same tables
// through one that can take no other.
package main

import (
	"flag"
	"log"

	sqle "github.com/dolthub/go-mysql-server"
	"github.com/dolthub/go-mysql-server/memory"
	"github.com/dolthub/go-mysql-server/server"
	"github.com/dolthub/go-mysql-server/sql"
	"github.com/sirupsen/logrus"
)

func main() {
	address := flag.String("listen", "127.0.0.1:3308", "the address to serve on")
	flag.Parse()
	logrus.SetLevel(logrus.ErrorLevel)
	boxed := memory.NewDatabase("boxed")
	provider := memory.NewDBProvider(boxed, &unboxedDatabase{source: boxed, tables: map[string]sql.Table{}})
	config := server.Config{Protocol: "tcp", Address: *address}
	s, err := server.NewServer(config, sqle.NewDefault(provider), sql.NewContext, memory.NewSessionBuilder(provider), nil)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(s.Start())
}
