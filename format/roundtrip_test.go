package format_test

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	arrowgo "github.com/apache/arrow-go/v18/arrow"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/arrow"
	"github.com/millrace/millrace/format/files"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

func roundTrip(t *testing.T, name string, want *frame.Frame) {
	t.Helper()
	got, err := read(name, bytes.NewReader(write(t, name, want, format.WriteOptions{})), format.ReadOptions{Fields: want.Fields()})
	wantSame(t, got, err, want)
}

func TestEveryKindSurvivesEveryFormat(t *testing.T) {
	for _, name := range append(everyFormat, "json", "csv.gz", "jsonl.zst") {
		t.Run(name, func(t *testing.T) {
			many := 5000 // more than a frame of few columns
			if testenv.Race {
				many = 1200 // and of these
			}
			for _, rows := range []int{0, 1, 7, many} {
				roundTrip(t, name, build(t, rows, extremes...))
			}
			for _, s := range extremes {
				roundTrip(t, name, build(t, 9, s))
			}
			want := build(t, 7, extremes...)
			pipe := bytes.NewBuffer(write(t, name, want, format.WriteOptions{}))
			got, err := read(name, pipe, format.ReadOptions{Fields: want.Fields()})
			wantSame(t, got, err, want)
		})
	}
}

func TestNullMarkerIsNotMistakenForText(t *testing.T) {
	want := build(t, 4, named("i8"), sample{"s", of(frame.String, 0), []string{"", "NULL", `\N`}})
	for _, marker := range []string{"", "NULL", `\N`} {
		file := write(t, "csv", want, format.WriteOptions{Null: marker})
		got, err := read("csv", bytes.NewReader(file), format.ReadOptions{Fields: want.Fields(), Null: marker})
		wantSame(t, got, err, want)
	}
}

func TestZeroDatesAreKeptOrRefused(t *testing.T) {
	for _, s := range []sample{
		{"born", of(frame.Date, 0), []string{"0000-00-00", "2024-02-30"}},
		{"born", of(frame.DateTime, 0), []string{"2024-00-00 01:02:03"}},
		{"born", of(frame.Timestamp, 0), []string{"0000-00-00 00:00:00+00:00"}},
	} {
		f := build(t, 3, s)
		roundTrip(t, "csv", f)
		roundTrip(t, "jsonl", f)
		for _, name := range []string{"arrow", "parquet"} {
			if err := writeTo(io.Discard, name, repeat(f, 1), format.WriteOptions{}); !strings.HasPrefix(fmt.Sprint(err), `row 2, column "born"`) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestOneHugeValueAmongShortOnes(t *testing.T) {
	size := 50 << 20
	if testenv.Race {
		size = 2 << 20
	}
	f := build(t, 3000, sample{"s", of(frame.String, 0), []string{"a", "bc"}})
	f.Column(0).AppendString(strings.Repeat("x", size) + `"`)
	f.Column(0).AppendString("last")
	for _, name := range []string{"csv", "jsonl", "arrow", "parquet"} {
		roundTrip(t, name, f)
	}
}

func TestParquetOutgrowsDictionariesAndRowGroups(t *testing.T) {
	if testenv.Race {
		t.Skip("it is slow, and has one goroutine")
	}
	want := frame.New(frame.Field{Name: "n", Type: of(frame.Int64, 0)}, frame.Field{Name: "s", Type: of(frame.String, 0)})
	for row := range 1_100_000 {
		n := int64(row % 5)
		if row > 100_000 && row < 300_000 {
			n = int64(row)
		}
		if frame.Append(want.Column(0), n*n*n*7919); row%9 == 0 {
			want.Column(1).AppendNull()
		} else {
			want.Column(1).AppendString(strconv.FormatInt(n, 10))
		}
	}
	got, err := read("parquet", bytes.NewReader(write(t, "parquet", want, format.WriteOptions{})), format.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(write(t, "csv", got, format.WriteOptions{}), write(t, "csv", want, format.WriteOptions{})) {
		t.Error("the rows changed")
	}
}

func TestRetainedRecordsOutliveTheirFrames(t *testing.T) {
	f := frame.New(frame.Field{Name: "n", Type: of(frame.Int64, 0)})
	frames := func(yield func(*frame.Frame, error) bool) {
		for n := int64(1); n <= 3; n++ {
			f.Truncate(0)
			if frame.Append(f.Column(0), n); !yield(f, nil) {
				return
			}
		}
	}
	r, err := arrow.NewRecordReader(frames, arrow.RecordOptions{})
	if err != nil || !r.Next() {
		t.Fatal(err)
	}
	defer r.Release()
	kept := r.RecordBatch()
	kept.Retain()
	if !r.Next() || arrowgo.GetValues[int64](kept.Column(0).Data(), 1)[0] != 1 {
		t.Fatalf("the retained record holds %v; error %v", kept.Column(0), r.Err())
	}
	if r.RecordBatch().Column(0).Retain(); r.Next() || r.Err() == nil {
		t.Error("a retained array was overwritten")
	}
}

func TestTextWritersDoNotAllocate(t *testing.T) {
	f := workload("lineitem", 2000)
	for _, name := range []string{"csv", "jsonl"} {
		w, _ := files.Format{Name: name}.NewWriter(io.Discard, format.WriteOptions{})
		var err error // which lasts
		if n := testenv.Allocs(20, func() { err = w.Write(f) }); n > 0 || err != nil {
			t.Errorf("%s: %v allocations a frame, and error %v", name, n, err)
		}
	}
}

func FuzzReaders(f *testing.F) {
	for i, name := range everyFormat[:3] {
		f.Add(uint8(i), write(f, name, build(f, 7, extremes...), format.WriteOptions{}))
	}
	f.Add(uint8(0), []byte("Title\r\n\r\ndate;d64\r\n13/04/2025;1.234,5\r\n"))
	f.Add(uint8(2), []byte(`{"text":"\ud83d\ude00","any":[1,{"a":"]"}],"wall":"4 Mar 2025 3:04 PM"}`))
	fields := build(f, 0, extremes...).Fields()
	f.Fuzz(func(t *testing.T, which uint8, file []byte) {
		for _, options := range []format.ReadOptions{{}, {Fields: fields}} {
			if got, err := read(everyFormat[which%3], bytes.NewReader(file), options); err == nil {
				roundTrip(t, "arrows", frame.New(got.Fields()...))
				if options.Fields != nil && got.Len() > 0 {
					roundTrip(t, "jsonl", got)
				}
			}
		}
	})
}

func BenchmarkFormats(b *testing.B) {
	const rows = 1 << 18
	for _, shape := range []string{"hits", "lineitem"} {
		all := workload(shape, rows)
		var parts []*frame.Frame
		for from := 0; from < rows; from += 1024 {
			parts = append(parts, frame.New(all.Fields()...))
			parts[len(parts)-1].AppendRange(all, from, from+1024)
		}
		for _, name := range []string{"csv", "jsonl", "arrow", "parquet"} {
			b.Run(shape+"/write/"+name, func(b *testing.B) {
				w, _ := files.Format{Name: name}.NewWriter(io.Discard, format.WriteOptions{})
				for i := 0; b.Loop(); i++ {
					if err := w.Write(parts[i%len(parts)]); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/1024, "ns/row")
			})
			b.Run(shape+"/read/"+name, func(b *testing.B) {
				file := write(b, name, all, format.WriteOptions{})
				for b.Loop() {
					r, err := files.Format{Name: name}.NewReader(bytes.NewReader(file), format.ReadOptions{Fields: all.Fields()})
					if err != nil {
						b.Fatal(err)
					}
					for _, err := range r.Frames() {
						if err != nil {
							b.Fatal(err)
						}
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
			})
		}
	}
}
