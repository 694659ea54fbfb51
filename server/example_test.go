package server_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/server"
)

// A stand-in for SQL Server that has one procedure.
func Example() {
	fields := []frame.Field{{Name: "square", Type: frame.Type{Kind: frame.Int64}}}
	handler := func(_ context.Context, req *server.Request, w *server.Reply) error {
		if req.Kind != server.Call || req.Text != "dbo.Squares" {
			return &server.Error{Number: 2812, Message: "only dbo.Squares is served"}
		}
		var n, sum int64
		if err := req.Scan(&n, nil); err != nil {
			return err
		}
		f := frame.New(fields...)
		for i := range min(n, 1000) {
			frame.Append(f.Column(0), i*i)
			sum += i * i
		}
		if err := w.Frame(f); err != nil {
			return err
		}
		return w.Output(1, sum)
	}
	srv := &server.Server{
		Handler:  server.HandlerFunc(handler),
		Password: func(user string) (string, bool) { return "secret", user == "app" },
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { _ = srv.ServeTDS(l) }()
	defer srv.Close()

	db, err := sql.Open("millrace-mssql", "sqlserver://app:secret@"+l.Addr().String()+"?encrypt=disable")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	var sum int64
	_, err = db.Exec("dbo.Squares", sql.Named("n", 4), sql.Named("sum", sql.Out{Dest: &sum}))
	fmt.Println(sum, err)
	// Output: 14 <nil>
}

// A MySQL server that has one query, whose rows come from Go structs.
func ExampleServer_ServeMySQL() {
	type city struct{ Name string }
	cities := []city{{"Oslo"}, {"Lima"}}
	srv := &server.Server{
		Password: func(user string) (string, bool) { return "secret", user == "app" },
		Handler: server.HandlerFunc(func(_ context.Context, req *server.Request, w *server.Reply) error {
			if req.Text != "SELECT name FROM cities" {
				return &server.Error{Number: 1146, Message: "only cities are served"}
			}
			return w.Frames(millrace.FramesOf(millrace.Slice(cities)))
		}),
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { _ = srv.ServeMySQL(l) }()
	defer srv.Close()

	db, err := sql.Open("millrace-mysql", "app:secret@tcp("+l.Addr().String()+")/")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	fmt.Println(millrace.All[string](context.Background(), db, "SELECT name FROM cities"))
	// Output: [Oslo Lima] <nil>
}

func ExampleMySQLEncoder() {
	f := frame.New(frame.Field{Name: "price", Type: frame.Decimal(9, 2)})
	frame.Append[int64](f.Column(0), 1250, -5)

	encoder, err := server.NewMySQLEncoder(f.Fields(), server.TextRows)
	if err != nil {
		log.Fatal(err)
	}
	_, seq := encoder.AppendColumns(nil, 1)
	rows, seq, err := encoder.AppendRows(nil, seq, f)
	fmt.Printf("%q %d %v\n", rows, seq, err)
	// Output: "\x06\x00\x00\x03\x0512.50\x06\x00\x00\x04\x05-0.05" 5 <nil>
}
