package utf16le

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/testkit/testenv"
)

func unitBytes(units ...uint16) []byte {
	b := make([]byte, 0, 2*len(units))
	for _, u := range units {
		b = le.AppendUint16(b, u)
	}
	return b
}

// wantUTF8 and wantUTF16 are the standard library's answers.
func wantUTF8(src []byte) []byte {
	units := make([]uint16, len(src)/2)
	for i := range units {
		units[i] = le.Uint16(src[2*i:])
	}
	return []byte(string(utf16.Decode(units)) + strings.Repeat("\uFFFD", len(src)%2))
}

func wantUTF16(src []byte) []byte { return unitBytes(utf16.Encode([]rune(string(src)))...) }

// checkToUTF8 checks both the kernel in use and the portable one.
func checkToUTF8(t testing.TB, src []byte) {
	want := wantUTF8(src)
	if got := AppendUTF8([]byte("kept"), src); string(got) != "kept"+string(want) {
		t.Fatalf("AppendUTF8(kept, % .400x)\n got % .400x\nwant % .400x", src, got, want)
	}
	if len(src)%2 != 0 {
		return
	}
	dst := make([]byte, roomForUTF8(len(src)))
	if got := dst[:portableToUTF8(dst, src)]; !bytes.Equal(got, want) {
		t.Fatalf("portableToUTF8(% .400x)\n got % .400x\nwant % .400x", src, got, want)
	}
}

func checkToUTF16(t testing.TB, src []byte) {
	want := wantUTF16(src)
	if got := AppendUTF16([]byte("odd"), src); string(got) != "odd"+string(want) {
		t.Fatalf("AppendUTF16(odd, % .400x)\n got % .400x\nwant % .400x", src, got, want)
	}
	if got := AppendString(nil, string(src)); !bytes.Equal(got, want) {
		t.Fatalf("AppendString(% .400x)\n got % .400x\nwant % .400x", src, got, want)
	}
	if n := Len(string(src)); n != len(want)/2 {
		t.Fatalf("% .400x: Len = %d, want %d", src, n, len(want)/2)
	}
	dst := make([]byte, roomForUTF16(len(src)))
	if got := dst[:portableToUTF16(dst, src)]; !bytes.Equal(got, want) {
		t.Fatalf("portableToUTF16(% .400x)\n got % .400x\nwant % .400x", src, got, want)
	}
	// A kernel that refused good text would be hidden by the portable one.
	if useVector && len(src) > 0 && utf8.Valid(src) && vectorToUTF16(dst, string(src)) < 0 {
		t.Fatalf("vectorToUTF16 refused % .400x", src)
	}
}

// alphabets lead to each path of the kernels, and hold the edges of each width.
var alphabets = []string{
	"\x00 az\x7F",
	strings.Repeat("plain text", 5) + "é語😀",
	"\u0080éяЖ\u07FF",
	"\u0080\u00FF\u0100яЖ\u07FF \x7F",
	"\u0800語\u7FFF\u8000\uD7FF\uE000\uFFFD\uFFFF",
	"\u0800語\u8000\uFFFF \x7F\u0080\u07FF",
	"\U00010000😀\U0003FFFF\U00040000\U0010FFFF",
	"\U00010000😀\U0010FFFF a\u07FF\u0800\uFFFF",
}

func randomText(rng *rand.Rand, alphabet string, n int) []byte {
	runes := []rune(alphabet)
	var b []byte
	for range n {
		b = utf8.AppendRune(b, runes[rng.IntN(len(runes))])
	}
	return b
}

func newRand() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func TestEveryLengthAndAlignment(t *testing.T) {
	rng := newRand()
	for _, alphabet := range alphabets {
		for offset := range 32 {
			// The text goes on at both sides, and cuts fall inside characters.
			narrow := randomText(rng, alphabet, 200)
			wide := append(make([]byte, offset), wantUTF16(narrow)...)
			for n := range 164 {
				checkToUTF8(t, wide[offset:][:n])
				checkToUTF16(t, narrow[offset:][:n])
			}
		}
	}
}

func TestEveryCharacter(t *testing.T) {
	for first := rune(0); first <= utf8.MaxRune; first += 0x400 {
		var src []byte
		for r := range rune(0x400) {
			src = utf8.AppendRune(src, first+r)
		}
		checkToUTF16(t, src)
		checkToUTF8(t, wantUTF16(src))
	}
}

func TestEveryMixOfWidths(t *testing.T) {
	// Eight units fill a table's mask; three rounds put it in every lane.
	widths := []rune{'a', 'я', '語'}
	for mix := range 6561 {
		var s string
		for range 8 {
			s += string(widths[mix%3])
			mix /= 3
		}
		src := []byte(strings.Repeat(s, 3))
		checkToUTF16(t, src)
		checkToUTF8(t, wantUTF16(src))
	}
}

func TestUnpairedSurrogatesAreReplaced(t *testing.T) {
	if got := AppendUTF8(nil, unitBytes(0xDE00, 0xD83D, 0xD83D, 0xDE00, 0xD83D)); string(got) != "\uFFFD\uFFFD😀\uFFFD" {
		t.Errorf("got %+q", got)
	}
	for _, filler := range []uint16{'a', 'я', '語'} {
		halves := []uint16{0xD800, 0xDBFF, 0xDC00, 0xDFFF, filler}
		for at := range 36 {
			for mix := range 125 {
				units := append(slices.Repeat([]uint16{filler}, at), halves[mix%5], halves[mix/5%5], halves[mix/25])
				checkToUTF8(t, unitBytes(units...))
				checkToUTF8(t, unitBytes(append(units, slices.Repeat([]uint16{filler}, 20)...)...))
			}
		}
	}
}

func TestOddLastByteIsReplaced(t *testing.T) {
	if got := AppendUTF8(nil, []byte("a\x00b")); string(got) != "a\uFFFD" {
		t.Errorf("got %+q", got)
	}
}

var invalidUTF8 = []string{
	"\x80", "\xBF", "\xC2", "\xE8", "\xE8\xAA", "\xF0", "\xF0\x9F", "\xF0\x9F\x98", "\xFF",
	"\xC0\x80", "\xC1\xBF", "\xE0\x9F\xBF", "\xED\xA0\x80", "\xF0\x8F\xBF\xBF", "\xF4\x90\x80\x80",
	"\xF5\x80\x80\x80", "\xF8\x88\x80\x80", "é\x80", "語\x80", "😀\x80", "\xC2é",
}

func TestInvalidUTF8IsReplacedAtEveryPlace(t *testing.T) {
	for _, bad := range invalidUTF8 {
		for at := range 70 {
			for _, after := range []string{"", "a", "я", "😀", strings.Repeat("a", 70)} {
				checkToUTF16(t, []byte(strings.Repeat("a", at)+bad+after))
			}
		}
	}
}

func TestEveryLeadWithEveryEdgeOfASecondByte(t *testing.T) {
	for lead := 0x80; lead <= 0xFF; lead++ {
		for _, second := range []byte{0x00, 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0, 0xFF} {
			for _, rest := range []string{"", "\x80", "\xBF\xBF"} {
				for _, at := range []int{0, 29, 30, 31} {
					checkToUTF16(t, append(append(bytes.Repeat([]byte("a"), at), byte(lead), second), rest...))
				}
			}
		}
	}
}

func TestLongTextIsNotCutInsideACharacter(t *testing.T) {
	for _, s := range []string{"😀", "語", "я", "\x80", "😀\x80\x80"} {
		for shift := range 6 {
			src := []byte(strings.Repeat("a", shift) + strings.Repeat(s, 2*piece/len(s)))
			checkToUTF16(t, src)
			checkToUTF8(t, wantUTF16(src))
			checkToUTF8(t, append(wantUTF16(src), 0xD8))
		}
	}
}

func TestLongASCIIDoesNotReserveTheWorstCase(t *testing.T) {
	const n = 4 << 20
	if got := AppendUTF8(nil, bytes.Repeat([]byte("a\x00"), n)); len(got) != n || cap(got) > n+n/8 {
		t.Errorf("len %d, cap %d for %d characters", len(got), cap(got), n)
	}
}

func checkColumn(t testing.TB, data, src []byte, spans []Span) {
	want, wantOffsets := slices.Clone(data), []int32{int32(len(data))}
	for _, s := range spans {
		want = append(want, wantUTF8(src[s.Start:][:s.Len])...)
		wantOffsets = append(wantOffsets, int32(len(want)))
	}
	got, offsets := AppendColumn(data, []int32{int32(len(data))}, src, spans)
	if !bytes.Equal(got, want) || !slices.Equal(offsets, wantOffsets) {
		t.Fatalf("spans %v of % x\n got %v % x\nwant %v % x", spans, src, offsets, got, wantOffsets, want)
	}
}

func TestColumnMatchesOneStringAtATime(t *testing.T) {
	rng := newRand()
	for _, alphabet := range alphabets {
		src := wantUTF16(randomText(rng, alphabet, 400))
		for count := range 60 {
			spans := make([]Span, count)
			for i := range spans {
				start := rng.IntN(len(src) + 1)
				n := min(rng.IntN(200), len(src)-start)
				if rng.IntN(8) > 0 {
					start, n = start&^1, n&^1
				}
				spans[i] = Span{uint32(start), uint32(n)}
			}
			checkColumn(t, nil, src, spans)
			checkColumn(t, append(make([]byte, 0, 1<<15), "kept"...), src, spans)
		}
	}
	checkColumn(t, nil, nil, []Span{{}, {}})
	checkColumn(t, make([]byte, 0, 256), nil, []Span{{}, {}})
}

func TestColumnRefusesASpanOutsideItsSource(t *testing.T) {
	for _, s := range []Span{{0, 258}, {256, 2}, {258, 0}, {1<<32 - 2, 4}, {4, 1<<32 - 2}} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("span %v was converted", s)
				}
			}()
			AppendColumn(make([]byte, 0, 1024), nil, make([]byte, 256, 1024), []Span{s})
		}()
	}
}

func TestNothingIsAllocatedWhenThereIsRoom(t *testing.T) {
	s := strings.Repeat("a я 語 😀", 100)
	narrow, wide := []byte(s+"\xFF"), wantUTF16([]byte(s))
	dst, offsets, spans := make([]byte, 0, 4096), make([]int32, 0, 2), []Span{{0, 8}, {8, uint32(len(wide) - 8)}}
	allocs := testenv.Allocs(10, func() {
		AppendUTF8(dst, wide)
		AppendColumn(dst, offsets, wide, spans)
		AppendUTF16(dst, narrow)
		AppendString(dst, s)
		Len(s)
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func FuzzAppendUTF8(f *testing.F) {
	for _, alphabet := range alphabets {
		f.Add(wantUTF16(randomText(newRand(), alphabet, 40)))
	}
	f.Add(unitBytes(0xDC00, 0xD800))
	f.Fuzz(func(t *testing.T, src []byte) { checkToUTF8(t, src) })
}

func FuzzAppendUTF16(f *testing.F) {
	for _, alphabet := range alphabets {
		f.Add(randomText(newRand(), alphabet, 40))
	}
	for _, bad := range invalidUTF8 {
		f.Add([]byte(bad))
	}
	f.Fuzz(func(t *testing.T, src []byte) { checkToUTF16(t, src) })
}

func FuzzAppendColumn(f *testing.F) {
	for _, alphabet := range alphabets {
		f.Add(wantUTF16(randomText(newRand(), alphabet, 120)), []byte{6, 0, 24, 160, 3, 255}, uint16(400))
	}
	f.Fuzz(func(t *testing.T, src, lengths []byte, room uint16) {
		var spans []Span
		start := 0
		for _, length := range lengths {
			n := min(int(length), len(src)-start)
			spans = append(spans, Span{uint32(start), uint32(n)})
			start += n
		}
		checkColumn(t, make([]byte, 0, room), src, spans)
	})
}
