package replay

import (
	"bytes"
	"net"
	"sync"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
)

// ServeTDS answers every request that has the given ASCII text with the same tokens, in packets
// of the size that its client asked for. It refuses any other query. Package server would not: it chooses a collation to suit each client.
func ServeTDS(l net.Listener, text string, rows frame.Stream) error {
	const unknownStatement = 50000
	var lock sync.Mutex
	bySize, failed := map[int][]byte{}, make(chan error, 1)
	packetsOf := func(size int) []byte {
		lock.Lock()
		defer lock.Unlock()
		if bySize[size] == nil {
			var err error
			if bySize[size], err = encodeTDS(rows, size); err != nil {
				failed <- err
			}
		}
		return bySize[size]
	}
	go func() {
		tdsmock.Serve(l, nil, func(session *tdsmock.Session, request tdsmock.Message) {
			switch {
			case mentions(request, text):
				_, _ = session.Write(packetsOf(session.PacketSize())) // a client that has gone ends its session
			case mentions(request, "SELECT"):
				session.Reply(tdsmock.Error(unknownStatement, "only the rows are replayed"), tdsmock.Done(tds.DoneError, 0))
			default:
				session.Reply(tdsmock.Done(0, 0))
			}
		})
		failed <- nil
	}()
	return <-failed
}

func mentions(request tdsmock.Message, ascii string) bool {
	return bytes.Contains(request.Payload, bytes.Join(bytes.Split([]byte(ascii), nil), []byte{0}))
}

func encodeTDS(frames frame.Stream, packetSize int) ([]byte, error) {
	var packets bytes.Buffer
	w := tds.NewWriter(&packets, packetSize)
	w.Begin(tds.PacketReply, 0)
	var encoder *tds.Encoder
	var rows uint64
	for f, err := range frames {
		if err == nil && encoder == nil {
			var columns []tds.Column
			columns, err = tds.ColumnsFor(f.Fields(), tdstype.Latin1)
			w.Buf, encoder = tds.AppendMetadata(w.Buf, columns), tds.NewEncoder(columns, tds.Result)
		}
		if err == nil {
			err = encoder.WriteRows(w, f)
		}
		if err != nil {
			return nil, err
		}
		rows += uint64(f.Len())
	}
	w.Buf = append(w.Buf, tdsmock.DoneInProc(tds.DoneCount, rows)...)
	w.Buf = append(tds.AppendReturnStatus(w.Buf, 0), tdsmock.DoneProc(0)...)
	err := w.End()
	return packets.Bytes(), err
}
