package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"unicode/utf16"

	"github.com/millrace/millrace/internal/mssql/utf16le"
)

const (
	english  = "The miller opened the sluice at dawn, and by noon 40 sacks of flour stood ready beside the door. "
	russian  = "Мельник открыл заслонку на рассвете, и к полудню у двери уже стояли 40 мешков свежей муки. "
	japanese = "粉屋は夜明けに水門を開けた。 昼までに 40 袋の小麦粉が戸口に並び、トラックが町へ運んでいった。 "
	emoji    = "😀🌾🍞🚚🌊🎉🥖"
	chat     = "Мука готова 🎉 привезём к обеду, 小麦粉が届きました 🚚 see you at noon! "
)

// excerpt returns n characters of prose, repeated as needed, from the one at start.
func excerpt(prose string, start, n int) string {
	runes := []rune(prose)
	var b strings.Builder
	for i := range n {
		b.WriteRune(runes[(start+i)%len(runes)])
	}
	return b.String()
}

var samples = []struct{ name, text string }{
	{"ascii-3", excerpt(english, 0, 3)},
	{"ascii-16", excerpt(english, 0, 16)},
	{"ascii-64", excerpt(english, 0, 64)},
	{"ascii-640", excerpt(english, 0, 640)},
	{"trailing-é-64", excerpt(english, 0, 63) + "é"},
	{"trailing-é-640", excerpt(english, 0, 639) + "é"},
	{"emoji-16", excerpt(emoji, 0, 16)},
	{"emoji-640", excerpt(emoji, 0, 640)},
	{"cyrillic-16", excerpt(russian, 0, 16)},
	{"cyrillic-640", excerpt(russian, 0, 640)},
	{"japanese-16", excerpt(japanese, 0, 16)},
	{"japanese-640", excerpt(japanese, 0, 640)},
	{"mixed-640", excerpt(chat, 0, 640)},
}

func encode(s string) []byte {
	var b []byte
	for _, u := range utf16.Encode([]rune(s)) {
		b = binary.LittleEndian.AppendUint16(b, u)
	}
	return b
}

// roomFor returns an empty buffer that no conversion of src outgrows.
func roomFor(src []byte) []byte { return make([]byte, 0, 2*len(src)+128) }

// kept makes a string escape, as one that is handed to a caller does.
var kept string

func toUTF8Table() table {
	t := table{name: "to-UTF-8", note: `go-mssqldb allocates a string; "as string" makes millrace do so too`}
	for _, s := range samples {
		src := encode(s.text)
		dst := roomFor(src)
		contenders := []contender{
			{"millrace", func(n int) any {
				var out []byte
				for range n {
					out = utf16le.AppendUTF8(dst, src)
				}
				return out
			}},
			{"as string", func(n int) any {
				for range n {
					kept = string(utf16le.AppendUTF8(dst, src))
				}
				return kept
			}},
			{"go-mssqldb", func(n int) any {
				for range n {
					kept, _ = ucs22str(src)
				}
				return kept
			}},
		}
		t.jobs = append(t.jobs, job{s.name, 1, s.text, append(contenders, simdutfToUTF8(roomFor(src), src)...)})
	}
	return t
}

func toUTF16Table() table {
	t := table{name: "to-UTF-16", note: "go-mssqldb allocates its result"}
	for _, s := range samples {
		src := []byte(s.text)
		dst := roomFor(src)
		contenders := []contender{
			{"millrace", func(n int) any {
				var out []byte
				for range n {
					out = utf16le.AppendUTF16(dst, src)
				}
				return out
			}},
			{"go-mssqldb", func(n int) any {
				var out []byte
				for range n {
					out = str2ucs2(s.text)
				}
				return out
			}},
		}
		t.jobs = append(t.jobs, job{s.name, 1, string(encode(s.text)), append(contenders, simdutfToUTF16(roomFor(src), src)...)})
	}
	return t
}

func columnTable() table {
	t := table{name: "column", note: "4096 strings to UTF-8, of lengths within half of the one named"}
	for _, p := range []struct{ name, prose string }{
		{"ascii", english}, {"cyrillic", russian}, {"japanese", japanese}, {"mixed", chat},
	} {
		for _, length := range []int{3, 12, 80} {
			t.jobs = append(t.jobs, columnJob(fmt.Sprint(p.name, "-", length), p.prose, length))
		}
	}
	return t
}

// column lays strings out as a reply does, each after its length.
func column(prose string, length int) (src []byte, spans []utf16le.Span, text []byte) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 4096 {
		s := excerpt(prose, rng.IntN(len(prose)), length-length/2+rng.IntN(length/2*2+1))
		wide := encode(s)
		src = binary.LittleEndian.AppendUint16(src, uint16(len(wide)))
		spans = append(spans, utf16le.Span{Start: uint32(len(src)), Len: uint32(len(wide))})
		src, text = append(src, wide...), append(text, s...)
	}
	return src, spans, text
}

func columnJob(name, prose string, length int) job {
	src, spans, want := column(prose, length)
	dst, offsets, values := roomFor(src), make([]int32, len(spans)), make([]string, len(spans))
	return job{name, len(spans), string(want), []contender{
		{"millrace", func(n int) any {
			var out []byte
			for range n {
				out, _ = utf16le.AppendColumn(dst, offsets[:0], src, spans)
			}
			return out
		}},
		{"a call each", func(n int) any {
			var out []byte
			for range n {
				out = dst
				for i, s := range spans {
					out = utf16le.AppendUTF8(out, src[s.Start:][:s.Len])
					offsets[i] = int32(len(out))
				}
			}
			return out
		}},
		{"go-mssqldb", func(n int) any {
			for range n {
				for i, s := range spans {
					values[i], _ = ucs22str(src[s.Start:][:s.Len])
				}
			}
			return values
		}},
	}}
}
