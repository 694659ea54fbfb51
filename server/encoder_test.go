package server_test

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/servertest"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/server"
)

var formats = []string{"text", "binary", "tds"}

// rowsFunc returns a function that appends the rows of f in one of the formats.
func rowsFunc(t testing.TB, format string, f *frame.Frame) func(dst []byte) []byte {
	if format == "tds" {
		e, err := server.NewTDSEncoder(f.Fields())
		testkit.Check(t, err)
		return func(dst []byte) []byte {
			dst, err := e.AppendRows(dst, f)
			if err != nil {
				t.Fatal(err)
			}
			return dst
		}
	}
	e, err := server.NewMySQLEncoder(f.Fields(), map[string]server.RowFormat{"text": server.TextRows, "binary": server.BinaryRows}[format])
	testkit.Check(t, err)
	return func(dst []byte) []byte {
		dst, _, err := e.AppendRows(dst, 0, f)
		if err != nil {
			t.Fatal(err)
		}
		return dst
	}
}

func field(k frame.Kind) frame.Field { return frame.Field{Name: "c", Type: frame.Type{Kind: k}} }

func TestAnEmptyStringIsNotNull(t *testing.T) {
	f := frame.New(field(frame.String), field(frame.String))
	f.Column(0).AppendString("")
	f.Column(1).AppendNull()
	if got := rowsFunc(t, "text", f)(nil); string(got) != "\x02\x00\x00\x00"+"\x00\xfb" {
		t.Errorf("got % x", got)
	}
}

func TestBinaryValuesFollowTheDeclaredType(t *testing.T) {
	f := frame.New(field(frame.Int8), field(frame.Float32), field(frame.Date))
	frame.Append[int8](f.Column(0), 1)
	frame.Append[float32](f.Column(1), 1.5)
	frame.Append[int32](f.Column(2), 19724)
	if got := rowsFunc(t, "binary", f)(nil); string(got[4:]) != "\x00\x00"+"\x01"+"\x00\x00\xc0\x3f"+"\x04\xe8\x07\x01\x02" {
		t.Errorf("got % x", got)
	}
}

func TestALargeRowIsSplitIntoNumberedPackets(t *testing.T) {
	const full = 1<<24 - 1
	for size, rest := range map[int]int{20_000_000: 20_000_009 - full, full - 4: 0} {
		f := frame.New(field(frame.Bytes))
		f.Column(0).AppendString(servertest.Huge()[:size])
		f.Column(0).AppendString("z")
		got := rowsFunc(t, "text", f)(nil)
		second, third := got[4+full:], got[8+full+rest:]
		if string(got[:4]) != "\xff\xff\xff\x00" || binary.LittleEndian.Uint32(second) != 1<<24|uint32(rest) || string(third) != "\x02\x00\x00\x02\x01z" {
			t.Fatalf("%d bytes: the packets start % x, % x and % x", size, got[:4], second[:4], third[:4])
		}
		if payload := append(got[4:4+full:4+full], second[4:4+rest]...); !bytes.HasSuffix(payload, f.Column(0).Bytes(0)) {
			t.Errorf("%d bytes: the value changed", size)
		}
	}
}

func TestBytesHaveTheBinaryCharacterSet(t *testing.T) {
	e, err := server.NewMySQLEncoder([]frame.Field{{Name: "b", Type: frame.Type{Kind: frame.Bytes, Length: 4}}}, server.TextRows)
	testkit.Check(t, err)
	got, next := e.AppendColumns(nil, 1)
	column, err := mysqlrow.ParseColumn(got[9:])
	if err != nil || next != 3 || column.Charset != 63 || column.Type != mysqlrow.TypeVarString || column.Length != 4 {
		t.Errorf("got %+v, %v", column, err)
	}
}

func TestFramesThatBreakTheirFieldsAreRefused(t *testing.T) {
	fields := []frame.Field{{Name: "a", Type: frame.Decimal(9, 2), NotNull: true}, field(frame.String)}
	mysql, err := server.NewMySQLEncoder(fields, server.BinaryRows)
	testkit.Check(t, err)
	mssql, err := server.NewTDSEncoder(fields)
	testkit.Check(t, err)
	for want, spoil := range map[string]func(*frame.Frame){
		"has 1 columns": func(f *frame.Frame) { f.SetFields(fields[:1]) },
		"changes from":  func(f *frame.Frame) { f.Column(0).Scale = 3 },
		"has 1 rows":    func(f *frame.Frame) { f.Column(1).AppendString("x") },
		"holds a NULL":  func(f *frame.Frame) { f.Column(0).AppendNull(); f.Column(1).AppendNull() },
	} {
		f := frame.New(fields...)
		spoil(f)
		_, _, err = mysql.AppendRows(nil, 0, f)
		testkit.WantText(t, err, want)
		_, err = mssql.AppendRows(nil, f)
		testkit.WantText(t, err, want)
	}
}

func TestTDSEncoderWritesAResultThatTheDriverReads(t *testing.T) {
	f := frame.New(frame.Field{Name: "city", Type: frame.Type{Kind: frame.String, SQLType: "VARCHAR", Length: 9}})
	f.Column(0).AppendString("Zürich")
	e := testkit.Must(server.NewTDSEncoder(f.Fields()))
	tokens := testkit.Must(e.AppendRows(e.AppendColumns(nil), f))
	dsn := tdsmock.Start(t, func(s *tdsmock.Session, _ tdsmock.Message) { s.Reply(tokens, tdsmock.Done(tds.DoneCount, 1)) })
	db := testkit.Must(sql.Open("millrace-mssql", dsn))
	defer db.Close()
	row, err := millrace.One[struct{ City string }](t.Context(), db, "SELECT city")
	testkit.Check(t, err)
	testkit.Equal(t, row.City, "Zürich")
}

func TestEncodingAllocatesNothing(t *testing.T) {
	for _, s := range servertest.Samples {
		for _, format := range formats {
			if format == "tds" && s.TDS == "" {
				continue
			}
			encode := rowsFunc(t, format, s.Frame(50))
			buf := encode(encode(nil)[:0])
			if n := testenv.Allocs(3, func() { buf = encode(buf[:0]) }); n > 0 {
				t.Errorf("%s in %s: %v allocations for a frame", s.Name, format, n)
			}
		}
	}
}

// typicalColumns returns 1024 rows of four columns of a type, with values of everyday sizes.
func typicalColumns(t frame.Type) *frame.Frame {
	one := frame.Field{Name: "c", Type: t}
	f, r := frame.New(one, one, one, one), rand.New(rand.NewPCG(1, 2))
	for i := range 4 * 1024 {
		switch c, n := f.Column(i%4), r.Int64N(1e7)>>r.IntN(16); t.Kind {
		case frame.Bool:
			frame.Append(c, n%2 == 0)
		case frame.Int32:
			frame.Append(c, int32(n))
		case frame.Int64:
			frame.Append(c, r.Int64()>>r.IntN(40)*(1-n%2*2))
		case frame.Float64:
			frame.Append(c, float64(n)/100)
		case frame.Decimal64:
			frame.Append(c, n)
		case frame.Decimal128:
			frame.Append(c, frame.Int128{uint64(n), uint64(n % 2)})
		case frame.Date:
			frame.Append(c, r.Int32N(20000))
		case frame.Time:
			frame.Append(c, r.Int64N(86400)*1e9)
		case frame.DateTime:
			frame.Append(c, r.Int64N(2e15))
		case frame.UUID:
			frame.Append(c, [16]byte{byte(n), 7: byte(n >> 8)})
		default:
			c.AppendString(strings.Repeat("x", r.IntN(t.Length)))
		}
	}
	return f
}

// BenchmarkEncode times each type from its columns, beside the same values boxed into
// a []any for each row and written by a type switch, as engines commonly do.
func BenchmarkEncode(b *testing.B) {
	run := func(name string, f *frame.Frame) {
		for _, format := range formats {
			for i, encode := range []func([]byte) []byte{rowsFunc(b, format, f), boxedFunc(b, format, f)} {
				b.Run(name+"/"+format+[]string{"/typed", "/boxed"}[i], func(b *testing.B) {
					b.ReportAllocs()
					var buf []byte
					for b.Loop() {
						buf = encode(buf[:0])
					}
					b.ReportMetric(float64(b.Elapsed())/float64(b.N*f.Len()), "ns/row")
				})
			}
		}
	}
	for _, t := range []frame.Type{
		{Kind: frame.Bool}, {Kind: frame.Int32}, {Kind: frame.Int64}, {Kind: frame.Float64}, frame.Decimal(15, 2), frame.Decimal(38, 4),
		{Kind: frame.String, Length: 40}, {Kind: frame.Bytes, Length: 200}, {Kind: frame.Date}, {Kind: frame.Time},
		{Kind: frame.DateTime, Scale: 6}, {Kind: frame.UUID},
	} {
		run(t.Kind.String(), typicalColumns(t))
	}
	for name, table := range map[string]frame.Stream{"hits": workload.Hits(1024), "lineitem": workload.Lineitem(1024)} {
		for f := range table {
			run(name, f)
			break
		}
	}
}

func boxedFunc(t testing.TB, format string, f *frame.Frame) func([]byte) []byte {
	fields, row := f.Fields(), make([]any, f.Width())
	columns, err := tds.ColumnsFor(fields, tdstype.Latin1)
	testkit.Check(t, err)
	return func(dst []byte) []byte {
		s := mysqlwire.Stream{Out: dst}
		for r := range f.Len() {
			for i := range row {
				row[i] = f.Column(i).Value(r)
			}
			switch format {
			case "tds":
				s.Out = append(s.Out, byte(tds.TokenRow))
				for i, v := range row {
					if s.Out, err = boxedTDS(s.Out, columns[i].TypeInfo, v); err != nil {
						t.Fatal(err)
					}
				}
			case "text":
				packet := s.Begin()
				for i, v := range row {
					packet = boxedText(packet, &fields[i], v)
				}
				s.End(packet)
			default:
				packet := append(s.Begin(), make([]byte, 1+(len(row)+9)/8)...)
				for i, v := range row {
					packet = boxedBinary(packet, &fields[i], v)
				}
				s.End(packet)
			}
		}
		return s.Out
	}
}

func boxedText(dst []byte, f *frame.Field, value any) []byte {
	var buf [64]byte
	spelled := buf[:0]
	switch v := value.(type) {
	case string:
		return mysqlwire.AppendCounted(dst, v)
	case []byte:
		spelled = v
	case bool:
		if spelled = append(spelled, '0'); v {
			spelled[0] = '1'
		}
	case int64:
		spelled = strconv.AppendInt(spelled, v, 10)
	case uint64:
		spelled = strconv.AppendUint(spelled, v, 10)
	case float64:
		spelled = strconv.AppendFloat(spelled, v, 'f', -1, 64)
	case time.Duration:
		spelled = time.Time{}.Add(v).AppendFormat(spelled, time.TimeOnly)
	case time.Time:
		layout := time.DateOnly
		if f.Kind != frame.Date {
			layout = time.DateTime + ".000000"
		}
		spelled = v.AppendFormat(spelled, layout)
	}
	return mysqlwire.AppendCounted(dst, spelled)
}

func boxedBinary(dst []byte, f *frame.Field, value any) []byte {
	le := binary.LittleEndian
	switch v := value.(type) {
	case bool:
		if v {
			return append(dst, 1)
		}
		return append(dst, 0)
	case int64:
		if f.Kind == frame.Int64 {
			return le.AppendUint64(dst, uint64(v))
		}
		return le.AppendUint32(dst, uint32(v))
	case uint64:
		return le.AppendUint64(dst, v)
	case float64:
		return le.AppendUint64(dst, math.Float64bits(v))
	case time.Duration:
		return append(dst, 8, 0, 0, 0, 0, 0, byte(v/time.Hour), byte(v/time.Minute%60), byte(v/time.Second%60))
	case time.Time:
		year, month, day := v.Date()
		if f.Kind == frame.Date {
			return append(dst, 4, byte(year), byte(year>>8), byte(month), byte(day))
		}
		h, m, s := v.Clock()
		return le.AppendUint32(append(dst, 11, byte(year), byte(year>>8), byte(month), byte(day), byte(h), byte(m), byte(s)), uint32(v.Nanosecond()/1000))
	}
	return boxedText(dst, f, value)
}

func boxedTDS(dst []byte, t tdstype.TypeInfo, value any) ([]byte, error) {
	switch v := value.(type) {
	case bool:
		return t.AppendBool(dst, v)
	case int64:
		return t.AppendInt(dst, v)
	case uint64:
		return t.AppendInt(dst, int64(v))
	case float64:
		return t.AppendFloat(dst, v)
	case string:
		return t.AppendString(dst, v)
	case []byte:
		return t.AppendBytes(dst, v)
	case time.Duration:
		return t.AppendTime(dst, time.Time{}.Add(v))
	case time.Time:
		return t.AppendTime(dst, v)
	}
	return dst, fmt.Errorf("no case for a %T", value)
}
