package format_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	sampletables "github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

// sums are declared as MySQL declares the SUM of a BIGINT and of a DECIMAL(65,30).
var sums = []sample{
	{"sum", frame.Decimal(41, 0), []string{"0", "127", "128", "-128", "-129", "256", "18446744073709551616", "-" + strings.Repeat("9", 38)}},
	{"price", frame.Decimal(65, 30), []string{"19.99", "-99999999." + strings.Repeat("9", 30)}},
	{"revenue", frame.Decimal(65, 30), []string{"123456789012.5", "-0.25"}},
}

// scattered returns values that seldom repeat, so that no column has a dictionary.
func scattered(t *testing.T, rows int) *frame.Frame {
	random := rand.New(rand.NewPCG(1, 2))
	number := func(limit int64) string { return fmt.Sprint(random.Int64N(limit) - limit/2) }
	clock := func() string {
		return fmt.Sprintf("%02d:%02d:%02d.%03d", random.IntN(24), random.IntN(60), random.IntN(60), random.IntN(1000))
	}
	day := func() string {
		return fmt.Sprintf("%d-%02d-%02d", 1700+random.IntN(500), 1+random.IntN(12), 1+random.IntN(28))
	}
	var samples []sample
	add := func(like sample, value func() string) {
		like.values = make([]string, rows)
		for i := range like.values {
			like.values[i] = value()
		}
		samples = append(samples, like)
	}
	add(named("i32"), func() string { return number(1 << 32) })
	add(named("i64"), func() string { return number(1 << 62) })
	add(named("u32"), func() string { return fmt.Sprint(random.Uint32()) })
	add(named("u64"), func() string { return fmt.Sprint(random.Uint64()) })
	add(named("f64"), func() string { return fmt.Sprint(random.NormFloat64()) })
	add(named("d9"), func() string { return number(1e6) + ".125" })
	for _, like := range []sample{named("d64"), named("d128"), sums[0], named("text")} {
		add(like, func() string { return number(1e16) })
	}
	add(named("bytes"), func() string { return fmt.Sprintf("0x%08x00", random.Uint32()) })
	add(named("id"), func() string { return fmt.Sprintf("%08x-0000-4000-8000-%010x00", random.Uint32(), random.Uint32()) })
	add(named("date"), day)
	for _, name := range []string{"time", "time7", "span"} {
		add(named(name), clock)
	}
	add(named("wall7"), func() string { return day() + " " + clock() })
	add(named("instant"), func() string { return day() + " " + clock() + "+00:00" })
	return build(t, rows, samples...)
}

func checkReaders(t *testing.T, readers ...string) {
	dir, kinds := pythonFolder(t), append(slices.Clone(extremes), sums...)
	required := build(t, 2, kinds...).Fields()
	for i := range required {
		required[i].NotNull = true
	}
	oneRow := frame.New(required...)
	oneRow.AppendRange(build(t, 2, kinds...), 1, 2)
	for table, f := range map[string]*frame.Frame{
		"kinds": build(t, 3000, kinds...), "scattered": scattered(t, 3000), "one": oneRow, "none": frame.New(required...),
		"plain-times": build(t, 9, named("date"), named("wall"), named("u64"), named("id"), sums[0]), "outgrown": outgrown(200_000),
	} {
		for _, name := range []string{"arrow", "parquet"} {
			save(t, dir, table+"."+name, write(t, name, f, format.WriteOptions{}))
		}
	}
	testenv.RunPython(t, "testdata/readers.py", append([]string{dir}, readers...)...)
}

func TestOtherProgramsReadOurParquet(t *testing.T) {
	checkReaders(t, "pyarrow", "duckdb", "polars", "fastparquet")
}

func TestSparkReadsOurParquet(t *testing.T) {
	if os.Getenv("MILLRACE_SPARK_PYTHON") == "" {
		t.Skip("MILLRACE_SPARK_PYTHON does not name a Python that has pyspark")
	}
	checkReaders(t, "spark")
}

// application returns rows such as a web application's, with UUIDs, JSON and notes.
func application(rows int, uuids frame.Type) frame.Stream {
	random := rand.New(rand.NewPCG(3, 4))
	words := strings.Fields("the customer called about an order that was late and asked for a refund we sent another parcel " +
		"please check address before shipping invoice paid in full no answer left message will try again on monday")
	fields := []frame.Field{
		{Name: "id", Type: of(frame.Int64, 0)}, {Name: "key", Type: uuids}, {Name: "account", Type: uuids},
		{Name: "created", Type: of(frame.DateTime, 6)}, {Name: "total", Type: frame.Decimal(9, 2)}, {Name: "paid", Type: of(frame.Bool, 0)},
		{Name: "email", Type: of(frame.String, 0)}, {Name: "details", Type: frame.Type{Kind: frame.String, SQLType: "JSON"}}, {Name: "notes", Type: of(frame.String, 0)},
	}
	addUUID := func(c *frame.Column, seed uint64) {
		bits := rand.NewPCG(seed, seed)
		id := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, bits.Uint64()), bits.Uint64())
		if c.Kind == frame.UUID {
			frame.Append(c, [16]byte(id))
		} else {
			c.AppendString(fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]))
		}
	}
	return sampletables.Generate(fields, rows, func(f *frame.Frame, seq int) {
		account, notes := random.Uint64N(10_000), make([]string, random.IntN(40))
		for i := range notes {
			notes[i] = words[random.IntN(len(words))]
		}
		frame.Append(f.Column(0), int64(seq))
		addUUID(f.Column(1), random.Uint64())
		addUUID(f.Column(2), account)
		frame.Append(f.Column(3), 1.7e15+int64(seq)*1e7+random.Int64N(1e7))
		frame.Append(f.Column(4), random.Int64N(1e6))
		frame.Append(f.Column(5), random.IntN(10) > 0)
		f.Column(6).AppendString(fmt.Sprintf("user%d@example.com", account))
		f.Column(7).AppendString(fmt.Sprintf(`{"plan": %q, "seats": %d, "session": "%08x", "tags": [%q]}`,
			words[account%4], random.IntN(500), random.Uint32(), words[random.IntN(len(words))]))
		if len(notes) < 10 {
			f.Column(8).AppendNull()
		} else {
			f.Column(8).AppendString(strings.Join(notes, " "))
		}
	})
}

func TestParquetIsAboutAsSmallAsDuckDBs(t *testing.T) {
	const rows = 130_000 // more than a row group of DuckDB's
	dir := pythonFolder(t)
	for table, frames := range map[string]frame.Stream{
		"hits": sampletables.Hits(rows), "lineitem": sampletables.Lineitem(rows),
		"application": application(rows, of(frame.String, 0)), "application-uuid": application(rows, of(frame.UUID, 0)),
	} {
		f, err := read("arrows", streamed(t, "arrows", frames), format.ReadOptions{})
		if err != nil {
			t.Fatal(err)
		}
		save(t, dir, table+".arrow", write(t, "arrow", f, format.WriteOptions{}))
		for _, codec := range []string{format.Snappy, format.Zstd} {
			save(t, dir, table+"."+codec, write(t, "parquet", f, format.WriteOptions{Codec: codec}))
		}
	}
	t.Log(testenv.RunPython(t, "testdata/sizes.py", dir))
}

func streamed(t *testing.T, name string, frames frame.Stream) *bytes.Reader {
	t.Helper()
	var file bytes.Buffer
	if err := writeTo(&file, name, frames, format.WriteOptions{}); err != nil {
		t.Fatal(err)
	}
	return bytes.NewReader(file.Bytes())
}

func TestWideDecimalsAreDeclaredByTheirValues(t *testing.T) {
	huge := sample{"late", frame.Decimal(65, 0), []string{"-1" + strings.Repeat("0", 38)}}
	late := frame.New(build(t, 0, huge).Fields()...)
	for i := range uint64(800_000) { // more than a row group
		frame.Append(late.Column(0), frame.Int256{i % 3})
	}
	late.AppendRange(build(t, 2, huge), 0, 2)
	for want, f := range map[string]*frame.Frame{
		"DECIMAL(38,0)": build(t, 9, sums[0]), "DECIMAL(38,30)": build(t, 3, sums[1]), "DECIMAL(38,26)": build(t, 3, sums[2]),
		"STRING": build(t, 3, named("d256")), "DECIMAL(65,0)": late,
	} {
		file := streamed(t, "parquet", repeat(f, 1))
		opened, err := parquet.OpenFile(file, file.Size())
		if err != nil {
			t.Fatal(err)
		}
		if got := opened.Metadata().Schema[1].LogicalType.String(); got != want {
			t.Errorf("%s is written as %s, not %s", f.Column(0).Name, got, want)
		}
		got, err := read("parquet", file, format.ReadOptions{})
		if err != nil || got.Column(0).Type != f.Column(0).Type || !slices.Equal(frame.Values[frame.Int256](got.Column(0)), frame.Values[frame.Int256](f.Column(0))) {
			t.Errorf("%s does not read back: %v", want, err)
		}
	}
}

func TestADecimalBeyondItsDigitsIsNotCut(t *testing.T) {
	f := build(t, 2, named("d9"))
	frame.Append(f.Column(0), int64(1<<32+5))
	if err := writeTo(io.Discard, "parquet", repeat(f, 1), format.WriteOptions{}); !strings.HasPrefix(fmt.Sprint(err), `row 3, column "d9": the decimal has more digits`) {
		t.Error(err)
	}
}

func TestZeroDatesBecomeNullOnRequest(t *testing.T) {
	f := frame.New(frame.Field{Name: "day", Type: of(frame.Date, 0), NotNull: true}, frame.Field{Name: "at", Type: of(frame.DateTime, 0), NotNull: true})
	f.AppendRange(build(t, 5,
		sample{"day", of(frame.Date, 0), []string{"0000-00-00", "2024-02-29", "2024-02-30", "1970-01-01"}},
		sample{"at", of(frame.DateTime, 0), []string{"2024-06-01 12:00:00", "2024-00-00 01:02:03", "0000-00-00 00:00:00", "0000-00-00 00:00:00"}},
	), 1, 5)
	for _, name := range []string{"arrow", "parquet"} {
		if err := writeTo(io.Discard, name, repeat(f, 1), format.WriteOptions{}); !strings.HasSuffix(fmt.Sprint(err), "use option zero-dates null") {
			t.Errorf("%s: %v", name, err)
		}
		got, err := read(name, bytes.NewReader(write(t, name, f, format.WriteOptions{ZeroDates: format.ZeroDatesNull})), format.ReadOptions{})
		if want := "<null>|2024-06-01 12:00:00;2024-02-29|<null>;<null>|<null>;1970-01-01|<null>"; err != nil || show(got) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
	for name, want := range map[string]string{"csv": "\n,2024-06-01 12:00:00\n2024-02-29,\n", "jsonl": `{"day":null,"at":null}`} {
		if got := write(t, name, f, format.WriteOptions{ZeroDates: format.ZeroDatesNull}); !bytes.Contains(got, []byte(want)) {
			t.Errorf("%s: %s", name, got)
		}
	}
}

// outgrown returns rows whose values repeat at first, and then overflow a dictionary.
func outgrown(rows int) *frame.Frame {
	f := frame.New(frame.Field{Name: "n", Type: of(frame.Int64, 0)}, frame.Field{Name: "s", Type: of(frame.String, 0)})
	for row := range int64(rows) {
		n := row % 5
		if row > 70_000 {
			n = row
		}
		if frame.Append(f.Column(0), n*n*7919); row%9 == 0 {
			f.Column(1).AppendNull()
		} else {
			f.Column(1).AppendString(fmt.Sprint(n))
		}
	}
	return f
}
