package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"net"

	"github.com/millrace/millrace/mysql"
)

// ourUnpacedMySQL is our driver with a dialer of the program's own, whose
// connections it does not pace. Beside the usual one it shows what pacing saves.
const ourUnpacedMySQL = "millrace-mysql-unpaced"

func init() { sql.Register(ourUnpacedMySQL, unpacedDriver{}) }

type unpacedDriver struct{}

func (unpacedDriver) Open(dsn string) (driver.Conn, error) {
	cfg, err := mysql.ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	cfg.DialFunc = new(net.Dialer).DialContext
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	return connector.Connect(context.Background())
}

// unpaced is a peer for live runs. A replay never keeps its reader waiting.
func unpaced(read typedRead) []peer {
	if *liveDSN == "" {
		return nil
	}
	return []peer{typed("millrace Query, unpaced", ourUnpacedMySQL, read)}
}
