package replay

import (
	"bytes"
	"net"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
)

// ServeTDS answers every request of every client with the same packets. Package
// server would not: it chooses a collation to suit each client.
func ServeTDS(l net.Listener, frames frame.Stream) error {
	var packets bytes.Buffer
	w := tds.NewWriter(&packets, tds.MaxPacketSize)
	w.Begin(tds.PacketReply, 0)
	var encoder *tds.Encoder
	var rows uint64
	for f, err := range frames {
		if err == nil && encoder == nil {
			var columns []tds.Column
			columns, err = tds.ColumnsFor(f.Fields(), tds.Latin1)
			w.Buf, encoder = tds.AppendMetadata(w.Buf, columns), tds.NewEncoder(columns, tds.Result)
		}
		if err == nil {
			err = encoder.WriteRows(w, f)
		}
		if err != nil {
			return err
		}
		rows += uint64(f.Len())
	}
	w.Buf = append(w.Buf, tdsmock.DoneInProc(tds.DoneCount, rows)...)
	w.Buf = append(tds.AppendReturnStatus(w.Buf, 0), tdsmock.DoneProc(0)...)
	if err := w.End(); err != nil {
		return err
	}
	tdsmock.Serve(l, nil, func(session *tdsmock.Session, _ tdsmock.Message) {
		_, _ = session.Write(packets.Bytes()) // a client that has gone ends its session
	})
	return nil
}
