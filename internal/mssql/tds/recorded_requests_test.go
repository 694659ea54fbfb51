package tds

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsrecord"
)

func TestRecordedRequestsDecode(t *testing.T) {
	for _, rec := range tdsrecord.Babelfish(t, archive) {
		if rec.Sent == nil {
			continue
		}
		t.Run(rec.Name, func(t *testing.T) {
			for _, size := range []int{1, 3, MaxPacketSize} {
				kind := PacketType(rec.Sent[0])
				(*recording)(&rec).checkRequest(t, NewReader(&arrivals{pieces: cut(kind, payloadOf(rec.Sent), size, size)}))
			}
		})
	}
}

func (rec *recording) checkRequest(t *testing.T, r *Reader) {
	if rec.Kind == "bulk" {
		got, err := readReply(r, (*Reader).ReadRows)
		testkit.Check(t, err)
		rec.checkRows(t, got.frames[0], rec.Data)
		return
	}
	header, err := r.NextMessage()
	if header.Type != PacketAttention {
		_, err = r.ReadHeaders()
	}
	testkit.Check(t, err)
	switch header.Type {
	case PacketBatch:
		if text, err := r.ReadBatch(nil); err != nil || string(text) != rec.SQL {
			t.Errorf("got %q, %v; want %q", text, err, rec.SQL)
		}
	case PacketTransaction:
		actions := map[TransactionAction]string{TransactionBegin: "begin", TransactionCommit: "commit", TransactionRollback: "rollback"}
		if got, err := r.ReadTransactionRequest(); err != nil || actions[got.Action] != strings.Fields(rec.Request)[0] {
			t.Errorf("got %+v, %v; want %s", got, err, rec.Request)
		}
	case PacketRPC:
		rec.checkCall(t, r)
	}
	if _, err := r.Peek(); err != io.EOF {
		t.Errorf("after the request: %v", err)
	}
}

func (rec *recording) checkCall(t *testing.T, r *Reader) {
	var call Call
	testkit.Check(t, r.ReadCall(&call))
	target, first := call.Procedure, 0
	if target == "sp_executesql" {
		target, first = string(call.Values.Column(0).Bytes(0)), 2
	}
	if target != rec.SQL || len(call.Params)-first != len(rec.Params) {
		t.Fatalf("got %q with %d parameters", target, len(call.Params))
	}
	for i, want := range rec.Params {
		p, declared := call.Params[first+i], ""
		if p.Table == nil {
			declared = p.String()
			stated := tdsrecord.Output{Name: want.Name}
			testkit.Check(t, json.Unmarshal(want.Value, &stated.Value))
			rec.checkParam(t, p.Name, call.Values.Column(first+i), stated)
		} else {
			var table tdsrecord.Result
			testkit.Check(t, json.Unmarshal(want.Value, &table))
			declared = p.UDT
			rec.checkRows(t, p.Table, table)
		}
		if got := fmt.Sprint(declared, p.Output); got != fmt.Sprint(want.Type, want.Output) {
			t.Errorf("%s is %s, want %s %v", p.Name, got, want.Type, want.Output)
		}
	}
}

func TestEncodedRequestsAreTheBytesThatAnotherClientSends(t *testing.T) {
	compared := 0
	for _, rec := range tdsrecord.Babelfish(t, archive) {
		payload := payloadOf(rec.Sent)
		switch rec.Kind {
		case "bulk":
			got, _ := readReply(NewReader(bytes.NewReader(rec.Sent)), plainRows)
			columns := got.metadata[0].Columns
			wire, err := NewEncoder(columns, Bulk).AppendRows(AppendBulkMetadata(nil, columns, "t_bulk"), got.frames[0])
			if compared++; err != nil || !bytes.HasPrefix(payload, wire) {
				t.Errorf("%s differs (%v)", rec.Name, err)
			}
		case "rpc":
			var call Call
			r := opened(t, PacketRPC, payload)
			if _, err := r.ReadHeaders(); err != nil || r.ReadCall(&call) != nil {
				t.Fatal(r.Err())
			}
			for i, p := range call.Params {
				wire, err := appendParamValue(p, call.Values.Column(i))
				if compared++; err != nil || !bytes.Contains(payload, wire) {
					t.Errorf("%s: %s is % .40X, which was not sent (%v)", rec.Name, p.Name, wire, err)
				}
			}
		}
	}
	if compared < 40 {
		t.Errorf("only %d were compared", compared)
	}
}

func appendParamValue(p Param, value *frame.Column) ([]byte, error) {
	if p.Table == nil {
		return p.AppendValue(p.Append(nil), value, 0)
	}
	columns := columnsOf("int", "nvarchar(max)", "bigint", "float", "bit", "varbinary(max)")
	return NewEncoder(columns, TVP).AppendRows(nil, p.Table)
}
