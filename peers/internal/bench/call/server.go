package call

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/utf16le"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/internal/testkit/testcert"
)

var rowCounts = []int{0, 1, 20}

// procedures holds the name of the procedure for each number of rows.
var procedures = map[int]string{0: "dbo.GetOrders00", 1: "dbo.GetOrders01", 20: "dbo.GetOrders20"}

const total = 123456 // the output parameter

type order struct {
	ID       int64
	Quantity int32
	Customer string
	Status   string
	Price    float64
	Placed   time.Time
}

func orderAt(i int) order {
	return order{
		ID: int64(7_000_000 + i), Quantity: int32(300 + i), Customer: fmt.Sprintf("Customer number %d", i), Status: "shipped",
		Price: 10.25 * float64(i+1), Placed: time.Date(2024, 3, 1+i, 12, 30, 0, 0, time.UTC),
	}
}

func (o *order) checksum() int64 {
	return o.ID + int64(o.Quantity) + int64(len(o.Customer)+len(o.Status)) + int64(o.Customer[len(o.Customer)-1]) + int64(4*o.Price) + o.Placed.Unix()
}

func checksumOf(rows int) int64 {
	sum := int64(total)
	for i := range rows {
		o := orderAt(i)
		sum += o.checksum()
	}
	return sum
}

func replyOf(rows int) [][]byte {
	var values []any
	for i := range rows {
		o := orderAt(i)
		values = append(values, o.ID, o.Quantity, o.Customer, o.Status, o.Price, o.Placed)
	}
	return [][]byte{
		tdsmock.Columns("id bigint", "quantity int", "customer nvarchar(50)", "status nvarchar(10)", "price float", "placed datetime2(3)").Result(values...),
		tdsmock.DoneInProc(tds.DoneCount, uint64(rows)),
		tds.AppendReturnStatus(nil, 0), tdsmock.Output(5, "@total bigint", total), tdsmock.DoneProc(0),
	}
}

func serve(l net.Listener) error {
	var names [][]byte
	var replies [][][]byte
	for _, rows := range rowCounts {
		names, replies = append(names, utf16le.AppendString(nil, procedures[rows])), append(replies, replyOf(rows))
	}
	config := &tls.Config{
		Certificates: []tls.Certificate{testcert.Local()},
		// SQL Server sends each packet as one record.
		DynamicRecordSizingDisabled: true,
	}
	tdsmock.Serve(l, config, func(s *tdsmock.Session, m tdsmock.Message) {
		for i, name := range names {
			if bytes.Contains(m.Payload, name) {
				s.Reply(replies[i]...)
				return
			}
		}
		s.Reply(tdsmock.Error(2812, "Could not find the stored procedure."), tdsmock.DoneProc(tds.DoneError))
	})
	return nil
}
