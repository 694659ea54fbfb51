package mysqlwire

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
)

func TestPayloadsAroundThePacketSize(t *testing.T) {
	noise := make([]byte, 2*MaxPayload+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise[MaxPayload-4096:][:8192])
	noise[len(noise)-1] = 1
	for _, size := range []int{0, 1, MaxPayload - 1, MaxPayload, 2*MaxPayload + 1} {
		for _, codec := range []Codec{nil, Zlib} {
			if codec != nil && size > 1 && size != MaxPayload {
				continue
			}
			var wire bytes.Buffer
			w, r := new(Stream), &Stream{Limit: max(size, 4)}
			for _, s := range []*Stream{w, r} {
				if s.Reset(&wire); codec != nil {
					s.Compress(codec)
				}
			}
			w.End(append(w.Begin(), noise[:size]...))
			w.End(append(w.Begin(), "next"...))
			testkit.Check(t, w.Flush())
			if want := size + 4 + HeaderSize*(size/MaxPayload+2); codec == nil && wire.Len() != want {
				t.Errorf("%d bytes took %d on the wire, want %d", size, wire.Len(), want)
			}
			for _, want := range [][]byte{noise[:size], []byte("next")} {
				if got, err := r.Read(); err != nil || !bytes.Equal(got, want) {
					t.Fatalf("a payload of %d bytes came back as %d, %v", len(want), len(got), err)
				}
			}
		}
	}
}

// A message is a value, its bytes as the protocol's documents give them, and the
// length below which those cannot be read.
type message struct {
	value    any
	payload  []byte
	shortest int
	parse    func([]byte) (any, error)
	append   func() []byte
}

func messages() []message {
	const caps = CapProtocol41 | CapSessionTrack | CapDeprecateEOF | CapCacheMetadata | CapPluginAuth | CapConnectWithDB | CapConnectAttrs | CapLongAuthData
	greeting := Greeting{Version: "11", ConnectionID: 5, Nonce: []byte("aaaaaaaabbbbbbbbbbbb"), Capabilities: caps, Collation: 45, Status: 2, Plugin: "p"}
	login := Login{Capabilities: caps, Collation: 45, User: "u", AuthData: []byte{7}, Database: "d", Plugin: "p", Attributes: [][2]string{{"k", "v"}}}
	ok := OK{AffectedRows: 300, LastInsertID: 1, Status: StatusAutocommit | StatusStateChanged, Warnings: 3, Info: []byte{}, State: Change{Kind: ChangeDatabase, Value: []byte("d")}.Append(nil)}
	eof := OK{Status: StatusMoreResults, Warnings: 1}
	failure := Error{Number: 1096, SQLState: [5]byte([]byte("HY000")), Message: "No"}
	prepared, header := Prepared{ID: 1, Columns: 2, Params: 3, Warnings: 4}, ResultHeader{Columns: 2, Unchanged: true}
	request := AuthSwitch{Plugin: "p", Data: []byte{1}}
	return []message{
		{greeting, testkit.Unhex("0a3131000500000061616161616161610008022d0200b801150000000000001000000062626262626262626262626200" + "7000"), 47,
			func(p []byte) (any, error) { return ParseGreeting(p) }, func() []byte { return greeting.Append(nil) }},
		{login, testkit.Unhex("0802b801000000002d" + "00000000000000000000000000000000000000" + "10000000" + "750001076400700004016b0176"), 36,
			func(p []byte) (any, error) { return ParseLogin(p, caps) }, func() []byte { return login.Append(nil) }},
		{ok, testkit.Unhex("00fc2c010102400300000401020164"), 9, func(p []byte) (any, error) { return ParseOK(p, caps) }, func() []byte { return ok.Append(nil, caps) }},
		{eof, testkit.Unhex("fe01000800"), 5, func(p []byte) (any, error) { return ParseEnd(p, 0) }, func() []byte { return eof.AppendEnd(nil, 0) }},
		{failure, testkit.Unhex("ff48042348593030304e6f"), 3, func(p []byte) (any, error) { return ParseError(p) }, func() []byte { return failure.Append(nil) }},
		{prepared, testkit.Unhex("000100000002000300000400"), 9, func(p []byte) (any, error) { return ParsePrepared(p) }, func() []byte { return prepared.Append(nil) }},
		{header, testkit.Unhex("0200"), 2, func(p []byte) (any, error) { return ParseResultHeader(p, caps) }, func() []byte { return header.Append(nil, caps) }},
		{request, testkit.Unhex("fe700001"), 1, func(p []byte) (any, error) { return ParseAuthSwitch(p) }, func() []byte { return request.Append(nil) }},
	}
}

func TestMessagesInBothDirections(t *testing.T) {
	for _, m := range messages() {
		if got := m.append(); !bytes.Equal(got, m.payload) {
			t.Errorf("%T is written as\n%x, want\n%x", m.value, got, m.payload)
		}
		if got, err := m.parse(m.payload); err != nil || !reflect.DeepEqual(got, m.value) {
			t.Errorf("read %+v, %v; want %+v", got, err, m.value)
		}
		for n := range m.shortest {
			if _, err := m.parse(m.payload[:n]); !errors.Is(err, ErrMalformed) {
				t.Errorf("%T cut to %d bytes: %v", m.value, n, err)
			}
		}
	}
}

func TestChangesWithSeveralVariablesInOneEntry(t *testing.T) {
	var got string
	for change := range (OK{State: []byte("\x00\x08\x01a\x011\x01b\x012\x01\x02\x01d")}).Changes() {
		got += string(change.Name) + "=" + string(change.Value) + " "
	}
	if want := "a=1 b=2 =d "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestExecute(t *testing.T) {
	e := BeginExecute(nil, 1, 4)
	e.Text(ParamString, "foo")
	e.Null()
	e.Uint(2)
	e.Long(ParamString)
	if want := testkit.Unhex("17010000000001000000" + "0201" + "fe0006000880fe00" + "03666f6f0200000000000000"); !bytes.Equal(e.Payload, want) {
		t.Errorf("got %x, want %x", e.Payload, want)
	}
}

func FuzzMessages(f *testing.F) {
	all := messages()
	for _, m := range all {
		f.Add(m.payload)
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		for _, m := range all {
			value, err := m.parse(payload)
			if err != nil && !errors.Is(err, ErrMalformed) && err != ErrOldProtocol {
				t.Fatalf("%T: %v", m.value, err)
			}
			if ok, is := value.(OK); is {
				for change := range ok.Changes() {
					if len(change.Name)+len(change.Value) > len(ok.State) {
						t.Fatalf("%+v is not part of %x", change, ok.State)
					}
				}
			}
		}
	})
}
