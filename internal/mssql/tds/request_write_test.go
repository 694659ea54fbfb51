package tds

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/testkit"
)

// The bytes are those of [MS-TDS] 2.2.5.3, 2.2.6.6, 2.2.6.9 and 2.2.5.5.5, spelled out field by field.
func TestRequestPieces(t *testing.T) {
	checked := func(b []byte, err error) []byte {
		testkit.Check(t, err)
		return b
	}
	subscription := &Subscription{ID: "a", Options: "bc", Timeout: 9}
	table := []Column{{Flags: FlagNullable | FlagDefault, TypeInfo: tdstype.TypeInfo{Type: tdstype.TypeIntN, Size: 4}}}
	for want, got := range map[string][]byte{
		"16000000 12000000 0200 0201000000000000 01000000":                                                AppendHeaders(nil, Headers{Transaction: 0x102}),
		"2a000000 12000000 0200 0000000000000000 01000000 14000000 0100 0200 6100 0400 62006300 09000000": AppendHeaders(nil, Headers{Subscription: subscription}),

		"0200 7000e900 0000": checked(AppendCall(nil, "pé")),
		"ffff 0a00 0000":     AppendExecuteSQL(nil),
		"02 40006e00 01":     checked(AppendParamName(nil, "n", true)),
		"00 00":              checked(AppendParamName(nil, "", false)),
		"0500 05 00":         AppendBegin(nil, LevelSnapshot),
		"0700 00 00":         AppendCommit(nil),
		"0800 00 00":         AppendRollback(nil),

		"f3 00 01 7300 01 7400 0100 00000000 0102 2604 00 00": checked(AppendTableType(nil, "s", "t", table)),
	} {
		if hex.EncodeToString(got) != strings.ReplaceAll(want, " ", "") {
			t.Errorf("got %x; want %s", got, want)
		}
	}
}

func TestWithdrawnLoadIsIgnored(t *testing.T) {
	var packets bytes.Buffer
	w := NewWriter(&packets, MinPacketSize)
	w.Begin(PacketBulk, 0)
	if _, err := w.Write(make([]byte, 3*MinPacketSize)); err != nil || w.WithdrawLoad() != nil {
		t.Fatal(err)
	}
	r := NewReader(&packets)
	if _, err := r.NextMessage(); err != nil {
		t.Fatal(err)
	}
	if err := r.SkipMessage(); err != ErrIgnored {
		t.Errorf("got %v; want ErrIgnored", err)
	}
}
