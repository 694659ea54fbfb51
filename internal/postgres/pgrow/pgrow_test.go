package pgrow

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/testkit"
)

func typed(oid uint32) Column { return Column{OID: oid, Modifier: -1, IsBinary: true} }

func decimal(digits, places int) Column {
	return Column{OID: pgtype.NumericOID, Modifier: int32(digits<<16|places) + modifierHeader, IsBinary: true}
}

func row(values ...[]byte) []byte {
	message := binary.BigEndian.AppendUint16([]byte{DataRow, 0, 0, 0, 0}, uint16(len(values)))
	for _, v := range values {
		if v == nil {
			message = binary.BigEndian.AppendUint32(message, nullLength)
		} else {
			message = append(binary.BigEndian.AppendUint32(message, uint32(len(v))), v...)
		}
	}
	binary.BigEndian.PutUint32(message[1:], uint32(len(message)-1))
	return message
}

// decode returns the text of all rows up to the first error, by the fast paths or the plain one.
func decode(columns []Column, rows []byte, fast bool) (text []string, err error) {
	d, buf := NewDecoder(columns), append(make([]byte, 0, len(rows)+overRead), rows...)
	step, f := d.DecodeRow, frame.New(d.Fields...)
	if fast {
		step = d.Decode
	}
	for size := 0; err == nil && startsRow(buf); buf = buf[size:] {
		size, err = step(f, buf)
	}
	for i := range f.Width() {
		c := f.Column(i)
		for at := range c.Len() {
			if text = append(text, string(c.AppendText(nil, at))); c.IsNull(at) {
				text[len(text)-1] = "NULL"
			}
		}
		// The slot of a NULL holds nothing.
		if plain := frame.New(c.Field).Column(0); c.HasNulls() {
			plain.AppendRange(c, 0, c.Len())
			for at := range plain.Validity() {
				plain.Validity()[at] = 0xff
			}
			text = append(text, string(plain.AppendText(nil, c.NextNull(0))))
		}
	}
	return text, err
}

// These are what PostgreSQL 15's own send functions give.
var known = []struct {
	column      Column
	bytes, text string
}{
	{decimal(16, 6), "0005 0002 0000 0006 0046 0000 0000 0000 012c", "7000000000.000003"},
	{decimal(16, 6), "0001 fffe 0000 0006 1450", "0.000052"},
	{decimal(15, 2), "0002 0000 4000 0002 0001 1388", "-1.50"},
	{decimal(15, 2), "0000 0000 0000 0002", "0.00"},
	{decimal(30, 0), "0001 0007 0000 0000 000a", "100000000000000000000000000000"},
	{decimal(5, 2), "0000 0000 c000 0000", "NaN"},
	{typed(pgtype.NumericOID), "0001 fffe 4000 0007 1450", "-0.0000520"},
	{typed(pgtype.NumericOID), "0001 0001 0000 0000 0001", "10000"},
	{typed(pgtype.NumericOID), "0000 0000 f000 0020", "-Infinity"},
	{typed(pgtype.DateOID), "ffffffff", "1999-12-31"},
	{typed(pgtype.DateOID), "ffda97a7", "4714-11-24 BC"},
	{typed(pgtype.DateOID), "80000000", "-infinity"},
	{typed(pgtype.TimestampOID), "7fffff5bb3b29fff", "294276-12-31 23:59:59.999999"},
	{typed(pgtype.TimestamptzOID), "7fffffffffffffff", "infinity"},
	{typed(pgtype.TimeOID), "000000141dd76000", "24:00:00.000000"},
	{typed(pgtype.IntervalOID), "ffffffffffffffff 00000001 ffffffff", "-1 mons +1 day -00:00:00.000001"},
	{typed(pgtype.JSONBOID), "01 5b5d", "[]"},
}

func TestKnownBytes(t *testing.T) {
	for _, k := range known {
		value := testkit.Unhex(k.bytes)
		for _, fast := range []bool{false, true} {
			text, err := decode([]Column{k.column}, bytes.Repeat(row(value), 30), fast)
			testkit.Equal(t, fmt.Sprint(slices.Compact(text), len(text), err), fmt.Sprint([]string{k.text}, 30, nil))
			for cut := range len(value) {
				if _, err := decode([]Column{k.column}, bytes.Repeat(row(value[:cut]), 30), fast); err == nil && (cut == 0 || k.column.OID != pgtype.JSONBOID) {
					t.Errorf("%s passes with %d of its bytes", k.text, cut)
				}
			}
		}
	}
}

var allColumns = []Column{
	typed(pgtype.Int2OID), typed(pgtype.Int4OID), typed(pgtype.Int8OID), typed(pgtype.OIDOID), typed(pgtype.Float4OID), typed(pgtype.Float8OID),
	typed(pgtype.DateOID), typed(pgtype.TimeOID), typed(pgtype.TimestampOID), typed(pgtype.TimestamptzOID), // so far of fixed width
	typed(pgtype.BoolOID), typed(pgtype.UUIDOID), typed(pgtype.ByteaOID), typed(pgtype.TextOID), typed(pgtype.JSONBOID),
	decimal(1, 0), decimal(9, 1), decimal(15, 2), decimal(16, 3), decimal(18, 4), decimal(18, 13), decimal(18, 18), decimal(38, 7), decimal(76, 40),
}

const fixedColumns = 10

func randomText(r *rand.Rand, t frame.Type) string {
	digits := func(most int) string {
		var b strings.Builder
		for range r.IntN(most + 1) {
			b.WriteByte("00000123456789"[r.IntN(14)])
		}
		return b.String()
	}
	sign, clock := []string{"", "-"}[r.IntN(2)], fmt.Sprintf("%02d:%02d:%02d.%06d", r.IntN(24), r.IntN(60), r.IntN(60), r.IntN(1e6))
	date, era := fmt.Sprintf("%04d-%02d-%02d", 1+r.IntN(4000), 1+r.IntN(12), 1+r.IntN(28)), []string{"", "", "", " BC"}[r.IntN(4)]
	switch {
	case t.Extended && r.IntN(40) == 0:
		return cmp.Or(map[frame.Kind]string{frame.Time: "24:00:00", frame.Date: sign + "infinity", frame.DateTime: "294276-01-01", frame.Timestamp: sign + "infinity"}[t.Kind], "NaN")
	case t.Kind.IsDecimal():
		return sign + "0" + digits(t.Precision-t.Scale) + "." + digits(t.Scale)
	case t.Kind == frame.Bool:
		return fmt.Sprint(r.IntN(2))
	case t.Kind == frame.Uint32:
		return fmt.Sprint(r.Uint32())
	case t.Kind.IsNumber():
		return sign + "0" + digits(map[frame.Kind]int{frame.Int16: 4, frame.Int32: 9}[t.Kind]+map[bool]int{true: 18}[t.Kind == frame.Int64 || t.Kind.IsFloat()])
	case t.Kind == frame.UUID:
		return fmt.Sprintf("%08x-0000-1111-2222-%012x", r.Uint32(), r.Uint32())
	case t.Kind == frame.Date:
		return date + era
	case t.Kind == frame.Time:
		return clock
	case t.Kind.HasTicks():
		return date + " " + clock + era
	}
	return digits(1 << r.IntN(9))
}

func randomFrame(r *rand.Rand, columns []Column, rows, nullsInHundred int) *frame.Frame {
	f := frame.New(NewDecoder(columns).Fields...)
	for i := range columns {
		for c := f.Column(i); c.Len() < rows; {
			if r.IntN(100) < nullsInHundred {
				c.AppendNull()
			} else if err := convert.AppendParsed(c, []byte(randomText(r, c.Type))); err != nil {
				panic(err)
			}
		}
	}
	return f
}

func columnsOf(f *frame.Frame) (columns []*frame.Column) {
	for i := range f.Width() {
		columns = append(columns, f.Column(i))
	}
	return columns
}

// asRows encodes a frame for a COPY, whose rows differ from a result's only in their headers.
// With trim, numerics lose the zeros around them, as a server's have.
func asRows(f *frame.Frame, trim bool) (rows []byte) {
	var e Encoder
	var copied []byte
	for next := 0; next < f.Len(); {
		copied, next = e.Append(copied, columnsOf(f), next, f.Len())
	}
	for len(copied) > 0 {
		values := make([][]byte, binary.BigEndian.Uint16(copied))
		copied = copied[2:]
		for i := range values {
			length := int32(binary.BigEndian.Uint32(copied))
			if copied = copied[lengthSize:]; length >= 0 {
				values[i], copied = copied[:length], copied[length:]
			}
			if n, ok := parseNumeric(values[i]); ok && trim && f.Column(i).Kind.IsDecimal() {
				for ; bytes.HasPrefix(n.groups, []byte{0, 0}); n.weight-- {
					n.groups = n.groups[2:]
				}
				for bytes.HasSuffix(n.groups, []byte{0, 0}) {
					n.groups = n.groups[:len(n.groups)-2]
				}
				if len(n.groups) == 0 {
					n.weight = 0
				}
				values[i] = append(testkit.Must(binary.Append(nil, binary.BigEndian, []uint16{uint16(len(n.groups) / 2), uint16(n.weight), n.sign, uint16(n.places)})), n.groups...)
			}
		}
		rows = append(rows, row(values...)...)
	}
	return rows
}

func randomColumns(r *rand.Rand) []Column {
	columns, from := make([]Column, 1+r.IntN(8)), []int{fixedColumns, len(allColumns)}[r.IntN(2)]
	for i := range columns {
		columns[i] = allColumns[r.IntN(from)]
	}
	return columns
}

func checkPathsAgree(t *testing.T, columns []Column, rows []byte) []string {
	plain, plainErr := decode(columns, rows, false)
	if fast, fastErr := decode(columns, rows, true); !slices.Equal(fast, plain) || fmt.Sprint(fastErr) != fmt.Sprint(plainErr) {
		t.Fatalf("%+v:\nfast  %.300q, %v\nplain %.300q, %v", columns, fast, fastErr, plain, plainErr)
	}
	return plain
}

func TestEncodedRowsComeBackByEveryPath(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		columns := randomColumns(r)
		f := randomFrame(r, columns, 1+r.IntN(1<<r.IntN(11)), []int{0, 0, 1, 30, 100}[r.IntN(5)])
		rows := asRows(f, r.IntN(4) > 0)
		got := checkPathsAgree(t, columns, rows)
		for _, c := range columnsOf(f) {
			for at := range c.Len() {
				if want := string(c.AppendText(nil, at)); got[at] != want && !c.IsNull(at) || c.IsNull(at) && got[at] != "NULL" {
					t.Fatalf("%s: %s came back as %s", c.Type, want, got[at])
				}
			}
			if got = got[c.Len():]; c.HasNulls() {
				got = got[1:]
			}
		}
		for range 5 { // a server that lies
			rows[r.IntN(len(rows))] ^= 1 << r.IntN(8)
			checkPathsAgree(t, columns, rows)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		f.Add(seed, asRows(randomFrame(r, randomColumns(r), 30, int(seed%2*10)), true))
	}
	f.Fuzz(func(t *testing.T, seed uint64, rows []byte) {
		columns := randomColumns(rand.New(rand.NewPCG(seed, 0)))
		checkPathsAgree(t, columns, rows)
		columns[0] = []Column{typed(pgtype.IntervalOID), typed(pgtype.NumericOID), {OID: columns[0].OID, Modifier: columns[0].Modifier}}[seed%3]
		checkPathsAgree(t, columns, rows)
	})
}

func BenchmarkDecode(b *testing.B) {
	for name, columns := range map[string][]Column{
		"integers": slices.Repeat([]Column{typed(pgtype.Int4OID)}, 5),
		"decimals": slices.Repeat([]Column{decimal(11, 2)}, 5),
		"text":     slices.Repeat([]Column{typed(pgtype.TextOID)}, 5),
	} {
		b.Run(name, func(b *testing.B) {
			const count = 4000
			d, rows := NewDecoder(columns), slices.Grow(asRows(randomFrame(rand.New(rand.NewPCG(1, 2)), columns, count, 0), true), overRead)
			f := frame.New(d.Fields...)
			for b.Loop() {
				for buf := rows; len(buf) > 0; f.Truncate(0) {
					buf = buf[testkit.Must(d.Decode(f, buf)):]
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*count), "ns/row")
		})
	}
}
