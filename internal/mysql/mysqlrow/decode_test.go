package mysqlrow

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

// A sample is one value: its text, which is also what a text row holds, and its
// form in a binary row if that is not the text after a length.
type sample struct {
	text   string
	binary []byte
}

type sampledColumn struct {
	Column
	draw func(*rand.Rand) sample
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func drawInteger(width int, signed bool) func(*rand.Rand) sample {
	return func(r *rand.Rand) sample {
		bits := pick(r, r.Uint64(), r.Uint64()>>r.IntN(64), 0, 1<<(8*width-1), 1<<64-1) << (64 - 8*width)
		s := sample{fmt.Sprint(bits >> (64 - 8*width)), binary.LittleEndian.AppendUint64(nil, bits)[8-width:]}
		if signed {
			s.text = fmt.Sprint(int64(bits) >> (64 - 8*width))
		}
		return s
	}
}

func drawDecimal(precision, scale int) func(*rand.Rand) sample {
	return func(r *rand.Rand) sample {
		digits := func(n int) (s string) {
			for range n {
				s += string(rune('0' + r.IntN(10)))
			}
			return s
		}
		s := pick(r, "0", pick(r, "1", "-9")+digits(r.IntN(precision-scale)))
		if scale > 0 {
			s += "." + digits(scale)
		}
		return sample{text: s}
	}
}

func drawDate(r *rand.Rand) sample {
	year, month, day := pick(r, 0, 9999, 1900+r.IntN(200)), r.IntN(13), r.IntN(32)
	if r.IntN(20) == 0 {
		return sample{"0000-00-00", []byte{0}}
	}
	return sample{fmt.Sprintf("%04d-%02d-%02d", year, month, day), []byte{4, byte(year), byte(year >> 8), byte(month), byte(day)}}
}

func drawDateTime(r *rand.Rand) sample {
	s := drawDate(r)
	if len(s.binary) == 1 || r.IntN(5) == 0 {
		return sample{s.text + " 00:00:00.000000", s.binary}
	}
	h, m, sec, micros := r.IntN(24), r.IntN(60), r.IntN(60), r.IntN(1e6)
	s.binary[0] = 11
	return sample{
		fmt.Sprintf("%s %02d:%02d:%02d.%06d", s.text, h, m, sec, micros),
		binary.LittleEndian.AppendUint32(append(s.binary, byte(h), byte(m), byte(sec)), uint32(micros)),
	}
}

func drawTime(r *rand.Rand) sample {
	return pick(r,
		sample{"00:00:00", []byte{0}},
		sample{"-01:30:00", []byte{8, 1, 0, 0, 0, 0, 1, 30, 0}},
		sample{"838:59:59", []byte{8, 0, 34, 0, 0, 0, 22, 59, 59}})
}

func drawText(r *rand.Rand) sample {
	return sample{text: strings.Repeat("é0123456789", 60)[:pick(r, 0, 1, 31, 32, 33, 250, 251, 700, r.IntN(80), r.IntN(8))]}
}

// drawUsualTime and drawShortText give whole columns that the fastest kernels take.
func drawUsualTime(size byte, layout string) func(*rand.Rand) sample {
	return func(r *rand.Rand) sample {
		t := time.UnixMilli(r.Int64N(4e12)).UTC()
		parts := []byte{size, byte(t.Year()), byte(t.Year() >> 8), byte(t.Month()), byte(t.Day()), byte(t.Hour()), byte(t.Minute()), byte(t.Second())}
		return sample{t.Format(layout), binary.LittleEndian.AppendUint32(parts, uint32(t.Nanosecond()/1000))[:1+size]}
	}
}

func drawShortText(longest int) func(*rand.Rand) sample {
	return func(r *rand.Rand) sample {
		return sample{text: strings.Repeat("0123456789a", 30)[r.IntN(11):][:r.IntN(longest+1)]}
	}
}

var sampledColumns = []sampledColumn{
	{Column{Type: TypeTiny}, drawInteger(1, true)},
	{Column{Type: TypeTiny, Flags: FlagUnsigned}, drawInteger(1, false)},
	{Column{Type: TypeShort}, drawInteger(2, true)},
	{Column{Type: TypeShort, Flags: FlagUnsigned}, drawInteger(2, false)},
	{Column{Type: TypeLong}, drawInteger(4, true)},
	{Column{Type: TypeInt24, Flags: FlagUnsigned}, drawInteger(4, false)},
	{Column{Type: TypeLongLong}, drawInteger(8, true)},
	{Column{Type: TypeLongLong, Flags: FlagUnsigned}, drawInteger(8, false)},
	{Column{Type: TypeFloat}, func(*rand.Rand) sample { return sample{"1.5", []byte{0, 0, 0xc0, 0x3f}} }},
	{Column{Type: TypeDouble}, func(*rand.Rand) sample { return sample{"-2", []byte{0, 0, 0, 0, 0, 0, 0, 0xc0}} }},
	// The columns from here on have no fixed width.
	{Column{Type: TypeNewDecimal, Length: 17, Decimals: 2}, drawDecimal(15, 2)},
	{Column{Type: TypeNewDecimal, Length: 10}, drawDecimal(9, 0)},
	{Column{Type: TypeNewDecimal, Length: 11, Decimals: 6}, drawDecimal(9, 6)},
	{Column{Type: TypeNewDecimal, Length: 20, Decimals: 10}, drawDecimal(18, 10)},
	{Column{Type: TypeNewDecimal, Length: 40, Decimals: 4}, drawDecimal(38, 4)},
	{Column{Type: TypeNewDecimal, Length: 67, Decimals: 30}, drawDecimal(65, 30)},
	{Column{Type: TypeDate}, drawDate},
	{Column{Type: TypeDateTime, Decimals: 6}, drawDateTime},
	{Column{Type: TypeTime}, drawTime},
	{Column{Type: TypeNewDecimal, Length: 20, Decimals: 8}, drawDecimal(18, 8)},
	{Column{Type: TypeNewDecimal, Length: 20, Decimals: 1}, drawDecimal(18, 1)},
	{Column{Type: TypeNewDecimal, Length: 12, Decimals: 7}, drawDecimal(10, 7)},
	{Column{Type: TypeDate}, drawUsualTime(4, time.DateOnly)},
	{Column{Type: TypeDateTime}, drawUsualTime(7, time.DateTime)},
	{Column{Type: TypeDateTime, Decimals: 3}, drawUsualTime(11, time.DateTime+".000")},
	{Column{Type: TypeVarString, Charset: 45}, drawShortText(17)},
	{Column{Type: TypeVarString, Charset: 45}, drawShortText(49)},
	{Column{Type: TypeVarString, Charset: 45}, drawShortText(250)},
	{Column{Type: TypeVarString, Charset: 45}, drawText},
	{Column{Type: TypeBlob, Charset: CharsetBinary}, drawText},
}

const fixedWidthColumns = 10

// A reply is random row packets, and the text of their values.
type reply struct {
	columns []Column
	binary  bool
	packets []byte
	want    [][]string
}

const firstSeq = 200

func drawReply(r *rand.Rand, rows int) reply {
	choices := sampledColumns[:pick(r, fixedWidthColumns, len(sampledColumns))]
	columns := make([]sampledColumn, pick(r, 1, 5, 6, 7, 1+r.IntN(40)))
	p, nullChance := reply{binary: r.IntN(3) > 0}, pick(r, 0, 0, 0.002, 0.1, 0.9)
	for i := range columns {
		columns[i] = pick(r, choices...)
		p.columns = append(p.columns, columns[i].Column)
	}
	for row := range rows {
		var payload []byte
		if p.binary {
			payload = make([]byte, 1+(len(columns)+9)/8)
		}
		var texts []string
		for i, c := range columns {
			s := c.draw(r)
			switch null := r.Float64() < nullChance; {
			case null && p.binary:
				s.text = "NULL"
				payload[1+(i+2)/8] |= 1 << ((i + 2) % 8)
			case null:
				s.text, payload = "NULL", append(payload, 0xfb)
			case p.binary && s.binary != nil:
				payload = append(payload, s.binary...)
			case len(s.text) < 251:
				payload = append(append(payload, byte(len(s.text))), s.text...)
			default:
				payload = append(append(payload, 0xfc, byte(len(s.text)), byte(len(s.text)>>8)), s.text...)
			}
			texts = append(texts, s.text)
		}
		p.packets = append(binary.LittleEndian.AppendUint32(p.packets, uint32(len(payload))|uint32(firstSeq+row)<<24), payload...)
		p.want = append(p.want, texts)
	}
	return p
}

type decodeFunc func(d *Decoder, f *frame.Frame, buf []byte, seq byte) (int, int, error)

func plainPath(d *Decoder, f *frame.Frame, buf []byte, seq byte) (int, int, error) {
	return d.decodeEach(f, buf, seq, frameRows)
}

// decodeAll appends every row to one frame, so that batches start at all offsets in it.
func (p reply) decodeAll(decode decodeFunc, typed bool) (rows [][]string, consumed int, err error) {
	var d Decoder
	d.Reset(p.columns, Options{Binary: p.binary, Typed: typed})
	f := frame.New(d.Fields()...)
	for n := 1; n > 0 && err == nil; {
		var size int
		size, n, err = decode(&d, f, p.packets[consumed:], byte(firstSeq+f.Len()))
		consumed += size
	}
	for row := range f.Len() {
		rows = append(rows, nil)
		for i := range f.Width() {
			text := "NULL"
			if c := f.Column(i); !c.IsNull(row) {
				text = string(c.AppendText(nil, row))
			}
			rows[row] = append(rows[row], text)
		}
	}
	return rows, consumed, err
}

func sameRows(a, b [][]string) bool { return slices.EqualFunc(a, b, slices.Equal) }

func TestEveryPathDecodesTheValuesSent(t *testing.T) {
	for seed := range uint64(250) {
		r := rand.New(rand.NewPCG(seed, 0))
		p := drawReply(r, pick(r, 1, 2, 3, 30, 70, 70, 600))
		size := len(p.packets)
		p.packets = append(p.packets, 7, 0, 0, byte(firstSeq+len(p.want)), 0xfe, 0, 0, 2, 0, 0, 0)
		p.packets = append(p.packets, bytes.Repeat([]byte{0xaa}, 64)...)[: size+11 : size+11+pick(r, 0, 64, 64, 64)]
		for name, decode := range map[string]decodeFunc{"plain": plainPath, "fast": (*Decoder).Decode} {
			got, consumed, err := p.decodeAll(decode, seed%4 > 0)
			if err != nil || consumed != size || !sameRows(got, p.want) {
				t.Fatalf("seed %d, %s path: %d rows of %d, %d bytes of %d, error %v", seed, name, len(got), len(p.want), consumed, size, err)
			}
		}
	}
}

// checkAgreement holds the fast paths to the plain one on any bytes.
func checkAgreement(t *testing.T, p reply) {
	t.Helper()
	p.packets = append(slices.Clip(p.packets), bytes.Repeat([]byte{1}, overRead)...)[: len(p.packets) : len(p.packets)+overRead]
	want, wantConsumed, wantErr := p.decodeAll(plainPath, true)
	got, consumed, err := p.decodeAll((*Decoder).Decode, true)
	if consumed != wantConsumed || (err == nil) != (wantErr == nil) || !sameRows(got, want) {
		t.Fatalf("fast path: %d rows, %d bytes, %v\nplain path: %d rows, %d bytes, %v", len(got), consumed, err, len(want), wantConsumed, wantErr)
	}
	if err != nil && !errors.Is(err, mysqlwire.ErrMalformed) && !errors.Is(err, ErrUnclear) {
		t.Fatalf("%v does not wrap ErrMalformed", err)
	}
}

func TestFastPathsAgreeWithThePlainOneOnDamagedRows(t *testing.T) {
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 1))
		p := drawReply(r, pick(r, 4, 30))
		p.packets[r.IntN(len(p.packets))] = pick(r, 0, 1, 0xfb, 0xfc, 0xfe, 0xff, '.', '-', byte(r.Uint32()))
		checkAgreement(t, p)
	}
}

func TestFastPathsAgreeWithThePlainOneOnEveryDamagedByteOfAValue(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for _, c := range sampledColumns[fixedWidthColumns:] {
		for range 4 {
			s := c.draw(r)
			p, value := reply{columns: []Column{c.Column}, binary: r.IntN(2) == 0}, append([]byte{byte(len(s.text))}, s.text...)
			if p.binary && s.binary != nil {
				value = s.binary
			}
			if p.binary {
				value = append([]byte{0, 0}, value...)
			}
			for at := 0; at < len(value) && len(value) < 32; at++ {
				for _, b := range []byte{0, 15, 24, 60, '-', '.', '/', '3', '6', '9', ':', 'T', 0xb0} {
					p.packets = make([]byte, 0, 256)
					for row := range uint32(minBatch) {
						p.packets = append(binary.LittleEndian.AppendUint32(p.packets, uint32(len(value))|(firstSeq+row)<<24), value...)
						p.packets[len(p.packets)-len(value)+at] = b
					}
					checkAgreement(t, p)
				}
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	for seed := range uint64(12) {
		f.Add(seed, drawReply(rand.New(rand.NewPCG(seed, 2)), 5).packets)
	}
	f.Fuzz(func(t *testing.T, seed uint64, packets []byte) {
		p := drawReply(rand.New(rand.NewPCG(seed, 2)), 0)
		p.packets = packets
		checkAgreement(t, p)
		if c, err := ParseColumn(packets); err == nil {
			frame.New(c.Field(Options{Typed: true}), c.Field(Options{}))
		}
	})
}

func TestEveryTruncatedRowFails(t *testing.T) {
	for seed := range uint64(40) {
		p := drawReply(rand.New(rand.NewPCG(seed, 3)), 1)
		var d Decoder
		d.Reset(p.columns, Options{Binary: p.binary, Typed: true})
		f, payload := frame.New(d.Fields()...), p.packets[headerSize:]
		for size := range len(payload) {
			if err := d.DecodeRow(f, payload[:size]); err == nil || f.Len() != 0 {
				t.Fatalf("seed %d: %d bytes of %d gave %d rows and error %v", seed, size, len(payload), f.Len(), err)
			}
		}
	}
}

func TestDecodingAllocatesNothing(t *testing.T) {
	if testenv.Race {
		t.Skip("the race detector empties pools")
	}
	for seed := range uint64(30) {
		p := drawReply(rand.New(rand.NewPCG(seed, 4)), 100)
		var d Decoder
		d.Reset(p.columns, Options{Binary: p.binary, Typed: true})
		f := frame.New(d.Fields()...)
		allocs := testenv.Allocs(5, func() {
			f.Truncate(0)
			if _, rows, err := d.Decode(f, p.packets, firstSeq); rows == 0 || err != nil {
				t.Fatalf("seed %d: %d rows, %v", seed, rows, err)
			}
		})
		if allocs > 0 {
			t.Errorf("seed %d: %v allocations", seed, allocs)
		}
	}
}
