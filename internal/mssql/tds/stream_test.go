package tds

import (
	"bytes"
	"errors"
	"io"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

// writes keeps each write apart.
type writes [][]byte

func (w *writes) Write(p []byte) (int, error) {
	*w = append(*w, bytes.Clone(p))
	return len(p), nil
}

func TestWriterFillsEveryPacketButTheLast(t *testing.T) {
	for _, size := range []int{0, 1, 503, 504, 505, 1008, 200_000} {
		payload := bytes.Repeat([]byte("0123456789"), size)[:size]
		want := cut(PacketRPC, payload, 504, 504)
		for i, packet := range want {
			packet[6] = byte(i + 1)
		}
		want[0][1] |= byte(StatusReset)
		for _, coalesce := range []bool{false, true} {
			var got writes
			w := NewWriter(&got, 512)
			w.Coalesce = coalesce
			w.Begin(PacketRPC, StatusReset)
			_, _ = w.Write(payload[:size/2])
			w.Buf = append(w.Buf, payload[size/2:]...)
			if err := w.End(); err != nil || !bytes.Equal(bytes.Join(got, nil), bytes.Join(want, nil)) {
				t.Errorf("%d bytes are cut wrongly: %v", size, err)
			}
			if coalesce && len(got) > 2 || !coalesce && len(got) != len(want) {
				t.Errorf("%d bytes took %d writes", size, len(got))
			}
		}
	}
}

func TestAWithdrawnMessageLeavesTheStreamInStep(t *testing.T) {
	var sent writes
	w := NewWriter(&sent, 512)
	w.Begin(PacketBulk, 0)
	_, _ = w.Write(resultOf(columnsOf("int"), bytes.Repeat(testkit.Unhex("D1 04 01000000"), 1000)))
	_ = w.WithdrawLoad()
	w.Begin(PacketAttention, 0)
	_ = w.End()
	for _, pieces := range [][][]byte{{bytes.Join(sent, nil)}, sent} {
		r := NewReader(&arrivals{pieces: pieces})
		if _, err := readReply(r, (*Reader).ReadRows); err != ErrIgnored {
			t.Errorf("got %v", err)
		}
		if h, err := r.NextMessage(); err != nil || h.Type != PacketAttention {
			t.Errorf("next came %v, %v", h, err)
		}
		if _, err := r.NextMessage(); err != io.EOF {
			t.Errorf("at the end: %v", err)
		}
	}
}

func TestBrokenStreamsAreRefused(t *testing.T) {
	for name, wire := range map[string][]byte{
		"short packet":          testkit.Unhex("04 01 0007 0000 0000"),
		"endless empty packets": testkit.Unhex("04 00 0008 0000 0000"),
		"change of type":        testkit.Unhex("04 00 0009 0000 0000 FD  01 01 0009 0000 0000 00"),
		"unknown token":         whole(PacketReply, testkit.Unhex("42")),
		"row without metadata":  whole(PacketReply, testkit.Unhex("D1 00")),
		"row without columns":   whole(PacketReply, testkit.Unhex("81 FFFF D1")),
		"unknown type":          whole(PacketReply, testkit.Unhex("81 0100 00000000 0000 99 00")),
		"int of three bytes":    whole(PacketReply, testkit.Unhex("81 0100 00000000 0000 26 03 00")),
		"scale past precision":  whole(PacketReply, testkit.Unhex("81 0100 00000000 0000 6A 11 05 06 00")),
		"time of scale 8":       whole(PacketReply, testkit.Unhex("81 0100 00000000 0000 29 08 00")),
		"encrypted column":      whole(PacketReply, testkit.Unhex("81 0100 00000000 0008 38 00")),
		"short error":           whole(PacketReply, testkit.Unhex("AA 0800 01000000 01 10 FF00")),
		"tiny packet size":      whole(PacketReply, testkit.Unhex("E3 0500 04 01 3800 00")),
	} {
		if _, err := readReply(NewReader(bytes.NewReader(wire)), (*Reader).ReadRows); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestReadRowsDoesNotWaitWhenItHasRows(t *testing.T) {
	for _, v := range [][2]string{
		{"int", "D1 04 01000000"},
		{"varchar(9)", "D1 0200 4142"},
		{"varchar(max)", "D1 FEFFFFFFFFFFFFFF 01000000 41 01000000 42 00000000"},
	} {
		columns, row := columnsOf(v[0]), testkit.Unhex(v[1])
		wire := whole(PacketReply, resultOf(columns, bytes.Repeat(row, 40)))
		start := HeaderSize + len(AppendMetadata(nil, columns))
		for n := len(row); n < 40*len(row); n++ {
			r := NewReader(&arrivals{pieces: [][]byte{wire[:start+n]}, then: errors.New("waited")})
			_, _ = r.NextMessage()
			_, _ = r.ReadMetadata()
			f := frameFor(columns)
			if err := r.ReadRows(f); err != nil || f.Len() != n/len(row) {
				t.Fatalf("%s with %d bytes at hand: %d rows, %v", v[0], n, f.Len(), err)
			}
		}
	}
}

func TestATimeoutBetweenTokensLosesNothing(t *testing.T) {
	wire := whole(PacketReply, finalDone)
	source := &arrivals{pieces: [][]byte{wire[:3]}, then: os.ErrDeadlineExceeded}
	r := NewReader(source)
	if _, err := r.NextMessage(); err != os.ErrDeadlineExceeded {
		t.Fatal(err)
	}
	source.pieces = [][]byte{wire[3:HeaderSize]}
	_, _ = r.NextMessage()
	if _, err := r.Peek(); err != os.ErrDeadlineExceeded {
		t.Fatal(err)
	}
	source.pieces = [][]byte{wire[HeaderSize:]}
	if done, err := r.ReadDone(); err != nil || done.Token != TokenDone {
		t.Errorf("got %v, %v", done, err)
	}
}

func TestBrowseModeTokensArePassedOver(t *testing.T) {
	browse := testkit.Unhex("A4 0500 01 0100 7400  A5 0300 01 01 08  A9 0200 0100")
	got, err := decodePayload(resultOf(columnsOf("int!"), browse, testkit.Unhex("D1 07000000")))
	if err != nil || !reflect.DeepEqual(texts(got.frames[0]), [][]string{{"7"}}) {
		t.Errorf("got %v, %v", texts(got.frames[0]), err)
	}
}

func TestMetadataIsReusedOnlyForTheSameBytes(t *testing.T) {
	a, b := AppendMetadata(nil, columnsOf("int", "decimal(9,2)")), AppendMetadata(nil, columnsOf("int", "decimal(9,3)"))
	r := NewReader(&arrivals{pieces: cut(PacketReply, slices.Concat(a, b, a, b, finalDone), 5, 5)})
	got, err := readReply(r, plainRows)
	if m := got.metadata; err != nil || m[0] != m[2] || m[1] != m[3] || m[0].Fields[1].Scale != 2 || m[1].Fields[1].Scale != 3 {
		t.Errorf("got %v, %v", m, err)
	}
}

func TestAnIdleReaderKeepsLittleMetadataAlive(t *testing.T) {
	var payload []byte
	for width := 1; width <= 40; width++ {
		payload = AppendMetadata(payload, columnsOf(slices.Repeat([]string{"int"}, width)...))
	}
	r := NewReader(&repeating{all: whole(PacketReply, append(payload, finalDone...))})
	for range 2 {
		if got, err := readReply(r, plainRows); err != nil || got.frames[39].Width() != 40 {
			t.Fatal(err)
		}
		r.Release()
		runtime.GC()
		alive := 0
		for _, e := range r.cache.recent {
			if m := e.loose.Value(); m != nil {
				alive += m.footprint()
			}
		}
		if alive == 0 || alive > idleMetadata {
			t.Errorf("%d bytes stay alive", alive)
		}
	}
}

func TestTokensSurviveEncoding(t *testing.T) {
	same := func(want any) func(any, error) {
		return func(got any, err error) {
			t.Helper()
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %+.60v, %v; want %+.60v", got, err, want)
			}
		}
	}
	read := func(token []byte) *Reader { return opened(t, PacketReply, token) }
	message := Message{50000, 1, 16, "ошибка", "server", "p", 70000}
	same(message)(read(AppendMessage(nil, TokenError, message)).ReadMessage())
	long := Message{Text: "x" + strings.Repeat("😀", 40000)}
	same(Message{Text: long.Text[:1+4*(maxMessageText/2-1)]})(read(AppendMessage(nil, TokenInfo, long)).ReadMessage())
	ack := LoginAck{1, 0x74000004, "millrace", [4]byte{16, 0, 3, 232}}
	same(ack)(read(AppendLoginAck(nil, ack)).ReadLoginAck())
	features := []Feature{{10, []byte{1}}, {1, []byte{}}}
	same(features)(read(AppendFeatureExtAck(nil, features)).ReadFeatureExtAck())
	same([]byte("abc"))(read(AppendSSPI(nil, []byte("abc"))).ReadSSPI())
	info := FedAuthInfo{"https://sts.example/", "https://db.example/"}
	same(info)(read(AppendFedAuthInfo(nil, info)).ReadFedAuthInfo())
	same(int32(-7))(read(AppendReturnStatus(nil, -7)).ReadReturnStatus())
	for _, e := range []EnvChange{
		{Type: EnvDatabase, New: "new", Old: "old"},
		{Type: EnvPacketSize, PacketSize: 512},
		{Type: EnvCollation, Collation: tdstype.UTF8},
		{Type: EnvBegin, Transaction: 1 << 40},
		{Type: EnvRollback, Transaction: 7},
		{Type: EnvReset},
		{Type: EnvRouting, Route: Route{Host: "replica", Port: 11000}},
		{Type: EnvDatabaseRouting, Route: Route{"replica", 11000, "db"}},
	} {
		same(e)(read(AppendEnvChange(nil, e)).ReadEnvChange())
	}
	v, f := ReturnValue{2, columnsOf("nvarchar(max)")[0]}, frame.New()
	token, _ := AppendReturnValue(nil, v, stringFrame("Ж").Column(0), 0)
	same(v)(read(token).ReadReturnValue(f))
	same([][]string{{"Ж"}})(texts(f), nil)
}

func TestSeveralCallsInOneRequest(t *testing.T) {
	r := opened(t, PacketRPC, testkit.Unhex("0100 7000 0000  00 01 26 04 04 07000000  FF  FFFF 0F00 0200  00 02 1F  FE"))
	var call Call
	if err := r.ReadCall(&call); err != nil || call.Procedure != "p" || !call.More || !call.Params[0].Output || texts(&call.Values)[0][0] != "7" {
		t.Errorf("got %+v, %v", call.Params, err)
	}
	if err := r.ReadCall(&call); err != nil || call.Procedure != "sp_unprepare" || call.More || !call.NoExec ||
		!call.NoMetadata || !call.Params[0].Default || texts(&call.Values)[0][0] != "NULL" {
		t.Errorf("got %+v, %v", call.Params, err)
	}
}

func TestLimitsRefuseWhatIsPastThem(t *testing.T) {
	for _, declaration := range []string{"varchar(200)", "varchar(max)", "text"} {
		columns := columnsOf(declaration, declaration)
		f := frameFor(columns)
		f.Column(0).AppendString(strings.Repeat("x", 100))
		f.Column(1).AppendString(strings.Repeat("x", 100))
		for _, mode := range []tdstype.Mode{Result, Bulk} { // with and without a stated length
			row, _ := NewEncoder(columns, mode).AppendRows(nil, f)
			for limits, refused := range map[Limits]bool{
				{100, 200, 2}: false, {ValueSize: 99}: true, {RowSize: 199}: true, {Columns: 1}: true,
			} {
				r := NewReader(bytes.NewReader(whole(PacketReply, resultOf(columns, row, row))))
				r.Limits = limits
				if _, err := readReply(r, (*Reader).ReadRows); errors.Is(err, ErrLimit) != refused || !refused && err != nil {
					t.Errorf("%s under %+v: %v", declaration, limits, err)
				}
			}
		}
	}
}

func TestLimitsBoundARequest(t *testing.T) {
	batch := opened(t, PacketBatch, make([]byte, 1002))
	batch.Limits.RowSize = 1000
	if _, err := batch.ReadBatch(nil); !errors.Is(err, ErrLimit) {
		t.Errorf("a batch: %v", err)
	}
	for name, params := range map[string]string{
		"many parameters": strings.Repeat("00 00 1F", 11),
		"long parameters": strings.Repeat("00 00 A5 401F 0002"+strings.Repeat("00", 512), 2),
		"empty rows":      "00 00 F3 000000 0200" + strings.Repeat("00000000 0102 26 04 00", 2) + "00" + strings.Repeat("01", 501) + "00",
	} {
		r := opened(t, PacketRPC, testkit.Unhex("FFFF 0A00 0000"+params))
		r.Limits = Limits{RowSize: 1000, Columns: 10}
		if err := r.ReadCall(new(Call)); !errors.Is(err, ErrLimit) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func bytesAllocated(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestAClaimedLengthAllocatesNothing(t *testing.T) {
	for name, payload := range map[string][]byte{
		"total":   resultOf(columnsOf("nvarchar(max)"), testkit.Unhex("D1 0000007000000000 00000070 4100")),
		"chunk":   resultOf(columnsOf("varbinary(max)"), testkit.Unhex("D1 FEFFFFFFFFFFFFFF 00000070 41")),
		"image":   resultOf(columnsOf("image"), testkit.Unhex("D1 01 00 0000000000000000 00000070 41")),
		"variant": resultOf(columnsOf("sql_variant"), testkit.Unhex("D1 00000070 38")),
		"columns": testkit.Unhex("81 0080"),
		"feature": testkit.Unhex("AE 01 00000070"),
		"state":   testkit.Unhex("E4 00000070"),
	} {
		var err error
		if n := bytesAllocated(func() { _, err = decodePayload(payload) }); !errors.Is(err, ErrMalformed) || n > 100<<10 {
			t.Errorf("%s: %d bytes were allocated: %v", name, n, err)
		}
	}
}

func TestAHugeValueCostsMemoryInProportionAndIsNotKept(t *testing.T) {
	size := 24 << 20
	if testenv.Race {
		size = 4 << 20
	}
	for _, declaration := range []string{"varbinary(max)", "nvarchar(max)", "text"} {
		columns := columnsOf(declaration)
		f := frameFor(columns)
		f.Column(0).AppendString(strings.Repeat("0123456789abcdef", size/16))
		r := NewReader(bytes.NewReader(encodeResult(t, columns, f, DefaultPacketSize)))
		var got *reply
		var err error
		if n := bytesAllocated(func() { got, err = readReply(r, (*Reader).ReadRows) }); err != nil || n > 6*size {
			t.Fatalf("%s: %d bytes were allocated for %d: %v", declaration, n, size, err)
		}
		if !bytes.Equal(got.frames[0].Column(0).Bytes(0), f.Column(0).Bytes(0)) {
			t.Errorf("%s: the value changed", declaration)
		}
		if r.Release(); cap(r.buf)+cap(r.scratch.carry) > 16<<10 {
			t.Errorf("%s: the reader keeps %d bytes", declaration, cap(r.buf)+cap(r.scratch.carry))
		}
	}
}

func TestFourThousandColumns(t *testing.T) {
	columns := columnsOf(slices.Repeat([]string{"int", "nvarchar(60)", "date", "bit!"}, 1000)...)
	f := randomFrame(seeded(1), columns, 20, 3)
	got, err := readReply(NewReader(bytes.NewReader(encodeResult(t, columns, f, DefaultPacketSize))), (*Reader).ReadRows)
	if err != nil || !reflect.DeepEqual(texts(got.frames[0]), texts(f)) {
		t.Errorf("the values changed: %v", err)
	}
}
