package transfer_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	_ "github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/server"
	"github.com/millrace/millrace/transfer"
)

// openShop stands in for sql.Open. Its server has one table, orders, with two rows.
func openShop() (db *sql.DB, stop func()) {
	orders := frame.New(frame.Field{Name: "id", Type: frame.Type{Kind: frame.Int64}}, frame.Field{Name: "day", Type: frame.Type{Kind: frame.Date}})
	frame.Append[int64](orders.Column(0), 1, 2)
	frame.Append[int32](orders.Column(1), 20089, 20090) // days since 1970
	shop := &server.Server{
		Password: func(string) (string, bool) { return "secret", true },
		Describe: func(context.Context, *server.Request) ([]frame.Field, error) { return orders.Fields(), nil },
		Handler: server.HandlerFunc(func(_ context.Context, req *server.Request, w *server.Reply) error {
			switch {
			case req.Kind == server.Load:
				for f, err := range frame.Project(req.Rows, "id", "day") {
					if err != nil {
						return err
					}
					orders.AppendRange(f, 0, f.Len())
				}
			case strings.HasPrefix(req.Text, "SELECT * FROM"):
				return w.Frame(orders)
			case req.Kind != server.Begin && req.Kind != server.Commit && req.Kind != server.Rollback:
				return &server.Error{Message: "this server has no catalogue"}
			}
			return nil
		}),
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { _ = shop.ServeTDS(listener) }()
	if db, err = sql.Open("millrace-mssql", "sqlserver://app:secret@"+listener.Addr().String()); err != nil {
		log.Fatal(err)
	}
	return db, func() { _, _ = db.Close(), shop.Close() }
}

func ExampleExport() {
	db, stop := openShop()
	defer stop()
	folder, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(folder)

	result, err := transfer.Export(context.Background(), db, transfer.Source{Table: "orders"}, filepath.Join(folder, "orders.parquet"), transfer.ExportOptions{
		Write:      format.WriteOptions{Codec: format.Zstd},
		OnProgress: func(p transfer.Progress) { fmt.Println(p.Table, p.Rows) },
	})
	fmt.Println(result.Rows, err)
	// Output:
	// orders 0
	// orders 2
	// 2 <nil>
}

func ExampleLoadFrom() {
	db, stop := openShop()
	defer stop()

	const file = "Day;ID\n03.04.2025;3\n"
	result, err := transfer.LoadFrom(context.Background(), db, "orders", strings.NewReader(file), transfer.LoadOptions{
		Read: format.ReadOptions{DateOrder: format.DayFirst},
	})
	fmt.Println(result.Rows, err)
	// Output: 1 <nil>
}

func ExampleCopy() {
	from, stopFrom := openShop()
	defer stopFrom()
	to, stopTo := openShop()
	defer stopTo()

	result, err := transfer.Copy(context.Background(), from, transfer.Source{Table: "orders"}, to, "orders", transfer.CopyOptions{})
	switch {
	case errors.Is(err, millrace.ErrCommitUnknown):
		fmt.Println("the rows may be stored, so look before trying again")
	case err != nil:
		fmt.Println("no row is stored:", err)
	default:
		fmt.Println("copied", result.Rows)
	}
	// Output: copied 2
}

func ExampleQuery() {
	db, stop := openShop()
	defer stop()

	if _, err := transfer.Query(context.Background(), db, "SELECT * FROM orders", os.Stdout, transfer.QueryOptions{Format: transfer.JSONLines}); err != nil {
		fmt.Println(err)
	}
	// Output:
	// {"id":1,"day":"2025-01-01"}
	// {"id":2,"day":"2025-01-02"}
}

func ExampleDescribe() {
	db, stop := openShop()
	defer stop()

	_, err := transfer.LoadFrom(context.Background(), db, "orders", strings.NewReader("id,day\n3,03/04/2025\n"), transfer.LoadOptions{})
	fmt.Println(transfer.Describe(err, func(field string) string { return "$" + strings.ToUpper(field) }))
	// Output:
	// line 2, column "day": "03/04/2025" is ambiguous: the day or the month could come first; use $DATEORDER dmy or $DATEORDER mdy
}
