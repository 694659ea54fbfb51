package tdslogin

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
)

// The example packets of [MS-TDS] 4.1 and 4.2, © Microsoft.
var (
	specPrelogin = testkit.Unhex(`
		12 01 00 2F 00 00 01 00 00 00 1A 00 06 01 00 20 00 01 02 00 21 00 01 03 00 22 00 04 04 00 26 00
		01 FF 09 00 00 00 00 00 01 00 B8 0D 00 00 01`)
	specLogin = testkit.Unhex(`
		10 01 00 90 00 00 01 00 88 00 00 00 02 00 09 72 00 10 00 00 00 00 00 07 00 01 00 00 00 00 00 00
		E0 03 00 00 00 00 00 00 09 04 00 00 5E 00 08 00 6E 00 02 00 72 00 00 00 72 00 07 00 80 00 00 00
		80 00 00 00 80 00 04 00 88 00 00 00 88 00 00 00 00 50 8B E2 B7 8F 88 00 00 00 88 00 00 00 88 00
		00 00 00 00 00 00 73 00 6B 00 6F 00 73 00 74 00 6F 00 76 00 31 00 73 00 61 00 4F 00 53 00 51 00
		4C 00 2D 00 33 00 32 00 4F 00 44 00 42 00 43 00`)
)

func TestSpecPrelogin(t *testing.T) {
	got := testkit.Must(ParsePrelogin(testkit.Must(ReadMessage(bytes.NewReader(specPrelogin), TypePrelogin))))
	want := &Prelogin{Version: [6]byte{9}, Encryption: EncryptOn, ThreadID: []byte{0xb8, 0x0d, 0, 0}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	var packet bytes.Buffer
	testkit.Check(t, WriteMessage(&packet, TypePrelogin, testkit.Must(want.Marshal())))
	if noMARS := append(slices.Clone(specPrelogin[:len(specPrelogin)-1]), 0); !bytes.Equal(packet.Bytes(), noMARS) {
		t.Errorf("wrote %x", packet.Bytes())
	}
}

func TestSpecLogin(t *testing.T) {
	got := testkit.Must(ParseLogin(testkit.Must(ReadMessage(bytes.NewReader(specLogin), TypeLogin))))
	want := &Login{
		TDSVersion: 0x72090002, PacketSize: 4096, ClientVersion: 0x07000000, ClientPID: 256,
		Workstation: "skostov1", User: "sa", AppName: "OSQL-32", Library: "ODBC",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

var logins = map[string]*Login{
	"empty": {},
	"password": {
		TDSVersion: Version74, PacketSize: 512, Workstation: "w", User: "Жанна", Password: "p🔑w", NewPassword: "n", AppName: "a",
		ServerName: "s", Library: "l", Language: "fr", Database: "d", ReadOnlyIntent: true, UTF8: true,
	},
	"integrated":      {SSPI: []byte("token"), UTF8: true},
	"integrated, big": {SSPI: bytes.Repeat([]byte{7}, 70000), UTF8: true},
	"token":           {FedAuth: &FedAuth{Token: "t", Echo: true}, UTF8: true},
	"token later":     {FedAuth: &FedAuth{Workflow: 3}},
}

func TestLoginRoundTrip(t *testing.T) {
	for name, want := range logins {
		if got, err := ParseLogin(testkit.Must(want.Marshal())); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestLoginDataFollowsTheOrderOfItsOffsets(t *testing.T) {
	body := testkit.Must(logins["password"].Marshal())
	var offsets []uint32
	for at := 36; at <= 68; at += 4 {
		offset, _ := locate(body, at)
		offsets = append(offsets, offset)
	}
	if offsets[0] != fixedSize || !slices.IsSorted(offsets) {
		t.Errorf("offsets %v", offsets)
	}
}

func TestPasswordsFitTheEncryptedPacket(t *testing.T) {
	login := Login{SSPI: make([]byte, 3*packetSize), UTF8: true}
	for _, f := range login.textFields() {
		*f.value = strings.Repeat("x", maxTextLength)
	}
	var secure, clear bytes.Buffer
	testkit.Check(t, WriteLogin(&secure, &clear, testkit.Must(login.Marshal())))
	scrambled := bytes.Repeat([]byte{0x22, 0xa5}, maxTextLength)
	if n := bytes.Count(secure.Bytes(), scrambled); n != 2 || secure.Len() != packetSize || clear.Len() == 0 {
		t.Errorf("%d passwords in %d encrypted bytes, %d bytes in the clear", n, secure.Len(), clear.Len())
	}
}

func TestOversizedFieldsAreRefused(t *testing.T) {
	for want, login := range map[string]Login{
		"database": {Database: strings.Repeat("🙂", 65)},
		"token":    {FedAuth: &FedAuth{Token: strings.Repeat("t", 64<<10)}},
	} {
		if _, err := login.Marshal(); !testkit.Says(err, want) {
			t.Errorf("%s: %v", want, err)
		}
	}
	if _, err := (&Prelogin{Instance: strings.Repeat("i", 256)}).Marshal(); err == nil {
		t.Error("a long instance name was accepted")
	}
}

func TestEveryTruncationFails(t *testing.T) {
	prelogin := testkit.Must((&Prelogin{Instance: "i", FedAuth: true}).Marshal())
	for n := range len(prelogin) {
		if _, err := ParsePrelogin(prelogin[:n]); err == nil {
			t.Errorf("PRELOGIN cut at %d", n)
		}
	}
	for _, name := range []string{"password", "integrated", "token"} {
		body := testkit.Must(logins[name].Marshal())
		for n := 4; n < len(body); n++ {
			le.PutUint32(body, uint32(n)) // so that the fields' own checks are reached
			if _, err := ParseLogin(body[:n]); err == nil {
				t.Errorf("%s login cut at %d", name, n)
			}
		}
	}
}

func TestMessageSizes(t *testing.T) {
	const payload = packetSize - headerSize
	for _, size := range []int{0, 1, payload, payload + 1, 2 * payload, maxMessage, maxMessage + 1} {
		var wire bytes.Buffer
		body := bytes.Repeat([]byte{1, 2, 3}, size)[:size]
		testkit.Check(t, WriteMessage(&wire, TypeSSPI, body))
		got, err := ReadMessage(&wire, TypeSSPI)
		if fits := size <= maxMessage; fits != (err == nil) || fits && (!bytes.Equal(got, body) || wire.Len() > 0) {
			t.Errorf("%d bytes: read %d, left %d, error %v", size, len(got), wire.Len(), err)
		}
	}
}

func TestBadPackets(t *testing.T) {
	for wire, want := range map[string]string{
		"HTTP/1.1 400 Bad Request":         "may not speak TDS",
		"\x04\x01\x00\x07\x00\x00\x00\x00": "impossible length 7",
		"\x04\x00\x00\x08\x00\x00\x00\x00": "impossible length 8",
		"\x04\x01\xff\xff\x00\x00\x00\x00": "unexpected EOF",
	} {
		if _, err := ReadMessage(strings.NewReader(wire), TypeReply); !testkit.Says(err, want) {
			t.Errorf("%q: %v", wire, err)
		}
	}
}

func FuzzPrelogin(f *testing.F) {
	f.Add(specPrelogin[headerSize:])
	f.Add(testkit.Must((&Prelogin{Instance: "i", TraceID: make([]byte, 36), FedAuth: true}).Marshal()))
	f.Fuzz(func(t *testing.T, body []byte) {
		if p, err := ParsePrelogin(body); err == nil && len(body) < 10000 {
			if again := testkit.Must(ParsePrelogin(testkit.Must(p.Marshal()))); !reflect.DeepEqual(again, p) {
				t.Errorf("%+v became %+v", p, again)
			}
		}
	})
}

func FuzzLogin(f *testing.F) {
	f.Add(specLogin[headerSize:])
	for _, login := range logins {
		if len(login.SSPI) < 100 {
			f.Add(testkit.Must(login.Marshal()))
		}
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if l, err := ParseLogin(body); err == nil && len(body) < 10000 {
			if again := testkit.Must(ParseLogin(testkit.Must(l.Marshal()))); !reflect.DeepEqual(again, l) {
				t.Errorf("%+v became %+v", l, again)
			}
		}
	})
}
