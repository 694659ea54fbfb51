package mssql_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"

	"github.com/millrace/millrace/mssql"
)

const exampleDSN = "sqlserver://app:password@localhost?database=shop&encrypt=true"

func Example() {
	db, err := sql.Open("millrace-mssql", exampleDSN)
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	var name string
	err = db.QueryRow("SELECT name FROM customers WHERE code = @p1", mssql.VarChar("AB-12")).Scan(&name)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(name)
}

func Example_procedure() {
	db, err := sql.Open("millrace-mssql", exampleDSN)
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	type line struct {
		Product  int32
		Quantity int32
	}
	var (
		order  int64
		status mssql.ReturnStatus
	)
	_, err = db.ExecContext(context.Background(), "sales.PlaceOrder",
		sql.Named("customer", 42),
		sql.Named("lines", mssql.TVP{TypeName: "sales.OrderLines", Value: []line{{7, 2}, {9, 1}}}),
		sql.Named("order", sql.Out{Dest: &order}),
		&status)
	if e, ok := errors.AsType[mssql.Error](err); ok && e.Number == 547 {
		log.Fatal("no such customer or product")
	} else if err != nil {
		log.Fatal(err)
	}
	fmt.Println(order, status)
}

func ExampleCopyIn() {
	connector, err := mssql.NewConnector(exampleDSN)
	if err != nil {
		log.Fatal(err)
	}
	db := sql.OpenDB(connector)
	defer db.Close()

	tx, err := db.Begin()
	if err != nil {
		log.Fatal(err)
	}
	stmt, err := tx.Prepare(mssql.CopyIn("dbo.squares", mssql.BulkOptions{}, "n", "square"))
	for n := 0; n < 1000 && err == nil; n++ {
		_, err = stmt.Exec(n, n*n)
	}
	if err == nil {
		_, err = stmt.Exec() // ends the copy
	}
	if err != nil {
		log.Fatal(errors.Join(err, tx.Rollback()))
	}
	if err := tx.Commit(); err != nil {
		log.Fatal(err)
	}
}

func ExampleUniqueIdentifier() {
	var id mssql.UniqueIdentifier
	fromServer := []byte{0x33, 0x22, 0x11, 0x00, 0x55, 0x44, 0x77, 0x66, 0x88, 0x99, 0xAA, 0xBB, 0xCC, 0xDD, 0xEE, 0xFF}
	if err := id.Scan(fromServer); err != nil {
		log.Fatal(err)
	}
	fmt.Println(id)
	// Output: 00112233-4455-6677-8899-AABBCCDDEEFF
}
