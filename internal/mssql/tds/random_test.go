package tds

import (
	"bytes"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/testkit/tdsrecord"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/internal/text"
)

var smallTypes = strings.Fields(`bit tinyint smallint int bigint real float smallmoney money
	decimal(1,0) decimal(9,2) numeric(15,2) decimal(18,18) decimal(19,4) decimal(28,0) decimal(38,10)
	date time(0) time(3) time(7) smalldatetime datetime datetime2(0) datetime2(4) datetime2(7)
	datetimeoffset(2) datetimeoffset(7) uniqueidentifier`)

var shortTypes = strings.Fields("int date decimal(15,2) char(3) nchar(2) varchar(60) nvarchar(60) varbinary(100)")

var everyType = slices.Concat(smallTypes, strings.Fields(`binary(5) varbinary(100) varbinary(max) image udt
	char(3) varchar(60) varchar(max) text json nchar(2) nvarchar(60) nvarchar(max) ntext xml sql_variant`))

// appendRandom appends a value that the type t holds exactly.
func appendRandom(rng *rand.Rand, c *frame.Column, t tdstype.TypeInfo) {
	switch c.Kind {
	case frame.Bool:
		frame.Append(c, rng.IntN(2) == 1)
	case frame.Uint8:
		frame.Append(c, uint8(rng.Uint64()))
	case frame.Int16:
		frame.Append(c, int16(rng.Uint64()))
	case frame.Int32:
		frame.Append(c, int32(rng.Uint64()))
	case frame.Int64:
		frame.Append(c, int64(rng.Uint64()))
	case frame.Float32:
		frame.Append(c, float32(rng.NormFloat64()))
	case frame.Float64:
		frame.Append(c, rng.NormFloat64()*1e200)
	case frame.Decimal64:
		limit := int64(text.Pow10[c.Precision])
		if c.SQLType == "SMALLMONEY" {
			limit = math.MaxInt32
		}
		frame.Append(c, rng.Int64N(limit)-rng.Int64N(limit))
	case frame.Decimal128:
		v := frame.Int128{rng.Uint64() >> 1, 0}
		limit := frame.Int128{1}
		if text.ScaleUp(limit[:], c.Precision); limit[1] > 0 {
			v[1] = rng.Uint64N(limit[1])
		}
		text.ApplySign(v[:], rng.IntN(2) == 1)
		frame.Append(c, v)
	case frame.UUID:
		frame.Append(c, [16]byte(le.AppendUint64(le.AppendUint64(nil, rng.Uint64()), rng.Uint64())))
	case frame.String, frame.Bytes:
		c.AppendString(randomText(rng, t))
	case frame.Variant:
		bases := append([]string{"varbinary(100)", "nvarchar(60)", "binary(5)"}, smallTypes...)
		base := columnsOf(bases[rng.IntN(len(bases))])
		value := frameFor(base).Column(0)
		appendRandom(rng, value, base[0].TypeInfo)
		c.AppendVariant(value, 0)
	default:
		appendRandomTime(rng, c)
	}
}

func appendRandomTime(rng *rand.Rand, c *frame.Column) {
	const (
		day1753, day1900 = -79257, -25567 // the first datetime and smalldatetime
		maxOffset        = 14 * 60
	)
	day, nanos := calendar.YearOneDays+1+rng.Int32N(calendar.MaxDays-calendar.YearOneDays-2), rng.Int64N(calendar.SecondsPerDay*1e9)
	nanos -= nanos % int64(text.Pow10[9-c.Scale])
	switch c.SQLType {
	case "DATETIME":
		day, nanos = max(day, day1753), (rng.Int64N(300*calendar.SecondsPerDay)*10+1)/3*1e6
	case "SMALLDATETIME":
		day, nanos = day1900+rng.Int32N(1<<16), nanos-nanos%60e9
	}
	switch ticks, _ := calendar.Join(day, nanos, c.TicksPerSecond()); c.Kind {
	case frame.Date:
		frame.Append(c, day)
	case frame.Time:
		frame.Append(c, nanos)
	case frame.DateTime:
		frame.Append(c, ticks)
	default:
		frame.Append(c, frame.Zoned{Ticks: ticks, Minutes: int16(rng.IntN(2*maxOffset+1) - maxOffset)})
	}
}

func randomText(rng *rand.Rand, t tdstype.TypeInfo) string {
	ft := t.FrameType()
	letters, n := []rune("abc XYZ"), rng.IntN(30)
	switch {
	case t.Type == tdstype.TypeBinary || t.Type == tdstype.TypeChar || t.Type == tdstype.TypeNChar:
		n = ft.Length
	case rng.IntN(8) > 0:
	case ft.SQLType[0] == 'N', ft.SQLType == "XML":
		letters = []rune("aЖ世😀")
	case ft.Kind == frame.String:
		letters = []rune("aé€")
	}
	if t.Size <= 0 && rng.IntN(40) == 0 {
		n = rng.IntN(3000)
	}
	var b strings.Builder
	for range n {
		b.WriteRune(letters[rng.IntN(len(letters))])
	}
	return b.String()
}

// randomFrame has a NULL for about one in nullOdds values, or none for 0.
func randomFrame(rng *rand.Rand, columns []Column, rows, nullOdds int) *frame.Frame {
	f := frameFor(columns)
	for i, column := range columns {
		for range rows {
			if nullOdds > 0 && column.Flags&FlagNullable != 0 && rng.IntN(nullOdds) == 0 {
				f.Column(i).AppendNull()
			} else {
				appendRandom(rng, f.Column(i), column.TypeInfo)
			}
		}
	}
	return f
}

func randomColumns(rng *rand.Rand) []Column {
	pool := [][]string{everyType, smallTypes, smallTypes[:5], shortTypes}[rng.IntN(4)]
	declarations := make([]string, 1+rng.IntN(12))
	for i := range declarations {
		declarations[i] = pool[rng.IntN(len(pool))] + []string{"", "", "!"}[rng.IntN(3)]
	}
	return columnsOf(declarations...)
}

func TestFastAndPlainDecodersAgreeWithWhatWasEncoded(t *testing.T) {
	seeds := uint64(400)
	if testenv.Race {
		seeds = 60
	}
	for seed := range seeds {
		rng := seeded(seed)
		columns := randomColumns(rng)
		f := randomFrame(rng, columns, rng.IntN(700), []int{0, 2, 20, 500}[rng.IntN(4)])
		wire, want := encodeResult(t, columns, f, MinPacketSize+rng.IntN(1<<rng.IntN(16))), texts(f)
		for _, rows := range []rowReader{(*Reader).ReadRows, plainRows} {
			pieces := slices.Collect(slices.Chunk(wire, 1+rng.IntN(1<<rng.IntN(20))))
			got, err := readReply(NewReader(&arrivals{pieces: pieces}), rows)
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			if !reflect.DeepEqual(texts(got.frames[0]), want) || !reflect.DeepEqual(got.metadata[0].Fields, f.Fields()) {
				t.Fatalf("seed %d: the values or fields of %v changed", seed, columns)
			}
		}
	}
}

// A frame's column must be encoded alike a column at a time, a value at a time,
// and from its text.
func TestFastAndPlainEncodersAgree(t *testing.T) {
	rng := seeded(1)
	for _, from := range everyType {
		f := randomFrame(rng, columnsOf(from), 40, 8)
		for _, to := range everyType {
			columns := columnsOf(to)
			e := NewEncoder(columns, TVP)
			for row := range f.Len() {
				one := frame.New(f.Fields()...)
				one.AppendRange(f, row, row+1)
				fast, fastErr := e.AppendRows(nil, one)
				plain, plainErr := columns[0].AppendValue([]byte{tokenTableRow}, f.Column(0), row)
				if (fastErr == nil) != (plainErr == nil) || fastErr == nil && !bytes.Equal(fast, plain) {
					t.Fatalf("%s %v as %s: % X, %v; but % X, %v", from, texts(one), to, fast, fastErr, plain, plainErr)
				}
				if from == to && from != "sql_variant" {
					spelled, err := NewEncoder(columns, TVP).AppendRows(nil, stringFrame(texts(one)[0][0]))
					if err != nil || !bytes.Equal(spelled, fast) {
						t.Fatalf("%s %v from text: % X, %v; want % X", from, texts(one), spelled, err, fast)
					}
				}
			}
		}
	}
}

// drain decodes one reply as a driver does, and returns its rows.
func drain(tb testing.TB, r *Reader, f, out *frame.Frame) (rows int) {
	_, err := r.NextMessage()
	for err == nil {
		var token Token
		switch token, err = r.Peek(); {
		case err != nil:
			r.Release()
			return rows
		case token == TokenColMetadata:
			var m *Metadata
			if m, err = r.ReadMetadata(); err == nil {
				f.SetFields(m.Fields)
			}
		case token == TokenRow || token == TokenNBCRow:
			f.Truncate(0)
			err = r.ReadRows(f)
			rows += f.Len()
		case token == TokenReturnValue:
			_, err = r.ReadReturnValue(out)
		case token >= TokenDone:
			_, err = r.ReadDone()
		default:
			err = r.Skip()
		}
	}
	tb.Fatal(err)
	return 0
}

func TestRowsAreCodedWithoutAllocating(t *testing.T) {
	if testenv.Race {
		t.Skip("the race detector allocates")
	}
	for _, declaration := range everyType {
		columns := columnsOf(declaration)
		f := randomFrame(seeded(3), columns, 1000, 10)
		r, got := NewReader(&repeating{all: encodeResult(t, columns, f, DefaultPacketSize)}), frame.New()
		for range 5 {
			drain(t, r, got, nil)
		}
		if n := testenv.Allocs(10, func() { drain(t, r, got, nil) }); n > 0 {
			t.Errorf("decoding %s allocates %v times", declaration, n)
		}
		e, w := NewEncoder(columns, Result), NewWriter(io.Discard, DefaultPacketSize)
		if n := testenv.Allocs(10, func() {
			w.Begin(PacketReply, 0)
			if err := e.WriteRows(w, f); err != nil || w.End() != nil {
				t.Fatal(err)
			}
		}); n > 0 {
			t.Errorf("encoding %s allocates %v times", declaration, n)
		}
	}
}

func TestARepeatedProcedureCallDoesNotAllocate(t *testing.T) {
	if testenv.Race {
		t.Skip("the race detector allocates")
	}
	all := tdsrecord.Babelfish(t, archive)
	rec := all[slices.IndexFunc(all, func(rec tdsrecord.Exchange) bool { return rec.Name == "rpc_procedure" })]
	client, f, out := NewReader(&repeating{all: rec.Reply}), frame.New(), frame.New()
	if n := testenv.Allocs(20, func() { drain(t, client, f, out) }); n > 0 {
		t.Errorf("the reply allocates %v times", n)
	}
	server, call := NewReader(&repeating{all: rec.Sent}), new(Call)
	read := func() {
		_, _ = server.NextMessage()
		if _, err := server.ReadHeaders(); err != nil || server.ReadCall(call) != nil {
			t.Fatal(server.Err())
		}
	}
	read()
	if n := testenv.Allocs(20, read); n > 0 {
		t.Errorf("the request allocates %v times", n)
	}
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// SQL Server has no unsigned bigint, so MySQL's goes as a decimal.
func TestUnsignedIntegersBecomeDecimals(t *testing.T) {
	for _, to := range []string{"decimal(20,0)", "decimal(19,0)", "decimal(5,0)"} {
		for _, v := range []uint64{0, 99999, 100000, 1<<63 - 1, 1 << 63, 1<<64 - 1} {
			f := frame.New(frame.Field{Type: frame.Type{Kind: frame.Uint64}})
			frame.Append(f.Column(0), v)
			got, err := NewEncoder(columnsOf(to), TVP).AppendRows(nil, f)
			want, wantErr := NewEncoder(columnsOf(to), TVP).AppendRows(nil, stringFrame(texts(f)[0][0]))
			if (err == nil) != (wantErr == nil) || !bytes.Equal(got, want) {
				t.Errorf("%d as %s: % X, %v; want % X, %v", v, to, got, err, want, wantErr)
			}
		}
	}
}
