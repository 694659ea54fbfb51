package tds_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdstype"
)

// A server writes a result, and a client reads it.
func Example() {
	prices := frame.New(frame.Field{Name: "price", Type: frame.Decimal(9, 2)})
	frame.Append[int64](prices.Column(0), 1999, -50)
	columns, err := tds.ColumnsFor(prices.Fields(), tdstype.Latin1)
	check(err)

	var conn bytes.Buffer
	w := tds.NewWriter(&conn, tds.DefaultPacketSize)
	w.Begin(tds.PacketReply, 0)
	w.Buf = tds.AppendMetadata(w.Buf, columns)
	check(tds.NewEncoder(columns, tds.Result).WriteRows(w, prices))
	w.Buf = tds.AppendDone(w.Buf, tds.Done{Token: tds.TokenDone})
	check(w.End())

	r := tds.NewReader(&conn)
	_, err = r.NextMessage()
	check(err)
	meta, err := r.ReadMetadata()
	check(err)
	f := frame.New(meta.Fields...)
	check(r.ReadRows(f))
	fmt.Println(meta.Columns[0].TypeInfo, f.Column(0).Value(0), f.Column(0).Value(1))
	// Output: decimal(9,2) 19.99 -0.50
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
