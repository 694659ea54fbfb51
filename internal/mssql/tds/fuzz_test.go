package tds

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/testkit/tdsrecord"
)

// FuzzReply checks that both ways of reading rows agree, however packets are cut.
func FuzzReply(f *testing.F) {
	for _, rec := range tdsrecord.Babelfish(f, archive) {
		if len(rec.Reply) < 2000 {
			f.Add(payloadOf(rec.Reply), uint8(7))
		}
	}
	for seed := range uint64(20) {
		columns := randomColumns(seeded(seed))
		f.Add(payloadOf(encodeResult(f, columns, randomFrame(seeded(seed), columns, 30, 100), MinPacketSize)), uint8(seed))
	}
	f.Add(AppendFedAuthInfo(AppendFeatureExtAck(nil, []Feature{{1, []byte{1}}}), FedAuthInfo{"a", "b"}), uint8(0))
	f.Add(AppendEnvChange(nil, EnvChange{Type: EnvDatabaseRouting, Route: Route{"a", 1, "b"}}), uint8(0))
	f.Fuzz(func(t *testing.T, payload []byte, size uint8) {
		fast, fastErr := decodePayload(payload)
		packets := cut(PacketReply, payload, int(size)+1, int(size)+1)
		plain, plainErr := readReply(NewReader(&arrivals{pieces: packets}), plainRows)
		if (fastErr == nil) != (plainErr == nil) {
			t.Fatalf("one way gives %v, the other %v", fastErr, plainErr)
		}
		for i := 0; fastErr == nil && i < len(fast.frames); i++ {
			if got, want := texts(fast.frames[i]), texts(plain.frames[i]); !reflect.DeepEqual(got, want) {
				t.Fatalf("one way gives %q, the other %q", got, want)
			}
		}
	})
}

// FuzzRequest reads packets, headers and all, as a server does.
func FuzzRequest(f *testing.F) {
	for _, rec := range tdsrecord.Babelfish(f, archive) {
		if len(rec.Sent) < 5000 {
			f.Add(rec.Sent)
		}
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		r, call := NewReader(bytes.NewReader(wire)), new(Call)
		r.Limits.RowSize = 1 << 20
		if len(wire) > 0 && PacketType(wire[0]) == PacketBulk {
			_, _ = readReply(r, (*Reader).ReadRows)
		}
		for header, err := r.NextMessage(); err == nil; header, err = r.NextMessage() {
			_, _ = r.ReadHeaders()
			switch header.Type {
			case PacketBatch:
				_, _ = r.ReadBatch(nil)
			case PacketTransaction:
				_, _ = r.ReadTransactionRequest()
			default:
				for more := true; more && r.ReadCall(call) == nil; more = call.More {
					if rows := texts(&call.Values); len(call.Params) > 0 && (len(rows) != 1 || len(rows[0]) != len(call.Params)) {
						t.Fatalf("%d parameters have the values %q", len(call.Params), rows)
					}
				}
			}
		}
	})
}

// FuzzValue checks that whatever a type accepts can be read back.
func FuzzValue(f *testing.F) {
	for _, v := range knownValues {
		f.Add(v.declaration, v.text)
		f.Add(v.declaration[:len(v.declaration)-1], v.text)
	}
	f.Fuzz(func(t *testing.T, declaration, text string) {
		for _, collation := range []tdstype.Collation{tdstype.Latin1, japan} {
			ti, err := tdstype.ParseType(declaration, collation)
			if err != nil {
				return
			}
			if value, err := ti.AppendString(nil, text); err == nil {
				stored(t, ti, value)
			}
		}
	})
}
