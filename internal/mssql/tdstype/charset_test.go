package tdstype

import (
	"bytes"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
)

// The pairs are the ends of each area and of its gaps, as ICU's tables of the Windows code pages have them.
func TestUserDefinedCharactersAreThoseOfWindows(t *testing.T) {
	for _, v := range []struct {
		double     *doubleByte
		wire, text string
	}{
		{shiftJIS, "F040 F07E F080 F0FC F140 F9FC", "\uE000\uE03E\uE03F\uE0BB\uE0BC\uE757"},
		{shiftJIS, "B6 F040 88F0 40 F040 41", "ｶ\uE000芋@\uE000A"}, // F0 is also a second byte
		{gbk, "AAA1 AFFE F8A1 FEFE A140 A17E A180 A7A0 D6D0", "\uE000\uE233\uE234\uE4C5\uE4C6\uE504\uE505\uE765中"},
		{wansung, "C9A1 C9FE C7D1 FEA1 FEFE", "\uE000\uE05D한\uE05E\uE0BB"},
		{big5, "FA40 FA7E FAA1 FEFE 8E40 A0FE 8140 8DFE A4A4 C6A1 C740 C8FE", "\uE000\uE03E\uE03F\uE310\uE311\uEEB7\uEEB8\uF6B0中\uF6B1\uF70F\uF848"},
	} {
		cs, wire := &charset{double: v.double}, testkit.Unhex(v.wire)
		if got, err := cs.encode(nil, []byte(v.text)); err != nil || !bytes.Equal(got, wire) {
			t.Errorf("%+q is written as % X, %v", v.text, got, err)
		}
		for cut := range wire {
			got, used, _ := cs.decode(nil, wire[:cut], false)
			if got, _, err := cs.decode(got, wire[used:], true); err != nil || string(got) != v.text {
				t.Errorf("%s cut at %d is read as %+q, %v", v.wire, cut, got, err)
			}
		}
	}
}

func TestAPrivateCharacterBeyondTheCodePagesIsRefused(t *testing.T) {
	for _, double := range []*doubleByte{shiftJIS, gbk, wansung, big5} {
		if _, lacking := double.encode(nil, []byte("a\uE000\uF8F0b")); string(lacking) != "\uF8F0b" {
			t.Errorf("stopped at %+q", lacking)
		}
	}
}
