package mysql_test

import (
	"database/sql"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/millrace/millrace/mysql"
)

func Example() {
	db, err := sql.Open("millrace-mysql", "app:password@tcp(localhost:3306)/shop?parseTime=true")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	var placed time.Time
	if err := db.QueryRow("SELECT placed FROM orders WHERE id = ?", 42).Scan(&placed); err != nil {
		log.Fatal(err)
	}
	fmt.Println(placed)
}

func ExampleParseDSN() {
	cfg, err := mysql.ParseDSN("mysql://app:p%40ss@db.example/shop?parseTime=true")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(cfg.FormatDSN())
	// Output: app:p@ss@tcp(db.example:3306)/shop?parseTime=true
}

func ExampleNewConnector() {
	cfg := mysql.NewConfig()
	cfg.User, cfg.Addr, cfg.DBName = "app", "db.example", "shop"
	if err := cfg.Apply(mysql.AddParam("time_zone", "'+00:00'")); err != nil {
		log.Fatal(err)
	}
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		log.Fatal(err)
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	fmt.Println(cfg.FormatDSN())
	// Output: app@tcp(db.example)/shop?time_zone=%27%2B00%3A00%27
}

func ExampleMySQLError() {
	err := fmt.Errorf("saving: %w", &mysql.MySQLError{Number: 1062, Message: "Duplicate entry"})
	if e, ok := errors.AsType[*mysql.MySQLError](err); ok && e.Number == 1062 {
		fmt.Println("it is there already")
	}
	// Output: it is there already
}
